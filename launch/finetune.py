"""Finishes a run, with the config and data that it was started with.

ultrajax finetune --workdir=RUN
"""

import sys
from pathlib import Path

from ultrajax.launch import runs
from ultrajax.launch.command import Command

command = Command(__doc__)
runs.add_training_flags(command, required=False)


@command.main
def main() -> None:
    from ultrajax.training.run import Run

    given, workdir = command.flags, Path(command.flags.workdir)
    run = Run.read(workdir)
    config, data = runs.chosen_config(command, run.config), Path(given.data or run.data)
    runs.train(command, config, data, workdir, init=run.init, table=run.table)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
