import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from ultrajax.launch.main import GROUPS

ROOT = Path(__file__).parents[1]


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [
        path.parent.relative_to(ROOT)
        for top in ("ultrajax", "datasets", "launch")
        for path in (ROOT / top).rglob("__init__.py")
    ]
    assert set(listed) == {
        ".".join(("ultrajax", *folder.parts[folder.parts[0] == "ultrajax" :])) for folder in folders
    }


@pytest.mark.parametrize("arguments", [[], *([name] for group in GROUPS.values() for name in group)], ids=str)
def test_help_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "ultrajax.launch.main", *arguments, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "ultrajax" in result.stdout
    assert not {"jax", "numpy"} & set(result.stderr.split())
