"""Tests of whether paired differences have a mean of zero."""

from collections.abc import Iterator

import numpy as np

from rankwise.data.arrays import Floats
from rankwise.stats.resampling import batch_sums, deal_batches

ALPHA = 0.05
_FLIPS = 1 << 14
_FLIPS_AT_ONCE = 1 << 9


def permutation_test(differences: Floats, seed: int) -> Floats:
    """Each column's two-sided p-value. Every pattern of signs is tried where there are few, else a sample."""
    rng = np.random.default_rng(seed)
    sums, _ = batch_sums(differences, deal_batches(len(differences), rng))
    # Each batch was rounded by up to half a step, which must not split sums that are equal on paper.
    observed = np.abs(sums.sum(axis=0)) - len(sums)
    as_far = np.vstack([np.abs(signs @ sums) >= observed for signs in _signs(len(sums), rng)])
    p_values: Floats = as_far.mean(axis=0)
    return p_values


def _signs(n: int, rng: np.random.Generator) -> Iterator[Floats]:
    if 2**n <= _FLIPS:
        yield 1.0 - 2.0 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)
        return
    # The observed pattern counts too, so that a sampled p-value is never too small.
    yield np.ones((1, n))
    for _ in range(_FLIPS // _FLIPS_AT_ONCE):
        yield 1.0 - 2.0 * rng.integers(2, size=(_FLIPS_AT_ONCE, n), dtype=bool)


def holm(p_values: Floats) -> Floats:
    """Corrected so that the chance of any false finding among them all is at most the level."""
    order = np.argsort(p_values)
    corrected = np.empty_like(p_values)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1.0)
