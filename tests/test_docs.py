import importlib
import inspect
import re
import shlex
from pathlib import Path

import pandas
import pytest

from ultrajax.tasks.registry import TASKS

ROOT = Path(__file__).parents[1]
PUBLIC_PACKAGES = [
    "ultrajax",
    "ultrajax.rbm",
    "ultrajax.models",
    "ultrajax.training",
    "ultrajax.estimators",
    "ultrajax.analysis",
    "ultrajax.plots",
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_kernel_guide_runs():
    examples = blocks("docs/kernels.md", "python")
    assert len(examples) > 4
    exec("\n".join(examples), {})


def test_the_guide_to_extending_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr("ultrajax.tasks.registry.TASKS", list(TASKS))
    own_model, new_task = blocks("docs/extending.md", "python")
    exec(own_model, {})
    exec(new_task, {})
    assert Path("runs/phones/scores.csv").exists()


def test_the_tutorial_runs(run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
        program, *arguments = shlex.split(line)
        assert (program, run_command(*arguments)) == ("ultrajax", 0)
    points = pandas.read_csv("results/points.csv")
    assert len(points.dropna(subset="radius_mm")) == 2 * 4 * 5 * 11
    heights = points.query("point == 5").groupby("label").y_mm.mean()
    assert (heights.idxmax(), heights.idxmin()) == ("k", "p")  # As the phantom moves.
    assert Path("results/shapes/speaker00.png").exists()


@pytest.mark.parametrize("package", PUBLIC_PACKAGES)
def test_every_public_name_is_documented(package):
    module = importlib.import_module(package)
    assert module.__all__
    lacking = {name: missing_from_docstring(getattr(module, name)) for name in module.__all__}
    assert {name: parts for name, parts in lacking.items() if parts} == {}


def missing_from_docstring(thing):
    """Returns what the docstring lacks: an example, or for a function an argument or its result."""
    docstring = inspect.cleandoc(thing.__doc__ or "")  # Its own, since an inherited one would not do.
    missing = []
    if ">>> " not in section(docstring, "Examples?"):
        missing.append("Example:")
    if inspect.isclass(thing) or not callable(thing):
        return missing
    described = re.findall(r"^    \**(\w+):", section(docstring, "Args"), re.MULTILINE)
    missing += [f"Args: {name}" for name in inspect.signature(thing).parameters if name not in described]
    returns_something = inspect.signature(thing).return_annotation is not None
    if returns_something and not section(docstring, "Returns").strip():
        missing.append("Returns:")
    return missing


def section(docstring, heading):
    """Returns the indented lines under a Google-style heading."""
    found = re.search(rf"^{heading}:\n((?:    .*\n|\n)*)", docstring + "\n", re.MULTILINE)
    return found[1] if found else ""


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "ultrajax/pretrained/MODEL_CARD.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
