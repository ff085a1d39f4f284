"""Measures the output of trace, other tools' contour files, or recordings, which it traces first.

ultrajax measure INPUT... --out=DIR
"""

import sys

from absl import flags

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
command.text(
    "stretch", "The first and last point of a shape, as in 1,9. Default: what the speaker's frames reach."
)
command.number("smooth_ms", "Smooths landmarks over this many ms for speed and timing.", 15, 0, 1000)
command.text("velocity", "What gestures are timed by: vertical or tangential speed.", "vertical")
command.switch("fan_lines", "Follows the surface along a fan line near each landmark, for speed and timing.")
command.text("min_amplitude", "How far a gesture must move: 2mm, 5px or 2%. Default: clear of the noise.")
command.text("labels", "Takes only these labels as tokens, as in k,t.", "")
command.text("exclude", "Takes all labels but these, as in sil,sp.", "")
command.text("palate", "A trace of the palate, or the name of one in each recording's folder.")
command.text("bite_plane", "A trace of the bite plane, or the name of one in each recording's folder.")
flags.DEFINE_bool(
    "align",
    True,
    "Aligns each speaker's sessions. --noalign leaves them as they were recorded.",
    command.flags,
)
command.text("by", "Compares the values of a column: session, label, or one of --recordings.")
command.text("figures", "The figures' formats, of png, pdf and svg.", "png,pdf")
command.count("plots", "The most tokens whose timing is drawn.", 300, 0)
inputs.add_flags(command, [*inputs.SETTINGS, "spline"])


@command.main
def main() -> int:
    jax_options.split_cpu()
    given = command.flags
    outcome = ultrajax.measure_files(
        command.inputs,
        given.out,
        textgrids=given.textgrids,
        tier=given.tier,
        landmarks=given.landmarks,
        model=given.model,
        times=given.times,
        max_uncertainty=given.max_uncertainty,
        min_confidence=given.min_confidence,
        partial=given.partial,
        stretch=given.stretch,
        smooth_ms=given.smooth_ms,
        velocity=given.velocity,
        fan_lines=given.fan_lines,
        min_amplitude=given.min_amplitude,
        labels=given.labels,
        exclude=given.exclude,
        palate=given.palate,
        bite_plane=given.bite_plane,
        align=given.align,
        by=given.by,
        figures=given.figures,
        plots=given.plots,
        **inputs.keywords(command),
    )
    return command.report(outcome)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
