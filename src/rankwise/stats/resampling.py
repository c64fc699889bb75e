"""What the bootstrap, the bounds and the permutation test share: weighted sums that are cheap and exact."""

import numpy as np

from rankwise.data.arrays import Floats, Ints

MOST_UNITS = 2000
# Whole numbers up to this, times weights that add up to MOST_UNITS, stay below 2**53.
_GRID = 2.0**41


def deal(n: int, rng: np.random.Generator) -> list[Ints]:
    """Rows 0 to n dealt at random into at most MOST_UNITS units, as one array of rows for each round.

    The units' sums are as independent as the rows, so resampling them is as valid, at a bounded cost.
    """
    rows = np.arange(n) if n <= MOST_UNITS else rng.permutation(n)
    return np.split(rows, range(MOST_UNITS, n, MOST_UNITS))


def unit_sums(
    values: Floats, rounds: list[Ints], centre: Floats | float = 0.0, grid: float = _GRID
) -> tuple[Floats, Floats]:
    """Each unit's sum of `values - centre` as a whole number of steps, and each column's step.

    BLAS rounds a column by its place and the number of threads. On whole numbers it does not round.
    """
    sums = np.zeros((len(rounds[0]), values.shape[1]))
    for rows in rounds:
        sums[: len(rows)] += values[rows] - centre
    steps = np.maximum(np.abs(sums).max(axis=0) / grid, np.finfo(np.float64).tiny)
    return np.rint(sums / steps), steps
