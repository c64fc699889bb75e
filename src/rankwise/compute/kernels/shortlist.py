"""Picks, from rough float32 keys, every pair that could belong to a query's top k."""

from typing import Any

import numpy as np
from llvmlite import ir

from rankwise.compute.kernels.compiling import INT, inlined, instruction, kernel, reads, writes
from rankwise.data.arrays import Array

_STRETCH = 64


@instruction
def _hits(typing: Any, row: Any, scale: Any, shift: Any, start: Any, least: Any) -> Any:
    """A bit for each key of the stretch from `start` that reaches `least`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), _STRETCH)
        arrays = (context.make_array(signature.args[at])(context, builder, values[at]) for at in range(3))
        sources = (
            builder.bitcast(builder.gep(each.data, [values[3]]), vector.as_pointer()) for each in arrays
        )
        rough, scales, shifts = (builder.load(source, align=4) for source in sources)
        floor = builder.insert_element(vector(None), values[4], ir.IntType(32)(0))
        floor = builder.shuffle_vector(floor, floor, ir.VectorType(ir.IntType(32), _STRETCH)(0))
        reached = builder.fcmp_ordered(">=", builder.fadd(builder.fmul(rough, scales), shifts), floor)
        return builder.bitcast(reached, ir.IntType(_STRETCH))

    return INT(row, scale, shift, INT, least), emit


@instruction
def _lowest_bit(typing: Any, word: Any) -> Any:
    return INT(INT), lambda context, builder, signature, values: builder.cttz(values[0], ir.IntType(1)(0))


@inlined
def _replace_least(heap: Array, value: float) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= value:
            break
        heap[at], at = heap[child], child
    heap[at] = value


@kernel(
    INT, reads("float32", 2), reads("float32"), reads("float32"), reads("float64"),
    writes("float64", 2), writes("int64", 2),
)  # fmt: skip
def shortlist(values: Array, scale: Array, shift: Array, slack: Array, heaps: Array, out: Array) -> int:
    """Fills `out` with queries and columns. Gives their number, or -1 if it has no room for all.

    A key is values·scale + shift, within slack[query] of the truth. heaps[query] is a min-heap of the
    k best lower bounds so far, so a pair whose upper bound is under its root cannot be in the top k.
    """
    found, width = 0, values.shape[1]
    for query in range(len(values)):
        row, heap, first = values[query], heaps[query], found
        for start in range(0, width, _STRETCH):
            least = np.float32(heap[0] - slack[query])
            hits = (
                _hits(row, scale, shift, start, least)
                if start + _STRETCH <= width
                else (1 << width - start) - 1
            )
            while hits:
                column = np.uint64(start + _lowest_bit(hits))
                hits &= hits - 1
                key = row[column] * scale[column] + shift[column]
                if key >= least:
                    if found == out.shape[1]:
                        return -1
                    out[1, found], found = column, found + 1
                    if key - slack[query] > heap[0]:
                        _replace_least(heap, key - slack[query])
        listed, found = found, first
        for at in range(first, listed):
            place = out[1, at]
            if row[place] * scale[place] + shift[place] >= heap[0] - slack[query]:
                out[0, found], out[1, found], found = query, place, found + 1
    return found
