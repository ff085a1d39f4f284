"""Converts contours from DeepLabCut, AAA, EdgeTrak, AutoTrace, GetContours, shape CSV or our own table.

ultrajax convert INPUT... --out=DIR --to=FORMAT
"""

import sys

import ultrajax
from ultrajax.launch import inputs
from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name at least one file or folder.")
command.text("out", "Name a folder for the results.", required=True)
command.text("to", "Choose 'table' (our contours.csv) or 'deeplabcut'.", required=True)
inputs.add_flags(
    command, ["tip", "mm_per_px", "apex", "fps", "time_offset", "spline", "probe_at", "samples_per_mm"]
)


@command.main
def main() -> int:
    outcome = ultrajax.convert_files(
        command.inputs, command.flags.out, to=command.flags.to, **inputs.keywords(command)
    )
    return command.report(outcome)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
