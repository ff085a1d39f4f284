"""What the commands do with a user's files. Nothing is trained here."""
