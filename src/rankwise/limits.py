"""Stated limits, well above real use. Input past them is refused at once."""

from rankwise.errors import InputError

MAX_ITEMS = 2_000_000_000
MAX_DIMENSIONS = 1_000_000
"""Of dense vectors."""
MAX_BITS = 2**24
MAX_SPARSE_DIMENSIONS = 2**53
MAX_COVARIANCE_DIMENSIONS = 8_192
MAX_TREND_RUNS = 2_000
MAX_POOL = 2_000_000
MAX_CHUNKS = 10_000_000
MAX_MEASURES = 100
MAX_DEPTHS = 50
MAX_SPEC_LENGTH = 2_000
MAX_PIXELS = 200_000_000
MAX_LINE_BYTES = 32_000_000
MAX_ALIGNED_DIMENSIONS = 16
MAX_METRICS = 200
MAX_FIELD_BYTES = 4096
MAX_LOADED_BYTES = 4_000_000_000
"""For formats that are read whole, after unpacking."""
MAX_TRAINING_VALUES = 500_000_000
"""Items × columns for `learn`, which holds them as read and once more as float32."""
MAX_LINKED_ITEMS = 20_000
"""For a hierarchy. SciPy holds the n(n−1)/2 scores twice, which is 3.2 GB at this size."""
MAX_SETS = 50
MAX_POOLED_ITEMS = 100_000
"""Of all sets in `bias`, where 1-NN scores every pair of items a few times over."""
MAX_ITEM_CLASS_PAIRS = 50_000_000
MAX_AUDIT_RESULTS = 5_000_000
"""Queries × k, which an audit holds for every setting that it tries."""


def refuse_past(limit: int, count: int, what: str, where: str) -> None:
    if count > limit:
        raise InputError(f"{where}: {count:,} {what} are past the limit of {limit:,}.")
