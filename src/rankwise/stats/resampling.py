"""What the bootstrap, the bounds and the permutation test share: weighted sums that are cheap and exact."""

import numpy as np

from rankwise.data.arrays import Floats, Ints

MOST_BATCHES = 2000
# Whole numbers up to this, times weights that add up to MOST_BATCHES, stay below 2**53.
_GRID = 2.0**41


def deal_batches(n: int, rng: np.random.Generator) -> list[Ints]:
    """Deals rows 0 to n at random into at most MOST_BATCHES batches, as cards are dealt to players.

    Each array is one deal: its i-th row goes to batch i. The batches' sums are as independent as the rows,
    so resampling them is as valid, at a bounded cost.
    """
    rows = np.arange(n) if n <= MOST_BATCHES else rng.permutation(n)
    return np.split(rows, range(MOST_BATCHES, n, MOST_BATCHES))


def batch_sums(
    values: Floats, deals: list[Ints], centre: Floats | float = 0.0, grid: float = _GRID
) -> tuple[Floats, Floats]:
    """Each batch's sum of `values - centre` as a whole number of steps, and each column's step.

    How BLAS rounds a sum depends on the column's place and the number of threads. Sums of whole numbers
    are exact, so results repeat.
    """
    sums = np.zeros((len(deals[0]), values.shape[1]))
    for rows in deals:
        sums[: len(rows)] += values[rows] - centre
    steps = np.maximum(np.abs(sums).max(axis=0) / grid, np.finfo(np.float64).tiny)
    return np.rint(sums / steps), steps
