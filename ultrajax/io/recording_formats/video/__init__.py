"""Any video that FFmpeg reads, as a player shows it."""
