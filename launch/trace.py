"""Traces the tongue in .ult files, videos, DICOM files and folders of images.

ultrajax trace INPUT... --out=DIR [--model=RUN]
"""

import sys
from pathlib import Path

from absl import flags

from ultrajax.launch import inputs
from ultrajax.launch.command import Command, tell

command = Command(__doc__, inputs="Name at least one file or folder.")
command.text("out", "Name a folder for the tables and the overlays.", required=True)
command.text("model", "A finished run. Default: the shipped tracer.")
flags.DEFINE_float("start", None, "Where to start, in seconds.", flag_values=command.flags)
flags.DEFINE_float("end", None, "Where to end, in seconds.", flag_values=command.flags)
flags.DEFINE_float(
    "smooth_ms", 0, "Smooths over this many ms, with no lag.", 0, 10_000, flag_values=command.flags
)
flags.DEFINE_bool("video", False, "Also writes each overlay as a video, with the sound.", command.flags)
inputs.add_flags(command)


@command.main
def main() -> int:
    from ultrajax.io.output import OutputFolder
    from ultrajax.tasks.contours import study, tracing
    from ultrajax.training.stored import load_model

    given, sources = command.flags, inputs.find(command)
    follow = tracing.Follower(load_model(given.model))
    with OutputFolder(Path(given.out)).claim(study.TABLES) as out:
        job = study.Study(
            follow, out, study.Options(given.start, given.end, given.smooth_ms, given.video), tell
        )
        job.run(sources)
    if done := len(sources) - job.failures:
        print(f"Traced {done} of {len(sources)} recording(s); {job.reused} had been traced before.")
        print(f"Tables: {', '.join(str(out.path / name) for name in study.TABLES)}")
        print(f"Check the pictures in {out.path / 'overlays'}; recordings.csv lists the worst first.")
    return int(job.failures + job.missing_pictures > 0)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
