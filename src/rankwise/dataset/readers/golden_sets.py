"""Reads a golden set."""

from rankwise.dataset.golden_set import GoldenSet


def read_golden_set(source: object) -> GoldenSet | None:
    """Returns the golden set in what was given as qrels, or None if that holds no questions' texts."""
    return source if isinstance(source, GoldenSet) else None
