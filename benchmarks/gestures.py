"""How gesture models bear a new session and a new speaker, and whether they know unfamiliar input.

python benchmarks/gestures.py DATA_FOLDER WORK_FOLDER

DATA_FOLDER holds vowels/take1, vowels/take2, connected, other_scanner and video. The same command goes on
from what is in WORK_FOLDER.
"""

import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pandas
from PIL import Image
from timing import print_table

import ultrajax
from ultrajax.analysis.labelling import label_frames
from ultrajax.datasets import phantom
from ultrajax.estimators import GaussianRBM
from ultrajax.io.inputs.finding import find_sources
from ultrajax.io.labels.marks import labels_at, read_marks
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.scan.finder import ScanFinder
from ultrajax.scan.observer import Observer
from ultrajax.tasks import familiarity
from ultrajax.tasks.gestures import registration
from ultrajax.tasks.gestures.predict import load_gesture_model

TAKES = ("take1", "take2"), ("take2", "take1")
SEEDS = range(5)  # One clip is a seventh of a take, and a seed may decide it.
FAR = 0.2  # Seconds from an interval, past which a gesture is a false alarm.


def turned(degrees):
    def change(frame, apex):
        rotated = Image.fromarray(frame).rotate(degrees, Image.Resampling.BILINEAR, center=apex)
        return np.uint8(255 * (np.asarray(rotated) / 255) ** 0.7)

    return change


CHANGES = {
    "as it is": None,
    "mirrored": lambda frame, apex: np.fliplr(frame),
    "turned left": turned(7),
    "turned right": turned(-7),
}


def changed_take(take, name, work):
    """Returns a folder of the take's videos with one of `CHANGES`."""
    if CHANGES[name] is None:
        return take
    folder = work / take.name / name
    folder.mkdir(parents=True, exist_ok=True)
    for path in sorted(take.glob("*.mp4")):
        grid = folder / f"{path.stem}.TextGrid"
        if grid.exists():
            continue
        recording = ultrajax.read_recording(path)
        apex = ScanFinder().usable(recording).sector.apex
        with av.open(folder / path.name, "w") as container:
            stream = container.add_stream("libx264", 60, {"crf": "18"})
            stream.codec_context.height, stream.codec_context.width = recording.shape
            for frame in recording.reader(np.arange(len(recording))):
                picture = np.ascontiguousarray(CHANGES[name](frame, apex))
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
            container.mux(stream.encode())
        shutil.copy(path.with_suffix(".TextGrid"), grid)
    return folder


def labelled(folder, model, work, **options):
    """Returns the folder of `label_gestures`'s results."""
    out = work / "out" / model.name / folder.name
    ultrajax.label_gestures(folder, out, model=model, **options)
    return out


def shares(folder, out):
    """Returns the shares of frames that are right inside the intervals, and false alarms far from them."""
    right = []
    alarms = []
    for name, rows in pandas.read_csv(out / "gestures.csv").groupby("recording"):
        [(start, end, label)] = read_marks(folder / f"{name}.TextGrid")
        distance = np.maximum(start - rows.time_s, rows.time_s - end)
        right.extend(rows.label[distance <= 0] == label)
        alarms.extend(rows.label[distance > FAR].fillna("none") != "none")
    return np.mean(right), np.mean(alarms)


def trained(data, work, seed):
    """Returns the run that each take trains."""
    models = {take: work / f"from {take}, seed {seed}" for take, _ in TAKES}
    for take, path in models.items():
        ultrajax.train("tdbn_gestures", data / "vowels" / take, path, overrides={"holdout": 0, "seed": seed})
    return models


def take_rows(data, runs, work):
    """Gives each direction's mean over the seeds, and the mean of both with its range over the seeds."""
    for name in CHANGES:
        folders = {train: changed_take(data / "vowels" / test, name, work) for train, test in TAKES}
        found = [
            [shares(folder, labelled(folder, models[train], work)) for train, folder in folders.items()]
            for models in runs
        ]
        row = [name]
        for by_take in np.transpose(found):
            both = by_take.mean(0)
            row += [f"{share:.1%}" for share in by_take.mean(1)]
            row.append(f"{both.mean():.1%} ({100 * both.min():.1f} to {100 * both.max():.1f})")
        yield row


def calibration_row(folder, out):
    """Returns how sure and how right the labels are, and the mean gap between the two in ten bins."""
    sure = []
    right = []
    for name, rows in pandas.read_csv(out / "gestures.csv").dropna().groupby("recording"):
        marks = read_marks(folder / f"{name}.TextGrid")
        truth = labels_at(rows.time_s.to_numpy(), marks)
        _, is_between, _ = label_frames(rows.time_s.to_numpy(), marks)
        truth[is_between] = "none"
        sure.extend(rows.filter(regex="^p_").max(axis=1)[truth != ""])
        right.extend((rows.label == truth)[truth != ""])
    bins = np.ceil(10 * np.array(sure)).astype(int)
    gap = np.abs(np.bincount(bins, np.subtract(sure, right))).sum() / len(sure)
    return [f"{share:.1%}" for share in (np.mean(sure), np.mean(right), gap)]


def canvases_in(folder, shape):
    """Yields a sample of each recording's frames."""
    for source in find_sources([folder], SettingsResolver()):
        recording = source.open()
        sample = Observer(shape).sample(recording, ScanFinder().usable(recording))
        yield np.float32([observation["canvas"] for observation in sample]) / 255


def familiarity_rows(data, path, work):
    """Compares the likeness with the free energy of a Gaussian RBM, on the same registered frames."""
    model = load_gesture_model(path)
    exemplars = model.arrays[familiarity.ARRAYS]["exemplars"]
    # Noise keeps the dark corners, which hardly vary, from ruling the z-scores.
    noisy = np.random.default_rng(0).normal(exemplars.repeat(4, axis=0), exemplars.std() / 2)
    machine = GaussianRBM(random_state=0).fit(noisy)
    shape = model.config.canvas
    inputs = {
        "The other take": canvases_in(data / "vowels/take2", shape),
        "The same, turned": canvases_in(work / "take2/turned left", shape),
        "Other speakers and scanners": canvases_in(data / "video", shape),
        "Noise in the same fan": (
            (frames > 0) * np.random.default_rng(0).uniform(0.2, 0.3, frames.shape)
            for frames in canvases_in(data / "vowels/take1", shape)
        ),
    }
    for name, recordings in inputs.items():
        measures = []
        for frames in recordings:
            restored = registration.restored(registration.find_pose(exemplars, frames), frames)
            energies = -machine.score_samples(familiarity.patterns(restored))
            measures.append([np.median(familiarity.likeness(exemplars, restored)), np.median(energies)])
        low, high = np.quantile(measures, [0, 1], axis=0)
        yield [name, f"{low[0]:.2f} to {high[0]:.2f}", f"{low[1]:.0f} to {high[1]:.0f}"]


def main(data, work):
    runs = [trained(data, work, seed) for seed in SEEDS]
    header = ["The other take", "Right: 1 to 2", "2 to 1", "Mean", "False alarms: 1 to 2", "2 to 1", "Mean"]
    print_table(header, list(take_rows(data, runs, work)))

    models = runs[0]
    for take, path in models.items():
        for sequence in (True, False):
            [grid] = labelled(data / "connected", path, work, sequence=sequence).glob("*.TextGrid")
            order = " ".join(mark.label for mark in read_marks(grid, "gestures"))
            print(f"Connected vowels, from {take}, sequence={sequence}: {order}")
        statuses = pandas.read_csv(labelled(data / "other_scanner", path, work) / "statuses.csv")
        print(f"Another scanner, from {take}:", *statuses.status)
    print_table(["", "Likeness", "Free energy"], list(familiarity_rows(data, models["take1"], work)))

    simulated = work / "simulated"
    if not (work / "speakers/run.json").exists():
        phantom.write_recordings(simulated / "train", speakers=16, utterances=1, seed=2)
        phantom.write_recordings(simulated / "test/new", speakers=10, utterances=1, seed=3)
    print("Unseen simulated speakers:", ultrajax.train("tdbn_gestures", simulated, work / "speakers"))

    tests = {"Unseen simulated speakers": (simulated / "test/new", work / "speakers")}
    tests |= {f"Real, from {train}": (data / "vowels" / test, models[train]) for train, test in TAKES}
    rows = [
        [name, *calibration_row(folder, labelled(folder, model, work))]
        for name, (folder, model) in tests.items()
    ]
    print_table(["", "Mean posterior", "Right", "Calibration error"], rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
