"""Runs the benchmarks of speed, and writes what each prints into docs/results.md.

python benchmarks/all.py [NAME ...]    (all take about 40 minutes on 2 quiet cores)
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
RESULTS = HERE.parent / "docs/results.md"
NAMES = ["tracing", "age", "cd", "estimators", "commands", "calls"]


def with_output(page, name, output):
    """Returns the page with `output` between the two comments that name this benchmark."""
    start, end = f"<!-- {name}.py -->", f"<!-- end of {name}.py -->"
    before, _, after = re.split(f"{start}|{end}", page)
    return f"{before}{start}\n\n{output.strip()}\n\n{end}{after}"


def main(names):
    if unknown := set(names) - set(NAMES):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
    for name in names or NAMES:
        command = [sys.executable, HERE / f"{name}.py"]
        output = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
        print(output, flush=True)
        RESULTS.write_text(with_output(RESULTS.read_text("utf-8"), name, output), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
