"""The configs that `--config` names. Their scores and run times are in docs/results.md."""

from ultrajax.configs import Config, Pretraining, Schedule, TDBNContours, TracerConfig

_SWALLOWING = "swallow|100ml"  # How the public data names it. It is a third of that data, and unlike speech.


def _autotrace(epochs: int, rate: float) -> Schedule:
    """AutoTrace divides its weight decay of 0.0002 by the batch size."""
    return Schedule(
        epochs, rate, batch_size=1000, optimizer="momentum", weight_decay=2e-7, stop_on_plateau=True
    )


CONFIGS: dict[str, Config] = {
    "tdbn_contours": TDBNContours(
        canvas=(48, 80),
        pool=2,
        standardise_frames=True,
        augment=0.7,
        rare=_SWALLOWING,
        pretraining=Pretraining(
            widths=(512, 512),
            label_repeats=20,
            first=Schedule(20, 0.001, anneal=True),
            upper=Schedule(10, 0.003, anneal=True),
            trbm=Schedule(5, 0.001),
            fit_hidden=Schedule(15, 0.003, anneal=True),
        ),
        finetune=Schedule(100, 0.003, anneal=True),
    ),
    "tdbn_contours_paper": TDBNContours(
        canvas=(19, 34),
        label="drawn",
        pretraining=Pretraining(
            widths=(1, 1, 5),
            relative_widths=True,
            init_scale=0.1,
            first=_autotrace(500, 0.001),
            upper=_autotrace(100, 0.1),
            trbm=_autotrace(500, 0.0025),
            fit_hidden=Schedule(30, 0.003),
        ),
        finetune=Schedule(30, 0.0003),
    ),
    "tracer": TracerConfig(
        canvas=(96, 160),
        augment=0.9,
        rare=_SWALLOWING,
        finetune=Schedule(80, 0.003, batch_size=16, optimizer="muon", weight_decay=0.05, anneal=True),
    ),
}
