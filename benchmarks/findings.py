"""How far `measure` can be trusted: timing, alignment and the comparison's band, against simulated truth.

python benchmarks/findings.py SCRATCH_FOLDER [timing] [alignment] [band]

Recordings and their tracing stay in SCRATCH_FOLDER, so a second run is quick.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import pandas
from timing import print_table

import ultrajax
from ultrajax import analysis
from ultrajax.datasets import phantom
from ultrajax.jobs.practice import Session

SPEAKERS = 12
RATES = (60, 120)
SMOOTHING_MS = (15, 7.5, 30)  # The default, half of it and twice it.
LANDMARKS = {"k": ("tongueDorsum1", 5), "t": ("tongueTip1", 9)}
TIMES = ["onset_s", "offset_s"]
SPEEDS = ["speed_in", "speed_out"]
STUDIES = 200
TOKENS = 10
MM_PER_PX = phantom.PROBE.samples_per_px / phantom.SAMPLES_PER_MM
PLACES = np.linspace(-1, 1, 11)


def in_mm(pixels):
    return (pixels - phantom.PROBE.apex) * (MM_PER_PX, -MM_PER_PX)


def traced(folder):
    out = folder.with_name(f"{folder.name} traced")
    if not (out / "contours.csv").exists():
        ultrajax.trace_files(folder, out, tip="right")  # A phantom is too even to tell by.
    return out


def true_gesture(utterance, label, point):
    """The landmarks at 20% of peak speed, read off the phantom's own movement in steps of 0.5 ms."""
    peak = utterance.peaks[utterance.labels.index(label)]
    times = peak + np.linspace(-0.2, 0.2, 801)
    speed = np.gradient([in_mm(utterance.landmarks(time)[point])[1] for time in times], times)
    found = {}
    for time_name, speed_name, flank in zip(TIMES, SPEEDS, (np.s_[400::-1], np.s_[400:]), strict=True):
        own = speed[flank] * (1 if speed_name == "speed_in" else -1)
        top = own.argmax()
        lowest = max(own[top:].min(), 0)
        found[time_name] = times[flank][top + np.argmax(own[top:] < lowest + 0.2 * (own[top] - lowest))]
        found[speed_name] = own[top]
    return found


def misses(found, truth):
    """The median and the largest miss, and how many are within the limit, of times and then of speeds."""
    cells = []
    milliseconds = 1000 * (found[TIMES] - truth[TIMES])
    percent = 100 * (found[SPEEDS] / truth[SPEEDS] - 1)
    for errors in (milliseconds.to_numpy().ravel(), percent.to_numpy().ravel()):
        sizes = np.abs(errors)
        cells += [f"{np.nanmean(errors):+.0f}", f"{np.nanmedian(sizes):.0f}", f"{np.nanmax(sizes):.0f}"]
        cells.append(f"{(sizes <= 15).sum()} of {len(sizes)}")
    return cells


def on_true_landmarks(utterances, label, point, rate, smooth_ms):
    """The same timing without the tracer."""
    rows = {}
    for name, utterance in utterances.items():
        times = np.arange(0, utterance.times[-1], 1 / rate)
        places = np.array([in_mm(utterance.landmarks(time)[point]) for time in times])
        raisings = analysis.find_raisings(times, analysis.smooth_path(times, places, smooth_ms / 1000), 1.5)
        peak = utterance.peaks[utterance.labels.index(label)]
        gesture = analysis.raising_of(raisings, peak, peak).gesture
        rows[name] = gesture.onset, gesture.offset, gesture.speed_in, gesture.speed_out
    return pandas.DataFrame(rows, index=TIMES + SPEEDS).T


def timing(scratch):
    """Each speaker says the phantom's five consonants once at each rate."""
    truths = {}
    utterances = {}
    for number in range(SPEAKERS):
        rng = np.random.default_rng([1, number])
        utterance = phantom.Utterance.draw(rng, phantom.Speaker.draw(rng))
        utterances[str(number)] = utterance
        for label, (_, point) in LANDMARKS.items():
            truths[label, str(number)] = true_gesture(utterance, label, point)
        for rate in RATES:
            stem = scratch / f"gestures at {rate}" / str(number)
            if not stem.with_suffix(".TextGrid").exists():
                Session(utterance.speaker).write(stem, rng, utterance, utterance.labels, rate)
    truth = pandas.DataFrame(truths).T.sort_index()

    rows = []
    for fan_lines, rate in itertools.product((False, True), RATES):
        tables = {}
        for smooth_ms in SMOOTHING_MS:
            out = scratch / f"timed at {rate}"
            options = {"smooth_ms": smooth_ms, "fan_lines": fan_lines, "plots": 0, "figures": "svg"}
            ultrajax.measure_files(traced(scratch / f"gestures at {rate}"), out, **options)
            tables[smooth_ms] = pandas.read_csv(out / "timing.csv", dtype={"recording": str})
        for label, (landmark, point) in LANDMARKS.items():
            found = {
                smooth_ms: table[(table.label == label) & (table.landmark == landmark)].set_index("recording")
                for smooth_ms, table in tables.items()
            }
            default, *others = SMOOTHING_MS
            title = f"/{label}/ at {rate} frames/s" + " by fan lines" * fan_lines
            exact = on_true_landmarks(utterances, label, point, rate, default)
            rows.append([f"{title}, true landmarks against the truth", *misses(exact, truth.loc[label])])
            rows.append([f"{title}, traced against the truth", *misses(found[default], truth.loc[label])])
            rows += [
                [f"{title}, {ms} ms against {default}", *misses(found[ms], found[default])] for ms in others
            ]
    kinds = ("mean", "median size", "largest", "within 15")
    print_table(
        ["Simulated", *(f"{of}: {kind}" for of in ("Times, ms", "Speeds, %") for kind in kinds)], rows
    )


def alignment(scratch):
    """Each speaker says the same twice, and the second time the probe is turned 8 degrees and moved 4 mm."""
    folder = scratch / "sessions"
    for number in range(4):
        rng = np.random.default_rng([2, number])
        speaker = phantom.Speaker.draw(rng)
        utterances = [phantom.Utterance.draw(rng, speaker) for _ in range(2)]
        for name, session in {"before": Session(speaker), "after": Session(speaker, 8, 4)}.items():
            home = folder / f"speaker{number}" / name
            if (home / "palate.csv").exists():
                continue
            for index, utterance in enumerate(utterances):
                session.write(home / str(index), rng, utterance, utterance.labels)
            np.savetxt(home / "palate.csv", session.palate(), delimiter=",")
    rows = []
    for align in (False, True):
        out = scratch / "compared"
        ultrajax.measure_files(
            traced(folder), out, palate="palate.csv", by="session", align=align, plots=0, figures="png"
        )
        table = pandas.read_csv(out / "differences.csv")
        table["size"] = table.difference.abs()
        place = table.groupby(["speaker", "label"]).along.rank(pct=True)
        parts = table, table[place.between(0.25, 0.75)]
        means = [
            ", ".join(f"{mean:.2f}" for mean in part.groupby("speaker")["size"].mean()) for part in parts
        ]
        rows.append(["aligned" if align else "not aligned", *means, f"{table['size'].max():.1f}"])
    header = ["Simulated, traced from images", "Mean mm, by speaker", "In the middle half", "Largest"]
    print_table(header, rows)


def session_of_study(rng, session, rise_mm, palate_noise_mm):
    """Ten /k/ among random vowels, with 0.5 mm of noise on each point, and a palate with ragged ends."""
    tokens = []
    for _ in range(TOKENS):
        utterance = phantom.Utterance.draw(rng, session.speaker)
        radii = utterance.radius(utterance.peaks[utterance.labels.index("k")], PLACES)
        radii += rise_mm * phantom.SAMPLES_PER_MM * np.exp(-0.5 * (PLACES / 0.35) ** 2)
        tokens.append(in_mm(phantom.PROBE.to_pixels(*session.seen(PLACES, radii))))
    places = np.linspace(-0.5 + rng.uniform(0, 0.1), 1.05 - rng.uniform(0, 0.1), 30)
    palate = in_mm(session.palate(places)) + rng.normal(0, palate_noise_mm, (30, 2))
    return analysis.resample(np.array(tokens) + rng.normal(0, 0.5, (TOKENS, 11, 2)), 50), palate


def study(seed, rise_mm, palate_noise_mm):
    """Where the band leaves zero, from root to tip."""
    rng = np.random.default_rng([3, seed])
    speaker = phantom.Speaker.draw(rng)
    before, reference = session_of_study(rng, Session(speaker), 0, palate_noise_mm)
    after, palate = session_of_study(rng, Session(speaker, 8, 4), rise_mm, palate_noise_mm)
    fit = analysis.align_palates(palate, reference)
    found = analysis.compare_shapes(before, fit.alignment.apply(after), errors=fit.errors)
    return found.is_clear, found.low > 0


def misalignment(seed, palate_noise_mm):
    """The mean distance across the tongue between where the fit puts a true contour and where it belongs."""
    rng = np.random.default_rng([4, seed])
    speaker = phantom.Speaker.draw(rng)
    _, reference = session_of_study(rng, Session(speaker), 0, palate_noise_mm)
    tongues, palate = session_of_study(rng, Session(speaker, 8, 4), 0, palate_noise_mm)
    tongue = tongues.mean(0, keepdims=True)
    fitted = analysis.align_palates(palate, reference).alignment.apply(tongue)
    return np.abs(
        analysis.compare_shapes(analysis.Alignment(8, (4, 0)).apply(tongue), fitted).difference
    ).mean()


def band(scratch):
    rows = []
    for noise in (0, 0.3, 0.6):
        false = np.mean([study(seed, 0, noise)[0].any() for seed in range(STUDIES)])
        true = np.mean([study(seed, 2, noise)[1][20:30].any() for seed in range(STUDIES)])
        median, high = np.percentile([misalignment(seed, noise) for seed in range(50)], [50, 90])
        rows.append([f"{noise}", f"{median:.2f}, {high:.2f}", f"{false:.1%}", f"{true:.1%}"])
    print_table(
        [
            "Noise on the palate, mm",
            "Misalignment, mm: median, 90th percentile",
            "Leaves zero with no difference",
            "Finds 2 mm at the dorsum",
        ],
        rows,
    )


if __name__ == "__main__":
    scratch, *wanted = sys.argv[1:]
    for check in (timing, alignment, band):
        if not wanted or check.__name__ in wanted:
            check(Path(scratch))
            print()
