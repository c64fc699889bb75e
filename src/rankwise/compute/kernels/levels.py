"""Numbers the distinct values of an array that has few, without sorting it."""

import numpy as np

from rankwise.compute.kernels.compiling import INT, NOTHING, kernel, reads, writes
from rankwise.data.arrays import Array, Floats

_MOST_LEVELS = 1024
# So many more slots than levels that two seldom want the same.
_SLOT_BITS = 15
_MIX, _SHIFT, _LAST_SLOT = (
    np.uint64(0x9E3779B97F4A7C15),
    np.uint64(64 - _SLOT_BITS),
    np.uint64(2**_SLOT_BITS - 1),
)


@kernel(INT, reads("uint64"), writes("int16"), writes("uint64"), writes("int16"))
def _number(bits: Array, slots: Array, levels: Array, out: Array) -> int:
    """A hash table. Gives the number of levels, or -1 as soon as there are too many."""
    found = 0
    for at in range(len(bits)):
        slot = (bits[at] ^ bits[at] >> np.uint64(32)) * _MIX >> _SHIFT
        while slots[slot] >= 0 and levels[np.uint16(slots[slot])] != bits[at]:
            slot = (slot + np.uint64(1)) & _LAST_SLOT
        if slots[slot] < 0:
            if found == len(levels):
                return -1
            slots[slot], levels[found], found = found, bits[at], found + 1
        out[at] = slots[slot]
    return found


@kernel(NOTHING, reads("int64"), reads("int16"), reads("int64"), reads("int16"), writes("int64", 2))
def tabulate(rows: Array, in_rows: Array, columns: Array, in_columns: Array, table: Array) -> None:
    """Counts the items by two arrays' levels, given each level's row or column."""
    for at in range(len(in_rows)):
        table[np.uint64(rows[np.uint16(in_rows[at])]), np.uint64(columns[np.uint16(in_columns[at])])] += 1


def few_levels(values: Floats) -> tuple[Floats, Array] | None:
    """The distinct values in any order, where 0 may stand twice, and which each value is. None if many."""
    levels, which = np.empty(_MOST_LEVELS), np.empty(len(values), np.int16)
    found = _number(
        values.view(np.uint64), np.full(2**_SLOT_BITS, -1, np.int16), levels.view(np.uint64), which
    )
    return None if found < 0 else (levels[:found], which)
