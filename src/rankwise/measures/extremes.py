"""Distances between vectors so small or so large that a square or a sum on the way leaves float64's range.

The kernels' results are looked over, and only the pairs that may be wrong are done again, slowly.
"""

from collections.abc import Callable

import numpy as np

from rankwise.compute.kernels import operations
from rankwise.data.arrays import Array, Floats
from rankwise.data.blocks import Bits, Sparse
from rankwise.measures.pairs import Pairs, Side, memoized

# Between values of these sizes, every gap has a square above _LEAST_SQUARE, and no sum of squares overflows.
_ORDINARY = 1e-120, 1e140
_LEAST_SQUARE = 1e-280
# A term of chi2 whose square underflows is below 1e-154, which cannot change a larger sum than this.
_LEAST_CHI2 = 1e-130
_PAIRS_PER_BATCH = 64
_VALUES_PER_BATCH = 1 << 18

Formula = Callable[[Floats, Floats], Floats]
"""From queries and items, row by row, to their distances."""


@memoized
def _sizes(side: Side) -> tuple[float, float]:
    """Returns a lower and an upper bound on the magnitudes of the nonzero values."""
    block = side.block
    if isinstance(block, Bits) or (isinstance(block, np.ndarray) and block.dtype != np.float64):
        return _ORDINARY
    sizes = np.abs(side.entries)
    return float(np.where(sizes > 0, sizes, np.inf).min(initial=np.inf)), float(sizes.max(initial=0))


def _largest(pairs: Pairs) -> float:
    return max(_sizes(pairs.queries)[1], _sizes(pairs.items)[1])


def _out_of_range(pairs: Pairs, values: Floats, least: float) -> Array | None:
    """Returns a mask of values below `least` or not finite; None if none are, or no vector is extreme."""
    if least <= values.min() and values.max() < np.inf:
        return None
    smallest = min(_sizes(pairs.queries)[0], _sizes(pairs.items)[0])
    if smallest >= _ORDINARY[0] and _largest(pairs) <= _ORDINARY[1]:
        return None
    return ~((values >= least) & (values < np.inf))


def _recomputed(pairs: Pairs, values: Floats, marked: Array | None, formula: Formula) -> Floats:
    if marked is None:
        return values
    (queries, items) = pairs.places(marked)
    block = pairs.items.block
    sparse_queries = pairs.queries.sparse() if isinstance(block, Sparse) else None
    size = _PAIRS_PER_BATCH if sparse_queries else max(1, _VALUES_PER_BATCH // pairs.items.values.shape[1])
    right = np.empty(len(queries))
    for start in range(0, len(queries), size):
        batch = slice(start, start + size)
        if sparse_queries and isinstance(block, Sparse):
            one = sparse_queries[queries[batch]]
            other = block[items[batch]]
            columns = np.unique(np.concatenate([[0], one.columns, other.columns]))
            right[batch] = formula(one.within(columns), other.within(columns))
        else:
            right[batch] = formula(pairs.queries.values[queries[batch]], pairs.items.values[items[batch]])
    values = values.copy()
    values[marked] = right
    return values


def _total(terms: Floats) -> Floats:
    """Returns each row's sum, added in the kernels' order so that columns of zeros do not change it."""
    return np.cumsum(terms, axis=1)[:, -1]


@memoized
def squares_out_of_range(pairs: Pairs) -> Array | None:
    """Returns a mask of the pairs whose squared l2 overflows or underflows, or None if there are none."""
    return _out_of_range(pairs, pairs.sums(operations.SQUARED), _LEAST_SQUARE)


@memoized
def l2(pairs: Pairs) -> Floats:
    def scaled(queries: Floats, items: Floats) -> Floats:
        gaps = queries - items
        _, exponents = np.frexp(np.abs(gaps).max(axis=1))
        return np.ldexp(np.sqrt(_total(np.square(np.ldexp(gaps, -exponents[:, None])))), exponents)

    return _recomputed(pairs, np.sqrt(pairs.sums(operations.SQUARED)), squares_out_of_range(pairs), scaled)


def chi2(pairs: Pairs) -> Floats:
    def careful(queries: Floats, items: Floats) -> Floats:
        gaps = queries - items
        both = np.where(queries + items == 0, 1, queries + items)
        squares = gaps * gaps
        shares = np.where(both < np.inf, gaps / both, gaps / 2 / (queries / 2 + items / 2))
        return _total(np.where((squares > _LEAST_SQUARE) & (squares < np.inf), squares / both, gaps * shares))

    sums = pairs.sums(operations.CHI2)
    return _recomputed(pairs, sums, _out_of_range(pairs, sums, _LEAST_CHI2), careful)


def canberra(pairs: Pairs) -> Floats:
    def halved(queries: Floats, items: Floats) -> Floats:
        scale = np.where(np.abs(queries) + np.abs(items) < np.inf, 1, 0.5)
        queries = queries * scale
        items = items * scale
        both = np.abs(queries) + np.abs(items)
        return _total(np.abs(queries - items) / np.where(both == 0, 1, both))

    sums = pairs.sums(operations.CANBERRA)
    return _recomputed(
        pairs, sums, np.ones(sums.shape, bool) if _largest(pairs) > 2.0**1022 else None, halved
    )


def braycurtis(pairs: Pairs) -> Floats:
    def shrunk(queries: Floats, items: Floats) -> Floats:
        queries = queries * 2.0**-64
        items = items * 2.0**-64
        return _total(np.abs(queries - items)) / _total(np.abs(queries + items))

    above = pairs.sums(operations.ABSOLUTE)
    below = Pairs(_negated(pairs.queries), pairs.items).sums(operations.ABSOLUTE)
    overflowed = np.isinf(above) | np.isinf(below)
    return _recomputed(pairs, above / below, overflowed if overflowed.any() else None, shrunk)


@memoized
def _negated(side: Side) -> Side:
    block = side.block
    return Side(block.with_values(-block.values) if isinstance(block, Sparse) else -side.values, side.rows)
