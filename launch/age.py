"""Estimates age from .ult files with a trained model. It is a research measure, not a diagnosis.

ultrajax age INPUT... --out=DIR --model=RUN
"""

import sys

import ultrajax
from ultrajax.launch import inputs, jax_options
from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name at least one file or folder.")
command.text("out", "Name a folder for the table and the heat maps.", required=True)
command.text("model", "Name a finished run of age_cnn.", required=True)
command.switch("force", "Estimates from what is unlike the model's training data too.")
inputs.add_flags(command, ["tip"])


@command.main
def main() -> int:
    jax_options.split_cpu()
    given = command.flags
    outcome = ultrajax.estimate_ages(
        command.inputs, given.out, model=given.model, force=given.force, **inputs.keywords(command)
    )
    return command.report(outcome)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
