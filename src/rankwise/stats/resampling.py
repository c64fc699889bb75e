"""What the bootstrap, the bounds and the permutation test share: weighted sums that are cheap and exact."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from rankwise.data.arrays import Floats, Ints

MOST_BATCHES = 2000
# Whole numbers up to this, times weights that add up to MOST_BATCHES, stay below 2**53.
_GRID = 2.0**41


def random_batches(n: int, rng: np.random.Generator) -> list[Ints]:
    """Rows 0 to n, assigned at random to at most MOST_BATCHES batches.

    The i-th row of each array goes to batch i. The batches' sums are as independent as the rows,
    so resampling them is as valid, at a bounded cost.
    """
    rows = np.arange(n) if n <= MOST_BATCHES else rng.permutation(n)
    return np.split(rows, range(MOST_BATCHES, n, MOST_BATCHES))


def batch_sums(
    values: Floats, batches: list[Ints], centre: Floats | float = 0.0, grid: float = _GRID
) -> tuple[Floats, Floats]:
    """Each batch's sum of `values - centre` as a whole number of steps, and each column's step.

    How BLAS rounds a sum depends on the column's place and the number of threads. Sums of whole numbers
    are exact, so results repeat.
    """
    sums = np.zeros((len(batches[0]), values.shape[1]))
    for rows in batches:
        sums[: len(rows)] += values[rows] - centre
    steps = np.maximum(np.abs(sums).max(axis=0) / grid, np.finfo(np.float64).tiny)
    return np.rint(sums / steps), steps


ALPHA = 0.05
_FLIPS = 1 << 14
_FLIPS_AT_ONCE = 1 << 9


def permutation_test(differences: Floats, seed: int, n_tests: int = 1) -> Floats:
    """Each column's two-sided p-value. Every pattern of signs is tried where there are few, else a sample.

    The sample is large enough for a p-value to pass after a correction for `n_tests`.
    """
    rng = np.random.default_rng(seed)
    sums, _ = batch_sums(differences, random_batches(len(differences), rng))
    # Each batch was rounded by up to half a step, which must not split sums that are equal on paper.
    observed = np.abs(sums.sum(axis=0)) - len(sums)
    n_flips = max(_FLIPS, round(2 * n_tests / ALPHA))
    counts = [
        ((np.abs(signs @ sums) >= observed).sum(axis=0), len(signs))
        for signs in _signs(len(sums), n_flips, rng)
    ]
    p_values: Floats = np.sum([as_far for as_far, _ in counts], axis=0) / sum(n for _, n in counts)
    return p_values


def _signs(n: int, n_flips: int, rng: np.random.Generator) -> Iterator[Floats]:
    if 2**n <= _FLIPS:
        yield 1.0 - 2.0 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)
        return
    # The observed pattern counts too, so that a sampled p-value is never too small.
    yield np.ones((1, n))
    for _ in range(n_flips // _FLIPS_AT_ONCE):
        yield 1.0 - 2.0 * rng.integers(2, size=(_FLIPS_AT_ONCE, n), dtype=bool)


def holm(p_values: Floats) -> Floats:
    """The p-values with Holm's correction for multiple tests."""
    order = np.argsort(p_values)
    corrected = np.empty_like(p_values)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1.0)


Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 2000
_COLUMNS_AT_ONCE = 256


def bootstrap_interval(values: ArrayLike, seed: int) -> tuple[Floats, Floats]:
    """The low and high ends of the 95% interval for the mean over axis 0, shaped like the other axes.

    Every column meets the same resamples. One that holds a NaN or an infinity gets NaN.
    """
    array = np.asarray(values)
    ends = np.full((2, int(np.prod(array.shape[1:]))), np.nan)
    if array.size:
        columns = array.reshape(len(array), -1)
        rng = np.random.default_rng(seed)
        batches = random_batches(len(columns), rng)
        counts = _resample_counts(len(batches[0]), rng)
        for first in range(0, columns.shape[1], _COLUMNS_AT_ONCE):
            some = slice(first, first + _COLUMNS_AT_ONCE)
            ends[:, some] = _ends(columns[:, some], batches, counts)
    low, high = ends.reshape(2, *array.shape[1:])
    return low, high


def _resample_counts(n: int, rng: np.random.Generator) -> Floats:
    """How often each resample draws each of n batches."""
    counts = np.empty((_RESAMPLES, n))
    for some in np.split(counts, 20):
        draws = rng.integers(n, size=some.shape) + n * np.arange(len(some))[:, None]
        some[:] = np.bincount(draws.ravel(), minlength=some.size).reshape(some.shape)
    return counts


def _ends(columns: Floats, batches: list[Ints], counts: Floats) -> Floats:
    n = len(columns)
    with np.errstate(invalid="ignore"):
        means = columns.mean(axis=0, dtype=np.float64)
        sums, steps = batch_sums(columns, batches, means)
        tail = _tail(n)
        shifts = np.quantile(sums.T @ counts.T, [tail, 1 - tail], axis=1) * steps / n
        ends: Floats = np.clip(means + shifts, columns.min(axis=0), columns.max(axis=0))
    return ends


def _tail(n: int) -> float:
    """The share of resamples to cut at each end.

    Cutting 2.5% covers too little on few rows, as z does in place of t. This is the expanded percentile
    interval, with Student's quantile from its Cornish-Fisher series.
    """
    if n < 4:
        return 0.0
    df = n - 1
    t = Z + (Z**3 + Z) / (4 * df) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * df**2)
    return NormalDist().cdf(-t * (n / df) ** 0.5)
