import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_kernel_guide_runs():
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/kernels.md").read_text(encoding="utf-8"), re.DOTALL
    )
    assert blocks
    exec("\n".join(blocks), {})


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "ultrajax/pretrained/MODEL_CARD.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
