"""`judge`: a verdict on the fewest judgments."""
