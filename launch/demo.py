"""Simulates a small corpus, trains on it and scores the result. It needs no data and no network.

ultrajax demo [--workdir=RUN]
ultrajax demo --practice=DIR
"""

import sys

import ultrajax
from ultrajax.launch.command import Command

command = Command(__doc__)
command.text("workdir", "A folder for the simulated data and the runs.", "runs/demo")
command.text(
    "practice", "A new folder. Only writes a small simulated study there, to follow the tutorial with."
)


@command.main
def main() -> None:
    given = command.flags
    if given.practice:
        ultrajax.write_practice_study(given.practice)
        print(f"Simulated recordings with TextGrids are in {given.practice}")
    else:
        ultrajax.run_demo(given.workdir, cache_dir=given.cache_dir)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
