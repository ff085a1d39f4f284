"""Estimates age from .ult files with a trained model. It is a research measure, not a diagnosis.

ultrajax age INPUT... --out=DIR --model=RUN
"""

import sys
from pathlib import Path

from ultrajax.launch import inputs
from ultrajax.launch.command import Command

command = Command(__doc__, inputs="Name at least one file or folder.")
command.text("out", "Name a folder for the table and the heat maps.", required=True)
command.text("model", "Name a finished run of age_cnn.", required=True)
inputs.add_flags(command, ["tip"])


@command.main
def main() -> int:
    from ultrajax.io.inputs.finding import find_sources
    from ultrajax.io.output.folder import OutputFolder
    from ultrajax.io.output.results import AGES, renewing
    from ultrajax.jobs.age import estimate_recordings
    from ultrajax.jobs.outcome import Outcome
    from ultrajax.training.devices import split_cpu
    from ultrajax.training.saved_model import load_model

    split_cpu()
    sources = find_sources(command.inputs, inputs.given(command))
    model, outcome = load_model(command.flags.model), Outcome()
    with (
        OutputFolder(Path(command.flags.out)).claim(AGES.tables) as out,
        renewing(out, AGES, "age", command.inputs),
    ):
        estimate_recordings(model, sources, out, outcome)
    if outcome.done:
        youngest, oldest = model.facts["age_range"]
        print(f"Estimated {outcome.done} of {len(sources)} recording(s): {out.path / 'ages.csv'}")
        print(f"The model was trained on ages {youngest:g} to {oldest:g}, and means nothing outside them.")
        print("This is a research measure, not a diagnosis.")
    return int(bool(outcome.faults))


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
