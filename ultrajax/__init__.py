"""Deep learning for ultrasound tongue imaging. Importing it is lazy, and changes no JAX setting."""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
