"""A request for some queries' lists, and the block of lists that answers it."""

from dataclasses import dataclass

from rankwise.compute.lists import Lists
from rankwise.data.arrays import Ints
from rankwise.errors import InputError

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
