"""The options of `learn` alone. Each field's docstring is its flag's help."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LearningOptions:
    dims: int | None = None
    """The dimensions that W leaves. Default: 32, or the vectors' width if that is less."""
    held_out: float = 0.25
    """The share of each class that is kept from training, to judge on."""
    sample_items: int | None = None
    """Use only this many items, drawn at random."""
