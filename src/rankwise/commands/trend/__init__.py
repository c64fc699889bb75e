"""`trend`: one system's quality over time."""
