"""The age network in float32 at batch 128, beside Keras, torch and plain Flax.

python benchmarks/age.py
"""

import functools

import jax
import keras
import numpy as np
import optax
import torch
from timing import best_seconds, describe_machine, matrix_product_rate, print_table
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
ON_GPU = jax.default_backend() == "gpu"
STEPS = 191 if ON_GPU else 3  # On a GPU, an epoch of UXTD.
SCANLINES = np.random.default_rng(0).integers(0, 256, (STEPS * BATCH, 63, 412), np.uint8)
AGES = np.random.default_rng(1).uniform(5, 13, len(SCANLINES)).astype(np.float32)
FRAMES = SCANLINES[:BATCH] / np.float32(255)
LAYERS = [(1, 8, "same"), (8, 8, "valid"), (8, 8, "same"), (8, 4, "valid")]
FORWARD_FLOP = 2 * (9 * (63 * 412 * 8 + 61 * 410 * 64 + 30 * 205 * 64 + 28 * 203 * 32) + 5656 * 512)


def with_keras():
    layers = [keras.Input((63, 412, 1))]
    for _, width, padding in LAYERS:
        layers.append(keras.layers.Conv2D(width, 3, padding=padding, activation="relu"))
        layers += [keras.layers.MaxPooling2D()] if padding == "valid" else []
    head = [keras.layers.Dense(512, activation="relu"), keras.layers.Dropout(0.5), keras.layers.Dense(1)]
    model = keras.Sequential([*layers, keras.layers.Flatten(), *head])
    model.compile(keras.optimizers.RMSprop(0.001), "mse")
    frames = FRAMES[..., None]
    return lambda: model.train_on_batch(frames, AGES[:BATCH]), lambda: model.predict_on_batch(frames)


def with_torch():
    layers, device = [], "cuda" if ON_GPU else "cpu"
    for channels, width, padding in LAYERS:
        layers += [nn.Conv2d(channels, width, 3, padding=padding), nn.ReLU(inplace=True)]
        layers += [nn.MaxPool2d(2)] if padding == "valid" else []
    head = [nn.Linear(5656, 512), nn.ReLU(), nn.Dropout(0.5), nn.Linear(512, 1)]
    model = nn.Sequential(*layers, nn.Flatten(), *head).to(device, memory_format=torch.channels_last)
    frames = torch.from_numpy(FRAMES[:, None]).to(device, memory_format=torch.channels_last)
    ages = torch.from_numpy(AGES[:BATCH, None]).to(device)
    optimizer = torch.optim.RMSprop(model.parameters(), 0.001, alpha=0.9)

    def train():
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model.train()(frames), ages)
        loss.backward()
        optimizer.step()
        return loss.item()

    return train, torch.inference_mode()(lambda: model.eval()(frames).cpu())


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
        state[:] = jax.block_until_ready(step(state, batch))

    return train, lambda: apply(state[0], batch[0]).block_until_ready()


def through_the_loop():
    """From bytes on the host, with the paper's augmentation."""
    schedule = Schedule(1, 0.001, BATCH)
    stage = Stage("age", training_step(CONFIGS["age_cnn_paper"]), schedule)
    params = jax.jit(AgeCNN().init)(jax.random.key(0), FRAMES[:1])["params"]
    examples = {"scanlines": SCANLINES, "age": AGES, "geometry": np.ones((len(AGES), 2), np.float32)}
    return lambda: Trainer().fit(stage, params, examples, {"mean": 0.0, "deviation": 1.0})


def main():
    methods = {"Keras": with_keras(), "torch": with_torch(), "plain Flax": with_flax(False, first_devices(1))}
    methods["ultrajax, one device"] = with_flax(None, first_devices(1))
    methods["ultrajax"] = with_flax(None, first_devices())
    if ON_GPU:
        methods["folded"] = with_flax(True, first_devices())
        del methods["Keras"]
    jobs = {(name, task): job for name, pair in methods.items() for task, job in enumerate(pair)}
    seconds = best_seconds(jobs | {"loop": through_the_loop()}, 4)
    flops, rows = matrix_product_rate(), []
    for task, (title, passes) in enumerate([("Train", 3), ("Predict", 1)]):
        rates = {name: BATCH / seconds[name, task] for name in methods}
        leads = [
            f"{rates['ultrajax'] / rates[peer]:.2f}x" if peer in rates else "" for peer in ("Keras", "torch")
        ]
        share = rates["ultrajax"] * passes * FORWARD_FLOP / flops
        rows.append([title, *(f"{rate:,.0f}" for rate in rates.values()), *leads, f"{share:.0%}"])
    print(f"Frames/s. {describe_machine()}; matrix products at {flops / 1e9:.0f} GFLOP/s.")
    print_table(["", *methods, "Over Keras", "Over torch", "Of the limit"], rows)
    kept = STEPS * seconds["ultrajax", 0] / seconds["loop"]
    print(f"Loaded and augmented: {len(AGES)} frames in {seconds['loop']:.2f} s, {kept:.0%} of that rate.")


if __name__ == "__main__":
    main()
