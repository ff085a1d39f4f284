"""Prints every table of speeds in docs/results.md. It takes about 45 minutes on 2 quiet cores.

python benchmarks/all.py [MNIST_FOLDER]
"""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    jobs = [[name] for name in ("tracing", "age", "cd", "estimators", "commands", "calls")]
    for name, *arguments in jobs + [["mnist", folder] for folder in sys.argv[1:2]]:
        print(f"\n## benchmarks/{name}.py\n", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments], check=True)
