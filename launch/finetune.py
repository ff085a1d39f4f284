"""Finishes a run, with the config and data that it was started with.

ultrajax finetune --workdir=RUN
"""

import sys
from pathlib import Path

import ultrajax
from ultrajax.launch import runs
from ultrajax.launch.command import Command

command = Command(__doc__)
runs.add_training_flags(command, required=False)


@command.main
def main() -> None:
    from ultrajax.tasks.run_record import Run

    runs.set_up_devices(command, Run.read(Path(command.flags.workdir).expanduser()).config)
    report = ultrajax.finetune(config=command.flags.config, **runs.keywords(command))
    if report:
        print(report)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
