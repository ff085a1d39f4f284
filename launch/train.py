"""Runs every stage of a config, then evaluates the model.

ultrajax train --config=NAME --data=DIR --workdir=RUN
"""

import sys
from pathlib import Path

from ultrajax.launch import runs
from ultrajax.launch.command import Command

command = Command(__doc__)
runs.add_training_flags(command)


@command.main
def main() -> None:
    data, workdir = Path(command.flags.data), Path(command.flags.workdir)
    runs.train(command, runs.config_to_train(command, data), data, workdir)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
