"""Large-margin metric learning as a scikit-learn transformer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rankwise.checks import whole_number
from rankwise.data.arrays import Floats
from rankwise.data.rows import ArrayRows
from rankwise.errors import InputError
from rankwise.learning.training import MAX_STEPS, checked_dims, class_codes, fit_weights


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
        max_iter: int = MAX_STEPS,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns W from the rows of X and their classes y."""
        with _as_input_error():
            vectors, labels = validate_data(self, X, y)
            state = check_random_state(self.random_state)
        classes = class_codes(labels)
        dims = checked_dims(self.n_components, vectors.shape[1], "n_components")
        max_steps = whole_number(self.max_iter, "max_iter")
        self.components_, self.n_iter_ = fit_weights(vectors, classes, dims, state, max_steps)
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


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
