"""Converts contours from DeepLabCut, AAA, EdgeTrak, AutoTrace, GetContours, shape CSV or our own table.

ultrajax convert INPUT... --out=DIR --to=FORMAT
"""

import sys
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.launch import inputs
from ultrajax.launch.command import Command, tell

command = Command(__doc__, inputs="Name at least one file or folder.", needs_jax=False)
command.text("out", "Name a folder for the results.", required=True)
command.text("to", "Choose 'table' (our contours.csv) or 'deeplabcut'.", required=True)
inputs.add_flags(
    command, ["tip", "mm_per_px", "apex", "fps", "time_offset", "spline", "probe_at", "samples_per_mm"]
)


@command.main
def main() -> int:
    from ultrajax.io.output import OutputFolder
    from ultrajax.io.results import CONTOURS, renewing
    from ultrajax.io.traces.files import find_traces
    from ultrajax.io.traces.reader import Reader
    from ultrajax.tasks import convert
    from ultrajax.tasks.batch import Batch

    if (target := command.flags.to.lower()) not in ("table", "deeplabcut"):
        raise InputError(f"There is no format '{command.flags.to}'. Give --to=table or --to=deeplabcut.")
    sources, batch = find_traces(command.inputs, inputs.given(command)), Batch(tell)
    if any(source.path.resolve().is_relative_to(Path(command.flags.out).resolve()) for source in sources):
        raise InputError(f"{command.flags.out} holds the input, which could be replaced. Name another --out.")
    recordings = convert.directed(sources, Reader(in_pixels=target == "deeplabcut"), batch)
    with OutputFolder(Path(command.flags.out)).claim(CONTOURS.tables if target == "table" else ()) as out:
        if target == "table":
            with renewing(out, CONTOURS, "convert", command.inputs, tell):
                convert.to_table(recordings, out, batch)
        else:
            convert.to_deeplabcut(recordings, out, batch)
    if batch.done:
        print(f"Converted {batch.done} recording(s) into {out.path}")
    return int(bool(batch.faults))


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
