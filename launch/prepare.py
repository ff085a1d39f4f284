"""Builds the TFDS data set of a config in the cache. Training does this by itself.

ultrajax prepare --config=NAME --data=DIR
"""

import sys

import ultrajax
from ultrajax.launch import runs
from ultrajax.launch.command import Command

command = Command(__doc__)
runs.add_config_flags(command)
runs.add_data_flags(command)


@command.main
def main() -> None:
    counts = ultrajax.prepare(command.flags.config, **runs.keywords(command))
    print("Prepared", ", ".join(f"{count} {split}" for split, count in counts.items()), "examples.")


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
