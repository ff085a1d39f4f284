"""What users tell us of their recordings, and how that meets what the files state."""
