"""Measures of tongue shape and movement: NumPy arrays in, NumPy arrays out, and no JAX.

A curve is an array `[point, 2]` of x and y, and most functions also take a batch of curves. Times are in
seconds. Lengths are in the unit of the input, such as millimetres or pixels.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
