"""Everything, small, on simulated data."""

from pathlib import Path
from typing import Any

from ultrajax.datasets import phantom
from ultrajax.io.output.folder import OutputFolder
from ultrajax.jobs.paths import Location, as_path
from ultrajax.jobs.trace.job import trace_files
from ultrajax.jobs.train import train
from ultrajax.tasks.report import Report
from ultrajax.tasks.run_record import refuse_foreign

_WARNING = "All data here is simulated. Scores show that the program works, not how well it does on people."
_SMALL_CONTOURS = {
    "canvas": (24, 40),
    "pool": 1,
    "ridges": 0,
    "tight": False,
    "augment": 0.15,
    "pretraining.widths": (128,),
    "finetune.epochs": 300,
    "finetune.rate": 0.004,
    "finetune.weight_decay": 0.3,
}
# For each config, the folder of its data and what is changed in it.
_RUNS: dict[str, tuple[str, dict[str, Any]]] = {
    "tdbn_contours": ("traced", _SMALL_CONTOURS),
    "tdbn_gestures": ("recordings", {"pretraining.widths": (96,), "finetune.epochs": 40, "holdout": 0.25}),
    "age_cnn": ("children", {"canvas": (32, 104), "finetune.epochs": 20}),
}


def run_demo(
    workdir: Location = "runs/demo", *, cache_dir: Location | None = None
) -> dict[str, Report | None]:
    """Simulates a small corpus, trains three models on it and traces a recording, as `ultrajax demo` does.

    It prints each model's scores, and ends with the picture to open and the command to try next.

    Args:
        workdir: A folder for the simulated data and the runs. A second call goes on from what is there.
        cache_dir: Where prepared data is kept.

    Returns:
        The scores of each config, on simulated data.

    Raises:
        InputError: If `workdir` holds files that are not the demo's.

    Example:
        >>> import ultrajax
        >>> reports = ultrajax.run_demo()
        All data here is simulated. ...
        >>> list(reports)
        ['tdbn_contours', 'tdbn_gestures', 'age_cnn']
    """
    folder = as_path(workdir)
    if not OutputFolder(folder).wrote("SIMULATED.txt"):
        refuse_foreign(folder)
    print(_WARNING)
    reports = {}
    with OutputFolder(folder).claim() as out:
        with out.write("SIMULATED.txt") as path:
            path.write_text(_WARNING + "\n")
        if not any(folder.glob("*/run.json")):  # A run starts only once all the data is written.
            _simulate(folder)
        for name, (data, overrides) in _RUNS.items():
            print(f"\n{name}, on simulated data:")
            reports[name] = train(
                name, folder / data, folder / name, overrides=overrides, cache_dir=cache_dir
            )
            print(reports[name])
        trace_files(folder / "recordings" / "speaker00", folder / "contours")
    print(
        f"\nThe shipped tracer has traced a simulated recording. Open {folder / 'contours/overlays/000.png'}"
    )
    print("Then try your own: ultrajax measure FOLDER --out=out")
    return reports


def _simulate(folder: Path) -> None:
    phantom.write_traced_frames(folder / "traced", speakers=30, frames=20)
    phantom.write_recordings(folder / "recordings", speakers=12, utterances=1)
    phantom.write_children(folder / "children", children=40, sessions=1, frames=6)
