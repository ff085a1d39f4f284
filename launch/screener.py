"""Rebuilds the shipped screener, which finds the scan and the writing in a picture. It is for maintainers.

python -m ultrajax.launch.screener RECORDINGS... --photographs=DIR --fonts=DIR --workdir=RUN
"""

import sys
from pathlib import Path

from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name recordings of one upright fan on black, with no writing on it.")
command.text("photographs", "Name a folder of photographs, to stand for a camera's pane.", required=True)
command.text("fonts", "Name a folder of TrueType fonts.", required=True)
command.text("workdir", "Name a folder for the checkpoints and screener.npz.", required=True)
command.count("screens", "How many screens to simulate.", 50_000, 16)
command.count("epochs", "Passes over them.", 4, 1)


@command.main
def main() -> None:
    import numpy as np
    import tqdm

    from ultrajax.datasets.screen_materials import gather_materials
    from ultrajax.datasets.screens import draw_screen
    from ultrajax.scan.training import train_screener
    from ultrajax.training.batches import collect
    from ultrajax.training.loop import Trainer

    given = command.flags
    workdir = Path(given.workdir)
    materials = gather_materials(command.inputs, Path(given.photographs), Path(given.fonts))
    seeds = tqdm.trange(given.screens, desc="Simulating", mininterval=10)
    screens = collect((draw_screen(np.random.default_rng(seed), materials) for seed in seeds), given.screens)
    train_screener(
        Trainer(workdir=workdir, show_progress=True), screens, given.epochs, workdir / "screener.npz"
    )
    print(f"The weights are in {workdir / 'screener.npz'}")


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
