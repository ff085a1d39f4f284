"""Measures the output of trace, other tools' contour files, or recordings, which it traces first.

ultrajax measure INPUT... --out=DIR
"""

import sys

import ultrajax
from ultrajax.launch import inputs, jax_options
from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name at least one file or folder.")
command.text("out", "Name a folder for the tables and the figures.", required=True)
command.text(
    "textgrids",
    "A folder of TextGrids named as the recordings are. Default: beside the inputs or their recordings.",
)
command.text("tier", "The TextGrid tier to read. Default: the only one, or that of phones.", "")
command.text("landmarks", "Whose speed and timing to measure.", "tongueRoot2,tongueDorsum1,tongueTip1")
command.text("model", "For recordings: a finished run. Default: the shipped tracer.")
command.count("times", "Contours in each interval: 1 is its midpoint.", 1, 1, 1000)
command.text(
    "max_uncertainty",
    "A point above this is unsure: 3mm, 8px, or 4% of the tongue's length. Default: 9%.",
)
command.number(
    "min_confidence",
    "A point below this is unsure. Given alone, it decides alone. "
    "Default: 0.5, for points that have no uncertainty.",
    None,
    0,
    1,
)
command.switch("partial", "Measures a contour between its sure points, whatever its ends.")
command.number("smooth_ms", "Smooths landmarks over this many ms for speed and timing.", 30, 0, 1000)
inputs.add_flags(command, [*inputs.SETTINGS, "spline"])


@command.main
def main() -> int:
    jax_options.split_cpu()
    flags = command.flags
    outcome = ultrajax.measure_files(
        command.inputs,
        flags.out,
        textgrids=flags.textgrids,
        tier=flags.tier,
        landmarks=flags.landmarks,
        model=flags.model,
        times=flags.times,
        max_uncertainty=flags.max_uncertainty,
        min_confidence=flags.min_confidence,
        partial=flags.partial,
        smooth_ms=flags.smooth_ms,
        **inputs.keywords(command),
    )
    return command.report(outcome)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
