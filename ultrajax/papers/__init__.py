"""The tables and figures of the two papers, on a user's own data."""
