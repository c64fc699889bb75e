"""The base quantities that measures are functions of. Measures on one base share its pass and its sort."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np

from rankwise.compute import kernels
from rankwise.compute.kernels import operations
from rankwise.data.arrays import Array, Floats
from rankwise.data.blocks import Form, Sparse
from rankwise.measures import extremes
from rankwise.measures.hausdorff import hausdorff_matrix
from rankwise.measures.pairs import Pairs, Side, memoized

ANY_FORM = frozenset(Form)


@dataclass(frozen=True)
class Base:
    name: str
    compute: Callable[..., Floats]
    """Takes `Pairs`, then the values of `arguments`."""
    larger_is_closer: bool
    arguments: tuple[tuple[str, Any], ...] = ()
    """The measure's parameters that it needs, each with its value for a measure that has no such one."""
    cost: float = 3
    """Roughly, of one coordinate, with a float32 matrix product as 1. It only sizes tasks."""
    takes: frozenset[Form] = frozenset({Form.DENSE})
    """Blocks of any other form are made dense for it."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Pickles this module's bases by name, so that `is` still compares them on a worker."""
        name = self.name.upper()
        return name if globals().get(name) is self else super().__reduce_ex__(protocol)


def _sum_of(operation: str) -> Callable[[Pairs], Floats]:
    return lambda pairs: pairs.sums(getattr(operations, operation))


_dot, _squared, _absolute, _largest = map(_sum_of, ("DOT", "SQUARED", "ABSOLUTE", "LARGEST"))


def rescaled(values: Floats) -> Floats:
    """Returns each row times the power of two that brings its largest value near 1, which is exact."""
    _, exponents = np.frexp(np.abs(values).max(axis=1, keepdims=True))
    scaled: Floats = np.ldexp(values, -exponents)
    return scaled


def rescaled_sparse(rows: Sparse) -> Floats:
    """Returns the stored values of sparse rows, scaled as `rescaled` does."""
    _, exponents = np.frexp(rows.per_row(np.maximum, np.abs(rows.values)))
    scaled: Floats = np.ldexp(rows.values, -exponents[rows.owners])
    return scaled


@memoized
def _within_range(side: Side) -> Side | None:
    """Returns a copy with the rows rescaled whose squares would leave float64's range, or None if none do."""
    squares = side.squared_norms()
    extreme = ~((squares > 1e-100) & (squares < 1e100))
    block = side.block
    if isinstance(block, Sparse):
        if not block.counts[extreme].any():
            return None
        scaled = np.where(extreme[block.owners], rescaled_sparse(block), block.values)
        return Side(block.with_values(scaled), side.rows)
    if not (isinstance(block, np.ndarray) and block[extreme].any()):
        return None
    values = side.values.copy()
    values[extreme] = rescaled(values[extreme])
    return Side(values, side.rows)


@memoized
def _cosine(pairs: Pairs, offset: float) -> Floats:
    """Returns the cosines. An offset appends the coordinate √offset to every vector, as npoly needs."""
    if not offset and (_within_range(pairs.queries) or _within_range(pairs.items)):
        pairs = pairs.of(
            _within_range(pairs.queries) or pairs.queries, _within_range(pairs.items) or pairs.items
        )
    dots = _dot(pairs)
    (query_squares, item_squares) = pairs.squared_norms()
    out = np.empty(dots.shape)
    kernels.formulas.cosines(
        dots + offset if offset else dots, query_squares + offset, item_squares + offset, out
    )
    return out


def _minkowski(pairs: Pairs, p: float) -> Floats:
    if p in (1, 2, math.inf):
        return extremes.l2(pairs) if p == 2 else _absolute(pairs) if p == 1 else _largest(pairs)
    out = np.empty(_largest(pairs).shape)
    kernels.formulas.minkowski(pairs.queries.values, pairs.items.values, p, _largest(pairs), out)
    return out


@memoized
def _log_terms(side: Side) -> Floats:
    return side.values * np.log(np.where(side.values > 0, 2 * side.values, 1))


def _jensen_shannon(pairs: Pairs) -> Floats:
    queries = pairs.queries
    items = pairs.items
    out = np.empty((len(queries.values), len(items.values)))
    kernels.formulas.jensen_shannon(queries.values, _log_terms(queries), items.values, _log_terms(items), out)
    return out


@memoized
def _set_sizes(pairs: Pairs) -> tuple[Floats, Array, Array]:
    """Returns the sizes of each pair's intersection, of the query's set and of the item's set."""
    query_ones, item_ones = pairs.squared_norms()
    return pairs.binary_sums(operations.DOT), query_ones[:, None], item_ones


def _hamming(pairs: Pairs) -> Floats:
    are_binary = pairs.queries.is_binary() and pairs.items.is_binary()
    differing: Floats = (pairs.binary_sums if are_binary else pairs.sums)(operations.DIFFERING)
    return differing


def _jaccard(pairs: Pairs) -> Floats:
    both, query_ones, item_ones = _set_sizes(pairs)
    either: Floats = query_ones + item_ones
    either -= both  # In place, as in `binary_sums`.
    jaccard = np.divide(both, either, out=either)
    jaccard[(query_ones == 0) & (item_ones == 0)] = 1
    return jaccard


def _ochiai(pairs: Pairs) -> Floats:
    both, query_ones, item_ones = _set_sizes(pairs)
    ochiai: Floats = np.sqrt(both * both / (query_ones * item_ones))
    return np.where(both == 0, (query_ones + item_ones == 0).astype(np.float64), ochiai)


def _hausdorff(pairs: Pairs, align: str | None) -> Floats:
    return hausdorff_matrix(pairs.queries.values, pairs.items.values, align)


@memoized
def _sets(side: Side, each_point_alone: bool) -> "kernels.sets.Sets":
    points, edges = side.points()
    scaled_together = np.arange(len(points) + 1) if each_point_alone else edges
    return kernels.sets.Sets(points, edges, kernels.sets.rounded(points, scaled_together))


def _maxsim(pairs: Pairs) -> Floats:
    return kernels.sets.maxsim(_sets(pairs.queries, True), _sets(pairs.items, False))


def _random(pairs: Pairs, seed: int) -> Floats:
    out = np.empty((len(pairs.queries.rows), len(pairs.items.rows)))
    kernels.formulas.random_scores(seed % 2**63, pairs.queries.rows, pairs.items.rows, out)
    return out


DOT = Base("dot", _dot, True, takes=ANY_FORM)
COSINE = Base("cosine", _cosine, True, (("offset", 0.0),), takes=ANY_FORM)
SQUARED_L2 = Base("squared_l2", _squared, False, takes=ANY_FORM)
L1 = Base("l1", _absolute, False, takes=ANY_FORM)
CHEBYSHEV = Base("chebyshev", _largest, False, takes=ANY_FORM)
MINKOWSKI = Base("minkowski", _minkowski, False, (("p", 2.0),), cost=100)
CHI2 = Base("chi2", extremes.chi2, False, cost=15, takes=ANY_FORM)
CANBERRA = Base("canberra", extremes.canberra, False, cost=15, takes=ANY_FORM)
BRAYCURTIS = Base("braycurtis", extremes.braycurtis, False, takes=ANY_FORM - {Form.BITS})
INTERSECTION = Base("intersection", _sum_of("SMALLER"), True)
JENSEN_SHANNON = Base("jensen_shannon", _jensen_shannon, False, cost=200)
HAMMING = Base("hamming", _hamming, False, takes=ANY_FORM)
JACCARD = Base("jaccard", _jaccard, True, takes=ANY_FORM)
OCHIAI = Base("ochiai", _ochiai, True, takes=ANY_FORM)
HAUSDORFF = Base("hausdorff", _hausdorff, False, (("align", None),), cost=50_000)
MAXSIM = Base("maxsim", _maxsim, True, cost=100)
RANDOM = Base("random", _random, True, (("seed", 0),), takes=ANY_FORM)
