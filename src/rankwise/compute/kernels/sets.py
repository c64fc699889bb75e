"""MaxSim between sets of vectors. Each largest dot product is found in registers, and no others are stored.

As in tiles.py, vector lanes run across the queries' points, so every pair has one order of operations.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils

from rankwise.compute.kernels.compiling import INT, NOTHING, instruction, kernel, reads, writes
from rankwise.data.arrays import Array, Floats, Ints

_LANES = 16
# As many of an item's points as leave their sums in the vector registers. The scores do not depend on it.
_TILE_POINTS = 8 if binding.get_host_cpu_features().get("avx512f") else 3
# The items' points that stay in the second-level cache while all queries pass.
_CACHED_BYTES = 256_000
_LINE_BYTES = 64


@instruction
def _raise_best(typing: Any, panels: Any, panel: Any, points: Any, first: Any, last: Any, best: Any) -> Any:
    """Raises each lane of `best` to its dot products with a tile of points, which `last` fills up."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        queries, rows, out = (
            context.make_array(signature.args[at])(context, builder, values[at]) for at in (0, 2, 5)
        )
        dim, vector = cgutils.unpack_tuple(builder, rows.shape)[1], ir.VectorType(ir.DoubleType(), _LANES)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_LANES}f64"
        )
        columns = builder.gep(
            builder.bitcast(queries.data, vector.as_pointer()), [builder.mul(values[1], dim)]
        )
        starts = []
        for offset in range(_TILE_POINTS):
            row = builder.add(values[3], dim.type(offset))
            row = builder.select(builder.icmp_signed("<", row, values[4]), row, values[4])
            starts.append(builder.gep(rows.data, [builder.mul(row, dim)]))
        totals = [cgutils.alloca_once_value(builder, ir.Constant(vector, 0.0)) for _ in starts]
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), _LANES), 0)
        with cgutils.for_range(builder, dim) as loop:
            query = builder.load(builder.gep(columns, [loop.index]), align=8)
            for start, total in zip(starts, totals, strict=True):
                value = builder.load(builder.gep(start, [loop.index]))
                point = builder.insert_element(ir.Constant(vector, None), value, ir.IntType(32)(0))
                point = builder.shuffle_vector(point, point, first_lane)
                builder.store(builder.call(multiply_add, [query, point, builder.load(total)]), total)
        target = builder.bitcast(out.data, vector.as_pointer())
        largest = builder.load(target, align=8)
        for dots in map(builder.load, totals):
            # A NaN from an overflow stays, to be reported.
            is_new = builder.or_(
                builder.fcmp_ordered(">", dots, largest), builder.fcmp_unordered("uno", dots, dots)
            )
            largest = builder.select(is_new, dots, largest)
        builder.store(largest, target, align=8)

    return NOTHING(panels, INT, points, INT, INT, best), emit


@kernel(
    NOTHING,
    reads("float64", 3),
    reads("int64"),
    reads("float64", 2),
    reads("int64"),
    writes("float64"),
    writes("float64", 2),
)
def _add_best(panels: Array, owners: Array, points: Array, edges: Array, best: Array, out: Array) -> None:
    start, room = 0, _CACHED_BYTES // (8 * points.shape[1])
    while start < len(edges) - 1:
        stop = start + 1
        while stop < len(edges) - 1 and edges[stop + 1] - edges[start] <= room:
            stop += 1
        for panel in range(len(panels)):
            for item in range(start, stop):
                for lane in range(_LANES):
                    best[lane] = -np.inf
                for first in range(edges[item], edges[item + 1], _TILE_POINTS):
                    _raise_best(panels, panel, points, first, edges[item + 1] - 1, best)
                for lane in range(min(_LANES, len(owners) - panel * _LANES)):
                    out[owners[panel * _LANES + lane], item] += best[lane]
        start = stop


def panels_of(points: Floats) -> Floats:
    """The queries' points as (panel, coordinate, lane), padded with zeros and starting on a cache line."""
    n_panels, dim = -(-len(points) // _LANES), points.shape[1]
    space = np.zeros(n_panels * dim * _LANES + _LANES)
    skip = -space.ctypes.data % _LINE_BYTES // 8
    panels = space[skip : skip + n_panels * dim * _LANES].reshape(n_panels, dim, _LANES)
    for lane in range(_LANES):
        rows = points[lane::_LANES]
        panels[: len(rows), :, lane] = rows
    return panels


def maxsim(panels: Floats, query_edges: Ints, points: Floats, item_edges: Ints) -> Floats:
    """Queries × items. Set i has the points from edges[i] to edges[i + 1]."""
    out = np.zeros((len(query_edges) - 1, len(item_edges) - 1))
    owners = np.repeat(np.arange(len(out)), np.diff(query_edges))
    _add_best(panels, owners, points, item_edges, np.empty(_LANES), out)
    return out
