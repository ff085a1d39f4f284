"""Simulates a small corpus, trains on it and scores the result. It needs no data and no network.

ultrajax demo [--workdir=RUN]
ultrajax demo --practice=DIR
"""

import sys
from pathlib import Path

from ultrajax import configs
from ultrajax.errors import InputError
from ultrajax.launch import runs
from ultrajax.launch.command import Command
from ultrajax.launch.named_configs import CONFIGS

command = Command(__doc__)
command.text("workdir", "A folder for the simulated data and the runs.", "runs/demo")
command.text(
    "practice", "A new folder. Only writes a small simulated study there, to follow the tutorial with."
)

_SMALL = [
    "augment=0",
    "ridges=0",
    "pretraining.widths=96,96",
    *(f"pretraining.{stage}.epochs=20" for stage in ("first", "upper", "trbm", "fit_hidden")),
    "finetune.epochs=150",
]
_RUNS = {
    "tdbn_contours": ("traced", _SMALL),
    "tdbn_gestures": ("recordings", _SMALL),
    "age_cnn": ("children", ["canvas=32,104", "finetune.epochs=20"]),
}


def _simulate(workdir: Path) -> None:
    from ultrajax.datasets import phantom

    phantom.write_traced_frames(workdir / "traced", speakers=30, frames=20)
    phantom.write_recordings(workdir / "recordings", speakers=12, utterances=1)
    phantom.write_children(workdir / "children", children=40, sessions=1, frames=6)


@command.main
def main() -> None:
    from ultrajax.datasets import phantom
    from ultrajax.io.output.folder import OutputFolder
    from ultrajax.training.run import refuse_foreign

    if practice := command.path("practice"):
        if practice.exists():
            raise InputError(f"{practice} exists already. Name a new folder.")
        phantom.write_recordings(practice, speakers=2, utterances=4)
        print(f"Simulated recordings with TextGrids are in {practice}")
        return
    workdir = Path(command.flags.workdir)
    if not OutputFolder(workdir).wrote("SIMULATED.txt"):
        refuse_foreign(workdir)
    warning = (
        "All data here is simulated. Scores show that the program works, not how well it does on people."
    )
    print(warning)
    with OutputFolder(workdir).claim() as out:
        with out.write("SIMULATED.txt") as path:
            path.write_text(warning + "\n")
        if not any(workdir.glob("*/run.json")):  # A run starts only once all the data is written.
            _simulate(workdir)
        for name, (data, settings) in _RUNS.items():
            print(f"\n{name}, on simulated data:")
            runs.train(command, configs.override(CONFIGS[name], settings), workdir / data, workdir / name)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
