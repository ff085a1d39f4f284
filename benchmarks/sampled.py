"""Runs an ultrajax command, and prints as JSON its peak memory and where its main thread spent its time."""

import json
import re
import sys
import threading
import time
from pathlib import Path

from ultrajax.launch.main import main

# The innermost frame that matches decides. Waiting for a device or a decoder counts as their work.
PHASES = {
    "start-up": r"importlib\._bootstrap|training/saved_model",
    "compiling": r"jax/_src/(compiler|interpreters/(mlir|partial_eval))\.py",
    "decoding": r"ultrajax/io/(recording_formats|contour_formats|labels|inputs)/",
    "scan": r"ultrajax/scan/",
    "drawing": r"ultrajax/plots/|matplotlib/",
    "writing": r"ultrajax/io/(tables/writing\.py|output/)|datasets/(cache|streaming_builder)\.py",
    "computing": r"ultrajax/(training|analysis|tasks|jobs|papers)/|datasets/aged_scanlines",
}


def phase_of(frame):
    files = []
    while frame:
        files.append(frame.f_code.co_filename.replace("\\", "/"))
        frame = frame.f_back
    for whole in ("start-up", "compiling", "drawing"):  # These own all that they call.
        if re.search(PHASES[whole], "\n".join(files)):
            return whole
    return next((name for file in files for name in PHASES if re.search(PHASES[name], file)), "start-up")


def sample(seconds):
    before = time.perf_counter()
    while True:
        time.sleep(0.02)
        now = time.perf_counter()
        seconds[phase_of(sys._current_frames()[threading.main_thread().ident])] += now - before
        before = now


if __name__ == "__main__":
    phases = dict.fromkeys(PHASES, 0.0)
    threading.Thread(target=sample, args=[phases], daemon=True).start()
    try:
        main()
    finally:
        peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
        print(json.dumps({"megabytes": int(peak) / 1024, "phases": phases}))
