"""The equivalence degree of two arrays of scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankwise.checks import count_or_all, fraction
from rankwise.compute.discordance import Penalties, degree_of_scores
from rankwise.data.arrays import Floats, numeric
from rankwise.errors import InputError
from rankwise.wording import listed

Scores = ArrayLike | Mapping[Any, float]


def degree(a: Scores, b: Scores, k: int | str | None = None, p: float = 0.5, p_missing: float = 1.0) -> float:
    """How alike two sets of scores order the same items: 1 for equal lists, 0 for reversed or disjoint ones.

    Args:
        a, b: One score for each item, larger first. Equal scores tie. Two dicts or two pandas series are
            matched by their keys.
        k: Compare the top k only. A tie across rank k is kept whole.
        p: The penalty for a pair that is tied in one list only.
        p_missing: The penalty for a pair of which one top-k list holds neither item.
    """
    if hasattr(a, "keys") and hasattr(b, "keys"):
        a, b = _by_key(a, b)
    first, second = _scores(a, "a"), _scores(b, "b")
    if len(first) != len(second):
        raise InputError(
            f"a has {len(first):,} scores and b has {len(second):,}. Give one for each item in both."
        )
    penalties = Penalties(fraction(p, "p"), fraction(p_missing, "p_missing"))
    return degree_of_scores(first, second, count_or_all(k, "k"), penalties)


def _by_key(a: Any, b: Any) -> tuple[list[float], list[float]]:
    if list(a.keys()) == list(b.keys()):
        return [score for _, score in a.items()], [score for _, score in b.items()]
    first, second = dict(a.items()), dict(b.items())
    lone = [key for key in first | second if key not in first or key not in second]
    if lone or len(first) != len(a) or len(second) != len(b):
        fault = f"only one has {listed(lone, 3)}" if lone else "a key is repeated"
        raise InputError(
            f"a and b are matched by their keys, but {fault}. Give both the same keys, or give arrays."
        )
    return list(first.values()), [second[key] for key in first]


def _scores(values: object, name: str) -> Floats:
    scores = numeric(values, name)
    if scores.ndim != 1 or not len(scores):
        raise InputError(f"{name} must be a non-empty list of scores, but has the shape {scores.shape}.")
    if not (finite := np.isfinite(scores)).all():
        at = finite.argmin()
        raise InputError(
            f"{name}[{at}] is {'NaN' if np.isnan(scores[at]) else 'infinite'}. Scores must be finite."
        )
    if scores.itemsize >= 8 and scores.dtype != np.float64:
        # float64 would tie large integers that differ. Only their order matters.
        scores = np.unique(scores, return_inverse=True)[1]
    return np.asarray(scores, dtype=np.float64)
