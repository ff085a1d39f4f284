"""TFDS builders, and the simulator that writes sample corpora."""
