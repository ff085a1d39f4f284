"""From contours to findings: measures by frame, and shapes and timings by labelled interval."""
