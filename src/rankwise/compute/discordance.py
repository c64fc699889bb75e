"""The equivalence degree of lists: a generalised Kendall distance with ties and missing items."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress, permutations

import numpy as np

from rankwise.compute import kernels
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Array, Floats, Ints

Pair = tuple[int, int]
_FEW_COMPARISONS = 2_000_000
_MANY_SCORES = 2_000


@dataclass(frozen=True)
class Penalties:
    tied: float = 0.5
    """p: for a pair tied in one list only."""
    missing: float = 1.0
    """p′: for a pair of which one list holds neither item."""


def degrees(
    lists: Sequence[Lists],
    pairs: Sequence[Pair],
    n_items: int,
    whole: Sequence[bool],
    penalties: Penalties,
    fill_to: int | None = None,
) -> tuple[Floats, Floats]:
    """Returns the degree and the overlap of pairs of `lists` for the same queries, each as queries × pairs.

    `whole` marks the lists that hold every item. With `fill_to`, see `filled_lengths`.
    """
    lengths = np.array([each.lengths for each in lists])
    ties = [_few_tied_pairs(each) if is_whole else None for each, is_whole in zip(lists, whole, strict=True)]
    # Shared items; and among pairs with one, those in opposite orders and those tied in one list.
    counts = np.empty((len(pairs), len(lists[0]), 3), np.int64)
    nearly_strict = np.array([ties[a] is not None and ties[b] is not None for a, b in pairs])
    for chosen, count in (
        (nearly_strict, partial(_count_by_orders, ties)),
        (~nearly_strict, _count_in_general),
    ):
        if chosen.any():
            counts[chosen] = count(lists, list(compress(pairs, chosen)), n_items)
    (shared, opposite, tied) = counts.T
    (length_a, length_b) = lengths[np.array(pairs)].transpose(1, 2, 0)
    if fill_to:
        # A placeholder is out of order with no shared item, so only the lengths change.
        length_a, length_b = filled_lengths(length_a, length_b, fill_to)
    only_a = length_a - shared
    only_b = length_b - shared
    missing = _pairs(only_a) + _pairs(only_b)
    penalty = opposite + only_a * only_b + penalties.tied * tied + penalties.missing * missing
    total = _pairs(shared + only_a + only_b)
    longer = np.maximum(length_a, length_b)
    degree = np.where(total > 0, (total - penalty) / np.maximum(total, 1), 1.0)
    return degree, np.where(longer > 0, shared / np.maximum(longer, 1), 1.0)


def filled_lengths(a: Ints, b: Ints, depth: int) -> tuple[Ints, Ints]:
    """Returns both lists' lengths, the shorter padded with placeholders to the longer's, up to `depth`.

    Without them, a list and its own first nine items have degree 1. An empty list stays empty.
    """
    least = np.minimum(np.maximum(a, b), depth)
    return np.where(a > 0, np.maximum(a, least), 0), np.where(b > 0, np.maximum(b, least), 0)


def _count_in_general(lists: Sequence[Lists], pairs: Sequence[Pair], n_items: int) -> Ints:
    longest = max(int(each.lengths.max(initial=0)) for each in lists)
    if not kernels.are_loaded() and len(pairs) * len(lists[0]) * longest**2 <= _FEW_COMPARISONS:
        return _count_pair_by_pair(lists, pairs, longest)
    scratch = np.zeros(n_items, np.int32), np.zeros((4, longest + 1), np.int32)
    work = *scratch, *kernels.inversions.new_counter(longest)
    counts = np.empty((len(pairs), len(lists[0]), 3), np.int64)
    for (a, b), out in zip(pairs, counts, strict=True):
        one = lists[a]
        other = lists[b]
        kernels.inversions.count_pairs(
            one.offsets, one.codes, one.scores, other.offsets, other.codes, other.scores, *work, out
        )
    return counts


def _count_pair_by_pair(lists: Sequence[Lists], pairs: Sequence[Pair], longest: int) -> Ints:
    """Returns the counts for `degrees` by NumPy alone, which for short lists beats loading the kernels."""
    padded = [each.first(longest) for each in lists]
    counts = np.zeros((len(pairs), len(lists[0]), 3))
    for pair, out in zip(pairs, counts, strict=True):
        for (codes, here), (other_codes, scores) in permutations(padded[at] for at in pair):
            matches = (codes[:, :, None] == other_codes[:, None, :]) & (codes >= 0)[:, :, None]
            there = np.where(matches, scores[:, None, :], -np.inf).max(axis=2, initial=-np.inf)
            shared = matches.any(axis=2)
            # Two shared items are met four times: in both orders, from both lists.
            weights = shared[:, :, None] * np.where(shared, 0.25, codes >= 0)[:, None, :]
            orders = _orders(here), _orders(there)
            out[:, 0] += shared.sum(axis=1) / 2
            out[:, 1] += (weights * (orders[0] * orders[1] < 0)).sum(axis=(1, 2))
            out[:, 2] += (weights * ((orders[0] == 0) != (orders[1] == 0))).sum(axis=(1, 2))
    return counts.astype(np.int64)


def _orders(scores: Floats) -> Ints:
    better = (scores[:, :, None] > scores[:, None, :]).astype(np.int8)
    return better - better.transpose(0, 2, 1)


def _count_by_orders(
    ties: Sequence[Array | None], lists: Sequence[Lists], pairs: Sequence[Pair], n_items: int
) -> Ints:
    """Returns the counts for `degrees` of whole lists with few ties: inversions, corrected for each tie.

    Measures that share a sort hold the very same codes, and so share the counting too.
    """
    n_queries = len(lists[0])
    used = {at for pair in pairs for at in pair}
    first_with = {id(lists[at].codes): at for at in sorted(used, reverse=True)}
    order = {at: first_with[id(lists[at].codes)] for at in used}
    codes = {at: lists[at].codes.reshape(n_queries, -1) for at in used}
    scores = {at: lists[at].scores.reshape(n_queries, -1) for at in used}
    widest = [0 if tied is None else int((tied[:, 2] - tied[:, 1]).max(initial=0)) for tied in ties]

    @cache
    def positions(at: int) -> Array:
        return kernels.inversions.positions_of(codes[at], n_items)

    @cache
    def inversions(a: int, b: int) -> Array:
        return (
            kernels.inversions.count_inversions(codes[a], positions(b))
            if a != b
            else np.zeros(n_queries, int)
        )

    tie_counts = np.zeros((len(pairs), 2, n_queries, 3), np.int64)
    for (a, b), (of_a, of_b) in zip(pairs, tie_counts, strict=True):
        for own, other, out in ((a, b, of_a), (b, a, of_b)):
            if (tied := ties[own]) is not None and len(tied):
                kernels.inversions.count_tied_pairs(
                    tied, codes[own], positions(order[other]), scores[other], widest[other], out
                )
    split, split_and_inverted, _ = tie_counts.sum(axis=1).transpose(2, 0, 1)
    strict = np.array([inversions(*sorted((order[a], order[b]))) for a, b in pairs])
    opposite = strict - split_and_inverted - tie_counts[:, 0, :, 2]
    return np.stack([np.full_like(split, lists[pairs[0][0]].offsets[1]), opposite, split], axis=-1)


def _pairs(n: Ints) -> Ints:
    pairs: Ints = n * (n - 1) // 2
    return pairs


def _few_tied_pairs(lists: Lists) -> Array | None:
    """Returns the tied pairs, or None if they outnumber half the entries and are too slow to visit."""
    pairs = np.empty((len(lists.codes) // 2, 3), np.int32)
    n_tied = kernels.inversions.list_tied_pairs(lists.scores.reshape(len(lists), -1), pairs)
    return None if n_tied < 0 else pairs[:n_tied]


def degree_of_scores(a: Floats, b: Floats, k: int | None = None, penalties: Penalties | None = None) -> float:
    """Returns the degree of two arrays of scores over the same items. Larger is better, and none is NaN."""
    n = len(a)
    penalties = penalties or Penalties()
    whole = k is None or k >= n
    a, b = (np.ascontiguousarray(scores, dtype=np.float64) for scores in (a, b))
    if whole and n >= _MANY_SCORES and (table := _contingency_table(a, b)) is not None:
        return _degree_of_table(table, penalties)
    lists = [_ranked(scores, None if whole else k) for scores in (a, b)]
    return float(degrees(lists, [(0, 1)], n, [whole, whole], penalties)[0].item())


def _contingency_table(a: Floats, b: Floats) -> Ints | None:
    """Returns the count of items for each two scores, both ascending; None if cells outnumber items."""
    if not (of_a := kernels.levels.few_levels(a)) or not (of_b := kernels.levels.few_levels(b)):
        return None
    (rows, in_a), (columns, in_b) = (np.unique(levels, return_inverse=True) for levels, _ in (of_a, of_b))
    if len(rows) * len(columns) > len(a):
        return None
    table = np.zeros((len(rows), len(columns)), np.int64)
    kernels.levels.tabulate(in_a, of_a[1], in_b, of_b[1], table)
    return table


def _degree_of_table(table: Ints, penalties: Penalties) -> float:
    in_earlier_rows = table.cumsum(axis=0) - table
    also_in_later_columns = in_earlier_rows.sum(axis=1, keepdims=True) - in_earlier_rows.cumsum(axis=1)
    opposite = (table * also_in_later_columns).sum()
    tied = _pairs(table.sum(axis=0)).sum() + _pairs(table.sum(axis=1)).sum() - 2 * _pairs(table).sum()
    total = _pairs(table.sum())
    return float((total - (opposite + penalties.tied * tied)) / total)


def _ranked(scores: Floats, k: int | None) -> Lists:
    top = None if k is None else np.flatnonzero(scores >= np.partition(scores, -k)[-k])
    (codes,), (ordered,) = kernels.ordering.sort_rows((scores if top is None else scores[top])[None])
    return Lists(np.array([0, len(codes)]), codes if top is None else top[codes].astype(np.int32), ordered)
