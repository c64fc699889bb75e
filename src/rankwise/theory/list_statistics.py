"""The few numbers that notes need from the lists themselves. No whole list is read through."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rankwise.compute.lists import Lists
from rankwise.compute.request import Block
from rankwise.data.arrays import Ints

HUB_DEPTH = 10


@dataclass(frozen=True)
class ListStatistics:
    """Counts over one candidate's lists."""

    n_lists: int = 0
    n_entries: int = 0
    n_tied: int = 0
    """Lists in which a tie runs across the depth."""
    longest: int = 0
    """Of the lists at that depth."""
    n_underflows: int = 0
    top_items: Ints = field(default_factory=lambda: np.empty(0, int))
    """The items at the top of all lists."""


@dataclass(frozen=True)
class ListCounter:
    """A reducer that gives `ListStatistics` for each candidate."""

    depth: int | None
    kernels: Sequence[int]
    """The candidates whose scores can underflow."""
    with_hubs: Sequence[int]
    """Those whose top items are wanted."""

    @property
    def hub_depth(self) -> int:
        return min(self.depth or HUB_DEPTH, HUB_DEPTH)

    def reduce(self, block: Block) -> list[ListStatistics]:
        return [self._count(at, lists) for at, lists in enumerate(block.lists)]

    def _count(self, at: int, lists: Lists) -> ListStatistics:
        n_tied = _count_ties_across(lists, self.depth) if self.depth else 0
        top = lists.top(self.hub_depth, cut_ties=True).codes if at in self.with_hubs else np.empty(0, int)
        return ListStatistics(
            n_lists=len(lists),
            n_entries=len(lists.codes),
            n_tied=n_tied,
            longest=int(lists.top(self.depth).lengths.max()) if n_tied else 0,
            n_underflows=_count_zeros(lists) if at in self.kernels else 0,
            top_items=top,
        )

    def combine(self, parts: Sequence[list[ListStatistics]]) -> list[ListStatistics]:
        return [
            ListStatistics(
                n_lists=sum(one.n_lists for one in each),
                n_entries=sum(one.n_entries for one in each),
                n_tied=sum(one.n_tied for one in each),
                longest=max(one.longest for one in each),
                n_underflows=sum(one.n_underflows for one in each),
                top_items=np.concatenate([one.top_items for one in each]),
            )
            for each in zip(*parts, strict=True)
        ]


def _count_ties_across(lists: Lists, depth: int) -> int:
    if depth >= len(lists.codes):
        return 0
    beyond = lists.offsets[:-1][lists.lengths > depth] + depth
    return int(np.count_nonzero(lists.scores[beyond] == lists.scores[beyond - 1]))


def _count_zeros(lists: Lists) -> int:
    """A kernel's scores are never negative, so its zeros end the list."""
    ends = zip(lists.offsets[:-1].tolist(), lists.offsets[1:].tolist(), strict=True)
    return sum(
        stop - bisect_left(range(stop), True, lo=start, key=lambda at: lists.scores[at] == 0)
        for start, stop in ends
        if stop > start and lists.scores[stop - 1] == 0
    )
