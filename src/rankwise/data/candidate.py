"""What the analyses know of a system: its name, its cost and what its lists are like."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Cost:
    bytes: int | None = None
    """What one vector takes in memory as it is stored, if that is known."""
    disk_bytes: int | None = None
    """What its original takes, where that is kept for rescoring."""
    rescored: int = 0
    """The items that are scored a second time for each query."""
    reranked: int = 0
    """The items that a cross-encoder reads for each query."""
    query_ms: float | None = None
    """The time that models take to encode a query and to rerank its results, if any do."""
    fixed_bytes: int = 0
    """What codebooks and rotations take, whatever the number of vectors."""
    n_vectors: int | None = None
    """The size of its index, where documents are cut into chunks and so candidates differ in that."""
    tokens: int | None = None
    """About how many a model reads to embed those chunks."""

    @property
    def total_bytes(self) -> int | None:
        return self.bytes * self.n_vectors if self.bytes and self.n_vectors else None

    @property
    def size(self) -> int | None:
        """The bytes that are compared: of the whole index with chunks, and else of one vector."""
        return self.total_bytes or self.bytes

    @property
    def order(self) -> tuple[float, int, int]:
        """Returns a sort key that puts the cheapest first, and an unknown cost last."""
        return self.size or math.inf, self.reranked, self.rescored

    def is_below(self, other: "Cost") -> bool:
        """Whether it is known to be strictly cheaper."""
        are_known = self.bytes is not None and other.bytes is not None
        # A smaller index does not make up for a cross-encoder at every query.
        return are_known and self.reranked <= other.reranked and self.order < other.order


@dataclass(frozen=True)
class Candidate:
    """One of the things compared. Results keep this, and not the system with its data."""

    name: str
    cost: Cost = Cost()
    larger_is_closer: bool = True
    """False when the lists' scores are its own values negated."""
    whole_lists: bool = True
    """Whether it can rank the whole collection."""
    lists_every_item: bool = False
    """Whether it is a run whose lists, which are taken as given, all hold the whole collection."""
    max_depth: int | None = None
    """The depth beyond which it has no degree, because its lists end there by design."""
    tie_rule: str = "mean"
    """How metrics order its tied items, unless the user says."""
    is_random: bool = False
    has_order: bool = True
    """False if it searches the chunks of a single document. Then it has no degree, which is on documents."""
    chunking: tuple[str, int, int] | None = None
    """If it searches chunks that were cut here: its name without them, their size and their overlap."""

    @property
    def ranks_every_item(self) -> bool:
        return self.whole_lists or self.lists_every_item

    def reaches(self, depth: int | None) -> bool:
        return self.max_depth is None or (depth is not None and depth <= self.max_depth)


@dataclass(frozen=True)
class Incumbent:
    """The candidate that the user is taken to have today, and that stays unless another is shown to win."""

    index: int
    why: Literal["named", "original", "preset"]
    """--baseline names it; all others are compressed forms of it; or it is a preset's usual measure."""
