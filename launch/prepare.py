"""Builds the TFDS data set of a config in the cache. Training does this by itself.

ultrajax prepare --config=NAME --data=DIR
"""

import sys
from pathlib import Path

from ultrajax.launch import runs
from ultrajax.launch.command import Command

command = Command(__doc__)
runs.add_config_flags(command)
runs.add_data_flags(command)


@command.main
def main() -> None:
    examples = runs.load_examples(command, runs.chosen_config(command), Path(command.flags.data))
    print(
        "Prepared",
        ", ".join(f"{len(source)} {split}" for split, source in examples.splits.items()),
        "examples.",
    )


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
