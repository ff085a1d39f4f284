"""Trains the RBM stack and the tRBM, and stops before fine-tuning.

ultrajax pretrain --config=NAME --data=DIR --workdir=RUN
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
    ultrajax.pretrain(command.flags.config, **runs.keywords(command))
    print(f"Pretrained. Next: ultrajax finetune --workdir={command.flags.workdir}")


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
