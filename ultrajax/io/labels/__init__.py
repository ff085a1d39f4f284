"""What is known of a recording's speech and speaker: labels in time, and ages."""
