"""`ultrajax trace` from file to table, start-up included, beside the backbones that DeepLabCut runs.

python benchmarks/tracing.py [--gesture_model=RUN]

The peers are timed on frames in memory, with random weights and no head, which favours them.
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import torch
import torchvision
from PIL import Image
from timing import best_seconds, describe_machine, print_table

from ultrajax.datasets import phantom

RATE = 60


def write_videos(folder, lengths):
    """Simulated H.264 at 320 x 240: two seconds are encoded, and longer files repeat them."""
    rng = np.random.default_rng(0)
    utterance = phantom.Utterance.draw(rng, phantom.Speaker.draw(rng))
    with av.open(folder / "seed.mp4", "w") as container:
        stream = container.add_stream("libx264", RATE, width=320, height=240)
        for moment in utterance.times[: 2 * RATE]:
            fan = Image.fromarray(phantom.PROBE.draw(utterance.scan(rng, moment))).resize((320, 174))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.pad(fan, ((33, 33), (0, 0))), "gray")))
        container.mux(stream.encode())
    for seconds in lengths:
        with av.open(folder / f"{seconds}.mp4", "w") as container:
            for start in range(0, seconds, 2):
                with av.open(folder / "seed.mp4") as seed:
                    if not start:
                        stream = container.add_stream_from_template(seed.streams.video[0])
                    for packet in (packet for packet in seed.demux() if packet.size):
                        packet.pts += int(start / packet.time_base)
                        packet.dts += int(start / packet.time_base)
                        packet.stream = stream
                        container.mux(packet)


def run(*arguments):
    """A command's seconds and peak megabytes. A small go-between keeps this process's memory out of it."""
    report = (
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    )
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "ultrajax.launch.main", *arguments, f"--out={out}"]
        start = time.perf_counter()
        printed = subprocess.run([sys.executable, "-Sc", report, *command], capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if not any(Path(out).glob("*.csv")):
            sys.exit(printed.stderr)
    return seconds, int(printed.stdout.split()[-1]) / 1024


@torch.inference_mode()
def peer_rates():
    resnet = torchvision.models.resnet50(replace_stride_with_dilation=[False, False, True])
    networks = {
        "ResNet-50": torch.nn.Sequential(*list(resnet.children())[:-2]),
        "MobileNetV2": torchvision.models.mobilenet_v2().features,
    }
    frames = torch.rand(8, 3, 240, 320).to(memory_format=torch.channels_last)
    networks = {name: net.eval().to(memory_format=torch.channels_last) for name, net in networks.items()}
    jobs = {name: functools.partial(net, frames) for name, net in networks.items()}
    return {name: len(frames) / seconds for name, seconds in best_seconds(jobs, 2).items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gesture_model")
    model, peers, rows = parser.parse_args().gesture_model, peer_rates(), []
    jobs = [("trace", seconds, []) for seconds in (2, 30, 300)] + [
        ("gestures", 300, [f"--model={model}"])
    ] * bool(model)
    with tempfile.TemporaryDirectory() as folder:
        write_videos(Path(folder), (2, 30, 300))
        for command, length, flags in jobs:
            if length == 2 or flags:
                run(command, os.path.join(folder, "2.mp4"), *flags)  # Warms the compile cache.
            seconds, megabytes = run(command, os.path.join(folder, f"{length}.mp4"), *flags)
            rate = length * RATE / seconds
            leads = [f"{rate / peer:.1f}x" if command == "trace" else "" for peer in peers.values()]
            rows.append(
                [f"{command}, {length} s", f"{seconds:.1f}", f"{megabytes:.0f}", f"{rate:.0f}", *leads]
            )
    print(describe_machine())
    print_table(
        ["Job", "Seconds", "Peak MB", "Frames/s", *(f"{n} ({r:.1f}/s)" for n, r in peers.items())], rows
    )


if __name__ == "__main__":
    main()
