"""The `ultrajax` program: picks a command, and imports that one alone."""

import gc
import importlib
import sys

import ultrajax

GROUPS = {
    "Use a model": {
        "trace": "tongue contours from recordings",
        "review": "check and correct them in your browser",
        "measure": "shape, speed and timing measures, and a table for R",
        "convert": "contours between tools",
        "gestures": "gestures and their timing, as TextGrids",
        "age": "an estimate of age from raw scanlines",
    },
    "Train a model": {
        "demo": "everything, small, on simulated data",
        "prepare": "build the data set (training does this by itself)",
        "pretrain": "the RBM stack and the tRBM only",
        "finetune": "go on from there",
        "train": "every stage, then evaluation",
        "evaluate": "scores beside baselines, and figures",
        "reproduce": "a paper's tables and figures",
    },
}


def main() -> None:
    """Runs the command that the program's first argument names."""
    name, *arguments = sys.argv[1:] or ["--help"]
    commands = [command for group in GROUPS.values() for command in group]
    if name in commands:
        # Imports make a million lasting objects. Searching them for cycles, also at exit, costs a second.
        gc.set_threshold(200_000)
        status = importlib.import_module(f"ultrajax.launch.{name}").command.run(arguments)
        gc.freeze()
        sys.exit(status)
    elif name == "--version":
        print(f"ultrajax {ultrajax.__version__}")
    elif name in ("--help", "-h", "help"):
        print("Deep learning for ultrasound tongue imaging.\nUsage: ultrajax COMMAND [--help]")
        for title, group in GROUPS.items():
            print(f"\n{title}:")
            for command, purpose in group.items():
                print(f"  {command:10} {purpose}")
    else:
        sys.exit(f"ultrajax: there is no command '{name}'. Choose from: {', '.join(commands)}.")


if __name__ == "__main__":
    main()
