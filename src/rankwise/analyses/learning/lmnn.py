"""Large-margin metric learning as a scikit-learn transformer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rankwise.analyses.learning.descent import descend
from rankwise.checks import whole_number
from rankwise.compute.blas import one_blas_thread
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.rows import ArrayRows, Rows
from rankwise.errors import InputError
from rankwise.stats.splits import duplicate_groups

DEFAULT_DIMS = 32
# A column that varies by less than this share of its size holds only rounding error.
_CONSTANT = 1e-13


class LMNN(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learns W so that ‖W(x−y)‖ is small within a class and large between classes.

    It minimises max(0, 1 + ‖W(q−p)‖² − ‖W(q−n)‖²) over sampled triplets, p of q's class and n of another.
    The scale and the offset of the columns do not matter, and constant columns get no weight.

    Parameters
    ----------
    n_components
        The rows of W. Default: 32, or the number of columns if that is less.
    max_iter
        The most mini-batches. Training stops sooner once a tenth of the items, set aside, gains no more.
    random_state
        A seed, for the same W every time.

    Attributes
    ----------
    components_
        W, of shape (n_components, n_features). `transform(X)` is `X @ components_.T`.
    n_iter_
        The mini-batches that were run.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        max_iter: int = 10_000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns W from the rows of X and their classes y."""
        with _as_input_error():
            vectors, labels = validate_data(self, X, y)
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        classes = _classes(labels)
        dims = checked_dims(self.n_components, vectors.shape[1], "n_components")
        max_steps = whole_number(self.max_iter, "max_iter")
        rows = ArrayRows(vectors, "X")
        standard, scales = _standardised(rows)
        # The products are too small for threads to pay, and their rounding would depend on the count.
        with one_blas_thread():
            weights, self.n_iter_ = descend(
                standard, classes, duplicate_groups(rows), dims=dims, max_steps=max_steps, rng=rng
            )
        self.components_: Floats = weights / scales
        self._n_features_out = dims
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The rows of X in the learned space, where Euclidean distance is the learned measure."""
        check_is_fitted(self)
        with _as_input_error():
            vectors = validate_data(self, X, reset=False)
        return np.concatenate([block @ self.components_.T for _, block in ArrayRows(vectors, "X").blocks()])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def checked_dims(dims: object, width: int, name: str) -> int:
    count = min(DEFAULT_DIMS, width) if dims is None else whole_number(dims, name)
    if count > width:
        raise InputError(f"{name} is {count:,}, but the vectors have only {width:,} columns. Ask for fewer.")
    return count


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error


def _classes(labels: Array) -> Ints:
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
    middle, reach = low / 2 + high / 2, high / 2 - low / 2
    constant = reach <= np.maximum(_CONSTANT * np.abs(middle), 1e-300)
    if constant.all():
        raise InputError("All rows are identical, so there is nothing to learn from.")
    reach[constant] = np.inf
    mean = sum(((block - middle) / reach).sum(axis=0) for _, block in rows.blocks()) / rows.n
    standard = np.empty((rows.n, rows.dim), dtype=np.float32)
    for first, block in rows.blocks():
        standard[first : first + len(block)] = (block - middle) / reach - mean
    deviation = np.sqrt(np.einsum("ij,ij->j", standard, standard, dtype=np.float64) / rows.n)
    deviation[constant] = 1
    standard /= deviation
    return standard, reach * deviation
