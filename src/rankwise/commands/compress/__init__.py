"""The smallest form of the vectors that is safe in an engine."""
