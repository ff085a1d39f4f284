"""The one training loop: batching, devices, progress, checkpoints, resuming and divergence.

`fit` takes your own model, loss and Optax optimizer through it. `Trainer` runs any `Stage`, such as
contrastive divergence, and `Predictor` runs a trained network over a stream of inputs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
