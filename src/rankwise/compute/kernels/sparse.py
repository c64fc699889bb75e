"""The sums of `tiles` over sparse rows, bit for bit.

The queries are inverted, so that an item's column leads to the queries that have it. Each pair still takes
its terms in the order of the columns, and the terms that are left out are all exactly 0.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from rankwise.compute.kernels.compiling import (
    FLOAT,
    INT,
    NOTHING,
    inlined,
    instruction,
    kernel,
    reads,
    writes,
)
from rankwise.compute.kernels.operations import ABSOLUTE, CHI2, DIFFERING, DOT, LARGEST, SMALLER, SQUARED
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.blocks import Sparse

_BUCKET_BITS = 17
# Results are turned from rows of items into rows of queries a cache line at a time.
_TILE_ITEMS = 8
_INTS, _VALUES, _OUT = reads("int64"), reads("float64"), writes("float64", 2)
_SIGNATURE = INT, INT, _INTS, _INTS, _INTS, _INTS, _VALUES, _INTS, _INTS, _VALUES, _OUT, _OUT


class Inverted(NamedTuple):
    """Column `columns[i]` has `values[starts[i]:starts[i + 1]]`, in the queries `owners` of that range."""

    shift: int
    buckets: Ints
    """Where each value of `column >> shift` begins in `columns`. A table by column could be too wide."""
    columns: Ints
    """Ascending, and ended by one that no item has."""
    starts: Ints
    owners: Ints
    values: Floats


def inverted(queries: Sparse) -> Inverted:
    order = np.argsort(queries.columns, kind="stable")
    columns, starts = np.unique(queries.columns[order], return_index=True)
    last = int(columns.max(initial=0))
    shift = max(0, last.bit_length() - _BUCKET_BITS)
    buckets = np.searchsorted(columns >> shift, np.arange((last >> shift) + 3))
    columns, starts = np.append(columns, np.iinfo(np.int64).max), np.append(starts, len(order))
    return Inverted(shift, buckets, columns, starts, queries.owners[order], queries.values[order])


@instruction
def _multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, fused on those processors on which `tiles` fuses it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.DoubleType()
        function = builder.module.declare_intrinsic("llvm.fmuladd", [kind], ir.FunctionType(kind, [kind] * 3))
        return builder.call(function, values)

    return FLOAT(FLOAT, FLOAT, FLOAT), emit


@inlined
def _with_term(operation: int, total: float, query: float, item: float) -> Any:
    gap = query - item
    if operation == SQUARED:
        return _multiply_add(gap, gap, total)
    if operation == ABSOLUTE:
        return total + abs(gap)
    if operation == LARGEST:
        return max(total, abs(gap))
    if operation == SMALLER:
        return total + min(query, item)
    if operation == DIFFERING:
        return total + (1.0 if query != item else 0.0)
    above = gap * gap if operation == CHI2 else abs(gap)
    below = query + item if operation == CHI2 else abs(query) + abs(item)
    return total + above / (1.0 if below == 0 else below)


@inlined
def _place_of(column: int, shift: int, buckets: Array, columns: Array) -> Any:
    """The first place in `columns` that holds this column or a later one."""
    bucket = np.uint64(min(column >> shift, len(buckets) - 2))
    low, high = buckets[bucket], buckets[bucket + np.uint64(1)]
    while shift and low < high:
        middle = (low + high) >> 1
        if columns[middle] < column:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _store(tile: Array, item: int, out: Array) -> None:
    """Once the tile is full, or the items are at their end."""
    if (item + 1) % _TILE_ITEMS == 0 or item + 1 == out.shape[1]:
        first = item - item % _TILE_ITEMS
        for query in range(len(out)):
            for lane in range(item + 1 - first):
                out[query, np.uint64(first + lane)] = tile[lane, query]
                tile[lane, query] = 0.0


@kernel(NOTHING, *_SIGNATURE)
def _dots(
    operation: int, shift: int, buckets: Array, columns: Array, starts: Array, owners: Array, values: Array,
    offsets: Array, item_columns: Array, item_values: Array, tile: Array, out: Array,
) -> None:  # fmt: skip
    for item in range(len(offsets) - 1):
        lane = np.uint64(item % _TILE_ITEMS)
        for entry in range(np.uint64(offsets[item]), np.uint64(offsets[item + 1])):
            column, value = item_columns[entry], item_values[entry]
            place = np.uint64(_place_of(column, shift, buckets, columns))
            if columns[place] == column:
                for at in range(np.uint64(starts[place]), np.uint64(starts[place + np.uint64(1)])):
                    query = np.uint64(owners[at])
                    tile[lane, query] = _multiply_add(values[at], value, tile[lane, query])
        _store(tile, item, out)


@kernel(NOTHING, *_SIGNATURE)
def _sums(
    operation: int, shift: int, buckets: Array, columns: Array, starts: Array, owners: Array, values: Array,
    offsets: Array, item_columns: Array, item_values: Array, tile: Array, out: Array,
) -> None:  # fmt: skip
    """The tile's last row holds all queries' values in one column."""
    for item in range(len(offsets) - 1):
        lane, done, end = np.uint64(item % _TILE_ITEMS), 0, offsets[item + 1]
        for entry in range(offsets[item], end + 1):
            column = item_columns[entry] if entry < end else columns[-1]
            place = _place_of(column, shift, buckets, columns)
            # The columns since the item's last one, which only queries have.
            for at in range(np.uint64(done), np.uint64(starts[place])):
                query = np.uint64(owners[at])
                tile[lane, query] = _with_term(operation, tile[lane, query], values[at], 0.0)
            if entry == end:
                break
            done, value = starts[place + (columns[place] == column)], item_values[entry]
            for at in range(np.uint64(starts[place]), np.uint64(done)):
                tile[_TILE_ITEMS, np.uint64(owners[at])] = values[at]
            # The two usual sums have loops of their own, which run in vector registers.
            if operation == SQUARED:
                for each in range(len(out)):
                    gap = tile[_TILE_ITEMS, each] - value
                    tile[lane, each] = _multiply_add(gap, gap, tile[lane, each])
            elif operation == ABSOLUTE:
                for each in range(len(out)):
                    tile[lane, each] += abs(tile[_TILE_ITEMS, each] - value)
            else:
                for each in range(len(out)):
                    tile[lane, each] = _with_term(operation, tile[lane, each], tile[_TILE_ITEMS, each], value)
            for at in range(np.uint64(starts[place]), np.uint64(done)):
                tile[_TILE_ITEMS, np.uint64(owners[at])] = 0.0
        _store(tile, item, out)


@kernel(NOTHING, _INTS, _VALUES, writes("float64"))
def _squared_norms(offsets: Array, values: Array, out: Array) -> None:
    for row in range(len(out)):
        total = 0.0
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            total = _multiply_add(values[at], values[at], total)
        out[row] = total


def sums(operation: int, queries: Inverted, n_queries: int, items: Sparse) -> Floats:
    """Returns the sums of the operation's terms over the coordinates, as queries × items."""
    tile, out = np.zeros((_TILE_ITEMS + 1, n_queries)), np.empty((n_queries, len(items)))
    run = _dots if operation == DOT else _sums
    run(operation, *queries, items.offsets, items.columns, items.values, tile, out)
    return out


def squared_norms(rows: Sparse) -> Floats:
    out = np.empty(len(rows))
    _squared_norms(rows.offsets, rows.values, out)
    return out
