"""Each command on small and large simulated inputs, with a warm compile cache unless it trains. Needs Linux.

python benchmarks/commands.py [WORD...]    (only the jobs whose titles hold a word)
"""

import functools
import os
import sys
import tempfile
from pathlib import Path

import inputs
from sampled import PHASES
from timing import describe_machine, print_table, time_command

from ultrajax.datasets import phantom

INPUTS = {
    "2s.mp4": functools.partial(inputs.write_video, seconds=2),
    "5min.mp4": functools.partial(inputs.write_video, seconds=300),
    "hour.mp4": functools.partial(inputs.write_video, seconds=3600, rate=30),
    "hd.mp4": functools.partial(inputs.write_video, seconds=30, size=(1920, 1080)),
    "cine.dcm": functools.partial(inputs.write_dicom, frames=1000),
    "ult500": functools.partial(inputs.write_ult_files, count=500),
    "ult5000": functools.partial(inputs.write_ult_files, count=5000, frames=10),
    "ult500short": functools.partial(inputs.write_ult_files, count=500, frames=10),
    "study": functools.partial(inputs.write_study, count=150_000),
    "bigstudy": functools.partial(inputs.write_study, count=1_500_000),
    "labelled": phantom.write_recordings,
    "traced": functools.partial(phantom.write_traced_frames, speakers=12),
}
SMALL = (
    "--set=pretraining.first.epochs=2 --set=pretraining.upper.epochs=2 --set=pretraining.fit_hidden.epochs=2"
)
GESTURES = f"train --config=tdbn_gestures {SMALL} --epochs=2 --data=labelled"
JOBS = {
    "--help": "--help",
    "trace, 2 s, first run": "trace 2s.mp4 --out=out",
    "trace, 2 s": "trace 2s.mp4 --out=out",
    "trace, 500 .ult of 60 frames": "trace ult500 --out=out",
    "trace, an hour at 30 frames/s": "trace hour.mp4 --out=out",
    "trace, 30 s of 1920 x 1080": "trace hd.mp4 --out=out",
    "trace, DICOM of 1,000 frames": "trace cine.dcm --out=out",
    "measure, 150,000 contours": "measure study --out=out",
    "measure, 1.5 million contours": "measure bigstudy --out=out",
    "convert, 150,000 contours": "convert study --to=deeplabcut --out=out",
    "prepare age, 5,000 frames": "prepare --config=age_cnn --set=sampling.every=1 --data=ult500short",
    "prepare age, 50,000 frames": "prepare --config=age_cnn --set=sampling.every=1 --data=ult5000",
    "train age_cnn, 1 epoch": "train --config=age_cnn --epochs=1 --data=ult500short --workdir=age_run",
    "age, 500 .ult of 60 frames": "age ult500 --model=age_run --out=out",
    "train tdbn_gestures": f"{GESTURES} --workdir=run",
    "gestures, 2 s": "gestures 2s.mp4 --model=run --out=out",
    "gestures, 5 min": "gestures 5min.mp4 --model=run --out=out",
    "trace, 5 min": "trace 5min.mp4 --out=out",
    "train tdbn_gestures, image alone": f"{GESTURES} --set=landmarks=0 --workdir=plain",
    "gestures, 5 min, image alone": "gestures 5min.mp4 --model=plain --out=out",
    "evaluate, 240 traced frames": "evaluate --model=pretrained --data=traced --out=out",
}


def main(wanted=()):
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["ULTRAJAX_CACHE_DIR"] = "cache"
        for number, (title, line) in enumerate(JOBS.items()):
            if wanted and not any(word in title for word in wanted):
                continue
            for name in {word.removeprefix("--data=") for word in line.split()} & INPUTS.keys():
                if not Path(name).exists():
                    INPUTS[name](Path(name))
            report = time_command(*line.replace("--out=out", f"--out=out{number}").split())
            shares = [f"{seconds / report['seconds']:.0%}" for seconds in report["phases"].values()]
            rows.append([title, f"{report['seconds']:.1f}", f"{report['megabytes']:.0f}", *shares])
    print(f"{describe_machine()}.")
    print_table(["Job", "Seconds", "Peak MB", *PHASES], rows)


if __name__ == "__main__":
    main(sys.argv[1:])
