"""The contour configs that `--config` names. Their scores and run times are in docs/results.md."""

import dataclasses

from ultrajax.configs import Distillation, Pretraining, Schedule, TDBNContours, TracerConfig
from ultrajax.tasks.dbn import AUTOTRACE

MOST_CORRECTIONS = 200  # With more frames than these, a tracer from --init is trained in full.
_ADAPTING_EXAMPLES = 3000  # About a minute on two cores.
_ADAPTING_FRAMES = 1000  # Of unlabelled recordings.

_SWALLOWING = "swallow|100ml"  # How the public data names it. It is a third of that data, and unlike speech.

_MUON = Schedule(80, 0.003, batch_size=16, optimizer="muon", weight_decay=0.05, anneal=True)

TDBN_CONFIGS = {
    "tdbn_contours": TDBNContours(
        canvas=(48, 80),
        pool=2,
        ridges=5,
        tight=True,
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
        finetune=Schedule(1200, 0.005, weight_decay=0.05, anneal=True),
    ),
    "tdbn_contours_paper": TDBNContours(
        canvas=(19, 34),
        label="drawn",
        pretraining=AUTOTRACE,
        finetune=Schedule(30, 0.0003),
    ),
}
TRACER_CONFIGS = {
    "tracer": TracerConfig(
        canvas=(96, 160),
        augment=0.9,
        faults=1.0,
        spread=True,
        rare=_SWALLOWING,
        distillation=Distillation(teacher=_MUON),
        finetune=_MUON,
        polish=dataclasses.replace(_MUON, epochs=20, rate=0.001),
    ),
}


def adapting(start: TracerConfig, frames: int) -> TracerConfig:
    """Returns a short schedule for a few corrected frames, all of which are used, or for none."""
    epochs = max(_ADAPTING_EXAMPLES // frames, 20) if frames else _ADAPTING_EXAMPLES // _ADAPTING_FRAMES
    schedule = Schedule(epochs, 0.0002, batch_size=10, anneal=True)
    return dataclasses.replace(
        start,
        finetune=schedule,
        distillation=Distillation(teacher=schedule, frames=_ADAPTING_FRAMES),
        polish=Schedule(0, 0.0),
        holdout=0.0,
        augment=0.7,
        faults=0.0,
        retain=0.4,
        rare="",
    )
