"""Picks, from rough float32 keys, every pair that could belong to a query's top k."""

import numpy as np

from rankwise.compute.kernels.compiling import INT, inlined, kernel, reads, writes
from rankwise.data.arrays import Array

_STRETCH = 64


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
            least, hits = np.float32(heap[0] - slack[query]), np.int32(0)
            stretch = range(np.uint64(start), np.uint64(min(start + _STRETCH, width)))
            # Nearly every stretch has no hit, which this loop finds out with vector instructions.
            for column in stretch:
                hits = np.int32(hits | np.int32(row[column] * scale[column] + shift[column] >= least))
            if not hits:
                continue
            for column in stretch:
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
