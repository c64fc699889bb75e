"""MaxSim between sets of vectors.

Rough dot products in integers find the points that can give a query point's largest one: mostly just one.
Only those are multiplied in float64, all by one loop, so a score does not depend on where its pair stands.
"""

from typing import NamedTuple

import numpy as np

from rankwise.compute.kernels.compiling import FLOAT, INT, NOTHING, inlined, kernel, reads, writes
from rankwise.compute.kernels.integers import LENGTH, Words, relative_error, rough_dots
from rankwise.data.arrays import Array, Floats, Ints

# The items' points and the rough dot products of one call: they stay in the cache, and spread its cost.
_POINTS_AT_ONCE, _DOTS_AT_ONCE = 1024, 1 << 19


class Sets(NamedTuple):
    points: Floats
    edges: Ints
    """Where each set starts among the points, with their number last."""
    rough: Words


@inlined
def _find_leaders(dots: Array, best: Array, second: Array, leader: Array) -> None:
    """Each column's largest two values, and the row of the largest."""
    for column in range(dots.shape[1]):
        best[column] = second[column] = -np.inf
    for row in range(len(dots)):
        for column in range(dots.shape[1]):
            dot, so_far, next_best = dots[row, column], best[column], second[column]
            loser = dot if dot < so_far else so_far
            best[column] = dot if dot > so_far else so_far
            second[column] = loser if loser > next_best else next_best
            leader[column] = np.int32(row) if dot > so_far else leader[column]


@inlined
def _largest_dot(query: Array, points: Array, dots: Array, floor: float, start: int, stop: int) -> float:
    """Among the points from start to stop whose rough `dots` reach the floor."""
    largest = -np.inf
    for place in range(start, stop):
        if dots[place] >= floor:
            dot = 0.0
            for column in range(len(query)):
                dot += query[column] * points[np.uint64(place), column]
            if dot > largest or dot != dot:  # A NaN from an overflow stays, to be reported.
                largest = dot
    return largest


@kernel(
    NOTHING,
    *(reads("float64", 2), reads("int64"), reads("float64", 2), reads("int64"), INT),
    *(reads("float32", 2), FLOAT, writes("float32"), writes("float32"), writes("int32")),
    writes("float64", 2),
    reorder_sums=True,
)
def _add_largest(
    queries: Array, owners: Array, points: Array, edges: Array, first_item: int,
    dots: Array, doubt: float, best: Array, second: Array, leader: Array,
    out: Array,
) -> None:  # fmt: skip
    for item in range(len(edges) - 1):
        own, own_dots = points[edges[item] : edges[item + 1]], dots[edges[item] : edges[item + 1]]
        _find_leaders(own_dots, best, second, leader)
        for query in range(len(queries)):
            floor = np.float64(best[query]) - doubt
            start = int(leader[query]) if second[query] < floor else 0
            stop = start + 1 if second[query] < floor else len(own)
            largest = _largest_dot(queries[query], own, own_dots[:, query], floor, start, stop)
            out[owners[query], first_item + item] += largest


@kernel(NOTHING, reads("float64", 2), reads("int64"), FLOAT, writes("int16", 2), reorder_sums=True)
def _round(points: Array, edges: Array, length: float, out: Array) -> None:
    for at in range(len(edges) - 1):
        own, rounded = points[edges[at] : edges[at + 1]], out[edges[at] : edges[at + 1]]
        longest = 0.0
        for row in range(len(own)):
            square = 0.0
            for column in range(own.shape[1]):
                square += own[row, column] * own[row, column]
            longest = max(longest, square)
        # A set too extreme to scale stays zeros, which rule no point out.
        if 1e-290 < longest < 1e290:
            scale = length / np.sqrt(longest)
            for row in range(len(own)):
                for column in range(own.shape[1]):
                    rounded[row, column] = np.int32(np.rint(own[row, column] * scale))


def rounded(points: Floats, edges: Ints) -> Words:
    """Returns the points as 16-bit integers. Each set is scaled so that its longest stands for length 1."""
    integers = np.zeros((len(points), points.shape[1] + points.shape[1] % 2), np.int16)
    _round(points, edges, LENGTH, integers)
    return Words(integers.view(np.int32), np.full(len(points), 1 / LENGTH, np.float32))


def maxsim(queries: Sets, items: Sets) -> Floats:
    """Returns maxsim as queries × items. Each item is `rounded` as a whole, and each query point alone."""
    out = np.zeros((len(queries.edges) - 1, len(items.edges) - 1))
    owners = np.repeat(np.arange(len(out)), np.diff(queries.edges))
    doubt = 2 * relative_error(items.points.shape[1])  # Both of two rough dots may err.
    firsts = np.unique(items.edges[:-1] // _POINTS_AT_ONCE, return_index=True)[1].tolist()
    for first, last in zip(firsts, [*firsts[1:], out.shape[1]], strict=True):
        some = slice(items.edges[first], items.edges[last])
        points, edges = items.points[some], items.edges[first : last + 1] - some.start
        rough = Words(*(each[some] for each in items.rough))
        size = max(32, _DOTS_AT_ONCE // len(points) // 32 * 32)  # Whole tiles of `rough_dots`.
        leaders = np.empty(size, np.float32), np.empty(size, np.float32), np.empty(size, np.int32)
        for start in range(0, len(owners), size):
            asked = slice(start, start + size)
            dots = np.empty((len(points), len(owners[asked])), np.float32)
            rough_dots(rough, Words(*(each[asked] for each in queries.rough)), dots)
            _add_largest(
                queries.points[asked], owners[asked], points, edges, first, dots, doubt, *leaders, out
            )
    return out
