from .age import AgeCNN
from .dbn import DBN, RBM, Autoencoder, Classifier
from .folded import ConvBlock
from .screener import Screener
from .tracer import Tracer

__all__ = ["DBN", "RBM", "AgeCNN", "Autoencoder", "Classifier", "ConvBlock", "Screener", "Tracer"]
