"""Simulates a small corpus, trains on it and scores the result. It needs no data and no network.

ultrajax demo [--workdir=RUN]
ultrajax demo --practice=DIR
ultrajax demo --therapy=DIR
"""

import sys

import ultrajax
from ultrajax.launch.command import Command

command = Command(__doc__)
command.text("workdir", "A folder for the simulated data and the runs.", "runs/demo")
command.text("practice", "A new folder. Only writes two simulated speakers' recordings there.")
command.text("therapy", "A new folder. Only writes the tutorial's simulated study of therapy there.")


@command.main
def main() -> None:
    given = command.flags
    if given.practice:
        ultrajax.write_practice_study(given.practice)
        print(f"Simulated recordings with TextGrids are in {given.practice}")
    elif given.therapy:
        ultrajax.write_therapy_study(given.therapy)
        print(f"Simulated recordings with TextGrids and palates are in {given.therapy}")
    else:
        ultrajax.run_demo(given.workdir, cache_dir=given.cache_dir)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
