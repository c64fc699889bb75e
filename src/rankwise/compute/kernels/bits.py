"""Rows of zeros and ones, packed 64 to a word."""

from typing import Any

import numpy as np

from rankwise.compute.kernels.compiling import INT, NOTHING, instruction, kernel, reads, writes
from rankwise.data.arrays import Array, Floats


@instruction
def _ones(typing: Any, word: Any) -> Any:
    return INT(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@kernel(NOTHING, reads("uint64", 2), reads("uint64", 2), writes("float64", 2))
def _shared_ones(queries: Array, items: Array, out: Floats) -> None:
    for query in range(len(queries)):
        for item in range(len(items)):
            shared = 0
            for word in range(items.shape[1]):
                shared += _ones(queries[query, word] & items[item, word])
            out[query, item] = shared


def pack(ones: Array) -> Array:
    packed = np.zeros((len(ones), -(-ones.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-ones.shape[1] // 8)] = np.packbits(ones, axis=1)
    return packed.view(np.uint64)


def shared_ones(queries: Array, items: Array) -> Floats:
    out = np.empty((len(queries), len(items)))
    _shared_ones(queries, items, out)
    return out
