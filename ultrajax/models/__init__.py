"""Flax linen modules."""

from ultrajax.models.dbn import DBN, RBM, Autoencoder, Classifier
from ultrajax.models.tracer import Tracer

__all__ = ["DBN", "RBM", "Autoencoder", "Classifier", "Tracer"]
