"""Sums over coordinates for all pairs of queries and items, several pairs at a time in registers.

Vector lanes run across queries, never across coordinates. So every pair is summed in the same order,
and its value does not depend on where it falls in a block, as it does under BLAS.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from rankwise.compute.kernels.compiling import INT, NOTHING, inlined, instruction, kernel, reads, writes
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

_PANEL_BYTES = 64
# As many as leave the sums in 16 vector registers.
_TILE_ITEMS, _TILE_ITEMS_FOR_THREE = 5, 2
# Items that stay in the second-level cache while all queries pass.
_CACHED_BYTES = 160_000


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


def _tile_of(*operations: int, n_items: int = _TILE_ITEMS) -> Callable[..., Any]:
    """Sums a panel of queries with `n_items` items from `first` on, repeating the last item past the end.

    They go to tiles[operation, item % its length, lane].
    """

    def generate(typing: Any, panels: Any, panel: Any, items: Any, first: Any, tile: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            queries, rows, out = (
                context.make_array(signature.args[at])(context, builder, values[at]) for at in (0, 2, 4)
            )
            n, dim = cgutils.unpack_tuple(builder, rows.shape)
            lanes = _PANEL_BYTES * 8 // items.dtype.bitwidth
            vector = ir.VectorType(context.get_value_type(items.dtype), lanes)
            columns = builder.bitcast(queries.data, vector.as_pointer())
            columns = builder.gep(columns, [builder.mul(values[1], dim)])
            last = builder.sub(n, n.type(1))
            starts = []
            for offset in range(n_items):
                row = builder.add(values[3], n.type(offset))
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
                    for operation, total in zip(operations, own, strict=True):
                        builder.store(_term(builder, operation, builder.load(total), query, item), total)
            target = builder.bitcast(out.data, vector.as_pointer())
            length = cgutils.unpack_tuple(builder, out.shape)[1]
            for own in totals:
                for offset, total in enumerate(own):
                    row = builder.add(builder.urem(values[3], length), n.type(offset))
                    builder.store(builder.load(total), builder.gep(target, [row]), align=4)
                target = builder.gep(target, [length])

        return NOTHING(panels, INT, items, INT, tile), emit

    return instruction(generate)


def _term_of(operation: int) -> Callable[..., Any]:
    def generate(typing: Any, total: Any, query: Any, item: Any) -> Any:
        return total(total, query, item), lambda _, builder, __, values: _term(builder, operation, *values)

    return instruction(generate)


_dot, _squared, _absolute, _largest, _smaller, _differing, _chi2, _canberra = map(_tile_of, range(8))
_all_three = _tile_of(DOT, SQUARED, ABSOLUTE, n_items=_TILE_ITEMS_FOR_THREE)
_dot_term, _squared_term, _absolute_term = map(_term_of, (DOT, SQUARED, ABSOLUTE))


@inlined
def _store(tiles: Array, panel: int, start: int, out: Array) -> None:
    """Turns lanes into rows of out[operation, query, item]."""
    lanes, count = tiles.shape[2], min(tiles.shape[1], out.shape[2] - start)
    for operation in range(len(tiles)):
        for lane in range(min(lanes, out.shape[1] - panel * lanes)):
            for item in range(count):
                out[operation, np.uint64(panel * lanes + lane), np.uint64(start + item)] = tiles[
                    operation, item, lane
                ]


@kernel(NOTHING, INT, reads("float64", 3), reads("float64", 2), writes("float64", 3), writes("float64", 3))
def _sums(operation: int, panels: Array, items: Array, tiles: Array, out: Array) -> None:
    for start in range(0, len(items), tiles.shape[1]):
        for panel in range(len(panels)):
            for first in range(start, min(start + tiles.shape[1], len(items)), _TILE_ITEMS):
                if operation == DOT:
                    _dot(panels, panel, items, first, tiles)
                elif operation == SQUARED:
                    _squared(panels, panel, items, first, tiles)
                elif operation == ABSOLUTE:
                    _absolute(panels, panel, items, first, tiles)
                elif operation == LARGEST:
                    _largest(panels, panel, items, first, tiles)
                elif operation == SMALLER:
                    _smaller(panels, panel, items, first, tiles)
                elif operation == DIFFERING:
                    _differing(panels, panel, items, first, tiles)
                elif operation == CHI2:
                    _chi2(panels, panel, items, first, tiles)
                else:
                    _canberra(panels, panel, items, first, tiles)
            _store(tiles, panel, start, out)


@kernel(NOTHING, reads("float64", 3), reads("float64", 2), writes("float64", 3), writes("float64", 3))
def _three_sums(panels: Array, items: Array, tiles: Array, out: Array) -> None:
    for start in range(0, len(items), tiles.shape[1]):
        for panel in range(len(panels)):
            for first in range(start, min(start + tiles.shape[1], len(items)), _TILE_ITEMS_FOR_THREE):
                _all_three(panels, panel, items, first, tiles)
            _store(tiles, panel, start, out)


@kernel(NOTHING, reads("float32", 3), reads("float32", 2), writes("float32", 3), writes("float32", 3))
def _rough_l1(panels: Array, items: Array, tiles: Array, out: Array) -> None:
    for start in range(0, len(items), tiles.shape[1]):
        for panel in range(len(panels)):
            for first in range(start, min(start + tiles.shape[1], len(items)), _TILE_ITEMS):
                _absolute(panels, panel, items, first, tiles)
            _store(tiles, panel, start, out)


@inlined
def _with_term(operation: int, total: float, query: float, item: float) -> Any:
    if operation == DOT:
        return _dot_term(total, query, item)
    return _squared_term(total, query, item) if operation == SQUARED else _absolute_term(total, query, item)


@kernel(
    NOTHING, INT, reads("float64", 2), reads("int64"), reads("float64", 2), reads("int64"), writes("float64")
)
def _paired_sums(operation: int, queries: Array, left: Array, items: Array, right: Array, out: Array) -> None:
    last = len(out) - 1
    # Four pairs at a time, since each sum must wait for its own last term.
    for a in range(0, len(out), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        query_a, query_b, query_c, query_d = (
            queries[left[a]],
            queries[left[b]],
            queries[left[c]],
            queries[left[d]],
        )
        item_a, item_b, item_c, item_d = items[right[a]], items[right[b]], items[right[c]], items[right[d]]
        sum_a = sum_b = sum_c = sum_d = 0.0
        for column in range(items.shape[1]):
            sum_a = _with_term(operation, sum_a, query_a[column], item_a[column])
            sum_b = _with_term(operation, sum_b, query_b[column], item_b[column])
            sum_c = _with_term(operation, sum_c, query_c[column], item_c[column])
            sum_d = _with_term(operation, sum_d, query_d[column], item_d[column])
        out[a], out[b], out[c], out[d] = sum_a, sum_b, sum_c, sum_d


def panels_of(queries: Array) -> Array:
    """The queries as the kernels read them: (panel, coordinate, lane), padded with zeros."""
    lanes = _PANEL_BYTES // queries.itemsize
    n, dim = queries.shape
    size = -(-n // lanes) * lanes * dim
    # A panel's row fills one cache line, if it starts on one.
    space = np.zeros(size + lanes, queries.dtype)
    skip = -space.ctypes.data % _PANEL_BYTES // queries.itemsize
    panels = space[skip : skip + size].reshape(-1, dim, lanes)
    for lane in range(lanes):
        rows = queries[lane::lanes]
        panels[: len(rows), :, lane] = rows
    return panels


def _tiles(panels: Array, items: Array, n_operations: int = 1) -> Array:
    whole = _TILE_ITEMS * _TILE_ITEMS_FOR_THREE
    cached = min(max(1, _CACHED_BYTES // (items.shape[1] * items.itemsize * whole)), 10) * whole
    return np.empty((n_operations, cached, panels.shape[2]), panels.dtype)


def sums(operation: int, panels: Floats, n_queries: int, items: Floats) -> Floats:
    """Queries × items. ALL_THREE stacks DOT, SQUARED and ABSOLUTE, for about the cost of two of them."""
    if operation == ALL_THREE:
        out = np.empty((3, n_queries, len(items)))
        _three_sums(panels, items, _tiles(panels, items, 3), out)
    else:
        out = np.empty((n_queries, len(items)))
        _sums(operation, panels, items, _tiles(panels, items), out[None])
    return out


def rough_l1(panels: Array, items: Array, out: Array) -> None:
    """l1 in float32, for screening."""
    _rough_l1(panels, items, _tiles(panels, items), out[None])


def paired_sums(operation: int, queries: Floats, left: Ints, items: Floats, right: Ints) -> Floats:
    """DOT, SQUARED or ABSOLUTE of queries[left] with items[right]: bit for bit what `sums` gives."""
    out = np.empty(len(left))
    _paired_sums(operation, queries, left, items, right, out)
    return out


def squared_norms(rows: Floats) -> Floats:
    each = np.arange(len(rows))
    return paired_sums(DOT, rows, each, rows, each)
