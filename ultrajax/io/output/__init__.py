"""Writes results safely: whole or not at all, and never over a file that is the user's."""
