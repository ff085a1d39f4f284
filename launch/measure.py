"""Measures the output of trace, other tools' contour files, or recordings, which it traces first.

ultrajax measure INPUT... --out=DIR
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ultrajax.errors import InputError
from ultrajax.launch import inputs
from ultrajax.launch.command import Command

if TYPE_CHECKING:
    from ultrajax.io.inputs.source import Source
    from ultrajax.io.output.folder import OutputFolder
    from ultrajax.jobs.measure.frames import Options
    from ultrajax.jobs.outcome import Outcome

command = Command(__doc__, inputs="Name at least one file or folder.", needs_jax=False)
command.text("out", "Name a folder for the tables and the figures.", required=True)
command.text(
    "textgrids",
    "A folder of TextGrids named as the recordings are. Default: beside the inputs or their recordings.",
)
command.text("tier", "The TextGrid tier to read. Default: the only one, or that of phones.", "")
command.text("landmarks", "Whose speed and timing to measure.", "tongueRoot2,tongueDorsum1,tongueTip1")
command.text("model", "For recordings: a finished run. Default: the shipped tracer.")
command.count("times", "Contours in each interval: 1 is its midpoint.", 1, 1, 1000)
command.number("min_confidence", "A point below this is unsure.", 0.5, 0, 1)
command.switch("partial", "Measures a contour between its sure points, whatever its ends.")
command.number("smooth_ms", "Smooths landmarks over this many ms for speed and timing.", 30, 0, 1000)
inputs.add_flags(command, [*inputs.SETTINGS, "spline"])


def _options() -> "Options":
    from ultrajax.io.contours import TONGUE_PARTS
    from ultrajax.jobs.measure.frames import Options

    given, parts = command.flags, {part.lower(): part for part in TONGUE_PARTS}
    names = dict.fromkeys(given.landmarks.lower().replace(",", " ").split())
    if strays := [name for name in names if name not in parts]:
        raise InputError(f"There is no landmark '{strays[0]}'. Choose from: {', '.join(TONGUE_PARTS)}.")
    landmarks = tuple(parts[name] for name in names)
    return Options(given.min_confidence, given.partial, landmarks, given.smooth_ms, given.times, given.tier)


def _trace(
    recordings: list["Source"], out: "OutputFolder", outcome: "Outcome", check: Callable[[], None]
) -> list["Source"]:
    """The table that tracing wrote, if any. Its settings are applied, so it is given none."""
    command.set_up_jax()
    from ultrajax.io.inputs.source import Source
    from ultrajax.io.output.results import CONTOURS, renewing
    from ultrajax.jobs.trace.job import Options, Study
    from ultrajax.jobs.trace.recording import RecordingTracer
    from ultrajax.training.devices import split_cpu
    from ultrajax.training.saved_model import load_model

    split_cpu()
    follow = RecordingTracer(load_model(command.flags.model))
    with renewing(out, CONTOURS._replace(derived=()), "measure", command.inputs):
        Study(follow, out, Options(), outcome).run(recordings, check)
    traced, outcome.done = outcome.done, 0
    return [Source(out.path / "contours.csv", "")] if traced else []


@command.main
def main() -> int:
    from ultrajax.io.output.folder import OutputFolder
    from ultrajax.io.output.results import MEASURES, renewing
    from ultrajax.jobs.measure.inputs import Inputs
    from ultrajax.jobs.measure.job import Study
    from ultrajax.jobs.outcome import Outcome

    options, given, outcome = _options(), inputs.given(command), Outcome()
    found = Inputs.find(command.inputs, command.path("textgrids"), given)
    untraced = [recording for recording in found.recordings if not found.is_traced(recording)]
    if command.flags.model and not untraced:
        raise InputError("--model is for recordings, and every input is traced already. Give it to trace.")
    with OutputFolder(Path(command.flags.out)).claim(MEASURES.tables) as out:
        # What no recording takes may be for a file of contours, and those are read afterwards.
        early_check = (lambda: None) if found.traces else given.check
        traced = _trace(untraced, out, outcome, early_check) if untraced else []
        study = Study(out, options, outcome, found)
        with renewing(out, MEASURES, "measure", command.inputs):
            study.run(found.traces + traced, given.check)
    if outcome.done:
        print(f"Measured {outcome.done} recording(s), with {study.intervals} labelled interval(s).")
        print(f"Tables: {', '.join(str(out.path / name) for name in MEASURES.tables)}")
    if study.figures:
        print(f"Figures: {out.path / 'shapes'}")
    return int(bool(outcome.faults))


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
