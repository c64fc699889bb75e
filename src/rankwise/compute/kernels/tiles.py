"""Sums over coordinates for all pairs of queries and items, several pairs at a time in registers.

Vector lanes run across queries, never across coordinates. So every pair is summed in the same order,
and its value does not depend on where it falls in a block, as it does under BLAS.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from rankwise.compute.kernels.compiling import (
    FLOAT,
    HAS_AVX512,
    INT,
    NOTHING,
    instruction,
    kernel,
    reads,
    writes,
)
from rankwise.compute.kernels.layout import LINE_BYTES, zeros_on_a_cache_line
from rankwise.compute.kernels.operations import (
    ABSOLUTE,
    ALL_THREE,
    CHI2,
    DIFFERING,
    DOT,
    LARGEST,
    SMALLER,
    SQUARED,
)
from rankwise.data.arrays import Array, Floats, Ints

# As many as leave the sums in the vector registers. No sum depends on it.
_TILE_ITEMS, _TILE_ITEMS_FOR_THREE = (10, 5) if HAS_AVX512 else (5, 2)
# Items that stay in the second-level cache while all queries pass.
_CACHED_BYTES = 160_000
_ROWS = reads("float32", 2), reads("float64", 2)


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    element = getattr(kind, "element", kind)
    suffix = (f"v{kind.count}" if element is not kind else "") + element.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _term(builder: Any, operation: int, total: Any, query: Any, item: Any) -> Any:
    """`total` with one more coordinate in it."""
    zero, one = ir.Constant(total.type, 0.0), ir.Constant(total.type, 1.0)
    if operation == DOT:
        return _call(builder, "fmuladd", query, item, total)
    if operation == SMALLER:
        return builder.fadd(total, builder.select(builder.fcmp_ordered("<", query, item), query, item))
    if operation == DIFFERING:
        return builder.fadd(total, builder.select(builder.fcmp_unordered("!=", query, item), one, zero))
    gap = builder.fsub(query, item)
    if operation == SQUARED:
        return _call(builder, "fmuladd", gap, gap, total)
    size = _call(builder, "fabs", gap)
    if operation == ABSOLUTE:
        return builder.fadd(total, size)
    if operation == LARGEST:
        return builder.select(builder.fcmp_ordered(">", total, size), total, size)
    if operation == CHI2:
        above, below = builder.fmul(gap, gap), builder.fadd(query, item)
    else:
        above, below = size, builder.fadd(_call(builder, "fabs", query), _call(builder, "fabs", item))
    below = builder.select(builder.fcmp_ordered("==", below, zero), one, below)
    return builder.fadd(total, builder.fdiv(above, below))


@instruction
def _tile(typing: Any, operation: Any, panels: Any, panel: Any, items: Any, first: Any, tile: Any) -> Any:
    """Sums a panel of queries with a tile of items from `first` on, repeating the last item past the end.

    They go to tiles[operation, item % its length, lane].
    """
    are_three = operation.literal_value == ALL_THREE
    operations = (DOT, SQUARED, ABSOLUTE) if are_three else (operation.literal_value,)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        queries, rows, out = (
            context.make_array(signature.args[at])(context, builder, values[at]) for at in (1, 3, 5)
        )
        n, dim = cgutils.unpack_tuple(builder, rows.shape)
        lanes = LINE_BYTES * 8 // items.dtype.bitwidth
        vector = ir.VectorType(context.get_value_type(items.dtype), lanes)
        columns = builder.bitcast(queries.data, vector.as_pointer())
        columns = builder.gep(columns, [builder.mul(values[2], dim)])
        last = builder.sub(n, n.type(1))
        starts = []
        for offset in range(_TILE_ITEMS_FOR_THREE if are_three else _TILE_ITEMS):
            row = builder.add(values[4], n.type(offset))
            row = builder.select(builder.icmp_signed("<", row, last), row, last)
            starts.append(builder.gep(rows.data, [builder.mul(row, dim)]))
        zero = ir.Constant(vector, 0.0)
        totals = [[cgutils.alloca_once_value(builder, zero) for _ in starts] for _ in operations]
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), lanes), 0)
        with cgutils.for_range(builder, dim) as loop:
            query = builder.load(builder.gep(columns, [loop.index]), align=4)
            for start, *own in zip(starts, *totals, strict=True):
                value = builder.load(builder.gep(start, [loop.index]))
                item = builder.insert_element(ir.Constant(vector, None), value, ir.IntType(32)(0))
                item = builder.shuffle_vector(item, item, first_lane)
                for each, total in zip(operations, own, strict=True):
                    builder.store(_term(builder, each, builder.load(total), query, item), total)
        target = builder.bitcast(out.data, vector.as_pointer())
        length = cgutils.unpack_tuple(builder, out.shape)[1]
        for own in totals:
            for offset, total in enumerate(own):
                row = builder.add(builder.urem(values[4], length), n.type(offset))
                builder.store(builder.load(total), builder.gep(target, [row]), align=4)
            target = builder.gep(target, [length])

    return NOTHING(operation, panels, INT, items, INT, tile), emit


@instruction
def _with_term(typing: Any, operation: Any, total: Any, query: Any, item: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _term(builder, operation.literal_value, *values[1:])

    return FLOAT(operation, FLOAT, FLOAT, FLOAT), emit


@cache
def _sums_of(operation: int, dtype: str = "float64") -> Callable[..., None]:
    step = _TILE_ITEMS_FOR_THREE if operation == ALL_THREE else _TILE_ITEMS

    @kernel(NOTHING, (reads(dtype, 3),), reads(dtype, 2), writes(dtype, 3), writes(dtype, 3))
    def sums(panels: Array, items: Array, tiles: Array, out: Array) -> None:
        n_operations, length, lanes = tiles.shape
        for start in range(0, len(items), length):
            count = min(length, len(items) - start)
            for panel in range(len(panels)):
                for first in range(start, start + count, step):
                    _tile(operation, panels, panel, items, first, tiles)
                # Lanes become rows of out[operation, query, item].
                for at in range(n_operations):
                    for lane in range(min(lanes, out.shape[1] - panel * lanes)):
                        query = np.uint64(panel * lanes + lane)
                        for item in range(count):
                            out[at, query, np.uint64(start + item)] = tiles[at, item, lane]

    return sums


@cache
def _paired_sums_of(operation: int) -> Callable[..., None]:
    @kernel(NOTHING, _ROWS, reads("int64"), _ROWS, writes("float64"))
    def paired_sums(queries: Array, owners: Array, items: Array, out: Array) -> None:
        last = len(out) - 1
        # Four pairs at a time, since each sum must wait for its own last term.
        for a in range(0, len(out), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            item_a, item_b, item_c, item_d = np.uint64(a), np.uint64(b), np.uint64(c), np.uint64(d)
            query_a, query_b = np.uint64(owners[a]), np.uint64(owners[b])
            query_c, query_d = np.uint64(owners[c]), np.uint64(owners[d])
            sum_a = sum_b = sum_c = sum_d = 0.0
            for column in range(items.shape[1]):
                sum_a = _with_term(operation, sum_a, queries[query_a, column], items[item_a, column])
                sum_b = _with_term(operation, sum_b, queries[query_b, column], items[item_b, column])
                sum_c = _with_term(operation, sum_c, queries[query_c, column], items[item_c, column])
                sum_d = _with_term(operation, sum_d, queries[query_d, column], items[item_d, column])
            out[a], out[b], out[c], out[d] = sum_a, sum_b, sum_c, sum_d

    return paired_sums


def panels_of(queries: Array) -> Array:
    """For the kernels: (panel, coordinate, lane), with a query to a lane and zeros after the last."""
    lanes = LINE_BYTES // queries.itemsize
    panels = zeros_on_a_cache_line((-(-len(queries) // lanes), queries.shape[1], lanes), queries.dtype)
    for lane in range(min(lanes, len(queries))):
        own = queries[lane::lanes]
        panels[: len(own), :, lane] = own
    return panels


def _fill(operation: int, panels: Array, items: Array, out: Array) -> None:
    # A multiple of either width of tile.
    cached = min(max(1, _CACHED_BYTES // (items.shape[1] * items.itemsize * 10)), 10) * 10
    tiles = np.empty((len(out), cached, panels.shape[2]), panels.dtype)
    _sums_of(operation, items.dtype.name)(panels, items, tiles, out)


def sums(operation: int, panels: Floats, n_queries: int, items: Floats) -> Floats:
    """Returns the sums of the operation's terms over the coordinates, as queries × items.

    ALL_THREE stacks DOT, SQUARED and ABSOLUTE, for about the cost of two of them.
    """
    out = np.empty((3 if operation == ALL_THREE else 1, n_queries, len(items)))
    _fill(operation, panels, items, out)
    return out if operation == ALL_THREE else out[0]


def rough_l1(panels: Array, items: Array, out: Array) -> None:
    """l1 in float32, for screening."""
    _fill(ABSOLUTE, panels, items, out[None])


def paired_sums(operation: int, queries: Array, owners: Ints, items: Array) -> Floats:
    """Returns `sums`, bit for bit, of item i with queries[owners[i]]. Either side may be float32."""
    out = np.empty(len(owners))
    _paired_sums_of(operation)(queries, owners, items, out)
    return out


def squared_norms(rows: Array) -> Floats:
    return paired_sums(DOT, rows, np.arange(len(rows)), rows)
