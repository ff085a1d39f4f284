"""What in a picture is the scan: the probe's sector, which way it faces, and what covers it."""
