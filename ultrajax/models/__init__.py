"""Flax linen modules."""

from ultrajax.models.age import AgeCNN
from ultrajax.models.dbn import DBN, RBM, Autoencoder, Classifier
from ultrajax.models.folded import ConvBlock
from ultrajax.models.tracer import Tracer

__all__ = ["DBN", "RBM", "AgeCNN", "Autoencoder", "Classifier", "ConvBlock", "Tracer"]
