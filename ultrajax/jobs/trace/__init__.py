"""From recordings to tables of contours, overlays and frames to correct."""
