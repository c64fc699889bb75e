"""`evaluate`: the quality of each candidate against ground truth."""
