"""Flax linen modules: the papers' networks, the tracer and the screener.

Each is imported when it is first used, so that tracing loads neither optax nor the RBM kernels.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
