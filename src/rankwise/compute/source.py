"""The one interface over vectors under measures, score matrices and runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rankwise.compute.executor import Resources
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Ints
from rankwise.data.ids import Ids
from rankwise.errors import InputError, Note

# A list entry, with the temporaries of sorting and reducing it.
BYTES_AN_ENTRY = 64
_ENTRIES_A_BLOCK = 1 << 20


@dataclass(frozen=True)
class Block:
    """Some queries' lists under every name."""

    queries: Ints
    lists: tuple[Lists, ...]


@dataclass(frozen=True)
class Request:
    queries: Ints
    depth: int | None
    """None asks for whole lists."""
    cut_ties: bool
    memory: int
    """Bytes that this request may use."""
    shard: range | None = None
    """The items to rank, if not all. A shard's lists come in one block, to be merged and finished."""

    @property
    def memory_for_ties(self) -> int:
        # A tiny budget makes blocks small; it should not make ordinary ties an error.
        return max(self.memory, 32 << 20)


class TiesDoNotFit(InputError):
    """Ties across rank k outgrew a request's memory. Fewer queries at once may fit."""


@dataclass(frozen=True)
class Candidate:
    """One of the things compared: a measure, a model under a measure, a score matrix or a run."""

    name: str
    larger_is_closer: bool = True
    """False when the lists' scores are its own values negated."""
    truncated: bool = False
    """Its lists do not hold the whole collection, even at depth None."""
    reach: int | None = None
    """For a rescored list: its depth, beyond which a truncated one has no degree."""
    bytes: int | None = None
    """Stored for each vector."""
    is_random: bool = False

    def reaches(self, depth: int | None) -> bool:
        return self.reach is None or not self.truncated or (depth is not None and depth <= self.reach)


class Rankings(ABC):
    """Gives, for a block of queries and a depth, every candidate's lists."""

    candidates: tuple[Candidate, ...]
    item_ids: Ids
    query_ids: Ids
    own_items: Ints | None = None
    """For queries drawn from the collection: the item that each is, which its lists leave out."""
    notes: tuple[Note, ...] = ()
    paths: tuple[Path, ...] = ()
    """Files that `fetch` reads."""

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @abstractmethod
    def fetch(self, request: Request) -> Iterator[Block]:
        """The lists of the request's queries, in their order, in one block or several.

        Lists may run deeper than asked, but never split a tie unless the request cuts ties.
        """

    def finish(self, block: Block, request: Request) -> Block:
        """What remains to be done once the shards' lists are merged."""
        return block

    def longest_list(self, depth: int | None) -> int:
        """The entries to expect in a fetched list."""
        return min(depth or len(self.item_ids), len(self.item_ids))

    def least_memory(self, depth: int | None) -> int:
        """The bytes that one query needs, where they can be many."""
        return 0

    def plan(self, queries: Ints, depth: int | None, resources: Resources) -> tuple[list[Ints], list[range]]:
        """Splits the work into groups of queries and, where it pays, shards of items."""
        entries = min(_ENTRIES_A_BLOCK, resources.memory_a_worker // BYTES_AN_ENTRY)
        size = max(1, entries // max(1, self.longest_list(depth) * len(self.candidates)))
        return np.split(queries, range(size, len(queries), size)), []
