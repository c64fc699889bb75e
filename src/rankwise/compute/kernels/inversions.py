"""Counts the pairs of items that two lists order oppositely or tie, in O(n log n).

One list is walked while the other's positions go into a counter that answers "how many so far lie at
or beyond this position?". The counter is a bitset under levels of 16-way suffix sums, each of which
one vector addition updates.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from rankwise.compute.kernels.compiling import INT, NOTHING, inlined, instruction, kernel, reads, writes
from rankwise.compute.kernels.layout import zeros_on_a_cache_line
from rankwise.data.arrays import Array

_WAYS = 16
# These reach four million positions. As a constant, their loops unroll.
_LEAST_LEVELS = 4
_CODES = reads("int32", 2)
_POSITIONS = reads("uint16", 2), reads("int32", 2)
_SHORT = 64 * 16 * 32
_COUNTER = writes("uint64"), writes("int32"), INT
_ONE, _WORD_BITS, _IN_WORD, _LEVEL_BITS = np.uint64(1), np.uint64(6), np.uint64(63), np.uint64(4)


@instruction
def _popcount(typing: Any, word: Any) -> Any:
    return INT(word), lambda context, builder, signature, values: builder.ctpop(values[0])


def _raiser(ways: int) -> Callable[..., Any]:
    """raise_earlier(sums, slot) adds 1 to the sums that stand before `slot` in its group of `ways`."""

    def generate(typing: Any, sums: Any, slot: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            index, vector = values[1].type, ir.VectorType(ir.IntType(sums.dtype.bitwidth), ways).as_pointer()
            data = context.make_array(sums)(context, builder, values[0]).data
            group = builder.bitcast(builder.gep(data, [builder.and_(values[1], index(-ways))]), vector)
            table = reads(sums.dtype.name, 2)
            steps = context.make_constant_array(builder, table, np.tri(ways, k=-1, dtype=sums.dtype.name))
            steps = builder.bitcast(context.make_array(table)(context, builder, steps).data, vector)
            step = builder.load(builder.gep(steps, [builder.and_(values[1], index(ways - 1))]), align=2)
            builder.store(builder.add(builder.load(group, align=2), step), group, align=2)

        return NOTHING(sums, slot), emit

    return instruction(generate)


_raise_earlier, _raise_earlier_of_32 = _raiser(_WAYS), _raiser(32)


def new_counter(n: int) -> tuple[Array, Array, int]:
    """Bits, sums and the number of levels for positions 0 to n."""
    words = n // 64 + 1
    levels = max(_LEAST_LEVELS, -(-(words - 1).bit_length() // 4))
    # Slots are numbered as in a heap: a parent is slot // 16, and the lowest level starts at 16^levels.
    return (
        np.zeros(words, np.uint64),
        zeros_on_a_cache_line((_WAYS**levels + words + _WAYS,), np.int32),
        levels,
    )


@inlined
def _clear(bits: Array, sums: Array, levels: int, n: int) -> None:
    for word in range(n // 64 + 1):
        bits[word] = 0
    for level in range(levels):
        first = 1 << (4 * (levels - level))
        for slot in range(first, first + (((n // 64) >> (4 * level)) | (_WAYS - 1)) + 1):
            sums[slot] = 0


@inlined
def _from(bits: Array, sums: Array, levels: int, position: Any) -> Any:
    word = np.uint64(position) >> _WORD_BITS
    count = _popcount(bits[word] >> (np.uint64(position) & _IN_WORD))
    slot = word + (_ONE << np.uint64(4 * levels))
    for _ in range(_LEAST_LEVELS):
        count += sums[slot]
        slot >>= _LEVEL_BITS
    while slot > _ONE:
        count += sums[slot]
        slot >>= _LEVEL_BITS
    return count


@inlined
def _insert(bits: Array, sums: Array, levels: int, position: Any) -> None:
    word = np.uint64(position) >> _WORD_BITS
    bits[word] |= _ONE << (np.uint64(position) & _IN_WORD)
    slot = word + (_ONE << np.uint64(4 * levels))
    for _ in range(_LEAST_LEVELS):
        _raise_earlier(sums, slot)
        slot >>= _LEVEL_BITS
    while slot > _ONE:
        _raise_earlier(sums, slot)
        slot >>= _LEVEL_BITS


@inlined
def _count_and_insert(bits: Array, low: Array, high: Array, position: Any) -> Any:
    word, bit = np.uint64(position) >> _WORD_BITS, np.uint64(position) & _IN_WORD
    count = _popcount(bits[word] >> bit) + np.int64(low[word]) + np.int64(high[word >> _LEVEL_BITS])
    bits[word] |= _ONE << bit
    _raise_earlier(low, word)
    _raise_earlier_of_32(high, word >> _LEVEL_BITS)
    return count


@kernel(
    NOTHING, _CODES, reads("uint16", 2), writes("uint16"),
    writes("uint64"), writes("uint16"), writes("uint16"), writes("int64"),
)  # fmt: skip
def _inversions_of_short(
    codes: Array, positions: Array, sequence: Array, bits: Array, low: Array, high: Array, out: Array
) -> None:
    """Two levels of 16-bit sums do here. Two rows take turns, each in its half of the counter."""
    for a in range(0, len(codes), 2):
        b = min(a + 1, len(codes) - 1)
        # A pass of its own lets the processor overlap the cache misses.
        for at in range(codes.shape[1]):
            sequence[np.uint64(2 * at)] = positions[a, np.uint32(codes[a, at])]
            sequence[np.uint64(2 * at + 1)] = (
                positions[np.uint64(b), np.uint32(codes[np.uint64(b), at])] + _SHORT
            )
        for word in range(len(bits)):
            bits[word] = low[word] = high[word >> 4] = 0
        total_a = total_b = 0
        for at in range(codes.shape[1]):
            total_a += _count_and_insert(bits, low, high, sequence[np.uint64(2 * at)])
            total_b += _count_and_insert(bits, low, high, sequence[np.uint64(2 * at + 1)])
        out[a], out[b] = total_a, total_b


@kernel(NOTHING, _CODES, reads("int32", 2), writes("uint32"), *_COUNTER, writes("int64"))
def _inversions_of_long(
    codes: Array, positions: Array, sequence: Array, bits: Array, sums: Array, levels: int, out: Array
) -> None:
    for row in range(len(codes)):
        for at in range(len(sequence)):
            sequence[at] = positions[row, np.uint32(codes[row, at])]
        _clear(bits, sums, levels, len(sequence))
        total = 0
        for at in range(len(sequence)):
            total += _from(bits, sums, levels, sequence[at])
            _insert(bits, sums, levels, sequence[at])
        out[row] = total


@kernel(NOTHING, _CODES, (writes("uint16", 2), writes("int32", 2)))
def _fill_positions(codes: Array, positions: Array) -> None:
    for row in range(len(codes)):
        for at in range(codes.shape[1]):
            positions[row, np.uint32(codes[row, at])] = at


def positions_of(codes: Array, n_items: int) -> Array:
    """positions[row, code] = where the code stands in that row. Short rows' fit the first-level cache."""
    dtype = "uint16" if n_items <= _SHORT else "int32"
    positions = np.empty((len(codes), n_items), dtype)
    _fill_positions(codes, positions)
    return positions


def count_inversions(codes: Array, positions: Array) -> Array:
    """For each row, the pairs that `codes` holds in one order and `positions` in the other."""
    n, counts = codes.shape[1], np.empty(len(codes), np.int64)
    if positions.dtype == np.int32:
        _inversions_of_long(codes, positions, np.empty(n, np.uint32), *new_counter(n), counts)
    else:
        bits = np.empty(2 * _SHORT // 64, np.uint64)
        low, high = zeros_on_a_cache_line((2, len(bits)), np.uint16)
        _inversions_of_short(codes, positions, np.empty(2 * n, np.uint16), bits, low, high, counts)
    return counts


_LISTS = reads("int64"), reads("int32"), reads("float64")


@kernel(NOTHING, *_LISTS, *_LISTS, writes("int32"), writes("int32", 2), *_COUNTER, writes("int64", 2))
def count_pairs(
    offsets_a: Array, codes_a: Array, scores_a: Array,
    offsets_b: Array, codes_b: Array, scores_b: Array,
    place_in_b: Array, scratch: Array, bits: Array, sums: Array, levels: int, out: Array,
) -> None:  # fmt: skip
    """For lists with any ties and any overlap: out[row] = shared items, opposite pairs, pairs tied in one.

    Only pairs with a shared item are counted. `place_in_b` (by code) and `scratch` come and go as zeros.
    """
    tie_end, joint, is_shared, places = scratch[0], scratch[1], scratch[2], scratch[3]
    for row in range(len(out)):
        a, b = offsets_a[row], offsets_b[row]
        length_a, length_b = offsets_a[row + 1] - a, offsets_b[row + 1] - b
        _clear(bits, sums, levels, length_b)
        end = length_b
        for at in range(length_b - 1, -1, -1):
            if at + 1 < length_b and scores_b[b + at] != scores_b[b + at + 1]:
                end = at + 1
            tie_end[at], place_in_b[codes_b[b + at]] = end, at + 1
        for at in range(length_a):
            places[at] = place_in_b[codes_a[a + at]] - 1

        shared = opposite = tied = start = 0
        while start < length_a:
            stop = start + 1
            while stop < length_a and scores_a[a + stop] == scores_a[a + start]:
                stop += 1
            here = 0
            for at in range(start, stop):
                if places[at] >= 0:
                    end = tie_end[np.uint32(places[at])]
                    opposite += _from(bits, sums, levels, end)
                    tied += here - 2 * joint[np.uint32(end)]
                    joint[np.uint32(end)] += 1
                    here += 1
            for at in range(start, stop):
                if places[at] >= 0:
                    _insert(bits, sums, levels, places[at])
                    joint[np.uint32(tie_end[np.uint32(places[at])])] = 0
                    is_shared[np.uint32(places[at])] = 1
            # An item that only this list holds ranks below every shared one in the other.
            opposite += here * (start - shared)
            tied += here * (stop - start - here)
            shared, start = shared + here, stop

        passed = start = 0
        while start < length_b:
            stop, here = tie_end[start], 0
            for at in range(start, stop):
                here += is_shared[at]
                is_shared[at] = place_in_b[codes_b[b + at]] = 0
            opposite += here * (start - passed)
            tied += here * (here - 1) // 2 + here * (stop - start - here)
            passed, start = passed + here, stop
        out[row, 0], out[row, 1], out[row, 2] = shared, opposite, tied


@kernel(INT, reads("float64", 2), writes("int32", 2))
def list_tied_pairs(scores: Array, out: Array) -> int:
    """Fills `out` with (row, earlier, later) from sorted rows. Gives their number, or -1 if too many."""
    found = 0
    for row in range(len(scores)):
        values = scores[row]
        for start in range(1, len(values), 32):
            stretch, any_tie = range(np.uint64(start), np.uint64(min(start + 32, len(values)))), 0
            # Most stretches have no tie, which this loop finds out with vector instructions.
            for at in stretch:
                any_tie |= values[at - _ONE] == values[at]
            for later in range(start, min(start + 32, len(values)) if any_tie else start):
                earlier = later - 1
                while earlier >= 0 and values[np.uint64(earlier)] == values[np.uint64(later)]:
                    if found == len(out):
                        return -1
                    out[found, 0], out[found, 1], out[found, 2] = row, earlier, later
                    found, earlier = found + 1, earlier - 1
    return found


@kernel(NOTHING, _CODES, _CODES, _POSITIONS, reads("float64", 2), INT, writes("int64", 2))
def count_tied_pairs(
    pairs: Array, codes: Array, positions: Array, scores: Array, widest_tie: int, out: Array
) -> None:
    """Counts the tied pairs that other lists split, split and invert, and tie but hold inverted.

    No two items that tie in the other lists stand further apart than `widest_tie`.
    """
    for at in range(len(pairs)):
        row = np.uint32(pairs[at, 0])
        first = np.int64(positions[row, np.uint32(codes[row, np.uint32(pairs[at, 1])])])
        second = np.int64(positions[row, np.uint32(codes[row, np.uint32(pairs[at, 2])])])
        if abs(first - second) > widest_tie or scores[row, first] != scores[row, second]:
            out[row, 0] += 1
            out[row, 1] += first > second
        else:
            out[row, 2] += first > second
