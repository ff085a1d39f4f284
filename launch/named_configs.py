"""The configs that `--config` names. Their scores and run times are in docs/results.md."""

import dataclasses

from ultrajax.configs import (
    AgeConfig,
    Config,
    GestureConfig,
    Labelling,
    Pretraining,
    Sampling,
    Schedule,
    TDBNContours,
    TracerConfig,
)

_SWALLOWING = "swallow|100ml"  # How the public data names it. It is a third of that data, and unlike speech.


def _autotrace(epochs: int, rate: float) -> Schedule:
    """AutoTrace divides its weight decay of 0.0002 by the batch size."""
    return Schedule(
        epochs, rate, batch_size=1000, optimizer="momentum", weight_decay=2e-7, stop_on_plateau=True
    )


_AUTOTRACE = Pretraining(
    widths=(1, 1, 5),
    relative_widths=True,
    init_scale=0.1,
    first=_autotrace(500, 0.001),
    upper=_autotrace(100, 0.1),
    trbm=_autotrace(500, 0.0025),
    fit_hidden=Schedule(30, 0.003),
)
_GESTURES = GestureConfig(
    canvas=(38, 68),
    orient=True,
    pool=2,
    ridges=5,
    augment=0.4,
    context_ms=(-100.0, 0.0, 100.0),
    sequence=True,
    label_smoothing=0.1,
    none_penalty=1.5,
    pretraining=Pretraining(
        widths=(256, 256),
        label_repeats=75,
        first=Schedule(20, 0.002, anneal=True),
        upper=Schedule(10, 0.005, anneal=True),
        trbm=Schedule(5, 0.001),
        fit_hidden=Schedule(20, 0.003, anneal=True),
    ),
    head=Schedule(5, 0.01),
    finetune=Schedule(60, 0.002, weight_decay=0.05, anneal=True),
)
_PAPER_GESTURES = GestureConfig(
    canvas=(19, 34),
    orient=True,
    labelling=Labelling(frames="peak"),
    pretraining=dataclasses.replace(
        _AUTOTRACE, widths=(646, 646, 3230), relative_widths=False, label_repeats=75
    ),
    head=Schedule(5, 0.003),
    finetune=Schedule(25, 0.0003),
)


def _untranslated(config: GestureConfig) -> GestureConfig:
    return dataclasses.replace(config, pretraining=dataclasses.replace(config.pretraining, joint=False))


MOST_CORRECTIONS = 200  # With more frames than these, a tracer from --init is trained in full.


def adapting(start: TracerConfig, frames: int) -> TracerConfig:
    """A short, gentle schedule for a few corrected frames, all of which are used."""
    schedule = Schedule(max(1600 // frames, 20), 0.0003, batch_size=10, anneal=True)
    return dataclasses.replace(start, finetune=schedule, holdout=0.0, augment=0.5, retain=0.4, rare="")


# What `reproduce gestures` trains 50 times: the paper's input, with short Adam schedules.
QUICK_PAPER_GESTURES = dataclasses.replace(
    _PAPER_GESTURES,
    labelling=Labelling(),
    pretraining=dataclasses.replace(
        _GESTURES.pretraining,
        first=Schedule(5, 0.001, anneal=True),
        upper=Schedule(2, 0.001),
        trbm=Schedule(2, 0.001),
        fit_hidden=Schedule(5, 0.003, anneal=True),
    ),
    head=Schedule(1, 0.001),
    finetune=Schedule(6, 0.0015, anneal=True),
)

CONFIGS: dict[str, Config] = {
    "tdbn_contours": TDBNContours(
        canvas=(48, 80),
        pool=2,
        ridges=5,
        augment=0.6,
        rare=_SWALLOWING,
        pretraining=Pretraining(
            widths=(512, 512),
            label_repeats=20,
            first=Schedule(20, 0.001, anneal=True),
            upper=Schedule(10, 0.003, anneal=True),
            trbm=Schedule(5, 0.001),
            fit_hidden=Schedule(15, 0.003, anneal=True),
        ),
        finetune=Schedule(250, 0.005, weight_decay=0.05, anneal=True),
    ),
    "tdbn_contours_paper": TDBNContours(
        canvas=(19, 34),
        label="drawn",
        pretraining=_AUTOTRACE,
        finetune=Schedule(30, 0.0003),
    ),
    "tracer": TracerConfig(
        canvas=(96, 160),
        augment=0.9,
        rare=_SWALLOWING,
        finetune=Schedule(80, 0.003, batch_size=16, optimizer="muon", weight_decay=0.05, anneal=True),
    ),
    "tdbn_gestures": _GESTURES,
    "tdbn_gestures_paper": _PAPER_GESTURES,
    "dbn_gestures": _untranslated(_GESTURES),
    "dbn_gestures_paper": _untranslated(_PAPER_GESTURES),
    "age_cnn": AgeConfig(
        sampling=Sampling(at_least=32),
        orient=True,
        patience=10,
        z_score=True,
        probe_rotation=5,
        noise=0.02,
        finetune=Schedule(100, 0.001, batch_size=32),
    ),
    "age_cnn_paper": AgeConfig(
        split="frame",
        orient=True,
        rotation=5,
        finetune=Schedule(100, 0.001, batch_size=128, optimizer="rmsprop"),
    ),
}
