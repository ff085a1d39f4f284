"""Converts contours from DeepLabCut, AAA, EdgeTrak, AutoTrace, GetContours, shape CSV or our own table.

ultrajax convert INPUT... --out=DIR --to=FORMAT
"""

import sys
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.launch import inputs
from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name at least one file or folder.", needs_jax=False)
command.text("out", "Name a folder for the results.", required=True)
command.text("to", "Choose 'table' (our contours.csv) or 'deeplabcut'.", required=True)
inputs.add_flags(
    command, ["tip", "mm_per_px", "apex", "fps", "time_offset", "spline", "probe_at", "samples_per_mm"]
)


@command.main
def main() -> int:
    from ultrajax.io.contour_formats.finding import find_contour_files
    from ultrajax.io.contour_formats.reader import ContourReader
    from ultrajax.io.output.folder import OutputFolder
    from ultrajax.io.output.results import CONTOURS, renewing
    from ultrajax.jobs import convert
    from ultrajax.jobs.outcome import Outcome

    if (target := command.flags.to.lower()) not in ("table", "deeplabcut"):
        raise InputError(f"There is no format '{command.flags.to}'. Give --to=table or --to=deeplabcut.")
    sources, outcome = find_contour_files(command.inputs, inputs.given(command)), Outcome()
    if any(source.path.resolve().is_relative_to(Path(command.flags.out).resolve()) for source in sources):
        raise InputError(f"{command.flags.out} holds the input, which could be replaced. Name another --out.")
    recordings = convert.directed(sources, ContourReader(in_pixels=target == "deeplabcut"), outcome)
    with OutputFolder(Path(command.flags.out)).claim(CONTOURS.tables if target == "table" else ()) as out:
        if target == "table":
            with renewing(out, CONTOURS, "convert", command.inputs):
                convert.to_table(recordings, out, outcome)
        else:
            convert.to_deeplabcut(recordings, out, outcome)
    if outcome.done:
        print(f"Converted {outcome.done} recording(s) into {out.path}")
    return int(bool(outcome.faults))


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
