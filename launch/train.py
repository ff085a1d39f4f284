"""Runs every stage of a config, then evaluates the model.

ultrajax train --config=NAME --data=DIR [--unlabelled=DIR] --workdir=RUN
"""

import sys

import ultrajax
from ultrajax.launch import runs
from ultrajax.launch.command import Command

command = Command(__doc__)
runs.add_training_flags(command)


@command.main
def main() -> None:
    from ultrajax.tasks.registry import named_config

    runs.set_up_devices(command, named_config(command.flags.config))
    report = ultrajax.train(command.flags.config, **runs.keywords(command))
    if report:
        print(report)
    elif not command.flags.data:
        print(
            f"Adapted. No labels, so no scores. Next: ultrajax trace INPUTS --model={command.flags.workdir}"
        )


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
