"""Bounds on a mean that survive one bad query which was not seen, and the queries that a bound needs.

A bootstrap of 50 queries knows nothing of a failure that hits 3% of them. So one imagined value, the worst
plausible, joins those that were seen, and all get flat Dirichlet weights (Gaffke's bound).
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from rankwise.data.arrays import Array, Floats
from rankwise.stats.resampling import ALPHA, batch_sums, random_batches

Z_POWER = NormalDist().inv_cdf(0.8)
"""How many standard errors past a limit an expected value must lie, for an 80% chance to clear it."""
FEW_QUERIES = 30

_DRAWS_IN_THE_TAIL = 20, 200
_MOST_WEIGHTS = 1 << 22
_VALUES_AT_ONCE = 1 << 19
# Weights and values are whole numbers whose products add up to less than 2**53, so BLAS cannot round them.
_WEIGHT_STEPS = 2.0**10
_VALUE_STEPS = 2.0**30
# Up to a hundred million, to two significant digits.
_COUNTS = [digits * 10**power for power in range(7) for digits in range(10, 100)] + [10**8]


def lower_bound(values: ArrayLike, worst: ArrayLike, seed: int, n_tests: int = 1) -> Floats:
    """A lower bound on each column's true mean, with 95% confidence over `n_tests` such bounds together.

    Args:
        values: queries × columns. A column that holds a NaN gets NaN.
        worst: The imagined value, for all columns or for each.
    """
    columns = np.asarray(values, np.float64)
    alpha = ALPHA / max(1, n_tests)
    batches = random_batches(len(columns), np.random.default_rng(seed))
    means = columns.mean(axis=0)
    sums, steps = batch_sums(columns, batches, means, _VALUE_STEPS)
    sizes = np.bincount(np.concatenate([np.arange(len(rows)) for rows in batches])).astype(np.float64)
    # Where weights are many, fewer draws still resolve the tail.
    in_tail = int(np.clip(alpha * _MOST_WEIGHTS / len(sums), *_DRAWS_IN_THE_TAIL))
    # The draws' own chance must not raise the error rate, so the quantile is one standard error lower.
    n_draws = math.ceil((in_tail + 1 + math.sqrt(in_tail)) / alpha)
    at_once = max(in_tail, _VALUES_AT_ONCE // max(len(sums), columns.shape[1]))
    lowest = np.full((columns.shape[1], in_tail), np.inf)
    is_small = n_draws * len(sums) <= 2 * _MOST_WEIGHTS
    for weights in (_kept_weights if is_small else _weights)(len(columns), len(sums), n_draws, at_once, seed):
        imagined, seen = np.split(weights.T.astype(np.float64), [1])
        shifts = sums.T @ seen * steps[:, None] + np.outer(worst - means, imagined)
        shifts /= sizes @ seen + imagined
        lowest = np.partition(np.hstack([lowest, shifts]), in_tail - 1)[:, :in_tail]
    bounds: Floats = means + lowest[:, -1]
    return bounds


def _weights(n_queries: int, n_sums: int, n_draws: int, at_once: int, seed: int) -> Iterator[Array]:
    """Yields blocks of draws × whole-number weights: the imagined value's, and then each sum's."""
    rng = np.random.default_rng(seed)
    random_batches(n_queries, rng)  # The weights must not reuse the numbers that made the batches.
    for first in range(0, n_draws, at_once):
        draws = rng.standard_exponential((min(at_once, n_draws - first), n_sums + 1))
        draws *= _WEIGHT_STEPS
        yield np.ceil(draws, out=draws).astype(np.uint16)


@lru_cache(maxsize=1)
def _kept_weights(*arguments: int) -> list[Array]:
    """Returns `_weights` as a list. A verdict takes several bounds, and drawing is most of their time."""
    return list(_weights(*arguments))


def rough_bound(values: Floats, worst: float, n_tests: int = 1) -> float:
    """A closed-form estimate of `lower_bound` for one column. No verdict may rest on it."""
    return _expected_bound(values, worst, n_tests)(len(values))[0]


def reaches_with(values: Floats, worst: float, floor: float, n_tests: int = 1) -> Callable[[int], bool]:
    """A function of n: whether n such queries have an 80% chance of a `lower_bound` of at least `floor`."""
    expected = _expected_bound(values, worst, n_tests)

    def reaches(n: int) -> bool:
        bound, error = expected(n)
        return bool(bound - Z_POWER * error >= floor)

    return reaches


def _expected_bound(values: Floats, worst: float, n_tests: int) -> Callable[[int], tuple[float, float]]:
    """A function of n that gives the `lower_bound` to expect of n such queries, and its standard error."""
    alpha = ALPHA / max(1, n_tests)
    mean = float(values.mean())
    spread = deviation(values)
    z = NormalDist().inv_cdf(1 - alpha)
    tail = -math.log(alpha) - 1
    # Rare large losses lengthen the lower tail of the weighted means, and make the spread itself uncertain.
    skew = max(0.0, -float(np.mean((values - mean) ** 3)) / spread**2) if spread else 0.0

    def expected(n: int) -> tuple[float, float]:
        error = spread / n**0.5
        unseen = (mean - worst) / n
        gap = unseen + math.hypot(z * error, tail * unseen) + skew * (z * z - 1) / 3 / n
        return float(mean - gap), error + z * skew / 2 / n

    return expected


def deviation(values: Floats) -> float:
    return float(values.std(ddof=min(1, len(values) - 1)))


def queries_needed(n_now: int, *ways: Callable[[int], bool]) -> int | None:
    """The fewest queries, to two significant digits, from which on any of `ways` is true; or None."""
    # The estimate is too rough to promise that a handful of further queries will do.
    n = max(FEW_QUERIES, math.ceil(1.1 * n_now))
    counts = _COUNTS[bisect_left(_COUNTS, n) :]
    first = bisect_left(counts, True, key=lambda count: any(decides(count) for decides in ways))
    return counts[first] if first < len(counts) else None


def rounded_up(count: float) -> int:
    """The count rounded up to two significant digits."""
    step: int = 10 ** max(0, len(str(math.ceil(count))) - 2)
    return math.ceil(count / step) * step
