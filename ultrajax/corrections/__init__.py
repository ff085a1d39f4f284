"""What people have corrected in a folder of contours, and how that reaches the tables."""
