"""Learning a measure from class labels."""
