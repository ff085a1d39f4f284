"""What a training run can be told. Any field can be set with `--set=path.to.field=value`."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import msgspec

from ultrajax.errors import InputError

Count = Annotated[int, msgspec.Meta(ge=0)]
Size = Annotated[int, msgspec.Meta(ge=1)]
CanvasSide = Annotated[int, msgspec.Meta(ge=1, le=2048)]
Amount = Annotated[float, msgspec.Meta(ge=0)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]
OptimizerName = Literal["sgd", "momentum", "rmsprop", "adam", "adamw", "muon"]


@dataclasses.dataclass(frozen=True)
class Schedule:
    """How one stage is optimised.

    Attributes:
        epochs: Passes over the examples. With none the stage is left out.
        rate: The learning rate.
        batch_size: Examples in a step, over all devices.
        optimizer: The name for `Optimizer.of`.
        weight_decay: For the same.
        anneal: Whether to warm up, and then lower the rate in a straight line to zero.
        stop_on_plateau: Whether to use AutoTrace's stopping rule, which acts after epoch 250.

    Example:
        >>> from ultrajax import training
        >>> training.Schedule(epochs=20, rate=0.001, anneal=True).batch_size
        100
    """

    epochs: Count
    rate: Amount
    batch_size: Size = 100
    optimizer: OptimizerName = "adam"
    weight_decay: Amount = 0.0
    anneal: bool = False
    stop_on_plateau: bool = False


@dataclasses.dataclass(frozen=True)
class Pretraining:
    """The RBM stack and its translation."""

    widths: Annotated[tuple[Size, ...], msgspec.Meta(min_length=1)]  # Hidden units, from the bottom.
    first: Schedule  # The Gaussian RBM on image and label.
    upper: Schedule  # Each RBM above it.
    trbm: Schedule
    fit_hidden: Schedule  # The fit to H.
    joint: bool = True  # If false the stack sees the image alone: the plain DBN.
    relative_widths: bool = False  # Whether `widths` count in multiples of the joint input's size.
    label_repeats: Size = 1  # Copies of the label, to balance it against the image.
    cd_steps: Size = 1
    sample: bool = False  # If false, mean-field CD.
    init_scale: Amount = 0.01


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """What all runs have."""

    dataset: str
    finetune: Schedule  # The last stage.
    seed: Count = 0
    holdout: Share = 0.2  # The share of speakers held out, where the data has no splits of its own.
    canvas: tuple[CanvasSide, CanvasSide]  # The height and width that the scan is fitted to.
    augment: Amount = 0.0  # The strength of augmentation.


@dataclasses.dataclass(frozen=True, kw_only=True)
class ContourConfig(Config):
    """What both contour models have."""

    dataset: str = "traced_frames"
    rare: str = ""  # Recordings whose names match this pattern are shown a third as often.


@dataclasses.dataclass(frozen=True, kw_only=True)
class DBNConfig(Config):
    """What deep belief networks have."""

    pretraining: Pretraining
    pool: Size = 1  # The canvas is averaged over blocks this wide, after augmentation.
    # The contrast window: if it is set, pixels are replaced by how far they outshine a window this wide.
    ridges: Count = 0


@dataclasses.dataclass(frozen=True, kw_only=True)
class TDBNContours(DBNConfig, ContourConfig):
    """Berry & Fasel's tracer."""

    dataset: str = "traced_frames"
    label: Literal["points", "drawn"] = "points"
    tight: bool = False  # Whether it is shown an enlarged tongue, as a tracer is.

    def __post_init__(self) -> None:
        if self.label == "drawn" and self.augment:
            raise ValueError("drawn labels cannot be augmented")


@dataclasses.dataclass(frozen=True)
class Distillation:
    """How a tracer learns from `--unlabelled` recordings, which a teacher labels."""

    teacher: Schedule = Schedule(0, 0.0)  # The teacher's training, on the labelled frames alone.
    frames: Size = 30_000  # About the most unlabelled frames to take.
    views: Size = 4  # A frame's label is the teacher's mean over this many warps.
    share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.5  # The most of a batch that they make up.


@dataclasses.dataclass(frozen=True, kw_only=True)
class TracerConfig(ContourConfig):
    """The U-Net tracer."""

    widths: Annotated[tuple[Size, ...], msgspec.Meta(min_length=1)] = (32, 64, 96, 128)
    end_inset: Share = 0.0  # In prediction, each end moves this share of the way to its neighbour.
    tip_inset: Share = (
        0.0  # The tip then moves this many steps more, and the next three points less and less.
    )
    # For adapting: the weights end this share of the way back to their start, so that less is forgotten.
    # If it is set, labels are taken as corrections of predicted points, which already have the insets.
    retain: Share = 0.0
    faults: Amount = 0.0  # Scales how often an example is darkened, compressed and otherwise degraded.
    spread: bool = False  # Whether the network learns how far each point may be wrong.
    distillation: Distillation = Distillation()
    polish: Schedule = Schedule(0, 0.0)  # A last stage, with half the `augment` and no `faults`.

    def __post_init__(self) -> None:
        if self.end_inset + self.tip_inset / 4 >= 1:
            raise ValueError("end_inset and tip_inset would take the tip past its neighbour")
        multiple = 2 ** (len(self.widths) + 1)
        if any(side % multiple for side in self.canvas):
            raise ValueError(f"the canvas's sides must be multiples of {multiple}")


@dataclasses.dataclass(frozen=True)
class Labelling:
    """Which frames get which class."""

    tier: str = ""  # By default, the only one.
    classes: tuple[str, ...] = ()  # By default, every label.
    class_map: tuple[Annotated[str, msgspec.Meta(pattern=".:.")], ...] = ()  # Pairs such as "5:l".
    frames: Literal["interval", "peak"] = "interval"  # "peak" keeps the middle frame of an interval alone.


@dataclasses.dataclass(frozen=True, kw_only=True)
class GestureConfig(DBNConfig):
    """A classifier of gestures."""

    dataset: str = "labelled_recordings"
    labelling: Labelling = Labelling()
    context_ms: Annotated[tuple[float, ...], msgspec.Meta(min_length=1)] = (0.0,)  # The frames seen at once.
    sequence: bool = False  # Whether a hidden Markov model joins the frames' posteriors.
    label_smoothing: Share = 0.0
    # This is taken off the log odds of "none" in prediction: fewer misses, and more false alarms. If it is
    # None, calibration chooses it.
    none_penalty: float | None = 0.0
    calibration: Share = 0.0  # The share of training speakers on whom posteriors are calibrated.
    landmarks: Count = 0  # Copies of the tracer's landmarks that the network is given beside the image.
    register: bool = False  # Whether a recording is turned, zoomed and shifted to lie like the training data.
    # Whether a scan is turned to have its probe below and its tip on the right, as they are found. If not,
    # only a given side turns it, and the model learns the way that its data lay.
    orient: bool = False
    head: Schedule  # The class layer alone, before fine-tuning.


@dataclasses.dataclass(frozen=True)
class Sampling:
    """Which frames an age model learns from."""

    corpus: str = ""  # Of UltraSuite, such as "uxtd". By default, all that are present.
    every: Size = 150  # One frame in this many is kept,
    at_least: Count = 0  # or more where that would leave a child fewer than these.


@dataclasses.dataclass(frozen=True, kw_only=True)
class AgeConfig(Config):
    """Xu, Csapó & Feng's regressor of age."""

    dataset: str = "ultrasuite"
    canvas: tuple[CanvasSide, CanvasSide] = (63, 412)  # Scanlines and samples.
    sampling: Sampling = Sampling()
    split: Literal["child", "frame"] = "child"
    orient: bool = False  # As for gestures.
    patience: Count = 0  # If set, training ends this many epochs after its best on validation children.
    z_score: bool = False  # Whether the network gives z-scored ages, or years.
    augment: Amount = 1.0  # Multiplies the next three, each of which is a maximum.
    rotation: Amount = 0.0  # Of the array of scanlines, in degrees.
    probe_rotation: Amount = 0.0  # About the fan's apex, in degrees.
    noise: Amount = 0.0  # Its deviation, where white is 1.

    def __post_init__(self) -> None:
        if min(self.canvas) < 10:
            raise ValueError("the canvas's sides must be 10 or more")
        if self.patience and self.split == "frame":
            raise ValueError("a split by frame has no validation children, so patience must be 0")


def to_json(config: Config) -> dict[str, Any]:
    """Returns every field as a value that JSON holds, with the class's name as `kind`."""
    fields = dataclasses.asdict(config)  # msgspec alone would leave out those that a stored config lacked.
    return {"kind": type(config).__name__, **msgspec.json.decode(msgspec.json.encode(fields))}


def from_json[ConfigT: Config](fields: Mapping[str, Any], config_type: type[ConfigT]) -> ConfigT:
    """Undoes `to_json`. A field that is missing gets its default."""
    return msgspec.convert(fields, config_type, strict=False)


def flatten(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each field under its dotted name."""
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def override[ConfigT: Config](config: ConfigT, overrides: Mapping[str, Any]) -> ConfigT:
    """Returns the config with fields changed.

    Args:
        config: Any.
        overrides: Values by dotted names, such as "finetune.rate". A value may be text, as in "48,80".

    Raises:
        InputError: If there is no such field, or the value is not allowed.
    """
    fields = to_json(config)
    known = {name: value for name, value in flatten(fields) if name != "kind"}
    for name, value in overrides.items():
        if name not in known:
            raise InputError(f"This config has no field '{name}'. Choose from: {', '.join(known)}.")
        if isinstance(known[name], list) and isinstance(value, str):
            value = [item.strip() for item in value.strip("()[]").split(",") if item.strip()]
        *parents, leaf = name.split(".")
        group = fields
        for parent in parents:
            group = group[parent]
        group[leaf] = value
    try:
        return from_json(fields, type(config))
    except msgspec.ValidationError as error:
        raise InputError(f"A setting is not allowed: {error}. Correct its flag.") from error
