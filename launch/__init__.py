"""One thin absl script per command."""
