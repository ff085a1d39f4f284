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
inputs.add_flags(command, ["tip"])


@command.main
def main() -> int:
    jax_options.split_cpu()
    given = command.flags
    return command.report(
        ultrajax.estimate_ages(command.inputs, given.out, model=given.model, **inputs.keywords(command))
    )


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
