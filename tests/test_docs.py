import contextlib
import importlib
import inspect
import os
import re
import shlex
import shutil
import subprocess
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


@pytest.fixture(scope="module")
def tutorial(run_command, tmp_path_factory):
    """The folder in which the tutorial's commands have been run."""
    with contextlib.chdir(folder := tmp_path_factory.mktemp("tutorial")):
        for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
            program, *arguments = shlex.split(line)
            assert (program, run_command(*arguments)) == ("ultrajax", 0)
    return folder


def test_the_tutorial_finds_what_therapy_changed_and_not_the_probe(tutorial):
    results = tutorial / "results"
    assert pandas.read_csv(results / "alignment.csv").rotate_deg.max() == pytest.approx(8, abs=0.2)
    dorsum = pandas.read_csv(results / "differences.csv").query("abs(x) < 5").groupby("label")
    # In the phantom, /k/ is higher there than /t/ by 0.3 of a radius of about 48 mm.
    assert dorsum.difference.mean().to_dict() == pytest.approx({"k": 14, "p": 0, "t": 0}, abs=1.5)
    assert dorsum.clear.mean().to_dict() == {"k": 1, "p": 0, "t": 0}
    assert pandas.read_csv(results / "pixel_difference.csv").recording.nunique() == 12
    assert (results / "comparisons/child.pdf").exists()


def difference_in_r(folder, call):
    """Returns the curve that the tutorial's R function gives in `call`."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed.")
    script = [blocks("docs/tutorial.md", "r")[0], call, 'write.csv(found, "found.csv")']
    (folder / "script.R").write_text("\n".join(script), encoding="utf-8")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # On a busy machine, several can take minutes.
    subprocess.run(["Rscript", "script.R"], cwd=folder, env=one_thread, check=True, timeout=120)
    return pandas.read_csv(folder / "found.csv")


def test_the_tutorials_r_code_finds_the_raised_dorsum(tutorial):
    found = difference_in_r(tutorial, blocks("docs/tutorial.md", "r")[1])
    assert found.query("abs(angle_rad) < 0.1").low.between(9, 15).all()


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed.")
def test_the_tutorials_r_code_finds_a_real_i_above_a(shared, run_command, tmp_path):
    vowels = sorted(shared.glob("vowels/*/[ai]?.mp4"))
    assert run_command("measure", *vowels, "--mm_per_px=0.5", f"--out={tmp_path}/results") == 0
    found = difference_in_r(tmp_path, 'found <- compare(points, "label", "a", "i")')
    assert (found.query("0.2 < angle_rad < 0.6").low > 8).all()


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
