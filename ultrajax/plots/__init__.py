"""Figures of contours, gestures, ages and training. Nothing here needs JAX.

Each plot returns a Matplotlib `Figure`, which pyplot does not hold: save it with `savefig`, or show it in a
notebook after `%matplotlib inline`.

Given `ax=`, a plot draws there and returns the figure of those axes. It leaves the rest of that figure alone,
so it adds no overall title. A plot of several panels takes a sequence or array of axes, uses as many as it
needs in reading order, and raises `ValueError` if there are too few.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
