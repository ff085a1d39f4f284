"""Rebuilds what the docs take from the code: api.md from the docstrings, and the README's picture.

python docs/build.py
"""

import importlib
import inspect
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import ultrajax
from ultrajax.analysis.curves import resample
from ultrajax.datasets import phantom
from ultrajax.io.labels.marks import read_marks
from ultrajax.plots.shapes import MeanShape, draw_shapes

MODULES = ("", ".rbm", ".estimators", ".models", ".analysis.curves", ".analysis.shape", ".analysis.motion")
METHODS = {
    "Contours": ["to_mm", "to_dataframe"],
    "Recording": ["read"],
    "BernoulliRBM": ["fit", "partial_fit", "transform", "gibbs", "score_samples"],
    "GaussianRBM": ["gibbs", "score_samples"],
    "TranslationalDBNClassifier": ["fit", "predict", "predict_proba"],
    "AgeCNN": ["__call__"],
}
NOT_BUILT_BY_USERS = ("Contours", "InputError", "Params", "Recording")


def call_of(name, thing):
    if name in NOT_BUILT_BY_USERS:
        return name
    shown = [
        p for p in inspect.signature(thing).parameters.values() if p.name not in ("self", "parent", "name")
    ]
    return (
        f"{name}{inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in shown])}"
    )


def api_reference():
    parts = [
        "# API reference",
        "`python docs/build.py` makes this page from the docstrings. The source has the arrays' shapes.",
    ]
    for module in (importlib.import_module(f"ultrajax{name}") for name in MODULES):
        own = [n for n, thing in vars(module).items() if n[0] != "_" and inspect.getmodule(thing) is module]
        parts += [f"## {module.__name__}", inspect.getdoc(module)]
        for name in getattr(module, "__all__", own):
            thing = getattr(module, name)
            parts += [f"### {name}", f"`{call_of(name, thing)}`", inspect.getdoc(thing)]
            for method in METHODS.get(name, []):
                function = getattr(thing, method)
                parts.append(f"- `{call_of(method, function)}`: {' '.join(inspect.getdoc(function).split())}")
    return "\n\n".join(parts) + "\n"


def picture():
    figure, shapes = Figure(figsize=(10, 3), layout="constrained"), {label: MeanShape() for label in "ktr"}
    scan, means = figure.subplots(1, 2)
    with tempfile.TemporaryDirectory() as folder:
        phantom.write_recordings(Path(folder), speakers=1, utterances=8)
        for path in sorted(Path(folder).rglob("*.ult")):
            contours = ultrajax.trace(recording := ultrajax.read_recording(path))
            for mark in (mark for mark in read_marks(path.with_suffix(".TextGrid")) if mark.label in shapes):
                frame = np.abs(contours.times - (mark.start + mark.end) / 2).argmin()
                shapes[mark.label].add(resample(contours.to_mm(contours.points[frame])))
        scan.imshow(recording.read([frame])[0], cmap="gray")
    scan.plot(*contours.points[frame].T, ".-", color="darkorange")
    scan.set(title="A simulated frame, traced", xticks=[], yticks=[])
    draw_shapes(means, shapes)
    means.set(title="Mean shape of each simulated consonant", xlabel="root to tip (mm)", ylabel="height (mm)")
    return figure


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(api_reference(), encoding="utf-8")
    picture().savefig(Path(__file__).with_name("picture.png"), dpi=90)
