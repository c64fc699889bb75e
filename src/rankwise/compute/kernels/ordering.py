"""Sorts rows of scores, best first.

Scores are rounded to a grid some dozens of times finer than their number, and radix-sorted by that.
The few neighbours that share a grid point are then put in order by their exact values.
The grid is even, or for long tails even on a log scale.
"""

from typing import Any

import numpy as np

from rankwise.compute.kernels.compiling import INT, NOTHING, inlined, kernel, reads, writes
from rankwise.data.arrays import Array, Floats

_HALF, _ONE = np.uint64(32), np.uint32(1)
_MAGNITUDE = 2**63 - 1
_MOST_BITS = 30
# From this length on, two digits would need more than about 2,000 places to write to, which leave the cache.
_LONG = 1 << 17


@inlined
def _count_digits(points: Array, bits: int, starts: Array) -> None:
    """starts[place, digit] = the number of points with a smaller digit at that place."""
    for place in range(len(starts)):
        for digit in range(starts.shape[1]):
            starts[place, digit] = 0
    mask = starts.shape[1] - 1
    for at in range(len(points)):
        point = points[at]
        starts[0, np.uint32(point & mask)] += _ONE
        starts[1, np.uint32(point >> bits & mask)] += _ONE
        if len(starts) == 3:
            starts[2, np.uint32(point >> 2 * bits)] += _ONE
    for place in range(len(starts)):
        before = 0
        for digit in range(starts.shape[1]):
            starts[place, digit], before = before, before + starts[place, digit]


@inlined
def _next_place(starts: Array, digits: Any) -> Any:
    digit = np.uint64(digits) & np.uint64(len(starts) - 1)
    place = starts[digit]
    starts[digit] = place + _ONE
    return place


@inlined
def _radix_sort(points: Array, bits: int, starts: Array, keys: Array, spare: Array) -> None:
    """Replaces grid points by their columns in sorted order. `starts` has a row for each of 2 or 3 digits.

    A key holds the digits still to come in its upper half, and the column in its lower.
    """
    _count_digits(points, bits, starts)
    low, middle, high = starts[0], starts[1], starts[-1]
    for column in range(len(points)):
        keys[_next_place(low, points[column])] = (np.uint64(points[column] >> bits) << _HALF) | np.uint64(
            column
        )
    if len(starts) == 3:
        for at in range(len(keys)):
            spare[_next_place(middle, keys[at] >> _HALF)] = keys[at]
        keys = spare
    shift = _HALF + np.uint64(bits * (len(starts) - 2))
    for at in range(len(keys)):
        points[_next_place(high, keys[at] >> shift)] = np.int32(keys[at])


@inlined
def _insertion_sort(scores: Floats, codes: Array, ordered: Floats) -> bool:
    """Finishes a nearly sorted row. False if that would take more than linear time, as outliers cause."""
    for at in range(len(codes)):
        ordered[at] = scores[np.uint32(codes[at])]
    moves_left, least = 4 * len(codes), np.inf
    for at in range(len(codes)):
        score = ordered[at]
        if score <= least:
            least = score
            continue
        code, to = codes[at], at
        while to > 0 and ordered[to - 1] < score:
            codes[to], ordered[to] = codes[to - 1], ordered[to - 1]
            to -= 1
        codes[to], ordered[to] = code, score
        moves_left -= at - to
        if moves_left < 0:
            return False
    return True


@kernel(
    NOTHING, reads("float64", 2), reads("float64", 2), reads("float64"), reads("float64"), INT,
    writes("uint32", 2), writes("uint64", 2), writes("int32", 2), writes("float64", 2), writes("boolean"),
)  # fmt: skip
def _sort_rows(
    scores: Floats, placed: Floats, tops: Floats, scales: Floats, bits: int,
    starts: Array, keys: Array, codes: Array, ordered: Floats, done: Array,
) -> None:  # fmt: skip
    last = float((1 << (bits * len(starts))) - 1)
    for row in range(len(scores)):
        values, points, top, scale = placed[row], codes[row], tops[row], scales[row]
        for column in range(len(values)):
            point = (top - values[column]) * scale
            points[column] = np.int32(point if point < last else last)
        _radix_sort(points, bits, starts, keys[0], keys[-1])
        done[row] = _insertion_sort(scores[row], points, ordered[row])


@kernel(NOTHING, reads("int64", 2), writes("float64", 2))
def _log_scale(bits: Array, out: Floats) -> None:
    """A float's bits, read as an integer, grow as its logarithm does."""
    for row in range(len(bits)):
        for column in range(bits.shape[1]):
            value = bits[row, column]
            out[row, column] = value if value >= 0 else -(value & _MAGNITUDE)


def sort_rows(scores: Floats) -> tuple[Array, Floats]:
    """Each row's columns from its largest score down, and the scores in that order. No score is NaN."""
    log_first = scores.shape[1] >= _LONG and _has_long_tails(scores[0])
    codes, ordered, done = _on_a_grid(scores, log_first)
    if len(rows := np.flatnonzero(~done)):
        codes[rows], ordered[rows], done[rows] = _on_a_grid(scores[rows], not log_first)
    for row in np.flatnonzero(~done):
        codes[row] = np.argsort(-scores[row])
        ordered[row] = scores[row, codes[row]]
    return codes, ordered


def _has_long_tails(scores: Floats) -> bool:
    """A guess from a sample. A wrong one costs only time."""
    sample = np.sort(scores[:: len(scores) // 1000]) / 2
    with np.errstate(invalid="ignore"):  # Scores may be infinite.
        middle_half = sample[3 * len(sample) // 4] - sample[len(sample) // 4]
        return bool(0 < middle_half < (sample[-1] - sample[0]) / 50)


def _on_a_grid(scores: Floats, log_scale: bool) -> tuple[Array, Floats, Array]:
    """Returns each row's order by radix sort, its scores in that order, and whether the row got sorted."""
    (n_rows, n), placed = scores.shape, scores
    codes, ordered, done = np.empty(scores.shape, np.int32), np.empty(scores.shape), np.empty(n_rows, bool)
    n_digits = 3 if log_scale or n >= _LONG else 2
    bits = -(-(_MOST_BITS if log_scale else min(_MOST_BITS, n.bit_length() + 5)) // n_digits)
    if log_scale:
        # A row's places are read before its sorted scores are written over them.
        _log_scale(scores.view(np.int64), placed := ordered)
    tops = placed.max(axis=1)
    with np.errstate(all="ignore"):
        scales = (2 ** (bits * n_digits) - 1) / (tops - placed.min(axis=1))
    starts, keys = np.empty((n_digits, 1 << bits), np.uint32), np.empty((n_digits - 1, n), np.uint64)
    _sort_rows(scores, placed, tops, scales, bits, starts, keys, codes, ordered, done)
    return codes, ordered, done
