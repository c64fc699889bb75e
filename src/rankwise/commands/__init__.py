"""One strategy, result and view for each command."""
