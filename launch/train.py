"""Runs every stage of a config, then evaluates the model.

ultrajax train --config=NAME --data=DIR [--unlabelled=DIR] --workdir=RUN
ultrajax train --init=pretrained --data=DIR --workdir=RUN   adapts the tracer to your corrections
"""

import sys

import ultrajax
from ultrajax.errors import InputError
from ultrajax.launch import runs
from ultrajax.launch.command import Command

command = Command(__doc__)
runs.add_training_flags(command, required=False)


@command.main
def main() -> None:
    from ultrajax.tasks.registry import named_config

    config = command.flags.config or ("tracer" if command.flags.init == "pretrained" else None)
    if config is None:
        raise InputError(f"--config is missing. {command.flags['config'].help}")
    runs.set_up_devices(command, named_config(config))
    report = ultrajax.train(config, **runs.keywords(command))
    if report:
        print(report)
    elif not command.flags.data:
        print(
            f"Adapted. No labels, so no scores. Next: ultrajax trace INPUTS --model={command.flags.workdir}"
        )


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
