"""The age network in float32 at batch 128, beside Keras, torch and plain Flax.

python benchmarks/age.py
"""

import functools
import math

import jax
import numpy as np
import optax
import torch
import tuned
from timing import best_seconds, calls, describe_machine, matrix_product_rate, on_gpu, print_table, repeated
from torch import nn

from ultrajax.configs import Schedule
from ultrajax.launch.jax_options import split_cpu
from ultrajax.models import AgeCNN
from ultrajax.tasks.age.configs import CONFIGS
from ultrajax.tasks.age.train import training_step
from ultrajax.training.devices import first_devices, replicate
from ultrajax.training.loop import Stage, Trainer

split_cpu()  # As the commands do.
BATCH = 128
EPOCH_FRAMES = 24_449 if on_gpu() else 3 * BATCH  # On a GPU, those of UXTD.
EPOCHS = 3 if on_gpu() else 1
PAPER = CONFIGS["age_cnn_paper"]
SCANLINES = np.random.default_rng(0).integers(0, 256, (EPOCH_FRAMES, 63, 412), np.uint8)
AGES = np.random.default_rng(1).uniform(5, 13, len(SCANLINES)).astype(np.float32)
FRAMES = SCANLINES[:BATCH] / np.float32(255)
LAYERS = [(1, 8, "same"), (8, 8, "valid"), (8, 8, "same"), (8, 4, "valid")]
FORWARD_FLOP = 2 * (9 * (63 * 412 * 8 + 61 * 410 * 64 + 30 * 205 * 64 + 28 * 203 * 32) + 5656 * 512)


def with_keras():
    import keras

    layers = [keras.Input((63, 412, 1))]
    for _, width, padding in LAYERS:
        layers.append(keras.layers.Conv2D(width, 3, padding=padding, activation="relu"))
        layers += [keras.layers.MaxPooling2D()] if padding == "valid" else []
    head = [keras.layers.Dense(512, activation="relu"), keras.layers.Dropout(0.5), keras.layers.Dense(1)]
    model = keras.Sequential([*layers, keras.layers.Flatten(), *head])
    model.compile(keras.optimizers.RMSprop(0.001), "mse")
    frames = FRAMES[..., None]
    return lambda: model.train_on_batch(frames, AGES[:BATCH]), lambda: model.predict_on_batch(frames)


def torch_network():
    """Returns the network, and what makes one update from frames and ages."""
    layers = []
    for channels, width, padding in LAYERS:
        layers += [nn.Conv2d(channels, width, 3, padding=padding), nn.ReLU(inplace=True)]
        layers += [nn.MaxPool2d(2)] if padding == "valid" else []
    head = [nn.Linear(5656, 512), nn.ReLU(), nn.Dropout(0.5), nn.Linear(512, 1)]
    model = nn.Sequential(*layers, nn.Flatten(), *head).to(tuned.device(), memory_format=torch.channels_last)
    optimizer = torch.optim.RMSprop(model.parameters(), 0.001, alpha=0.9, capturable=on_gpu())

    def update(frames, ages):
        optimizer.zero_grad()
        nn.functional.mse_loss(model.train()(frames)[:, 0], ages).backward()
        optimizer.step()

    return model, update


def with_torch():
    model, update = torch_network()
    frames = torch.from_numpy(FRAMES[:, None]).to(tuned.device(), memory_format=torch.channels_last)
    ages = torch.from_numpy(AGES[:BATCH]).to(tuned.device())
    predict = torch.no_grad()(lambda: model.eval()(frames))
    return tuned.repeated(lambda: update(frames, ages)), tuned.repeated(predict)


def torch_epochs():
    """From bytes on the device, with the paper's augmentation. It leaves out the last, short batch."""
    _, update = torch_network()
    _, height, width = SCANLINES.shape
    with torch.device(tuned.device()):
        scanlines = torch.as_tensor(SCANLINES)
        ages = torch.as_tensor(AGES)
        rows = torch.arange(BATCH)
        x = torch.linspace(-1, 1, width)
        y = torch.linspace(-1, 1, height)[:, None]
    aspect = (width - 1) / (height - 1)

    def step():
        angles = math.radians(PAPER.rotation) * (2 * torch.rand(BATCH, 1, 1, device=rows.device) - 1)
        cos, sin = angles.cos(), angles.sin()
        grid = torch.stack([cos * x - sin * y / aspect, sin * x * aspect + cos * y], -1)
        frames = scanlines[rows][:, None] / 255
        frames = nn.functional.grid_sample(frames, grid, padding_mode="border", align_corners=True)
        update(frames, ages[rows])

    replay = tuned.graphed(step)

    def job():
        for _ in range(EPOCHS):
            order = torch.randperm(EPOCH_FRAMES, device=rows.device)
            for part in order[: EPOCH_FRAMES // BATCH * BATCH].view(-1, BATCH):
                rows.copy_(part)
                replay()
        tuned.wait()

    return job


def with_flax(folded, devices):
    network, optimizer = AgeCNN(folded), optax.rmsprop(0.001)
    params = jax.jit(network.init)(jax.random.key(0), FRAMES[:1])
    state = list(replicate((params, optimizer.init(params)), devices))
    keys = jax.random.split(jax.random.key(1), BATCH)
    batch = jax.pmap(lambda *parts: parts, devices=devices)(
        *(array.reshape(len(devices), -1, *array.shape[1:]) for array in (FRAMES, AGES[:BATCH], keys))
    )
    apply = jax.pmap(network.apply, in_axes=(None, 0), devices=devices)

    @functools.partial(
        jax.pmap, axis_name="d", in_axes=(None, 0), out_axes=None, devices=devices, donate_argnums=0
    )
    def step(state, batch):
        frames, ages, keys = batch
        gradient = jax.grad(lambda params: ((network.apply(params, frames, keys) - ages) ** 2).mean())(
            state[0]
        )
        updates, opt_state = optimizer.update(jax.lax.pmean(gradient, "d"), state[1])
        return [optax.apply_updates(state[0], updates), opt_state]

    def train():
        state[:] = step(state, batch)
        return state

    return repeated(train), repeated(lambda: apply(state[0], batch[0]))


def through_the_loop():
    """From bytes on the host, with the paper's augmentation."""
    schedule = Schedule(EPOCHS, 0.001, BATCH)
    stage = Stage("age", training_step(PAPER), schedule)
    params = jax.jit(AgeCNN().init)(jax.random.key(0), FRAMES[:1])["params"]
    examples = {"scanlines": SCANLINES, "age": AGES, "geometry": np.ones((len(AGES), 2), np.float32)}
    return lambda: Trainer().fit(stage, params, examples, {"mean": 0.0, "deviation": 1.0})


def beside_tuned_torch():
    """The part of `gpu.py`. The first two rows are of the network alone, on a batch that is on the device."""

    def rows():
        pairs = zip(with_flax(None, first_devices()), with_torch(), strict=True)
        for title, (ours, theirs) in zip(["Train", "Predict"], pairs, strict=True):
            seconds = best_seconds({"ours": ours, "torch": theirs})
            yield row(f"{title}, frames/s", seconds, lambda taken: f"{calls() * BATCH / taken:,.0f}")
        seconds = best_seconds({"ours": through_the_loop(), "torch": torch_epochs()}, 2)
        yield row(f"An epoch of {EPOCH_FRAMES:,}, s", seconds, lambda taken: f"{taken / EPOCHS:.3f}")

    def row(title, seconds, cell):
        return [title, *map(cell, seconds.values()), f"{seconds['torch'] / seconds['ours']:.2f}x"]

    print_table([f"Age network, batch {BATCH}", "ultrajax", "tuned torch", "Over torch"], rows())


def main():
    methods = {} if on_gpu() else {"Keras": with_keras()}
    methods["torch"] = with_torch()
    methods["plain Flax"] = with_flax(False, first_devices(1))
    methods["ultrajax, one device"] = with_flax(None, first_devices(1))
    methods["ultrajax"] = with_flax(None, first_devices())
    jobs = {(name, task): job for name, pair in methods.items() for task, job in enumerate(pair)}
    seconds = best_seconds(jobs | {"loop": through_the_loop()}, 4)
    flops, rows = matrix_product_rate(), []
    for task, (title, passes) in enumerate([("Train", 3), ("Predict", 1)]):
        rates = {name: calls() * BATCH / seconds[name, task] for name in methods}
        leads = [
            f"{rates['ultrajax'] / rates[peer]:.2f}x" if peer in rates else "" for peer in ("Keras", "torch")
        ]
        share = rates["ultrajax"] * passes * FORWARD_FLOP / flops
        rows.append([title, *(f"{rate:,.0f}" for rate in rates.values()), *leads, f"{share:.0%}"])
    print(f"Frames/s. {describe_machine()}; matrix products at {flops / 1e9:.0f} GFLOP/s.")
    print_table(["", *methods, "Over Keras", "Over torch", "Of the limit"], rows)
    epoch = seconds["loop"] / EPOCHS
    kept = EPOCH_FRAMES / epoch / (calls() * BATCH / seconds["ultrajax", 0])
    print(f"Loaded and augmented: {EPOCH_FRAMES} frames in {epoch:.2f} s, {kept:.0%} of that rate.")


if __name__ == "__main__":
    main()
