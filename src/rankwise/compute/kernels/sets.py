"""MaxSim between sets of vectors.

float32 finds which of an item's points can give a query point's largest dot product, which is mostly one.
Only those are multiplied in float64, all by one loop, so a score does not depend on where its pair stands.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from rankwise.compute.kernels.compiling import (
    HAS_AVX512,
    INT,
    NOTHING,
    inlined,
    instruction,
    kernel,
    reads,
    writes,
)
from rankwise.compute.kernels.layout import in_panels
from rankwise.data.arrays import Array, Floats, Ints

_LANES = 32
# As many of an item's points as leave their sums in the vector registers. The scores do not depend on it.
_TILE_POINTS = 8 if HAS_AVX512 else 3
# The items' points that stay in the second-level cache while all queries pass.
_CACHED_BYTES = 400_000
_MOST_EXACT_PLACES = 2**24


@instruction
def _screen_tile(typing: Any, panel: Any, points: Any, first: Any, dots: Any, top: Any) -> Any:
    """Writes the `dots` of a panel with a tile of an item's points, and updates each lane's `top`.

    Its rows are the largest dot product, the second largest, and the place of the largest.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = [context.make_array(signature.args[at])(context, builder, values[at]) for at in (0, 1, 3, 4)]
        vector, (n, dim) = (
            ir.VectorType(ir.FloatType(), _LANES),
            cgutils.unpack_tuple(builder, arrays[1].shape),
        )
        columns, _, all_dots, tops = (builder.bitcast(each.data, vector.as_pointer()) for each in arrays)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_LANES}f32"
        )

        def in_every_lane(value: Any) -> Any:
            one = builder.insert_element(ir.Constant(vector, None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(ir.IntType(32), _LANES), 0))

        places = [builder.add(values[2], n.type(offset)) for offset in range(_TILE_POINTS)]
        exist = [builder.icmp_signed("<", place, n) for place in places]
        rows = (builder.select(does, place, values[2]) for does, place in zip(exist, places, strict=True))
        starts = [builder.gep(arrays[1].data, [builder.mul(row, dim)]) for row in rows]
        # A place past the end stays at −∞.
        zero, lowest = ir.FloatType()(0), ir.FloatType()(-np.inf)
        totals = [
            cgutils.alloca_once_value(builder, in_every_lane(builder.select(does, zero, lowest)))
            for does in exist
        ]
        with cgutils.for_range(builder, dim) as loop:
            query = builder.load(builder.gep(columns, [loop.index]), align=4)
            for start, total in zip(starts, totals, strict=True):
                point = in_every_lane(builder.load(builder.gep(start, [loop.index])))
                builder.store(builder.call(multiply_add, [query, point, builder.load(total)]), total)
        targets = [builder.gep(tops, [n.type(row)]) for row in range(3)]
        best, second, where = (builder.load(target, align=4) for target in targets)
        for place, dot in zip(places, map(builder.load, totals), strict=True):
            builder.store(dot, builder.gep(all_dots, [place]), align=4)
            leads = builder.fcmp_ordered(">", dot, best)
            loser, best = builder.select(leads, best, dot), builder.select(leads, dot, best)
            second = builder.select(builder.fcmp_ordered(">", loser, second), loser, second)
            where = builder.select(leads, in_every_lane(builder.sitofp(place, ir.FloatType())), where)
        for value, target in zip((best, second, where), targets, strict=True):
            builder.store(value, target, align=4)

    return NOTHING(panel, points, INT, dots, top), emit


@inlined
def _largest_dot(query: Array, points: Array, dots: Array, top: Array, lane: int) -> float:
    # Between vectors no longer than 1, float32 errs by less than (dim + 2) · 2⁻²³, and two dots may both err.
    floor = np.float64(top[0, lane]) - (len(query) + 4) * 2.0**-22
    start, stop, largest = 0, len(points), -np.inf
    if top[1, lane] < floor and stop <= _MOST_EXACT_PLACES:
        start = int(top[2, lane])
        stop = start + 1
    for place in range(start, stop):
        if dots[place, lane] >= floor:
            dot = 0.0
            for column in range(len(query)):
                dot += query[column] * points[np.uint64(place), column]
            if dot > largest or dot != dot:  # A NaN from an overflow stays, to be reported.
                largest = dot
    return largest


@kernel(
    NOTHING,
    *(reads("float64", 2), reads("float32", 3), reads("int64")),
    *(reads("float64", 2), reads("float32", 2), reads("int64")),
    *(writes("float32", 2), writes("float32", 2), writes("float64", 2)),
    reorder_sums=True,
)
def _add_largest(
    queries: Array,
    panels: Array,
    owners: Array,
    points: Array,
    rough: Array,
    edges: Array,
    dots: Array,
    top: Array,
    out: Array,
) -> None:
    start, room = 0, _CACHED_BYTES // (12 * points.shape[1])
    while start < len(edges) - 1:
        stop = start + 1
        while stop < len(edges) - 1 and edges[stop + 1] - edges[start] <= room:
            stop += 1
        for panel in range(len(panels)):
            for item in range(start, stop):
                own, own_rough = points[edges[item] : edges[item + 1]], rough[edges[item] : edges[item + 1]]
                for lane in range(_LANES):
                    top[0, lane] = top[1, lane] = -np.inf
                for first in range(0, len(own), _TILE_POINTS):
                    _screen_tile(panels[panel], own_rough, first, dots, top)
                for lane in range(min(_LANES, len(owners) - panel * _LANES)):
                    query = panel * _LANES + lane
                    out[owners[query], item] += _largest_dot(queries[query], own, dots, top, lane)
        start = stop


@kernel(NOTHING, reads("float64", 2), reads("int64"), writes("float32", 2), reorder_sums=True)
def _shrink(points: Array, edges: Array, out: Array) -> None:
    for at in range(len(edges) - 1):
        own, shrunk = points[edges[at] : edges[at + 1]], out[edges[at] : edges[at + 1]]
        size = longest = 0.0
        for row in range(len(own)):
            for column in range(own.shape[1]):
                size = max(size, abs(own[row, column]))
        # Zeros rule no point out, which is right for a set too extreme to scale.
        scale = 1 / size if 1e-150 < size < 1e150 else 0.0
        for row in range(len(own) if scale else 0):
            square = 0.0
            for column in range(own.shape[1]):
                square += own[row, column] * own[row, column]
            longest = max(longest, square)
        scale = 1 / np.sqrt(longest) if scale else 0.0
        for row in range(len(own)):
            for column in range(own.shape[1]):
                shrunk[row, column] = own[row, column] * scale


def shrunk(points: Floats, edges: Ints) -> Array:
    """In float32, with each set scaled so that its longest point has length 1. Set i starts at edges[i]."""
    out = np.empty(points.shape, np.float32)
    _shrink(points, edges, out)
    return out


def panels_of(points: Floats) -> Array:
    """The queries' points at unit length, as the kernel reads them."""
    return in_panels(shrunk(points, np.arange(len(points) + 1)), _LANES)


def maxsim(
    queries: Floats, query_edges: Ints, panels: Array, points: Floats, edges: Ints, rough: Array
) -> Floats:
    """Queries × items, from each side's points, the sets' edges, and its `panels_of` or `shrunk` points."""
    out = np.zeros((len(query_edges) - 1, len(edges) - 1))
    owners = np.repeat(np.arange(len(out)), np.diff(query_edges))
    dots, top = (np.zeros((n, _LANES), np.float32) for n in (np.diff(edges).max() + _TILE_POINTS, 3))
    _add_largest(queries, panels, owners, points, rough, edges, dots, top, out)
    return out
