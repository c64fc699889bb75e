"""Quasi-equivalence classes: complete linkage on 1 − degree."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankwise.checks import count_or_all, fraction
from rankwise.compute.discordance import Penalties, degree_of_scores
from rankwise.data.arrays import Floats, numeric
from rankwise.errors import InputError
from rankwise.experiment.criterion import ROUNDING
from rankwise.wording import listed


def quasi_classes(degrees: ArrayLike, names: Sequence[str], threshold: float = 0.9) -> list[list[str]]:
    """Groups in which every two members have a degree of at least `threshold`.

    Args:
        degrees: A square, symmetric matrix of degrees. A measure whose row is all NaN joins no class.
        names: One for each row. The classes do not depend on their order.
        threshold: From 0 to 1.
    """
    matrix = numeric(degrees, "degrees")
    names = list(names)
    if matrix.dtype.itemsize < 8:
        # A narrow float holds 0.7 as 0.699999988, which is meant to pass a threshold of 0.7.
        matrix = matrix.astype(str) if matrix.dtype.kind == "f" else matrix
    matrix = matrix.astype(np.float64)
    if not names or matrix.shape != (len(names), len(names)):
        raise InputError(
            f"degrees must be square, with a row for each of the {len(names)} names, not {matrix.shape}."
        )
    if len(set(names)) < len(names):
        raise InputError("names must be distinct.")
    for wrong, fault in (
        ((matrix < -ROUNDING) | (matrix > 1 + ROUNDING), "is not from 0 to 1"),
        (~np.isclose(matrix, matrix.T, rtol=0, atol=1e-6, equal_nan=True), "differs from its mirror image"),
    ):
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            raise InputError(
                f"The degree of {names[row]} with {names[column]}, {matrix[row, column]:g}, {fault}."
            )
    classes = cut(link(matrix, names), matrix, fraction(threshold, "threshold"))
    return [[names[member] for member in members] for members in classes]


def link(degrees: Floats, names: Sequence[str]) -> Floats:
    """SciPy's linkage matrix over the rows as given. An undefined degree counts as 0."""
    n = len(names)
    if n < 2:
        return np.empty((0, 4))
    # Equal distances are merged in the order of the rows, so that order must not be the user's.
    by_name = sorted(range(n), key=lambda index: str(names[index]))
    distances = np.clip(1 - np.nan_to_num(degrees[np.ix_(by_name, by_name)]), 0, 1)
    merges = _complete_linkage(np.triu(distances) + np.triu(distances).T)
    merges[:, :2] = np.sort(np.array([*by_name, *range(n, 2 * n)])[merges[:, :2].astype(int)], axis=1)
    return merges


def _complete_linkage(distances: Floats) -> Floats:
    """What SciPy's `linkage` gives, ties included. Importing it would take a quarter of a short run."""
    n = len(distances)
    np.fill_diagonal(distances, np.inf)
    chain: list[int] = []
    joins: list[tuple[float, int, int]] = []
    is_left = np.ones(n, bool)
    while len(joins) < n - 1:
        chain = chain or [int(is_left.argmax())]
        row = distances[chain[-1]]
        if len(chain) < 2 or row.min() < row[chain[-2]]:
            chain.append(int(row.argmin()))
            continue
        # Each of the last two is the other's nearest.
        gone, kept = sorted((chain.pop(), chain.pop()))
        joins.append((distances[gone, kept], gone, kept))
        distances[kept] = distances[:, kept] = np.maximum(distances[gone], distances[kept])
        distances[:, gone] = np.inf
        is_left[gone] = False
    clusters = np.arange(n)
    merges = np.empty((n - 1, 4))
    for at, (height, *members) in enumerate(sorted(joins, key=lambda join: join[0])):
        one, other = clusters[members]
        joined = (clusters == one) | (clusters == other)
        clusters[joined] = n + at
        merges[at] = (one, other, height, joined.sum())
    return merges


def cut(merges: Floats, degrees: Floats, threshold: float) -> list[list[int]]:
    """The classes as rows, in the order of their first members."""
    n = len(degrees)
    groups = {row: [] if np.isnan(degrees[row]).all() else [row] for row in range(n)}
    for step, (left, right, height, _) in enumerate(merges):
        if 1 - height >= threshold - ROUNDING:
            groups[n + step] = sorted(groups.pop(int(left)) + groups.pop(int(right)))
    return sorted(filter(None, groups.values()))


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
    first = _scores(a, "a")
    second = _scores(b, "b")
    if len(first) != len(second):
        raise InputError(
            f"a has {len(first):,} scores and b has {len(second):,}. Give one for each item in both."
        )
    penalties = Penalties(fraction(p, "p"), fraction(p_missing, "p_missing"))
    return degree_of_scores(first, second, count_or_all(k, "k"), penalties)


def _by_key(a: Any, b: Any) -> tuple[list[float], list[float]]:
    if list(a.keys()) == list(b.keys()):
        return [score for _, score in a.items()], [score for _, score in b.items()]
    first = dict(a.items())
    second = dict(b.items())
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
