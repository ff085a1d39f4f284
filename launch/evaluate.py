"""Scores a model beside its baselines, on the held-out part of the data.

ultrajax evaluate --model=RUN --data=DIR [--out=DIR]
"""

import sys
from pathlib import Path

from ultrajax.launch import runs
from ultrajax.launch.command import Command

command = Command(__doc__)
command.text("model", "Name a finished run, or 'pretrained'.", required=True)
runs.add_data_flags(command)
command.text("out", "A folder for scores.csv and the figures. Without it, scores are only printed.")


@command.main
def main() -> None:
    from ultrajax.tasks import experiment
    from ultrajax.training.saved_model import load_model

    model, out = load_model(command.flags.model), command.path("out")
    examples = runs.load_examples(command, runs.as_flagged(command, model.config), Path(command.flags.data))
    runs.show(experiment.evaluate(model, examples, out, Path(command.flags.model)), out or Path())


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
