"""A paper's comparisons, on your data. The same command goes on from what is finished.

ultrajax reproduce gestures --data=DIR --workdir=RUN   five networks and two SVMs, in five folds of two kinds
ultrajax reproduce contours --data=DIR --workdir=RUN   the three tracers on one holdout, and Fig. 3
ultrajax reproduce age --data=DIR --workdir=RUN        nine augmentations, split by frame and by child
"""

import dataclasses
import sys
from pathlib import Path

from ultrajax import configs
from ultrajax.errors import InputError
from ultrajax.launch import runs
from ultrajax.launch.command import Command
from ultrajax.launch.named_configs import CONFIGS, QUICK_PAPER_GESTURES

command = Command(__doc__, inputs="Name gestures, contours or age.")
runs.add_data_flags(command)
runs.add_run_flags(command)
runs.add_config_flags(command, required=False)
command.text(
    "traces", "For gestures: hand traces, in the form of contours.csv. Default: the shipped tracer's."
)
command.count("frames", "For gestures: use at most this many frames.", None, 20)
command.number("width", "For gestures: scales the published widths.", 1, 0.001, 4)

_TRACERS = ("tdbn_contours_paper", "tdbn_contours", "tracer")


def _gestures(data: Path, workdir: Path) -> None:
    import numpy as np

    from ultrajax.io.output.folder import OutputFolder
    from ultrajax.papers.berry_fasel import traces
    from ultrajax.papers.berry_fasel.gestures import (
        Reproduction,
        published_networks,
    )
    from ultrajax.tasks.gestures import learning
    from ultrajax.training.devices import first_devices
    from ultrajax.training.loop import Trainer

    config = runs.chosen_config(command, QUICK_PAPER_GESTURES)
    if not isinstance(config, configs.GestureConfig):
        raise InputError(
            f"{command.flags.config} is no gesture config. Give tdbn_gestures_paper, or leave it out."
        )
    table = command.path("traces")
    examples = runs.load_examples(command, config, data)
    name, curves = traces.from_table(table) if table else traces.from_tracer(examples.sources)
    corpus, trainer = (
        learning.gather(config, examples),
        Trainer(config.seed, devices=first_devices(command.flags.devices)),
    )
    rows = np.sort(np.random.default_rng(config.seed).permutation(len(examples))[: command.flags.frames])
    networks = published_networks(config, command.flags.width)
    with OutputFolder(workdir).claim() as out:
        for report in Reproduction(networks, corpus, rows, curves, name, trainer, out).run():
            runs.show(report, workdir)
    print("The published figures are from the authors' own corpus, so they compare with these in kind only.")


def _contours(data: Path, workdir: Path) -> None:
    from ultrajax.io.output.folder import OutputFolder
    from ultrajax.papers.berry_fasel.contours import (
        compare,
    )

    names = command.flags.config.split(",") if command.flags.config else _TRACERS
    if strays := [name for name in names if name not in _TRACERS]:
        raise InputError(f"{strays[0]} is no contour config. Choose from: {', '.join(_TRACERS)}.")
    chosen = {name: runs.as_flagged(command, CONFIGS[name]) for name in names}
    examples = runs.load_examples(command, chosen[names[0]], data)
    with OutputFolder(workdir).claim() as out:
        for name, config in chosen.items():
            print(f"{name}:")
            runs.train(command, config, data, workdir / name)
        print("Together:")
        runs.show(compare({name: workdir / name for name in names}, examples, out), workdir)


def _age(data: Path, workdir: Path) -> None:
    from ultrajax.io.output.folder import OutputFolder
    from ultrajax.papers.xu_csapo_feng import CORPORA, VARIED, Reproduction
    from ultrajax.tasks.age import learning
    from ultrajax.training.devices import first_devices, split_cpu

    split_cpu()
    config = runs.chosen_config(command, CONFIGS["age_cnn_paper"])
    if not (isinstance(config, configs.AgeConfig) and config.holdout and config.finetune.epochs):
        raise InputError("This needs an age config, some --epochs and a --holdout. Leave those flags out.")
    if fixed := [name for name in VARIED if any(s.startswith(f"{name}=") for s in command.flags.set)]:
        raise InputError(f"Each row of the table has its own {fixed[0]}. Leave out --set={fixed[0]}.")
    present = [name for name in CORPORA if (data / f"core-{name}").is_dir() or data.name == f"core-{name}"]
    devices = first_devices(command.flags.devices)
    for name in present if present and not config.sampling.corpus else [config.sampling.corpus]:
        own = dataclasses.replace(config, sampling=dataclasses.replace(config.sampling, corpus=name))
        corpus = learning.gather(own, runs.load_examples(command, own, data))
        with OutputFolder(workdir).claim() as out:
            for report in Reproduction(own, corpus, devices, out).run():
                runs.show(report, workdir)
    print("The published figures are MSE in years², though the paper's abstract calls them MAE.")


@command.main
def main() -> None:
    job = {"gestures": _gestures, "contours": _contours, "age": _age}.get(
        what := " ".join(map(str, command.inputs))
    )
    if job is None:
        raise InputError(f"'{what}' cannot be reproduced. Name gestures, contours or age.")
    if what != "gestures" and (
        strays := [n for n in ("traces", "frames", "width") if command.flags[n].present]
    ):
        raise InputError(f"--{strays[0]} is for reproduce gestures. Leave it out.")
    job(Path(command.flags.data), Path(command.flags.workdir))


if __name__ == "__main__":
    sys.exit(command.run(sys.argv[1:]))
