from .fitting import Fitted, fit
from .loop import Schedule, Stage, Trainer
from .optimizers import Optimizer
from .predict import Predictor
from .steps import Batch, CDStep, GradientStep

__all__ = [
    "Batch",
    "CDStep",
    "Fitted",
    "GradientStep",
    "Optimizer",
    "Predictor",
    "Schedule",
    "Stage",
    "Trainer",
    "fit",
]
