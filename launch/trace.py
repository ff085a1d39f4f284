"""Traces the tongue in .ult files, videos, DICOM files and folders of images.

ultrajax trace INPUT... --out=DIR [--model=RUN]
"""

import sys

from absl import flags

import ultrajax
from ultrajax.launch import inputs, jax_options
from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name at least one file or folder.")
command.text("out", "Name a folder for the tables and the overlays.", required=True)
command.text("model", "A finished run. Default: the shipped tracer.")
command.number("start", "Where to start, in seconds.", None, -1e6, 1e6)
command.number("end", "Where to end, in seconds.", None, -1e6, 1e6)
flags.DEFINE_bool(
    "track", True, "Draws on neighbouring frames. --notrack traces each frame alone.", command.flags
)
command.number("smooth_ms", "Smooths further, over this many ms, with no lag.", 0, 0, 10_000)
command.switch("video", "Also writes each overlay as a video, with the sound.")
command.count("to_label", "Also writes this many frames to correct in DeepLabCut's editor.", 0, 0, 10_000)
command.text("tier", "The TextGrid tier that the overlays show. Default: that of phones.", "")
inputs.add_flags(command)


@command.main
def main() -> int:
    jax_options.split_cpu()
    given = command.flags
    outcome = ultrajax.trace_files(
        command.inputs,
        given.out,
        model=given.model,
        start=given.start,
        end=given.end,
        track=given.track,
        smooth_ms=given.smooth_ms,
        video=given.video,
        to_label=given.to_label,
        tier=given.tier,
        **inputs.keywords(command),
    )
    return command.report(outcome)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
