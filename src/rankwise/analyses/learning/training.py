"""Fits the matrix W of a large-margin measure to labelled vectors."""

import numpy as np

from rankwise.analyses.learning.descent import descend
from rankwise.checks import whole_number
from rankwise.compute.blas import one_blas_thread
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.rows import ArrayRows, Rows
from rankwise.errors import InputError
from rankwise.stats.splits import duplicate_groups

DEFAULT_DIMS = 32
MAX_STEPS = 10_000
# A column that varies by less than this share of its size holds only rounding error.
_CONSTANT = 1e-13


def fit_weights(
    vectors: Array, classes: Ints, dims: int, state: np.random.RandomState, max_steps: int = MAX_STEPS
) -> tuple[Floats, int]:
    """W, of shape (dims, width), and the number of mini-batches that were run."""
    rows, rng = ArrayRows(vectors, "X"), np.random.default_rng(state.randint(2**31))
    standard, scales = _standardised(rows)
    # The products are too small for threads to pay, and their rounding would depend on the count.
    with one_blas_thread():
        weights, steps = descend(standard, classes, duplicate_groups(rows), dims, max_steps, rng)
    return weights / scales, steps


def checked_dims(dims: object, width: int, name: str) -> int:
    count = min(DEFAULT_DIMS, width) if dims is None else whole_number(dims, name)
    if count > width:
        raise InputError(f"{name} is {count:,}, but the vectors have only {width:,} columns. Ask for fewer.")
    return count


def class_codes(labels: Array) -> Ints:
    if labels.dtype.kind == "f" and (labels != np.floor(labels)).any():
        raise InputError("y holds continuous values. LMNN needs class labels.")
    try:
        _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    except TypeError as error:
        raise InputError(
            "y has missing labels, or mixes text with numbers. Give labels of one type."
        ) from error
    if len(sizes) < 2:
        raise InputError("The labels hold one class only. Learning needs at least two.")
    if sizes.max() < 2:
        raise InputError("No two items share a label. Learning needs a class with at least two items.")
    return classes


def _standardised(rows: Rows) -> tuple[Array, Floats]:
    """The rows as float32 z-scores, and what each column was divided by: ∞ for a constant one."""
    low = np.min([block.min(axis=0) for _, block in rows.blocks()], axis=0).astype(np.float64)
    high = np.max([block.max(axis=0) for _, block in rows.blocks()], axis=0).astype(np.float64)
    # Bringing each column into [−1, 1] first keeps squares from overflowing and underflowing.
    middle, half_range = low / 2 + high / 2, high / 2 - low / 2
    constant = half_range <= np.maximum(_CONSTANT * np.abs(middle), 1e-300)
    if constant.all():
        raise InputError("All rows are identical, so there is nothing to learn from.")
    half_range[constant] = np.inf
    mean = sum(((block - middle) / half_range).sum(axis=0) for _, block in rows.blocks()) / rows.n
    standard = np.empty((rows.n, rows.dim), dtype=np.float32)
    for first, block in rows.blocks():
        standard[first : first + len(block)] = (block - middle) / half_range - mean
    deviation = np.sqrt(np.einsum("ij,ij->j", standard, standard, dtype=np.float64) / rows.n)
    deviation[constant] = 1
    standard /= deviation
    return standard, half_range * deviation
