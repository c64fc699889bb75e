"""The options of `clusters` alone. Each field's docstring is its flag's help."""

from dataclasses import dataclass

from rankwise.options import Several


@dataclass(frozen=True)
class ClusteringOptions:
    measures: Several = None
    """A measure, such as cosine or 'l2@pca(32)'. Repeat it for several. See `rankwise measures`."""
    preset: str | None = None
    """A set of measures: common, classic, histogram or sets."""
    linkage: str | None = None
    """average, complete, single, weighted, or ward for a Euclidean distance. Default: average."""
    sample_items: int | None = None
    """Use only this many items, drawn at random. Needed past 20,000."""
