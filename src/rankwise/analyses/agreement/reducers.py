"""What a comparison keeps of each block of lists."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rankwise.compute.discordance import Pair, Penalties, degrees
from rankwise.compute.lists import Lists
from rankwise.compute.rbo import rbo_of_lists
from rankwise.compute.request import Block
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate

Depth = int | None


def have_degree(candidates: Sequence[Candidate], depth: Depth) -> list[bool]:
    """Whether each candidate's lists can be compared at this depth. A run cannot with whole lists."""
    if depth is None and any(each.whole_lists for each in candidates):
        return [each.whole_lists for each in candidates]
    return [each.reaches(depth) for each in candidates]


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
            self._fill(values[:, at], lists, depth)
        return values

    def _fill(self, values: Floats, lists: Sequence[Lists], depth: Depth) -> None:
        reaches = have_degree(self.candidates, depth)
        defined = [at for at, (a, b) in enumerate(self.pairs) if reaches[a] and reaches[b]]
        if not defined:
            return
        pairs = [self.pairs[at] for at in defined]
        tops = [each.top(depth, self.cut_ties) for each in lists]
        whole = [(depth or self.n_items) >= self.n_items and each.whole_lists for each in self.candidates]
        values[:, 0, defined], values[:, 1, defined] = degrees(
            tops, pairs, self.n_codes, whole, self.penalties
        )
        for at, (a, b) in zip(defined, pairs, strict=True):
            # An unanswered query shares nothing with an answered one, even with a list too short for a pair.
            values[(tops[a].lengths == 0) != (tops[b].lengths == 0), 0, at] = 1 - self.penalties.missing
        if self.rbo_p:
            values[:, 2, defined] = np.transpose(
                [rbo_of_lists(tops[a], tops[b], self.rbo_p) for a, b in pairs]
            )

    def combine(self, parts: Sequence[Floats]) -> Floats:
        return np.concatenate(parts)


@dataclass(frozen=True)
class DegreesByGroup:
    """Whole-list degrees within disjoint groups of a sample of the items, as queries × groups × pairs.

    How their means differ shows how much the sample's own degrees owe to chance.
    """

    degrees: Degrees
    groups: Ints
    """Each item's."""
    depth: Depth = None

    def reduce(self, block: Block) -> Floats:
        groups = [self.groups[lists.codes] for lists in block.lists]
        by_group = [
            self.degrees.reduce(
                Block(
                    block.queries,
                    tuple(lists.where(of == group) for lists, of in zip(block.lists, groups, strict=True)),
                )
            )[:, 0, 0]
            for group in range(int(self.groups.max()) + 1)
        ]
        return np.stack(by_group, axis=1)

    def combine(self, parts: Sequence[Floats]) -> Floats:
        return np.concatenate(parts)


@dataclass(frozen=True)
class Lengths:
    """Gives the entries in each candidate's lists, over all queries."""

    depth: Depth
    cut_ties: bool

    def reduce(self, block: Block) -> Ints:
        return np.array([lists.top(self.depth, self.cut_ties).lengths.sum() for lists in block.lists])

    def combine(self, parts: Sequence[Ints]) -> Ints:
        return np.asarray(np.sum(parts, axis=0))


@dataclass(frozen=True)
class FirstResults:
    """Gives codes (-1 past a list's end) and scores, each as queries × candidates × depth."""

    depth: int

    def reduce(self, block: Block) -> tuple[Ints, Floats]:
        codes, scores = zip(*(lists.first(self.depth) for lists in block.lists), strict=True)
        return np.stack(codes, axis=1), np.stack(scores, axis=1)

    def combine(self, parts: Sequence[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
        return np.concatenate([codes for codes, _ in parts]), np.concatenate([scores for _, scores in parts])
