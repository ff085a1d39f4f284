"""Recordings, contours and the files that hold them. Nothing here needs JAX."""
