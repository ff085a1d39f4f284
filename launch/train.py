"""Runs every stage of a config, then evaluates the model.

ultrajax train --config=NAME --data=DIR --workdir=RUN
"""

import sys

from ultrajax.launch import runs
from ultrajax.launch.command import Command

command = Command(__doc__)
runs.add_training_flags(command)


@command.main
def main() -> None:
    runs.train_as_flagged(command)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
