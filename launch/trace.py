"""Traces the tongue in .ult files, videos, DICOM files and folders of images.

ultrajax trace INPUT... --out=DIR [--model=RUN]
"""

import sys
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.launch import inputs
from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name at least one file or folder.")
command.text("out", "Name a folder for the tables and the overlays.", required=True)
command.text("model", "A finished run. Default: the shipped tracer.")
command.number("start", "Where to start, in seconds.", None, -1e6, 1e6)
command.number("end", "Where to end, in seconds.", None, -1e6, 1e6)
command.number("smooth_ms", "Smooths over this many ms, with no lag.", 0, 0, 10_000)
command.switch("video", "Also writes each overlay as a video, with the sound.")
command.count("to_label", "Also writes this many frames to correct in DeepLabCut's editor.", 0, 0, 10_000)
inputs.add_flags(command)


@command.main
def main() -> int:
    from ultrajax.configs import TracerConfig
    from ultrajax.io.inputs.finding import find_sources
    from ultrajax.io.output.folder import OutputFolder
    from ultrajax.io.output.results import CONTOURS, renewing
    from ultrajax.jobs.outcome import Outcome
    from ultrajax.jobs.trace import to_label
    from ultrajax.jobs.trace.job import Options, Study
    from ultrajax.jobs.trace.recording import RecordingTracer
    from ultrajax.training.devices import split_cpu
    from ultrajax.training.saved_model import load_model

    split_cpu()
    given, settings, outcome = command.flags, inputs.given(command), Outcome()
    sources = find_sources(command.inputs, settings)
    model, picker = load_model(given.model), to_label.Picker(given.to_label)
    follow, options = (
        RecordingTracer(model),
        Options(given.start, given.end, given.smooth_ms, given.video),
    )
    if picker.count and not isinstance(model.config, TracerConfig):
        raise InputError(
            "--to_label needs a tracer's confidence. Leave out --model, or name a run of tracer."
        )
    with OutputFolder(Path(given.out)).claim(CONTOURS.tables) as out:
        job = Study(follow, out, options, outcome, picker=picker)
        with renewing(out, CONTOURS, "trace", command.inputs):
            job.run(sources, settings.check)
    if outcome.done:
        print(f"Traced {outcome.done} of {len(sources)} recording(s); {job.reused} had been traced before.")
        print(f"Tables: {', '.join(str(out.path / name) for name in CONTOURS.tables)}")
        print(f"Check the pictures in {out.path / 'overlays'}; recordings.csv lists the worst first.")
    if picker.written:
        print(f"{picker.written} model-labelled frame(s) to correct are in {out.path / to_label.FOLDER}")
    return int(bool(outcome.faults))


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
