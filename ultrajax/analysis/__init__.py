"""Measures on contours and frames, in NumPy."""
