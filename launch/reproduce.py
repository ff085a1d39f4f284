"""A paper's comparisons, on your data. The same command goes on from what is finished.

ultrajax reproduce gestures --data=DIR --workdir=RUN   five networks and two SVMs, in five folds of two kinds
ultrajax reproduce contours --data=DIR --workdir=RUN   the three tracers on one holdout, and Fig. 3
ultrajax reproduce age --data=DIR --workdir=RUN        nine augmentations, split by frame and by child
"""

import sys

import ultrajax
from ultrajax.errors import InputError
from ultrajax.launch import jax_options, runs
from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name gestures, contours or age.")
runs.add_data_flags(command)
runs.add_run_flags(command)
runs.add_config_flags(command, required=False)
command.text(
    "traces", "For gestures: hand traces, in the form of contours.csv. Default: the shipped tracer's."
)
command.count("frames", "For gestures: use at most this many frames.", None, 20)
command.number("width", "For gestures: scales the published widths.", 1, 0.001, 4)


def _gestures() -> None:
    given = command.flags
    reports = ultrajax.reproduce_gestures(
        config=given.config,
        traces=given.traces,
        frames=given.frames,
        width=given.width,
        **runs.keywords(command),
    )
    print(*reports, sep="\n")
    print("The published figures are from the authors' own corpus, so they compare with these in kind only.")


def _contours() -> None:
    from ultrajax.papers.berry_fasel.contours import TRACERS

    names = command.flags.config.split(",") if command.flags.config else TRACERS
    report = ultrajax.reproduce_contours(configs=names, **runs.keywords(command))
    print("Together:", report, sep="\n")


def _age() -> None:
    jax_options.split_cpu()
    reports = ultrajax.reproduce_age(config=command.flags.config or "age_cnn_paper", **runs.keywords(command))
    print(*reports, sep="\n")
    print("The published figures are MSE in years², though the paper's abstract calls them MAE.")


@command.main
def main() -> None:
    comparisons = {"gestures": _gestures, "contours": _contours, "age": _age}
    what = " ".join(map(str, command.inputs))
    if what not in comparisons:
        raise InputError(f"'{what}' cannot be reproduced. Name gestures, contours or age.")
    for name in ("traces", "frames", "width"):
        if what != "gestures" and command.flags[name].present:
            raise InputError(f"--{name} is for reproduce gestures. Leave it out.")
    comparisons[what]()


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
