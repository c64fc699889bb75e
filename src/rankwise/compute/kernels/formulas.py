"""Scores that are not a plain sum over coordinates."""

import math
from typing import Any

import numpy as np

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
from rankwise.data.arrays import Array, Floats

_MATRIX, _OUT = reads("float64", 2), writes("float64", 2)
_EXACT_INTEGERS = 2.0**53


@instruction
def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once."""
    return FLOAT(FLOAT, FLOAT, FLOAT), lambda context, builder, signature, values: builder.fma(*values)


@inlined
def _signed_root(ratio: float, dot: float, below: float) -> float:
    root = math.copysign(math.sqrt(min(ratio, 1.0)), dot)
    return 0.0 if below == 0 else root


@kernel(NOTHING, _MATRIX, reads("float64"), _MATRIX, _OUT)
def cosines(dots: Floats, query_squares: Floats, item_squares: Floats, out: Floats) -> None:
    """From dot products and squared norms; `item_squares` has one row for all queries, or one for each.

    Dividing before the root makes integer data tie where it does on paper.
    """
    for query in range(len(dots)):
        own, others = query_squares[query], item_squares[min(query, len(item_squares) - 1)]
        past_exact = 0
        for item in range(dots.shape[1]):
            dot, below = dots[query, item], own * others[item]
            out[query, item] = _signed_root(dot * dot / below, dot, below)
            past_exact |= below > _EXACT_INTEGERS
        # Past 2^53 the two products are rounded. Putting back what they lost keeps those ties too.
        for item in range(dots.shape[1] if past_exact else 0):
            dot, below = dots[query, item], own * others[item]
            above = dot * dot
            ratio = above / below
            lost = _fma(dot, dot, -above) - ratio * _fma(own, others[item], -below)
            corrected = ratio + (_fma(-ratio, below, above) + lost) / below
            out[query, item] = _signed_root(corrected if below > _EXACT_INTEGERS else ratio, dot, below)


@inlined
def _sum_of_powers(query: Floats, item: Floats, p: float, unit: float) -> float:
    total, whole = 0.0, int(min(p, 64.0))
    by_products = p - whole == 0 or p - whole == 0.5
    for column in range(len(query)):
        gap = abs(query[column] - item[column])
        gap = gap if unit == 1 else gap / unit
        if by_products:
            power = 1.0 if p == whole else math.sqrt(gap)
            for _ in range(whole):
                power *= gap
            total += power
        elif gap > 0:
            total += math.pow(gap, p)
    return total


@kernel(NOTHING, _MATRIX, _MATRIX, FLOAT, _MATRIX, _OUT)
def minkowski(queries: Floats, items: Floats, p: float, largest_gaps: Floats, out: Floats) -> None:
    for item in range(len(items)):
        for query in range(len(queries)):
            largest = largest_gaps[query, item]
            # In units of the largest gap, no power overflows and they do not all underflow.
            unit = largest if largest > 0 and abs(math.log2(largest)) * p > 500 else 1.0
            out[query, item] = unit * math.pow(_sum_of_powers(queries[query], items[item], p, unit), 1 / p)


@kernel(NOTHING, _MATRIX, _MATRIX, _MATRIX, _MATRIX, _OUT)
def jensen_shannon(
    queries: Floats, query_terms: Floats, items: Floats, item_terms: Floats, out: Floats
) -> None:
    """The divergence between distributions, given x·log(2x) of each."""
    for item in range(len(items)):
        for query in range(len(queries)):
            total = 0.0
            for column in range(items.shape[1]):
                x, y = queries[query, column], items[item, column]
                if abs(x - y) > 0.02 * (x + y):
                    total += query_terms[query, column] + item_terms[item, column] - (x + y) * math.log(x + y)
                elif x != y:
                    # The logarithms would cancel here, so their series stands in.
                    square = ((x - y) / (x + y)) ** 2
                    total += (x + y) * square * (1 / 2 + square * (1 / 12 + square * (1 / 30 + square / 56)))
            out[query, item] = total / 2


@inlined
def _splitmix64(value: Any) -> Any:
    """SplitMix64's output function."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel(NOTHING, INT, reads("int64"), reads("int64"), _OUT)
def random_scores(seed: int, queries: Array, items: Array, out: Floats) -> None:
    """Uniform in [0, 1), from the seed and the two row numbers alone."""
    step = np.uint64(0x9E3779B97F4A7C15)
    for query in range(len(queries)):
        stream = _splitmix64(_splitmix64(np.uint64(seed) + step) + np.uint64(queries[query]) * step)
        for item in range(len(items)):
            bits = _splitmix64(stream + np.uint64(items[item] + 1) * step)
            out[query, item] = np.int64(bits >> np.uint64(11)) * 2.0**-53


@kernel(NOTHING, (reads("float32", 2), _MATRIX), reads("float64"), _OUT, reorder_sums=True)
def summarise_rows(rows: Array, weights: Floats, out: Floats) -> None:
    """out[row] = its squared norm, and its weighted sum as a fingerprint."""
    for row in range(len(rows)):
        square = fingerprint = 0.0
        for column in range(rows.shape[1]):
            value = np.float64(rows[row, column])
            square += value * value
            fingerprint += value * weights[column]
        out[row, 0], out[row, 1] = square, fingerprint
