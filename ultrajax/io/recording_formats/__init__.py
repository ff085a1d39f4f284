"""The formats of recordings: one module for each, and one table of them."""
