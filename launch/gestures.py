"""Labels each frame with a trained gesture model, and writes the gestures as TextGrids.

ultrajax gestures INPUT... --out=DIR --model=RUN
"""

import sys

import ultrajax
from ultrajax.launch import inputs
from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name at least one file or folder.")
command.text("out", "Name a folder for the table, the TextGrids and the figures.", required=True)
command.text("model", "Name a finished run of tdbn_gestures or dbn_gestures.", required=True)
command.number(
    "none_penalty",
    "Taken off the log odds of 'none': more gives fewer misses and more false alarms. Default: the model's.",
    None,
    -50,
    50,
)
command.switch(
    "sequence", "Joins frames by the hidden Markov model, or --nosequence. Default: the model's.", None
)
command.switch("force", "Labels what is unlike the model's training data too.")
inputs.add_flags(command, ["tip", "probe_at", "crop", "fps", "time_offset"])


@command.main
def main() -> int:
    given = command.flags
    outcome = ultrajax.label_gestures(
        command.inputs,
        given.out,
        model=given.model,
        none_penalty=given.none_penalty,
        sequence=given.sequence,
        force=given.force,
        **inputs.keywords(command),
    )
    return command.report(outcome)


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
