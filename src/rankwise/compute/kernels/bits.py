"""Counts over rows of zeros and ones, packed 64 to a word."""

from typing import Any

import numpy as np

from rankwise.compute.kernels.compiling import INT, NOTHING, instruction, kernel, reads, writes
from rankwise.data.arrays import Array


@instruction
def _ones(typing: Any, word: Any) -> Any:
    return INT(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@kernel(NOTHING, reads("uint64", 2), reads("uint64", 2), writes("int64"), writes("float32", 2))
def _differing(queries: Array, words: Array, totals: Array, out: Array) -> None:
    for query in range(len(queries)):
        for item in range(len(totals)):
            totals[item] = 0
        # The inner loops run along the items, which lets them count in vector registers.
        for at in range(0, len(words) - 1, 2):
            one, other, ones, others = queries[query, at], queries[query, at + 1], words[at], words[at + 1]
            for item in range(len(totals)):
                totals[item] += _ones(one ^ ones[item]) + _ones(other ^ others[item])
        if len(words) % 2:
            one, ones = queries[query, len(words) - 1], words[len(words) - 1]
            for item in range(len(totals)):
                totals[item] += _ones(one ^ ones[item])
        row = out[query]
        for item in range(len(totals)):
            row[item] = np.int32(totals[item])


def differing(queries: Array, items: Array) -> Array:
    """How many bits differ between rows of words: queries × items in float32, which is exact to 2²⁴."""
    out = np.empty((len(queries), len(items)), np.float32)
    _differing(queries, np.ascontiguousarray(items.T), np.empty(len(items), np.int64), out)
    return out
