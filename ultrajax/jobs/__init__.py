"""The work of each command as one Python call, on the files that a user names."""
