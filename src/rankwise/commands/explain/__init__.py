"""`explain` and `measures`: what a measure is, and how two relate."""
