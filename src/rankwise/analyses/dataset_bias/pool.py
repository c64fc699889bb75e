"""The items of all sets as one collection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.data.rows import Rows


@dataclass(eq=False)
class Pool(Rows):
    """Beside each item's vector: its set, its row there, its class and its group of duplicates."""

    wholes: Sequence[Rows]
    vectors: Array
    sets: Ints
    rows: Ints
    classes: Ints
    groups: Ints

    def __post_init__(self) -> None:
        self.n, self.dim, self.source = len(self.vectors), self.wholes[0].dim, "the sets"
        self.are_point_sets = self.wholes[0].are_point_sets

    def read(self, start: int, stop: int) -> Array:
        return self.vectors[start:stop]

    def take(self, rows: Ints) -> Array:
        return self.vectors[rows]

    def place(self, row: int) -> str:
        return self.wholes[int(self.sets[row])].place(self.rows[row])

    def part(self, which: Array) -> "Pool":
        columns = ("vectors", "sets", "rows", "classes", "groups")
        return replace(self, **{name: getattr(self, name)[which] for name in columns})

    def in_order_of_values(self) -> "Pool":
        """So that not even rounding depends on the order of the rows or of the sets."""
        return self.part(np.lexsort((self.classes, self.groups)))
