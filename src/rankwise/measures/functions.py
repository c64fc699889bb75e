"""A user's function as a measure."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rankwise.data.arrays import Floats
from rankwise.errors import InputError, Note
from rankwise.measures.bases import Base
from rankwise.measures.row import Row

Function = Callable[..., Any]


def row_of_function(name: str, function: Function, sample: Floats) -> tuple[Row, Note]:
    """Finds out on a few items whether it takes vectors or matrices, and which way is closer."""
    score = partial(_by_matrix if _takes_matrices(function, sample) else _by_pair, name, function)
    larger_is_closer = getattr(function, "larger_is_closer", None)
    if larger_is_closer is None:
        values = score(sample, sample)
        rounding = 1e-6 * values.max()
        larger_is_closer = not (
            rounding > 0 and max(np.abs(np.diag(values)).max(), -values.min()) <= rounding
        )
    base = Base(
        f"function {id(function)}",
        lambda pairs: score(pairs.queries.values, pairs.items.values),
        bool(larger_is_closer),
        cost=2_000,
    )
    reading = "a similarity: larger" if larger_is_closer else "a distance: smaller"
    note = Note(
        "function", f"{name} is read as {reading} is closer. Its attribute larger_is_closer sets this."
    )
    return Row(name=name, formula="a function", base=base), note


def _takes_matrices(function: Function, sample: Floats) -> bool:
    # Neither count is the width, so that no function of two vectors gives this shape by accident.
    counts = (4, 5) if sample.shape[-1] in (2, 3) else (2, 3)
    queries, items = (sample[np.arange(count) % len(sample)] for count in counts)
    try:
        return np.shape(function(queries, items)) == counts
    except Exception:  # Whatever a function of two vectors raises when it is given matrices.
        return False


def _by_matrix(name: str, function: Function, queries: Floats, items: Floats) -> Floats:
    return _as_scores(name, function(queries.copy(), items.copy()), (len(queries), len(items)))


def _by_pair(name: str, function: Function, queries: Floats, items: Floats) -> Floats:
    items = items.copy()
    values = [[function(query, item) for item in items] for query in queries.copy()]
    return _as_scores(name, values, (len(queries), len(items)))


def _as_scores(name: str, values: object, shape: tuple[int, int]) -> Floats:
    try:
        return np.ascontiguousarray(values, dtype=np.float64).reshape(shape)
    except (TypeError, ValueError):
        raise InputError(
            f"The measure {name} must return one number for two vectors, "
            "or a queries × items matrix for two matrices."
        ) from None
