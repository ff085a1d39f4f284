"""scikit-learn estimators over the training loop. They learn in float32 on the first device."""

from ultrajax.estimators.dbn import TranslationalDBNClassifier
from ultrajax.estimators.machines import BernoulliRBM, GaussianRBM

__all__ = ["BernoulliRBM", "GaussianRBM", "TranslationalDBNClassifier"]
