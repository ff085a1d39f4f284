"""Files of contours, ours and other tools': one module for each format, and in `formats` a table of them."""
