"""The options of `bias` alone. Each field's docstring is its flag's help."""

from dataclasses import dataclass

from rankwise.options import One


@dataclass(frozen=True)
class BiasOptions:
    measure: One = None
    """The measure for 1nn, such as cosine or 'l2@pca(32)'. See `rankwise measures`. Default: l2."""
    classifier: str = "1nn"
    """1nn, or linear for logistic regression."""
    sample_items: int | None = None
    """Use only this many items of each set, drawn at random."""
