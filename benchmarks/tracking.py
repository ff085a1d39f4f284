"""What tracking does to real video, beside frame-by-frame results: jumps, brief movements and hand labels.

python benchmarks/tracking.py DATA_FOLDER [MODEL]

DATA_FOLDER holds speech/adult, other_scanner, traced/train, video and unlabelled.
"""

import dataclasses
import itertools
import re
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, spatial
from timing import print_table

import ultrajax
from ultrajax.analysis.curves import mean_sum_of_distances, resample
from ultrajax.io.contour_formats.deeplabcut import read_labels
from ultrajax.jobs.trace.recording import to_contours
from ultrajax.scan.finder import ScanFinder
from ultrajax.tasks.contours.predict import RecordingTracer, load_contour_model

JUMP = 0.03  # Of the tongue's length.
HEIGHT_PX = 8
EDGE_PX = 3
RATES = (60, 81.5, 121)
WHOLE_WIDTHS = (0.04, 0.08)  # Seconds. A raised cosine is half as wide at half its height.
PEAKS = np.arange(20, 150, 24)  # The frames at which a movement is highest.
BUMP_POINTS = (5, 8)  # A bump is at the dorsum and at the blade by turns.
BUMP_SIGMA = 0.12  # Of the tongue's length.


class Clip:
    """A recording, with the network's findings and the contours made of them."""

    def __init__(self, tracer, recording, verdict=None):
        self.tracer = tracer
        self.recording = recording
        self.verdict = verdict or ScanFinder()(recording)
        self.frames = np.arange(len(recording))
        self.traced = tracer(recording, self.frames, self.verdict.scan)

    def contours(self, track, rate=None):
        """With a `rate`, the frames are taken to have come that fast."""
        recording = dataclasses.replace(self.recording, times=self.frames / rate) if rate else self.recording
        return to_contours(recording, self.frames, self.verdict, None, self.traced, track=track)


def lengths(points):
    return np.linalg.norm(np.diff(points, axis=-2), axis=-1).sum(-1)


def jump_share(points):
    """The share of frames in which a point is far from the middle of its places before and after."""
    distances = np.linalg.norm(points[1:-1] - (points[:-2] + points[2:]) / 2, axis=-1).max(1)
    return np.mean(distances[np.isfinite(distances)] > JUMP * np.nanmedian(lengths(points)))


def print_jumps(tracer, data):
    rows = []
    for path in sorted(data.glob("speech/adult/*.avi")):
        clip = Clip(tracer, ultrajax.read_recording(path))
        alone = clip.contours(track=False)
        start = time.perf_counter()
        tracked = clip.contours(track=True)
        microseconds = 1e6 * (time.perf_counter() - start) / len(clip.frames)
        shares = [f"{jump_share(contours.points):.1%}" for contours in (alone, tracked)]
        spread = np.nanmedian(alone.uncertainty / lengths(alone.points)[:, None])
        empty = np.isnan(tracked.points[:, 0, 0]).sum()
        counts = f"{len(clip.frames)}, {tracked.bridged.sum()}, {empty}"
        rows.append([path.stem, *shares, counts, f"{spread:.1%}", tracked.status, f"{microseconds:.0f}"])
    header = ["Frames that jump", "Alone", "Tracked", "Frames, bridged, empty", "Uncertainty / length"]
    print_table([*header, "Status", "us a frame"], rows)


def in_memory(recording, frames):
    def reader(numbers):
        return (frames[number] for number in numbers)

    times = recording.times[: len(frames)]
    return dataclasses.replace(recording, shape=frames[0].shape, times=times, reader=reader)


def excerpt(path, first, width=None):
    """Enough frames for the movements, made `width` pixels wide if that is given."""
    recording = ultrajax.read_recording(path)
    frames = list(recording.read(first + np.arange(PEAKS[-1] + PEAKS[0])))
    if width:
        size = width, round(width * recording.shape[0] / recording.shape[1])
        frames = [np.asarray(Image.fromarray(frame).resize(size, Image.Resampling.BOX)) for frame in frames]
    return in_memory(recording, frames)


def raised(frame, heights, is_inside):
    """Moves each column of the scan up by its own height. The sector's edges stay where they are."""
    rows, columns = np.indices(frame.shape, np.float32)
    sources = [rows + heights, columns]
    is_moved = is_inside & ndimage.map_coordinates(is_inside, sources, order=0)
    return np.where(is_moved, ndimage.map_coordinates(frame, sources, order=1), frame)


def with_movements(clip, rate, seconds, is_local):
    """The clip with a raised cosine of movement at each of `PEAKS`."""
    frames = list(clip.recording)
    rows, columns = np.indices(clip.recording.shape)
    is_inside = clip.verdict.scan.sector.beams(columns, rows).inside > EDGE_PX
    for peak, point in zip(PEAKS, itertools.cycle(BUMP_POINTS)):
        tongue = clip.traced.points[peak]
        bump = np.exp(-0.5 * ((columns - tongue[point, 0]) / (BUMP_SIGMA * lengths(tongue))) ** 2)
        phases = (clip.frames - peak) / rate / seconds
        for frame in np.flatnonzero(np.abs(phases) < 0.5):
            height = HEIGHT_PX * np.cos(np.pi * phases[frame]) ** 2
            frames[frame] = raised(frames[frame], height * (bump if is_local else 1), is_inside)
    return Clip(clip.tracer, in_memory(clip.recording, frames), clip.verdict)


def movement_found(plain, moved, is_local):
    """The mean rise at the peaks in pixels, and how many movements are highest within a frame of theirs."""
    heights = []
    on_time = 0
    for peak, point in zip(PEAKS, itertools.cycle(BUMP_POINTS)):
        rises = (plain.points - moved.points)[peak - 5 : peak + 6, :, 1]
        rise = rises[:, point] if is_local else rises.mean(1)
        heights.append(rise[5])
        on_time += abs(np.nanargmax(rise) - 5) <= 1
    return np.nanmean(heights), on_time


def clips_to_move(tracer, data):
    dark = data / "speech/adult/day3_sea_223.avi"
    return {
        "bright": Clip(tracer, excerpt(data / "video/Ultrax_TD_001.avi", 150)),
        "dark, 320 px wide": Clip(tracer, excerpt(dark, 60, width=320)),
        "dark, full size": Clip(tracer, excerpt(dark, 60)),
    }


def print_movements(tracer, data):
    rows = []
    for name, clip in clips_to_move(tracer, data).items():
        for is_local, seconds, rate in itertools.product((False, True), WHOLE_WIDTHS, RATES):
            moved = with_movements(clip, rate, seconds, is_local)
            alone, _ = movement_found(clip.contours(False, rate), moved.contours(False, rate), is_local)
            tracked, on_time = movement_found(clip.contours(True, rate), moved.contours(True, rate), is_local)
            shares = [f"{share:.0%}" for share in (alone / HEIGHT_PX, tracked / HEIGHT_PX, tracked / alone)]
            kind = "bump" if is_local else "shift"
            rows.append([name, kind, f"{1000 * seconds:.0f}", f"{rate}", *shares, f"{on_time}/{len(PEAKS)}"])
    header = ["Clip", "Movement", "Whole width, ms", "Frames/s", "Alone / 8 px", "Tracked / 8 px"]
    print_table([*header, "Tracked / alone", "On time"], rows)


def labelled_videos(data):
    """Each set's videos, with the tables of their hand labels."""
    videos = {path.stem: path for path in [*data.glob("*/*.avi"), *data.glob("other_scanner/*.mp4")]}
    for name in ("other_scanner/labels", "traced/train"):
        tables = sorted((data / name).glob("*/CollectedData*.csv"))
        yield name, [(videos[table.parent.name], table) for table in tables if table.parent.name in videos]


def scores(contours, labels):
    """Each labelled frame's MSD, the mean error of its points, and the share within their uncertainty."""
    for image, points in zip(labels.images, labels.points[:, :11], strict=True):
        frame = int(re.findall(r"\d+", image)[-1])
        traced = contours.points[frame]
        if np.isnan(traced).any() or np.isfinite(points[:, 0]).sum() < 2:
            yield np.nan, np.nan, np.nan
            continue
        across = spatial.distance.cdist(traced, resample(points, 400)).min(1)
        error = np.nanmean(np.linalg.norm(traced - points, axis=1))
        yield mean_sum_of_distances(traced, points), error, np.mean(across <= contours.uncertainty[frame])


def print_errors(tracer, data):
    rows = []
    for name, pairs in labelled_videos(data):
        found = {False: [], True: []}
        for video, table in pairs:
            clip = Clip(tracer, ultrajax.read_recording(video))
            for track, results in found.items():
                results += scores(clip.contours(track), read_labels(table))
        alone, tracked = np.array(found[False]), np.array(found[True])
        both = np.isfinite(alone[:, 0] + tracked[:, 0])
        for how, results in (("alone", alone), ("tracked", tracked)):
            msd, error, held = results[both].mean(0)
            counts = f"{np.isfinite(results[:, 0]).sum()} of {len(results)}"
            rows.append([f"{name}, {how}", counts, f"{msd:.3f}", f"{error:.3f}", f"{held:.1%}"])
    print_table(["Hand labels", "Traced", "MSD, px", "Point to point, px", "Within uncertainty"], rows)


def main(data, model=None):
    tracer = RecordingTracer(load_contour_model(model))
    for report in (print_jumps, print_movements, print_errors):
        report(tracer, Path(data))
        print(flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
