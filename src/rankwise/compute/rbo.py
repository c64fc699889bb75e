"""Rank-biased overlap with ties, extrapolated (Corsi and Urbano, SIGIR 2024)."""

import math
from collections.abc import Hashable, Iterable, Mapping, Set

import numpy as np

from rankwise.checks import choice, fraction
from rankwise.compute.lists import Lists, offsets_of, spans, tie_edges
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.errors import InputError


def rbo(a: Iterable[object], b: Iterable[object], p: float = 0.9, variant: str = "b") -> float:
    """Returns the rank-biased overlap of two rankings: 1 when they are equal, 0 when they share nothing.

    Args:
        a, b: Ids, best first, of any lengths. A set among them is a tie: `[{"x", "y"}, "z"]`.
        p: Persistence, between 0 and 1. At 0.9 the first ten ranks carry about 86% of the weight.
        variant: What a tie means. "w": its items all stand at its first rank. "a": the mean over all their
            orders. "b": the same, scaled so that equal rankings score 1.
    """
    codes: dict[Hashable, int] = {}
    return float(rbo_of_lists(_as_lists(a, "a", codes), _as_lists(b, "b", codes), p, variant)[0])


def rbo_of_lists(a: Lists, b: Lists, p: float = 0.9, variant: str = "b") -> Floats:
    """Returns each query's rank-biased overlap. An empty list scores 0, or 1 beside another empty one."""
    variant = choice(variant, "variant", ("w", "a", "b"))
    if fraction(p, "p") in (0, 1):
        raise InputError(f"p must lie between 0 and 1, both excluded, not {p}.")
    # All the ranks below this together weigh less than float64 can show.
    depth = math.ceil(math.log(1e-17) / math.log(p))
    values = (a.lengths == b.lengths).astype(np.float64)
    filled = np.flatnonzero((a.lengths > 0) & (b.lengths > 0))
    if len(filled):
        values[filled] = _extrapolated(a.top(depth).select(filled), b.top(depth).select(filled), p, variant)
    # The weights add up to 1 only within rounding, and equal lists must score exactly 1.
    return np.where(values > 1 - 1e-13, 1.0, values)


class _Depths:
    """Each query's depths, from 1 to its longer list's length, laid end to end as slots."""

    def __init__(self, lengths: Ints) -> None:
        self.lengths = lengths
        self.offsets = offsets_of(lengths)
        self.depth = spans(np.ones_like(lengths), lengths)

    def spread(self, per_query: Array) -> Array:
        return np.repeat(per_query, self.lengths)

    def reached(self, slots: Ints, owners: Ints) -> Ints:
        """Returns, for each depth, how many of the query's `slots` lie at or above it."""
        size = len(self.depth) + 1
        leaving = np.bincount(self.offsets[owners + 1], minlength=size)
        return np.cumsum(np.bincount(slots, minlength=size) - leaving)[:-1]


class _Side:
    """One of the two lists. At any depth at most one of its ties is under way.

    An item then counts `share` from the slot where its tie opens, and the rest from the slot after its tie.
    """

    def __init__(self, lists: Lists, depths: _Depths, variant: str) -> None:
        edges = tie_edges(lists)
        sizes = np.repeat(np.diff(edges), np.diff(edges))
        slots = spans(depths.offsets[:-1], lists.lengths)
        passed = np.arange(len(slots)) - np.repeat(edges[:-1], np.diff(edges))
        self.owners = lists.owners
        self.opens = slots - passed
        self.closes = self.opens + sizes
        self.share = np.ones(len(depths.depth))
        self.mass = depths.depth.astype(np.float64)
        """Σc for the variant w, and Σc² for b. Beyond the list's end it is the depth."""
        if variant != "w":
            self.share[slots] = (passed + 1) / sizes
        if variant != "a":
            self.mass[slots] += sizes * self.share[slots] ** 2 - (passed + 1)

    def parts(self, entries: Array) -> list[tuple[Floats, Ints]]:
        return [(self.share, self.opens[entries]), (1 - self.share, self.closes[entries])]

    def mean_count(self, entries: Array, depths: _Depths) -> Floats:
        """Returns, for each depth, the mean of the counts above 0 among all but the given entries."""
        others = np.ones(len(self.owners), dtype=bool)
        others[entries] = False
        opened, closed = (depths.reached(slots, self.owners[others]) for _, slots in self.parts(others))
        mean: Floats = self.share + (1 - self.share) * closed / np.maximum(opened, 1)
        return mean


def _extrapolated(a: Lists, b: Lists, p: float | Floats, variant: str) -> Floats:
    shorter = np.minimum(a.lengths, b.lengths)
    longer = np.maximum(a.lengths, b.lengths)
    depths = _Depths(longer)
    one = _Side(a, depths, variant)
    other = _Side(b, depths, variant)
    keys_a, keys_b = (lists.owners.astype(np.int64) << 32 | lists.codes for lists in (a, b))
    _, in_a, in_b = np.intersect1d(keys_a, keys_b, assume_unique=True, return_indices=True)
    overlap = sum(
        weight_a * weight_b * depths.reached(np.maximum(slots_a, slots_b), a.owners[in_a])
        for weight_a, slots_a in one.parts(in_a)
        for weight_b, slots_b in other.parts(in_b)
    )
    scale = np.sqrt(one.mass * other.mass) if variant == "b" else (one.mass + other.mass) / 2
    agreement = overlap / scale
    last_seen = agreement[depths.offsets[:-1] + shorter - 1]
    if (shorter < longer).any():
        a_is_longer = depths.spread(a.lengths > b.lengths)
        unmatched = np.where(a_is_longer, one.mean_count(in_a, depths), other.mean_count(in_b, depths))
        unseen = np.maximum(depths.depth - depths.spread(shorter), 0)
        agreement += unseen * depths.spread(last_seen) * unmatched / scale
    by_slot = depths.spread(p) if isinstance(p, np.ndarray) else p
    head = np.add.reduceat(agreement * (1 - by_slot) * by_slot ** (depths.depth - 1.0), depths.offsets[:-1])
    shared = np.bincount(a.owners[in_a], minlength=len(a))
    values: Floats = head + (shared + (longer - shorter) * last_seen) / longer * p**longer
    return values


def _as_lists(ranking: Iterable[object], name: str, codes: dict[Hashable, int]) -> Lists:
    if isinstance(ranking, str | bytes | Set | Mapping) or not isinstance(ranking, Iterable):
        raise InputError(f"{name} must be a list of ids, best first, not a {type(ranking).__name__}.")
    scores: dict[int, int] = {}
    for place, tie in enumerate(ranking):
        for item in tie if isinstance(tie, Set) else [tie]:
            try:
                code = codes.setdefault(item, len(codes))
            except TypeError:
                raise InputError(f"{name} holds {item!r}, which is no id. Write a tie as a set.") from None
            if code in scores:
                raise InputError(f"{name} holds {item!r} twice. A ranking names each item once.")
            scores[code] = -place
    offsets = np.array([0, len(scores)], dtype=np.int64)
    return Lists(offsets, np.fromiter(scores, np.int32), np.fromiter(scores.values(), np.float64))
