"""Sums over 32-bit words for all pairs of queries and items: differing bits, and rough dot products.

For the products a word holds two coordinates, which x86 processors sum twice as fast as float32.
Every vector is scaled to one length and rounded, so no sum leaves 32 bits, and the error has a simple bound.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from rankwise.compute.kernels.compiling import (
    HAS_AVX2,
    HAS_AVX512,
    INT,
    NOTHING,
    instruction,
    kernel,
    reads,
    writes,
)
from rankwise.compute.kernels.layout import zeros_on_a_cache_line
from rankwise.compute.kernels.operations import DIFFERING, DOT
from rankwise.data.arrays import Array

DOTS_BEAT_BLAS = HAS_AVX2
LENGTH = 32_000
# A register's lanes hold one item's word each. A tile is as many sums as stay in the registers.
_LANES, _TILE_QUERIES = (16, 10) if HAS_AVX512 else (8, 5)
_TILE_ITEMS = 2 * _LANES
_ROWS = reads("int32", 2), reads("float32")


class Words(NamedTuple):
    words: Array
    """int32, a row for each vector."""
    units: Array
    """float32: what 1 stands for in each row."""


def relative_error(dim: int) -> float:
    """A bound on what rounding to integers does to a dot product, as a share of the two lengths' product."""
    each = 0.51 * math.sqrt(dim) / LENGTH
    return each * (2 + each)


def _term(builder: Any, operation: int, query: Any, item: Any) -> Any:
    vector = query.type
    if operation == DIFFERING:
        signature = ir.FunctionType(vector, [vector])
        ones = cgutils.get_or_insert_function(builder.module, signature, f"llvm.ctpop.v{_LANES}i32")
        return builder.call(ones, [builder.xor(query, item)])
    # LLVM makes one instruction of all this.
    halves, widened = (ir.VectorType(ir.IntType(bits), 2 * _LANES) for bits in (16, 32))
    products = builder.mul(
        *(builder.sext(builder.bitcast(words, halves), widened) for words in (query, item))
    )
    even, odd = (vector(list(range(start, 2 * _LANES, 2))) for start in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, lanes) for lanes in (even, odd)))


@instruction
def _tile(
    typing: Any, operation: Any, queries: Any, query_units: Any, first: Any, panel: Any, units: Any, out: Any,
    start: Any,
) -> Any:  # fmt: skip
    """Fills out[query, start:] for a panel and a tile of queries, repeating the last query past the end."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        rows, row_units, items, item_units, target = (
            context.make_array(signature.args[at])(context, builder, values[at]) for at in (1, 2, 4, 5, 6)
        )
        n, n_words = cgutils.unpack_tuple(builder, rows.shape)
        width = cgutils.unpack_tuple(builder, target.shape)[1]
        words, floats = ir.VectorType(ir.IntType(32), _LANES), ir.VectorType(ir.FloatType(), _LANES)

        def two_vectors(kind: Any, array: Any, place: Any) -> list[Any]:
            one = builder.bitcast(builder.gep(array.data, [place]), kind.as_pointer())
            return [one, builder.gep(one, [n.type(1)])]

        def in_every_lane(kind: Any, array: Any, place: Any) -> Any:
            one = builder.insert_element(
                kind(None), builder.load(builder.gep(array.data, [place])), n.type(0)
            )
            return builder.shuffle_vector(one, one, words(0))

        last, asked = builder.sub(n, n.type(1)), []
        for offset in range(_TILE_QUERIES):
            query = builder.add(values[3], n.type(offset))
            asked.append(builder.select(builder.icmp_signed("<", query, last), query, last))
        totals = [[cgutils.alloca_once_value(builder, words(0)) for _ in range(2)] for _ in asked]
        with cgutils.for_range(builder, n_words) as loop:
            sources = two_vectors(words, items, builder.mul(loop.index, n.type(_TILE_ITEMS)))
            columns = [builder.load(source, align=4) for source in sources]
            for query, own in zip(asked, totals, strict=True):
                word = in_every_lane(words, rows, builder.add(builder.mul(query, n_words), loop.index))
                for column, total in zip(columns, own, strict=True):
                    term = _term(builder, operation.literal_value, word, column)
                    builder.store(builder.add(builder.load(total), term), total)
        scales = [builder.load(source, align=4) for source in two_vectors(floats, item_units, n.type(0))]
        for query, own in zip(asked, totals, strict=True):
            places = two_vectors(floats, target, builder.add(builder.mul(query, width), values[7]))
            for total, scale, place in zip(own, scales, places, strict=True):
                value = builder.fmul(
                    builder.sitofp(builder.load(total), floats), in_every_lane(floats, row_units, query)
                )
                builder.store(builder.fmul(value, scale), place, align=4)

    return NOTHING(operation, queries, query_units, INT, panel, units, out, INT), emit


@cache
def _sums_of(operation: int) -> Callable[..., None]:
    @kernel(NOTHING, *_ROWS, *_ROWS, writes("int32", 2), writes("float32"), writes("float32", 2))
    def sums(
        queries: Array,
        query_units: Array,
        items: Array,
        item_units: Array,
        panel: Array,
        units: Array,
        out: Array,
    ) -> None:
        """There is at least a tile of items, and the last tile overlaps the one before."""
        for end in range(_TILE_ITEMS, len(items) + _TILE_ITEMS, _TILE_ITEMS):
            start = min(end, len(items)) - _TILE_ITEMS
            for lane in range(_TILE_ITEMS):
                item = np.uint64(start + lane)
                units[lane] = item_units[item]
                for word in range(items.shape[1]):
                    panel[word, lane] = items[item, word]
            for first in range(0, len(queries), _TILE_QUERIES):
                _tile(operation, queries, query_units, first, panel, units, out, start)

    return sums


def _fill(operation: int, queries: Words, items: Words, out: Array) -> None:
    n, n_words = items.words.shape
    if n < _TILE_ITEMS:
        wider, repeated = np.empty((len(out), _TILE_ITEMS), np.float32), np.arange(_TILE_ITEMS) % n
        _fill(operation, queries, Words(items.words[repeated], items.units[repeated]), wider)
        out[:] = wider[:, :n]
        return
    panel = zeros_on_a_cache_line((n_words, _TILE_ITEMS), np.int32)
    _sums_of(operation)(*queries, *items, panel, np.empty(_TILE_ITEMS, np.float32), out)


@kernel(NOTHING, reads("float32", 2), reads("float32"), writes("int16", 2))
def _round(rows: Array, units: Array, out: Array) -> None:
    for row in range(len(rows)):
        scale = np.float32(1) / units[row]
        for column in range(rows.shape[1]):
            out[row, column] = np.int32(np.rint(rows[row, column] * scale))


def rounded(rows: Array, squares: Array) -> Words:
    """Returns float32 rows as scaled 16-bit integers. `squares` are their squared lengths."""
    units = np.sqrt(np.where(squares > 0, squares, 1)) / LENGTH
    integers = np.empty((len(rows), rows.shape[1] + rows.shape[1] % 2), np.int16)
    integers[:, -1] = 0
    _round(rows, units, integers)
    return Words(integers.view(np.int32), units)


def rough_dots(queries: Words, items: Words, out: Array) -> None:
    """Fills queries × items in float32, from `rounded` rows."""
    _fill(DOT, queries, items, out)


def differing_bits(queries: Array, items: Array, out: Array | None = None) -> Array:
    """Returns the Hamming distances of rows of 64-bit words, as queries × items in float32 (exact to 2²⁴)."""
    out = np.empty((len(queries), len(items)), np.float32) if out is None else out
    asked, offered = (Words(rows.view(np.int32), np.ones(len(rows), np.float32)) for rows in (queries, items))
    _fill(DIFFERING, asked, offered, out)
    return out
