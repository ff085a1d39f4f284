"""Files of contours, ours and other tools': one module for each format."""
