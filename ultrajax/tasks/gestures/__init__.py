"""Gestures and their timing from frames."""
