"""Labels each frame with a trained gesture model, and writes the gestures as TextGrids.

ultrajax gestures INPUT... --out=DIR --model=RUN
"""

import sys
from pathlib import Path

from ultrajax.launch import inputs
from ultrajax.launch.command import Command, tell

command = Command(__doc__, inputs="Name at least one file or folder.")
command.text("out", "Name a folder for the table, the TextGrids and the figures.", required=True)
command.text("model", "Name a finished run of tdbn_gestures or dbn_gestures.", required=True)
inputs.add_flags(command, ["tip", "probe_at", "crop", "fps", "time_offset"])


@command.main
def main() -> int:
    from ultrajax.io.output import OutputFolder
    from ultrajax.io.results import GESTURES, renewing
    from ultrajax.io.sources import find_sources
    from ultrajax.tasks.batch import Batch
    from ultrajax.tasks.gestures.study import label_recordings
    from ultrajax.training.stored import load_model

    sources = find_sources(command.inputs, inputs.given(command))
    model, batch = load_model(command.flags.model), Batch(tell)
    with (
        OutputFolder(Path(command.flags.out)).claim(GESTURES.tables) as out,
        renewing(out, GESTURES, "gestures", command.inputs, tell),
    ):
        label_recordings(model, sources, out, batch)
    if batch.done:
        print(f"Labelled {batch.done} of {len(sources)} recording(s): {out.path / 'gestures.csv'}")
        print("Each has a NAME.gestures.TextGrid to open in Praat, and a NAME.gestures.png.")
    return int(bool(batch.faults))


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
