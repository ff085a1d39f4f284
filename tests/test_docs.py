import re
import runpy
import shlex
from pathlib import Path

import pandas

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_kernel_guide_runs():
    examples = blocks("docs/kernels.md", "python")
    assert len(examples) > 4
    exec("\n".join(examples), {})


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


def test_the_api_reference_is_current():
    built = runpy.run_path(str(ROOT / "docs/build.py"))["api_reference"]()
    assert built == (ROOT / "docs/api.md").read_text(encoding="utf-8"), "Run python docs/build.py."


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "ultrajax/pretrained/MODEL_CARD.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
