"""Means, intervals and correlations of scores and opinions."""

import math
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from rankwise.compute.discordance import degree_of_scores
from rankwise.data.arrays import Floats, Ints

_PERMUTATIONS = 50_000
_MOST_PERMUTED = 100
_LAST_DIGITS = 1e-14
ROUNDING = 1e-9
"""Scores that differ by less count as equal: the difference is rounding error."""


@dataclass(frozen=True, kw_only=True)
class PredictionAccuracy:
    spearman: float
    pearson: float
    rmse: float
    degree: float


def accuracy_of(predicted: Floats, opinions: Floats) -> PredictionAccuracy:
    """The accuracy of predictions that lie on the opinion scale."""
    return PredictionAccuracy(
        spearman=spearman(predicted, opinions),
        pearson=pearson(predicted, opinions),
        rmse=rmse(predicted, opinions),
        degree=degree_of_scores(ranks(predicted), ranks(opinions)),
    )


def mean_by(codes: Ints, values: Floats, count: int, weights: Floats | None = None) -> Floats:
    """The mean of `values` for each of `count` codes; NaN where a code has no weight."""
    sums = np.bincount(codes, values if weights is None else values * weights, minlength=count)
    with np.errstate(invalid="ignore"):
        return sums / np.bincount(codes, weights, minlength=count)


def student_margin(deviation: ArrayLike, count: int | Ints) -> Floats:
    """Half the width of Student's 95% interval for a mean of `count` values."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(count - 1, 0.975) * deviation / np.sqrt(count))


def with_ties(values: Floats, magnitude: float = 0.0) -> Floats:
    """The values, with those that differ only in their last digits made equal.

    The digits are each value's own, or those of `magnitude` where it is larger.
    """
    distinct, which = np.unique(values, return_inverse=True)
    sizes = np.maximum(np.minimum(np.abs(distinct[1:]), np.abs(distinct[:-1])), magnitude)
    is_tied = (np.diff(distinct) <= _LAST_DIGITS * sizes) & np.isfinite(sizes)
    firsts = np.maximum.accumulate(np.arange(len(distinct)) * np.append(True, ~is_tied)[: len(distinct)])
    tied: Floats = distinct[firsts][which]
    return tied


def ranks(values: Floats) -> Floats:
    """Ranks from 1, with tied values sharing their mean rank. Infinities rank like any value."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    shared: Floats = (np.cumsum(counts) - (counts - 1) / 2)[which]
    return shared


def spearman(a: Floats, b: Floats) -> float:
    return pearson(ranks(a), ranks(b))


def spearman_p_value(a: Floats, b: Floats, seed: int) -> float:
    """The two-sided chance of so strong a correlation between unrelated values, ties included.

    It counts all orders of up to 8 values and a sample of the orders of more. Past 100 values, the
    normal limit serves.
    """
    n = len(a)
    if n > _MOST_PERMUTED:
        return math.erfc(abs(spearman(a, b)) * math.sqrt((n - 1) / 2))
    first, second = (ranks(values) - (n + 1) / 2 for values in (a, b))
    if math.factorial(n) <= _PERMUTATIONS:
        orders = np.array(list(permutations(second)))
    else:
        orders = np.tile(second, (_PERMUTATIONS, 1))
        # The first stays as observed, which keeps a sampled p-value valid.
        orders[1:] = np.random.default_rng(seed).permuted(orders[1:], axis=1)
    return float(np.mean(np.abs(orders @ first) >= abs(second @ first) - ROUNDING))


def pearson(a: Floats, b: Floats) -> float:
    """Pearson's correlation, or NaN where either is constant."""
    if not (np.ptp(a) > 0 and np.ptp(b) > 0):
        return math.nan
    return float(np.corrcoef(a / np.ptp(a), b / np.ptp(b))[0, 1])


def rmse(predicted: Floats, opinions: Floats) -> float:
    return float(np.sqrt(np.mean((predicted - opinions) ** 2)))
