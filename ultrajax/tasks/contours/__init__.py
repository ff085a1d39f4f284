"""Tongue contours from frames."""
