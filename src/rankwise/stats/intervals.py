"""The 95% bootstrap interval of a mean."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from rankwise.data.arrays import Floats, Ints
from rankwise.stats.resampling import batch_sums, deal_batches

Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 2000
_COLUMNS_AT_ONCE = 256


def bootstrap_interval(values: ArrayLike, seed: int) -> tuple[Floats, Floats]:
    """The low and high ends for the mean over axis 0, in the shape of the other axes.

    Every column meets the same resamples. One that holds a NaN or an infinity gets NaN.
    """
    array = np.asarray(values)
    ends = np.full((2, int(np.prod(array.shape[1:]))), np.nan)
    if array.size:
        columns = array.reshape(len(array), -1)
        rng = np.random.default_rng(seed)
        deals = deal_batches(len(columns), rng)
        counts = _resample_counts(len(deals[0]), rng)
        for first in range(0, columns.shape[1], _COLUMNS_AT_ONCE):
            some = slice(first, first + _COLUMNS_AT_ONCE)
            ends[:, some] = _ends(columns[:, some], deals, counts)
    low, high = ends.reshape(2, *array.shape[1:])
    return low, high


def _resample_counts(n: int, rng: np.random.Generator) -> Floats:
    """How often each resample draws each of n batches."""
    counts = np.empty((_RESAMPLES, n))
    for some in np.split(counts, 20):
        draws = rng.integers(n, size=some.shape) + n * np.arange(len(some))[:, None]
        some[:] = np.bincount(draws.ravel(), minlength=some.size).reshape(some.shape)
    return counts


def _ends(columns: Floats, deals: list[Ints], counts: Floats) -> Floats:
    n = len(columns)
    with np.errstate(invalid="ignore"):
        means = columns.mean(axis=0, dtype=np.float64)
        sums, steps = batch_sums(columns, deals, means)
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
