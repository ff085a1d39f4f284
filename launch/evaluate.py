"""Scores a model beside its baselines, on the held-out part of the data.

ultrajax evaluate --model=RUN --data=DIR [--out=DIR]
"""

import sys

import ultrajax
from ultrajax.launch import runs
from ultrajax.launch.command import Command

command = Command(__doc__)
command.text("model", "Name a finished run, or 'pretrained'.", required=True)
runs.add_data_flags(command)
command.text("out", "A folder for scores.csv and the figures. Without it, scores are only printed.")


@command.main
def main() -> None:
    print(ultrajax.evaluate(command.flags.model, out=command.flags.out, **runs.keywords(command)))


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
