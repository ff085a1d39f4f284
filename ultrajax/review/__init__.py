"""The page on which people check and correct contours, and its server."""
