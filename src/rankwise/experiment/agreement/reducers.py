"""What a comparison keeps of each block of lists."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rankwise.compute.discordance import Pair, Penalties, degrees, filled_lengths
from rankwise.compute.lists import Block, Lists, offsets_of
from rankwise.compute.rbo import rbo_of_lists
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.dataset.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Copies:
    groups: Ints
    """For each item: a number that identical vectors share."""

    @cached_property
    def _members(self) -> tuple[Ints, Ints]:
        """The items ordered by group, and where each group starts."""
        return np.argsort(self.groups, kind="stable"), offsets_of(np.bincount(self.groups))

    def normalised(self, lists: Lists) -> Lists:
        """The lists with each vector's copies replaced by its earliest rows, in their order and untied."""
        members, starts = self._members
        groups = self.groups[lists.codes]
        order = np.lexsort((-lists.scores, groups, lists.owners))
        owners = lists.owners[order]
        groups = groups[order]
        scores = lists.scores[order]
        is_first_copy = (np.diff(owners, prepend=-1) != 0) | (np.diff(groups, prepend=-1) != 0)
        codes = members[starts[groups] + _steps_since(is_first_copy)]
        is_first_in_tie = is_first_copy.copy()
        is_first_in_tie[1:] |= scores[1:] != scores[:-1]
        place_in_tie = _steps_since(is_first_in_tie)
        levels = np.unique(scores, return_inverse=True)[1]
        untied = levels - place_in_tie / (place_in_tie.max(initial=0) + 1)
        return Lists.from_entries(len(lists), owners, codes, untied)


def _steps_since(is_start: np.ndarray) -> Ints:
    places = np.arange(len(is_start))
    steps: Ints = places - np.maximum.accumulate(np.where(is_start, places, 0))
    return steps


Depth = int | None


def have_degree(candidates: Sequence[Candidate], depth: Depth) -> list[bool]:
    """Whether each candidate's lists can be compared at this depth. A run cannot with whole lists."""
    if depth is None and any(each.whole_lists for each in candidates):
        return [each.has_order and each.whole_lists for each in candidates]
    return [each.has_order and each.reaches(depth) for each in candidates]


@dataclass(frozen=True, kw_only=True)
class Degrees:
    """Gives an array of queries × depths × (degree, overlap, RBO if asked for) × pairs.

    It is NaN where a candidate has no degree.
    """

    candidates: Sequence[Candidate]
    n_items: int
    n_codes: int
    """The items, and those that only runs name."""
    depths: Sequence[Depth]
    pairs: Sequence[Pair]
    penalties: Penalties = field(default_factory=Penalties)
    cut_ties: bool = False
    rbo_p: float | None = None
    only: frozenset[int] | None = None
    """The queries to look at, if not all."""
    copies: Copies | None = None
    """Set if an index, which returns only some of a vector's copies, may be among the candidates."""

    @property
    def depth(self) -> Depth:
        return None if None in self.depths else max(filter(None, self.depths), default=1)

    def reduce(self, block: Block) -> Floats:
        lists: Sequence[Lists] = block.lists
        if self.only is not None:
            wanted = np.flatnonzero([query in self.only for query in block.queries.tolist()])
            lists = [each.top(self.depth).select(wanted) for each in lists] if len(wanted) else []
        shape = len(lists[0]) if lists else 0, len(self.depths), 3 if self.rbo_p else 2, len(self.pairs)
        values = np.full(shape, np.nan)
        for at, depth in enumerate(self.depths if lists else ()):
            if at and self._lie_in_one_tie(lists, self.depths[at - 1], depth):
                values[:, at] = values[:, at - 1]
            else:
                self._fill(values[:, at], lists, depth)
        return values

    def _lie_in_one_tie(self, lists: Sequence[Lists], one: Depth, other: Depth) -> bool:
        """Whether two depths give the same tops. These may then hold millions of items."""
        return (
            not (one is None or other is None or self.copies)
            and all(each.top(one, self.cut_ties) is each.top(other, self.cut_ties) for each in lists)
            and all(each.lengths.min() > max(one, other) for each in lists)
            and have_degree(self.candidates, one) == have_degree(self.candidates, other)
        )

    def _fill(self, values: Floats, lists: Sequence[Lists], depth: Depth) -> None:
        reaches = have_degree(self.candidates, depth)
        defined = [at for at, (a, b) in enumerate(self.pairs) if reaches[a] and reaches[b]]
        if not defined:
            return
        pairs = [self.pairs[at] for at in defined]
        tops = [each.top(depth, self.cut_ties) for each in lists]
        # Where an item is dropped from some lists, they are of two lengths, and are counted the general way.
        whole = [
            (depth or self.n_items) >= self.n_items and each.whole_lists and not np.ptp(top.lengths)
            for each, top in zip(self.candidates, tops, strict=True)
        ]
        if self.copies and depth:
            # Two exact searches both keep all copies, and are compared as they are.
            n = len(tops)
            is_exact = [each.whole_lists for each in self.candidates]
            pairs = [(a, b) if is_exact[a] and is_exact[b] else (a + n, b + n) for a, b in pairs]
            tops += [self.copies.normalised(top).top(depth, self.cut_ties) for top in tops]
            whole += [False] * n
        values[:, 0, defined], values[:, 1, defined] = degrees(
            tops, pairs, self.n_codes, whole, self.penalties, depth
        )
        for at, (a, b) in zip(defined, pairs, strict=True):
            # An unanswered query shares nothing with an answered one, even with a list too short for a pair.
            values[(tops[a].lengths == 0) != (tops[b].lengths == 0), 0, at] = 1 - self.penalties.missing
        if self.rbo_p:
            rbos = [rbo_of_lists(*self._filled(tops[a], tops[b], depth), self.rbo_p) for a, b in pairs]
            values[:, 2, defined] = np.transpose(rbos)

    def _filled(self, a: Lists, b: Lists, depth: Depth) -> tuple[Lists, Lists]:
        if depth is None or min(a.lengths.min(), b.lengths.min()) >= depth:
            return a, b
        of_a, of_b = filled_lengths(a.lengths, b.lengths, depth)
        return a.filled(of_a, self.n_codes), b.filled(of_b, self.n_codes)

    def combine(self, parts: Sequence[Floats]) -> Floats:
        return np.concatenate(parts)


@dataclass(frozen=True)
class DegreesByGroup:
    """Whole-list degrees within disjoint groups of a sample of the items, as queries × groups × pairs.

    How their means differ shows how much the sample's own degrees owe to chance.
    """

    degrees: Degrees
    groups: Ints
    """Each item's group."""
    depth: Depth = None

    def reduce(self, block: Block) -> Floats:
        groups = [self.groups[lists.codes] for lists in block.lists]
        by_group = []
        for group in range(int(self.groups.max()) + 1):
            within = tuple(lists.where(of == group) for lists, of in zip(block.lists, groups, strict=True))
            by_group.append(self.degrees.reduce(Block(block.queries, within))[:, 0, 0])
        return np.stack(by_group, axis=1)

    def combine(self, parts: Sequence[Floats]) -> Floats:
        return np.concatenate(parts)


@dataclass(frozen=True)
class ListCounts:
    """Each array is over the candidates."""

    depth: Depth
    n_lists: int
    entries: Ints
    short: Ints
    """Lists that hold something, but less than the depth and the collection allow."""
    empty: Ints
    identical: Ints
    """Lists whose first results hold an item with the query's id."""


class ListCensus:
    """The reducer that gives `ListCounts`."""

    def __init__(self, dataset: Dataset, depth: Depth, cut_ties: bool) -> None:
        self.depth = depth
        self._cut_ties = cut_ties
        self._full_length = min(depth or 0, dataset.list_length - (dataset.same_id_items is not None))
        ids = dataset.query_ids, dataset.item_ids
        # Equal row numbers do not mean the same item, and drawn queries leave themselves out already.
        can_match = dataset.query_items is None and not any(each.are_row_numbers for each in ids)
        self._ids = ids if can_match else None

    def reduce(self, block: Block) -> Ints:
        counts = []
        for lists in block.lists:
            lengths = lists.top(self.depth, self._cut_ties).lengths
            short = (lengths > 0) & (lengths < self._full_length)
            first = lists.top(min(self.depth or 10, 10), cut_ties=True)
            identical = self._count_identical(block.queries, first)
            counts.append([len(lengths), lengths.sum(), short.sum(), (lengths == 0).sum(), identical])
        return np.array(counts)

    def _count_identical(self, queries: Ints, lists: Lists) -> int:
        if self._ids is None:
            return 0
        asked = self._ids[0].texts(queries[lists.owners])
        found = self._ids[1].texts(lists.codes)
        return sum(map(str.__eq__, asked, found))

    def combine(self, parts: Sequence[Ints]) -> ListCounts:
        n_lists, *counts = np.sum(parts, axis=0).T
        return ListCounts(self.depth, int(n_lists[0]), *counts)


@dataclass(frozen=True)
class TopLists:
    """The reducer that keeps every candidate's top, with a tie across it cut at five times the depth."""

    depth: int
    cut_ties: bool

    def reduce(self, block: Block) -> list[Lists]:
        return [
            each.top(self.depth, self.cut_ties).top(5 * self.depth, cut_ties=True) for each in block.lists
        ]

    def combine(self, parts: Sequence[list[Lists]]) -> tuple[Lists, ...]:
        return tuple(map(Lists.concatenated, zip(*parts, strict=True)))


@dataclass(frozen=True)
class FirstResults:
    """Gives codes (-1 past a list's end) and ranks, each as queries × candidates × twice the depth.

    The second half is room for a tie across the depth. Tied items share a rank.
    """

    depth: int
    cut_ties: bool

    def reduce(self, block: Block) -> tuple[Ints, Ints]:
        firsts = (lists.top(self.depth, self.cut_ties).first(2 * self.depth) for lists in block.lists)
        codes, scores = (np.stack(each, axis=1) for each in zip(*firsts, strict=True))
        ranks = np.zeros(codes.shape, np.uint8)
        ranks[..., 1:] = (scores[..., 1:] != scores[..., :-1]) * np.arange(1, 2 * self.depth)
        return codes, np.maximum.accumulate(ranks, axis=2)

    def combine(self, parts: Sequence[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
        return np.concatenate([codes for codes, _ in parts]), np.concatenate([ranks for _, ranks in parts])
