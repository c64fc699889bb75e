"""Finds in rough arithmetic the few pairs that may enter a top k, and scores only those exactly.

Keys come with a bound on their rounding error, so the lists are the same as without a screen.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.compute import kernels
from rankwise.compute.kernels.layout import zeros_on_a_cache_line
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.blocks import Form
from rankwise.measures import bases
from rankwise.measures.pairs import ListedPairs, Side, as_floats
from rankwise.measures.scoring import Fitted, Space, Vectors

_FLOAT32_EPSILON = 2.0**-23
# Squared lengths at which no float32 product overflows, and none that matters underflows.
_SAFE_SQUARES = 1e-24, 1e24
# With more of a block's pairs shortlisted than one in this many, scoring them all is faster.
PAIRS_A_CANDIDATE = 16
# With more than one in this many, the exact scores cost more than integers save over float32.
_PAIRS_A_CANDIDATE_OF_INTEGERS = 200
_VALUES_A_BATCH = 1 << 18
_SCREENED = {Form.DENSE: (bases.DOT, bases.COSINE, bases.SQUARED_L2, bases.L1), Form.BITS: (bases.HAMMING,)}


def can_screen(fitted: Fitted) -> bool:
    return fitted.row.keeps_gaps and fitted.row.base in _SCREENED.get(fitted.space.form, ())


class _Buffer:
    """Kept from block to block, since fresh pages cost as much as filling them."""

    def __init__(self) -> None:
        self._space = np.empty(0, np.float32)

    def shaped(self, n_queries: int, n_items: int) -> Array:
        if len(self._space) < n_queries * n_items:
            self._space = zeros_on_a_cache_line((n_queries * n_items,), np.float32)
        return self._space[: n_queries * n_items].reshape(n_queries, n_items)


class BitScreen:
    """As `Screen`, for measures on the number of differing bits, which is its own exact key."""

    def __init__(
        self, space: Space, measures: Sequence[Fitted], queries: Vectors, depths: Sequence[int]
    ) -> None:
        self._space = space
        self._measures = measures
        self._queries = queries.within(space).words()
        self._heaps = [np.full((len(queries.rows), depth), -np.inf) for depth in depths]
        self._buffer = _Buffer()

    def shortlists(self, items: Vectors) -> dict[Fitted, tuple[Ints, Ints, Floats]]:
        words = items.within(self._space).words()
        if self._queries is None or words is None:
            return {}
        counts = kernels.integers.differing_bits(
            self._queries, words, self._buffer.shaped(len(self._queries), len(words))
        )
        zeros = np.zeros(len(items.rows), np.float32)
        found = np.empty((2, counts.size // PAIRS_A_CANDIDATE), np.int64)
        shortlists = {}
        for fitted, heaps in zip(self._measures, self._heaps, strict=True):
            count = kernels.shortlist.shortlist(counts, zeros - 1, zeros, np.zeros(len(counts)), heaps, found)
            if count >= 0:
                owners, columns = found[:, :count].copy()
                shortlists[fitted] = (
                    owners,
                    items.rows[columns],
                    fitted.closeness(counts[owners, columns].astype(np.float64)),
                )
        return shortlists


@dataclass(frozen=True)
class _Rough:
    values: Array
    squares: Array

    @classmethod
    def of(cls, exact: Array) -> "_Rough | None":
        """Returns the rows in float32 with their squared lengths, or None if float32 cannot stand in."""
        with np.errstate(all="ignore"):
            values = np.ascontiguousarray(exact, dtype=np.float32)
            squares = np.vecdot(values, values)
        unsafe = ~((squares > _SAFE_SQUARES[0]) & (squares < _SAFE_SQUARES[1]))
        return None if exact[unsafe].any() else cls(values, squares)


class Screen:
    """For the measures of one space, over successive blocks of items."""

    def __init__(
        self, space: Space, measures: Sequence[Fitted], queries: Vectors, depths: Sequence[int]
    ) -> None:
        self._space = space
        self._measures = measures
        self._queries = queries
        self._rough = _Rough.of(queries.within(space).values)
        self._heaps = [np.full((len(queries.rows), depth), -np.inf) for depth in depths]
        self._panels: Array | None = None
        self._integers: kernels.integers.Words | None = None
        if (
            self._rough
            and kernels.integers.DOTS_BEAT_BLAS
            and any(one.row.base is not bases.L1 for one in measures)
        ):
            self._integers = kernels.integers.rounded(self._rough.values, self._rough.squares)
        self._buffers = {is_l1: _Buffer() for is_l1 in (False, True)}

    def shortlists(self, items: Vectors) -> dict[Fitted, tuple[Ints, Ints, Floats]]:
        """Queries, item rows and exact scores, for each measure that this block could be screened for."""
        for fitted in self._measures:
            if fitted.row.domain:
                self._queries.seen_by(fitted), items.seen_by(fitted)
        exact = items.within(self._space).values if self._space.parent else items.raw
        queries = self._rough
        rough = _Rough.of(exact)
        if queries is None or rough is None:
            return {}
        kinds = {fitted.row.base is bases.L1 for fitted in self._measures}
        values = {is_l1: self._rough_values(queries, rough, is_l1) for is_l1 in kinds}
        found = np.empty((2, len(queries.values) * len(exact) // PAIRS_A_CANDIDATE), np.int64)
        error = kernels.integers.relative_error(exact.shape[1]) if self._integers else 0.0
        shortlists = {}
        for fitted, heaps in zip(self._measures, self._heaps, strict=True):
            is_l1 = fitted.row.base is bases.L1
            key = _key(fitted.row.base, queries, rough, error)
            count = kernels.shortlist.shortlist(values[is_l1], *key, heaps, found)
            if not (
                is_l1 or 0 <= count <= 2 * heaps.size + values[is_l1].size // _PAIRS_A_CANDIDATE_OF_INTEGERS
            ):
                self._integers = None
            if count >= 0:
                owners, columns = found[:, :count].copy()
                scores = self._exact_scores(fitted, owners, exact, columns)
                shortlists[fitted] = owners, items.rows[columns], scores
        return shortlists

    def _rough_values(self, queries: _Rough, items: _Rough, is_l1: bool) -> Array:
        out = self._buffers[is_l1].shaped(len(queries.values), len(items.values))
        if is_l1:
            if self._panels is None:
                self._panels = kernels.tiles.panels_of(queries.values)
            kernels.tiles.rough_l1(self._panels, items.values, out)
        elif self._integers:
            kernels.integers.rough_dots(
                self._integers, kernels.integers.rounded(items.values, items.squares), out
            )
        else:
            np.matmul(queries.values, items.values.T, out=out)
        return out

    def _exact_scores(self, fitted: Fitted, owners: Ints, exact: Array, columns: Ints) -> Floats:
        scores = np.empty(len(owners))
        size = max(1, _VALUES_A_BATCH // exact.shape[1])
        for start in range(0, len(owners), size):
            batch = slice(start, start + size)
            items = Side(as_floats(exact[columns[batch]]), columns[batch])
            pairs = ListedPairs(self._queries.within(self._space), items, owners=owners[batch])
            suited = fitted.for_pairs(pairs)
            scores[batch] = suited.closeness(suited.base(pairs))[:, 0]
        return scores


def _key(base: bases.Base, queries: _Rough, items: _Rough, dot_error: float) -> tuple[Array, Array, Floats]:
    """Each item's scale and shift, which turn a rough value into a key, and each query's bound on its error.

    A float32 sum of d terms errs by at most d·2⁻²⁴ times the sum of their sizes, in any order. Twice that,
    for 16 more terms, also covers the conversion, the key's own arithmetic and float64's rounding.
    `dot_error` is what integers add, as a share of the product of a pair's lengths.
    """
    dim = items.values.shape[1]
    error = (dim + 16) * _FLOAT32_EPSILON
    lengths = np.sqrt(queries.squares, dtype=np.float64)
    longest = float(np.sqrt(items.squares.max()))
    zeros = np.zeros_like(items.squares)
    if base is bases.DOT:
        return zeros + 1, zeros, (error + dot_error) * lengths * longest
    if base is bases.COSINE:
        return (
            1 / np.sqrt(np.where(items.squares > 0, items.squares, 1)),
            zeros,
            (2 * error + dot_error) * lengths,
        )
    if base is bases.SQUARED_L2:
        return zeros + 2, -items.squares, error * (lengths + longest) ** 2 + 2 * dot_error * lengths * longest
    return zeros - 1, zeros, error * dim**0.5 * (lengths + longest)
