"""`ultrajax trace` from file to table, start-up included, beside the backbones that DeepLabCut runs.

python benchmarks/tracing.py

The peers are timed on frames in memory, with random weights and no head, which favours them.
"""

import functools
import tempfile
from pathlib import Path

import inputs
import torch
import torchvision
from timing import best_seconds, describe_machine, print_table, time_command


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
    peers = peer_rates()
    with tempfile.TemporaryDirectory() as scratch:
        for seconds in (2, 300):  # The first warms the compile cache.
            inputs.write_video(video := Path(scratch, f"{seconds}.mp4"), seconds)
            rate = seconds * 60 / time_command("trace", video, f"--out={scratch}/{seconds}")["seconds"]
    print(f"Frames/s on 5 minutes of 320 x 240. {describe_machine()}.")
    cells = [f"{peer:.1f} ({rate / peer:.1f}x)" for peer in peers.values()]
    print_table(["ultrajax trace", *peers], [[f"{rate:.0f}", *cells]])


if __name__ == "__main__":
    main()
