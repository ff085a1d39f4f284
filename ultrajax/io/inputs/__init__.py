"""Finds the recordings among what users name, and says whose they are."""
