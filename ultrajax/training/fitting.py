"""A user's own model, loss and optimizer in the loop."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, PyTree, Scalar

from ultrajax.configs import Schedule
from ultrajax.errors import InputError
from ultrajax.training.devices import first_devices
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.signature import sign_code
from ultrajax.training.steps import Batch, GradientStep

ExampleLoss = Callable[[PyTree, dict[str, Array], PRNGKeyArray], Scalar]


class Fitted(NamedTuple):
    """What `fit` returns.

    Attributes:
        params: The trained parameters, as NumPy arrays. With `patience` they are the best epoch's.
        losses: The mean training loss of each epoch.
        validation: What `validate` gave after each epoch, if it was given.

    Example:
        >>> import numpy as np, optax
        >>> from ultrajax import training
        >>> def loss(mean, example, key):
        ...     return (mean - example["x"]) ** 2
        >>> fitted = training.fit(loss, 0.0, optax.sgd(0.5), {"x": np.arange(5.0)}, epochs=2)
        >>> np.round([fitted.params, *fitted.losses], 3).tolist()
        [2.0, 6.0, 2.0]
    """

    params: PyTree
    losses: list[float]
    validation: list[float]


def fit(
    loss: ExampleLoss,
    params: PyTree,
    optimizer: optax.GradientTransformation,
    examples: Mapping[str, ArrayLike],
    *,
    epochs: int,
    batch_size: int = 32,
    seed: int = 0,
    workdir: str | os.PathLike[str] | None = None,
    devices: int | None = None,
    validate: Callable[[PyTree], float] | None = None,
    patience: int = 0,
    many_steps: bool = False,
    show_progress: bool = False,
) -> Fitted:
    """Trains any parameters on all devices, by descending the mean of a loss.

    Each step takes `optimizer`'s update for the gradient of (1/B) Σ loss(params, example, key) over a batch
    of B shuffled examples. Neither the number of devices nor a restart changes the result, beyond rounding.

    Args:
        loss: `loss(params, example, key)` gives a scalar for one example, and is vmapped over the batch.
            The key is that example's own, for dropout or augmentation.
        params: Where to start: any pytree of floats, such as what a linen module's `init` returns.
        optimizer: Any Optax optimizer whose update needs only the gradient and the parameters.
        examples: Arrays `[example, ...]` by name. They may be memory maps.
        epochs: Passes over the examples.
        batch_size: Examples in a step, over all devices. The last batch of an epoch may be smaller.
        seed: Seeds the order of the examples, and their keys.
        workdir: A folder for checkpoints and metrics. The same call goes on from what is there.
        devices: How many of each host's devices to use. By default all are.
        validate: From parameters to a loss on held-out data. It is called after each epoch.
        patience: If set, training ends this many epochs after the best validation loss.
        many_steps: Runs many steps in each call to the devices, which is faster for a small dense network.
            Never set it for convolutions on a CPU, which XLA's loops slow fifty-fold.
        show_progress: Whether to draw a progress bar on stderr.

    Returns:
        The trained parameters, and the losses of each epoch.

    Raises:
        InputError: If an argument cannot be used, or `workdir` holds training with other data, settings,
            starting parameters, loss or optimizer.
        DivergenceError: If the loss or a parameter stops being finite. The last good checkpoint is kept.

    Example:
        >>> import flax.linen as nn, jax, numpy as np, optax
        >>> from ultrajax import training
        >>> x = np.random.default_rng(0).normal(size=(200, 3))
        >>> model = nn.Dense(1)
        >>> def loss(params, example, key):
        ...     return (model.apply(params, example["x"])[0] - example["y"]) ** 2
        >>> start = model.init(jax.random.key(0), x[0])
        >>> fitted = training.fit(loss, start, optax.sgd(0.1), {"x": x, "y": x @ [1, 2, 3]}, epochs=10)
        >>> fitted.params["params"]["kernel"].round(2).ravel().tolist()
        [1.0, 2.0, 3.0]
    """
    arrays = {name: np.asarray(array) for name, array in examples.items()}
    lengths = {name: array.shape[:1] for name, array in arrays.items()}
    if len(set(lengths.values())) != 1 or {(), (0,)} & set(lengths.values()):
        raise InputError(f"The examples have lengths {lengths}. Give arrays with one row for each example.")
    if epochs < 0 or batch_size < 1:
        raise InputError(f"epochs is {epochs} and batch_size {batch_size}. Give at least 0 and 1.")
    if patience and not validate:
        raise InputError("patience needs a validation loss. Give validate, or leave it out.")
    stage = Stage(
        name="fit",
        step=GradientStep(_BatchLoss(loss), _OwnOptimizer(optimizer)),
        schedule=Schedule(epochs, rate=0.0, batch_size=batch_size),
        rate_setting=None,
        many_steps=many_steps,
        validate=validate,
        patience=patience,
    )
    folder = None
    if workdir:
        folder = Path(workdir).expanduser()
        stage = dataclasses.replace(stage, code=_code_of(loss, params, optimizer, arrays))
    trainer = Trainer(seed, folder, first_devices(devices), show_progress)
    trained = trainer.fit(stage, params, arrays)
    progress = trainer.history[stage.name]
    return Fitted(trained, progress.losses, progress.validation)


def _code_of(
    loss: ExampleLoss,
    params: PyTree,
    optimizer: optax.GradientTransformation,
    arrays: Mapping[str, np.ndarray],
) -> dict[str, str]:
    """A rate or a coefficient may be hidden in a closure, so a checkpoint is tied to the traced code."""

    def update(params: PyTree, example: dict[str, Array], key: PRNGKeyArray, state: Any) -> Any:
        return optimizer.update(jax.grad(loss)(params, example, key), state, params)

    first = {name: array[0] for name, array in arrays.items()}
    return sign_code(update, params, first, jax.random.key(0), jax.eval_shape(optimizer.init, params))


@dataclasses.dataclass(frozen=True, eq=False)
class _BatchLoss:
    """It equals no other, so each `fit` traces afresh what its loss takes from a notebook's variables."""

    of_example: ExampleLoss

    def __call__(self, params: PyTree, batch: Batch, frozen: None) -> Float[Array, " example"]:
        losses = jax.vmap(self.of_example, in_axes=(None, 0, 0))(params, batch.examples, batch.keys)
        if losses.ndim != 1:
            raise InputError(f"The loss of one example has shape {losses.shape[1:]}. Return a scalar.")
        return losses


@dataclasses.dataclass(frozen=True, eq=False)
class _OwnOptimizer:
    """Has its own rate, and so takes none from the loop."""

    optimizer: optax.GradientTransformation

    def __call__(self, rate: Any = 0.0, epoch: Any = 0) -> optax.GradientTransformation:
        return self.optimizer
