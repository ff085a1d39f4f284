"""The screener's sizes, for what must know them without JAX."""

SHAPE = 192, 320  # The height and width of the pictures that it takes.
CELL = 4  # It judges square cells with this many pixels a side.
