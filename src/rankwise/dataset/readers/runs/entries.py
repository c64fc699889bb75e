"""The entries of a run or of judgments as they were read, before any check."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.pairs import IdColumn
from rankwise.errors import Note


@dataclass(frozen=True, kw_only=True, eq=False)
class Entries:
    source: str
    query_ids: Iterable[str]
    queries: Ints
    items: IdColumn
    values: Floats
    origins: Ints
    """Each entry's line, row or position."""
    describe: Callable[[int], str]
    """An origin in words."""
    first_ranks: Floats | None = None
    """The rank column of the first entries."""
    rows: Ints | None = None
    """For a matrix: `items` as the row numbers that they are."""
    notes: tuple[Note, ...] = ()
    read_as: str = ""
    """What was read as what, where the form leaves a choice."""

    @classmethod
    def joined(cls, parts: Sequence["Entries"]) -> "Entries":
        return replace(
            parts[0],
            queries=np.concatenate([part.queries for part in parts]),
            items=IdColumn.joined([part.items for part in parts]),
            values=np.concatenate([part.values for part in parts]),
            origins=np.concatenate([part.origins for part in parts]),
        )

    def where(self, keep: Array) -> "Entries":
        return replace(
            self,
            queries=self.queries[keep],
            items=self.items.where(keep),
            values=self.values[keep],
            origins=self.origins[keep],
            first_ranks=None,
        )

    def place(self, entry: int) -> str:
        return self.describe(int(self.origins[entry]))
