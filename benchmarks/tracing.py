"""`ultrajax trace` from file to table, start-up included, beside the backbones that DeepLabCut runs.

python benchmarks/tracing.py

The peers are timed on frames in memory, with random weights and no head, which favours them.
"""

import itertools
import math
import tempfile
from pathlib import Path

import jax
import numpy as np
import torch
import torchvision
import tuned
from timing import best_seconds, calls, describe_machine, on_gpu, print_table, repeated, time_command
from torch import nn
from torch.nn.functional import interpolate, pad, pixel_unshuffle, relu

from ultrajax.models import Tracer
from ultrajax.models.tracer import STRIDE
from ultrajax.tasks.contours.predict import locator
from ultrajax.training.saved_model import shipped_tracer

BATCH = 256 if on_gpu() else 8
PEER_BATCH = 64 if on_gpu() else 8


class TorchTracer(nn.Module):
    """The layers of `ultrajax.models.Tracer`, with random weights."""

    def __init__(self, widths, landmarks=Tracer.landmarks):
        super().__init__()
        steps = list(itertools.pairwise(widths))
        self.stem = nn.Conv2d(STRIDE**2, widths[0], 2)
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 3, 2, 1) for fine, coarse in steps)
        self.blocks = nn.ModuleList(nn.Sequential(*map(self._relu_and_conv, [width] * 2)) for width in widths)
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in steps)
        self.merges = nn.ModuleList(map(self._relu_and_conv, widths[:-1]))
        self.flags = nn.Linear(widths[-1], 2)
        self.votes = nn.Conv2d(widths[0], 3 * landmarks, 1)

    @staticmethod
    def _relu_and_conv(width):
        return nn.Sequential(nn.ReLU(), nn.Conv2d(width, width, 3, padding=1))

    def forward(self, frames):
        deviation, mean = torch.std_mean(frames, (2, 3), keepdim=True)
        padded = pad((frames - mean) / (deviation + 0.02), [STRIDE // 2] * 4)
        x = self.stem(pixel_unshuffle(padded, STRIDE).contiguous(memory_format=torch.channels_last))
        levels = []
        for level, block in enumerate(self.blocks):
            if level:
                x = self.down[level - 1](relu(x))
            x = x + block(x)
            levels.append(x)
        flags = self.flags(relu(x).mean((2, 3)))
        for level in reversed(range(len(self.up))):
            x = levels[level] + interpolate(self.up[level](relu(x)), scale_factor=2)
            x = x + self.merges[level](x)
        votes = self.votes(relu(x)).flatten(2).unflatten(1, (-1, 3))
        rows, columns = (torch.arange(side, device=x.device) for side in x.shape[2:])
        cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy")).flatten(1)
        proposals = STRIDE * (cells + votes[:, :, 1:]) + (STRIDE - 1) / 2
        return (votes[:, :, :1].softmax(-1) * proposals).sum(-1), flags


def torch_rate(network, *shape):
    """Returns frames/s on a batch of this shape that is on the device."""
    network = network.eval().to(tuned.device(), memory_format=torch.channels_last)
    frames = torch.rand(shape).to(tuned.device(), memory_format=torch.channels_last)
    return rate_of(tuned.repeated(torch.no_grad()(lambda: network(frames))), calls() * len(frames))


def rate_of(job, frames):
    return frames / best_seconds({"job": job}, 2)["job"]


def resnet_rate():
    resnet = torchvision.models.resnet50(replace_stride_with_dilation=[False, False, True])
    return torch_rate(nn.Sequential(*list(resnet.children())[:-2]), PEER_BATCH, 3, 240, 320)


def beside_tuned_torch():
    """The part of `gpu.py`. No file is decoded."""
    model = shipped_tracer()
    config = model.config
    canvases = np.random.default_rng(0).integers(0, 256, (BATCH, *config.canvas), np.uint8)
    stream = list(canvases) * 2 * calls()
    locate = locator(model)
    streamed = rate_of(lambda: locate(stream), len(stream))

    @jax.jit
    def network(params, frames):
        found = Tracer(widths=config.widths).apply({"params": params}, frames)
        return found.points, found.tongue_logit, found.mirror_logit

    params, frames = jax.device_put((model.arrays["params"], canvases / np.float32(255)))
    alone = rate_of(repeated(lambda: network(params, frames)), calls() * BATCH)
    print(
        f"Frames/s: {streamed:,.0f} from the host through `Predictor`, and {alone:,.0f} by the network alone."
    )

    def rows():
        yield row("DeepLabCut's ResNet-50, 320 x 240", resnet_rate())
        twin = TorchTracer(config.widths)
        weights = sum(array.numel() for array in twin.parameters())
        if not math.isclose(weights, sum(map(np.size, jax.tree.leaves(params))), rel_tol=0.01):
            raise ValueError("TorchTracer no longer has the shipped tracer's layers. Bring it up to date.")
        yield row("Our network", torch_rate(twin, BATCH, 1, *config.canvas))

    def row(title, rate):
        return [title, f"{rate:,.0f}", f"{streamed / rate:.2f}x", f"{alone / rate:.2f}x"]

    print_table(["In tuned torch", "Frames/s", "`Predictor` over it", "The network over it"], rows())


def main():
    import inputs  # It needs the readers of every format, which `gpu.py` does without.

    mobilenet = torchvision.models.mobilenet_v2().features
    peers = {"ResNet-50": resnet_rate(), "MobileNetV2": torch_rate(mobilenet, PEER_BATCH, 3, 240, 320)}
    with tempfile.TemporaryDirectory() as scratch:
        for seconds in (2, 300):  # The first warms the compile cache.
            inputs.write_video(video := Path(scratch, f"{seconds}.mp4"), seconds)
            rate = seconds * 60 / time_command("trace", video, f"--out={scratch}/{seconds}")["seconds"]
    print(f"Frames/s on 5 minutes of 320 x 240. {describe_machine()}.")
    cells = [f"{peer:.1f} ({rate / peer:.1f}x)" for peer in peers.values()]
    print_table(["ultrajax trace", *peers], [[f"{rate:.0f}", *cells]])


if __name__ == "__main__":
    main()
