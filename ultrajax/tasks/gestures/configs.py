"""The gesture configs that `--config` names. Their scores and run times are in docs/results.md."""

import dataclasses

from ultrajax.configs import GestureConfig, Labelling, Pretraining, Schedule
from ultrajax.tasks.dbn import AUTOTRACE

_GESTURES = GestureConfig(
    canvas=(36, 60),
    orient=True,
    register=True,
    landmarks=3,
    pool=2,
    ridges=5,
    augment=0.25,
    context_ms=(-100.0, 0.0, 100.0),
    sequence=True,
    label_smoothing=0.1,
    none_penalty=None,
    calibration=0.2,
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
        AUTOTRACE, widths=(646, 646, 3230), relative_widths=False, label_repeats=75
    ),
    head=Schedule(5, 0.003),
    finetune=Schedule(25, 0.0003),
)


def _untranslated(config: GestureConfig) -> GestureConfig:
    return dataclasses.replace(config, pretraining=dataclasses.replace(config.pretraining, joint=False))


# What `reproduce gestures` trains 50 times: the paper's input, with short pretraining by Adam.
QUICK_PAPER_GESTURES = dataclasses.replace(
    _PAPER_GESTURES,
    labelling=Labelling(),
    pretraining=dataclasses.replace(
        _GESTURES.pretraining,
        init_scale=0.1,  # With less, three sigmoid layers take several times as long to converge.
        first=Schedule(5, 0.001, anneal=True),
        upper=Schedule(2, 0.001),
        trbm=Schedule(2, 0.001),
        fit_hidden=Schedule(5, 0.003, anneal=True),
    ),
    head=Schedule(1, 0.001),
    finetune=Schedule(40, 0.0007, anneal=True),
)

CONFIGS = {
    "tdbn_gestures": _GESTURES,
    "tdbn_gestures_paper": _PAPER_GESTURES,
    "dbn_gestures": _untranslated(_GESTURES),
    "dbn_gestures_paper": _untranslated(_PAPER_GESTURES),
}
