"""Ranked result lists for a block of queries, in flat arrays with offsets, as in a CSR matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.errors import InputError


def offsets_of(lengths: Ints) -> NDArray[np.int64]:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: Ints, lengths: Ints) -> Ints:
    """Returns the concatenation of `arange(start, start + length)` for each start and length."""
    offsets = offsets_of(lengths)
    positions: Ints = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    return positions


@dataclass(frozen=True, eq=False)
class Lists:
    """List i is `codes[offsets[i]:offsets[i + 1]]`, best first. It may be empty.

    Larger scores are better, so a distance is negated. Equal scores tie, and stand in no promised order.
    """

    offsets: NDArray[np.int64]
    codes: NDArray[np.int32]
    scores: Floats
    _tops: dict[tuple[int, bool], "Lists"] = field(default_factory=dict, init=False, repr=False)
    """Several reducers ask for the same top."""

    @classmethod
    def from_entries(cls, n_lists: int, owners: Ints, codes: Ints, scores: Floats) -> "Lists":
        """Returns sorted lists from entries in any order. `owners` gives the list that each entry is in."""
        order = np.lexsort((-scores, owners))
        offsets = offsets_of(np.bincount(owners, minlength=n_lists))
        return cls(offsets, codes[order].astype(np.int32), scores[order])

    @classmethod
    def empty(cls, n_lists: int) -> "Lists":
        return cls(np.zeros(n_lists + 1, np.int64), np.empty(0, np.int32), np.empty(0))

    @classmethod
    def merged(cls, parts: Sequence["Lists"]) -> "Lists":
        """Returns one sorted list for each query, from its lists over different shards of the items."""
        return cls.from_entries(
            len(parts[0]),
            np.concatenate([part.owners for part in parts]),
            np.concatenate([part.codes for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )

    @classmethod
    def concatenated(cls, parts: Sequence["Lists"]) -> "Lists":
        """Returns the lists of all parts, where each part holds the next queries."""
        return cls(
            offsets_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.codes for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def owners(self) -> Ints:
        """The list that each entry is in."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def select(self, rows: Ints) -> "Lists":
        """Returns the lists numbered `rows`, in that order."""
        return self._gathered(spans(self.offsets[rows], self.lengths[rows]), self.lengths[rows])

    def where(self, keep: Array) -> "Lists":
        """Returns the lists without the entries at which `keep` is false."""
        return self._gathered(np.flatnonzero(keep), np.bincount(self.owners[keep], minlength=len(self)))

    def top(self, k: int | None, cut_ties: bool = False) -> "Lists":
        """Returns each list's top k, with a tie across rank k whole. `cut_ties` keeps its first rows."""
        if k is None or k >= int(self.lengths.max(initial=0)):
            return self
        top = self._tops.get((k, cut_ties)) or self._top(k, cut_ties)
        if top is not self:  # A list that held itself would outlive its use.
            self._tops[k, cut_ties] = top
        return top

    def _top(self, k: int, cut_ties: bool) -> "Lists":
        beyond = self.offsets[:-1] + k
        if self.lengths.min() > k and (self.scores[beyond] != self.scores[beyond - 1]).all():
            entries = (self.offsets[:-1, None] + np.arange(k)).ravel()
            return Lists(np.arange(len(self.offsets)) * k, self.codes[entries], self.scores[entries])
        lengths = np.minimum(self.lengths, k)
        long = np.flatnonzero(self.lengths > k)
        lengths[long] = (
            self._end_of_tie(self.offsets[long] + k - 1, self.offsets[long + 1]) - self.offsets[long]
        )
        keeps_all = lengths.sum() == len(self.codes)
        whole = self if keeps_all else self._gathered(spans(self.offsets[:-1], lengths), lengths)
        if not cut_ties or lengths.max() <= k:
            return whole
        order = np.lexsort((whole.codes, -whole.scores, whole.owners))
        lengths = np.minimum(lengths, k)
        return whole._gathered(order[spans(whole.offsets[:-1], lengths)], lengths)

    def filled(self, lengths: Ints, first_code: int) -> "Lists":
        """Returns lists padded to `lengths` with codes from `first_code` on. Scores are negated ranks."""
        ranks = spans(np.zeros_like(lengths), lengths)
        codes = (first_code + ranks).astype(np.int32)
        scores = -ranks.astype(np.float64)
        offsets = offsets_of(lengths)
        edges = tie_edges(self)
        real = spans(offsets[:-1], self.lengths)
        codes[real] = self.codes
        scores[real] = np.repeat(scores[real][edges[:-1]], np.diff(edges))
        return Lists(offsets, codes, scores)

    def first(self, width: int) -> tuple[Ints, Floats]:
        """Returns the first `width` codes and scores as matrices, with -1 and -inf past a list's end."""
        codes = np.full((len(self), width), -1, np.int32)
        scores = np.full((len(self), width), -np.inf)
        lengths = np.minimum(self.lengths, width)
        filled = np.arange(width) < lengths[:, None]
        entries = spans(self.offsets[:-1], lengths)
        codes[filled] = self.codes[entries]
        scores[filled] = self.scores[entries]
        return codes, scores

    def _end_of_tie(self, entries: Ints, stops: Ints) -> Ints:
        """Returns the position just past each entry's tie, by a binary search in all lists at once."""
        tied = entries
        beyond = stops
        score = self.scores[entries]
        middle = tied + 1  # Most entries tie with nothing, which the first step settles.
        while (beyond - tied > 1).any():
            equal = self.scores[middle] == score
            tied = np.where(equal, middle, tied)
            beyond = np.where(equal, beyond, middle)
            middle = (tied + beyond) // 2
        return beyond

    def _gathered(self, entries: Ints, lengths: Ints) -> "Lists":
        return Lists(offsets_of(lengths), self.codes[entries], self.scores[entries])


def tie_edges(lists: Lists) -> Ints:
    """Returns the position where each run of equal scores in a list starts, then the number of entries."""
    starts = np.ones(len(lists.scores) + 1, dtype=bool)
    np.not_equal(lists.scores[1:], lists.scores[:-1], out=starts[1:-1])
    starts[lists.offsets] = True
    return np.flatnonzero(starts)


def ties_around(lists: Lists, entries: Ints) -> tuple[Ints, Ints]:
    """Returns the start and the exclusive end of the tie that each given entry is in."""
    edges = tie_edges(lists)
    if len(edges) > len(lists.scores):
        return entries, entries + 1
    ties = np.searchsorted(edges, entries, side="right")
    return edges[ties - 1], edges[ties]


# A list entry, with the temporaries of sorting and reducing it.
BYTES_AN_ENTRY = 64


@dataclass(frozen=True)
class Request:
    queries: Ints
    depth: int | None
    """None asks for whole lists."""
    cut_ties: bool
    memory: int
    """Bytes that this request may use."""
    shard: range | None = None
    """The items to rank, if not all."""

    @property
    def memory_for_ties(self) -> int:
        # A tiny budget makes blocks small; it should not make ordinary ties an error.
        return max(self.memory, 32 << 20)


@dataclass(frozen=True)
class Block:
    """Some queries' lists, one `Lists` for each candidate."""

    queries: Ints
    lists: tuple[Lists, ...]


class TiesDoNotFit(InputError):
    """Ties across rank k outgrew a request's memory. Fewer queries at once may fit."""


def continued(first: Lists, deeper: Lists) -> Lists:
    """Returns `first` with the rest of `deeper` below it. Nothing in `deeper` can move above `first`."""
    known, keys = (each.owners.astype(np.int64) << 32 | each.codes for each in (first, deeper))
    rest = deeper.where(~np.isin(keys, known))
    ceiling = np.full(len(first), np.inf)
    np.minimum.at(ceiling, first.owners, np.nextafter(first.scores, -np.inf))
    return Lists.merged(
        [first, Lists(rest.offsets, rest.codes, np.minimum(rest.scores, ceiling[rest.owners]))]
    )
