"""Labels each frame with a trained gesture model, and writes the gestures as TextGrids.

ultrajax gestures INPUT... --out=DIR --model=RUN
"""

import sys
from pathlib import Path

from ultrajax.launch import inputs
from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name at least one file or folder.")
command.text("out", "Name a folder for the table, the TextGrids and the figures.", required=True)
command.text("model", "Name a finished run of tdbn_gestures or dbn_gestures.", required=True)
inputs.add_flags(command, ["tip", "probe_at", "crop", "fps", "time_offset"])


@command.main
def main() -> int:
    from ultrajax.io.inputs.finding import find_sources
    from ultrajax.io.output.folder import OutputFolder
    from ultrajax.io.output.results import GESTURES, renewing
    from ultrajax.jobs.gestures import label_recordings
    from ultrajax.jobs.outcome import Outcome
    from ultrajax.training.saved_model import load_model

    sources = find_sources(command.inputs, inputs.given(command))
    model, outcome = load_model(command.flags.model), Outcome()
    with (
        OutputFolder(Path(command.flags.out)).claim(GESTURES.tables) as out,
        renewing(out, GESTURES, "gestures", command.inputs),
    ):
        label_recordings(model, sources, out, outcome)
    if outcome.done:
        print(f"Labelled {outcome.done} of {len(sources)} recording(s): {out.path / 'gestures.csv'}")
        print("Each has a NAME.gestures.TextGrid to open in Praat, and a NAME.gestures.png.")
    return int(bool(outcome.faults))


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
