"""Queries against items, with the sums and norms that several measures share computed once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from rankwise.compute import kernels
from rankwise.data.arrays import Array, Floats, Ints

Remembered = TypeVar("Remembered")


def shared(compute: Callable[..., Remembered]) -> Callable[..., Remembered]:
    """Remembers a function of a `Side` or of `Pairs` in that object.

    Unlike `cached_property` in Python 3.11, this holds no lock that would make threads take turns.
    """

    @wraps(compute)
    def remembering(owner: "Side | Pairs", *arguments: Hashable) -> Any:
        key = compute.__name__, *arguments
        if key not in owner.memo:
            owner.memo[key] = compute(owner, *arguments)
        return owner.memo[key]

    return remembering


@dataclass(frozen=True, eq=False)
class Side:
    """Some queries or some items, as a measure sees them after its steps."""

    values: Floats
    rows: Ints
    memo: dict[Hashable, Any] = field(default_factory=dict)

    @shared
    def panels(self) -> Floats:
        return kernels.tiles.panels_of(self.values)

    @shared
    def squared_norms(self) -> Floats:
        return kernels.tiles.squared_norms(self.values)

    @shared
    def bits(self) -> Array | None:
        """Packed, if all values are 0 or 1."""
        ones = self.values == 1
        return kernels.bits.pack(ones) if (ones | (self.values == 0)).all() else None


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every query with every item."""

    queries: Side
    items: Side
    three_at_once: bool = False
    """Set where the dot product, squared l2 and l1 are best summed in one pass."""
    memo: dict[Hashable, Any] = field(default_factory=dict)

    @shared
    def sums(self, operation: int) -> Floats:
        if self.three_at_once and operation <= kernels.tiles.ABSOLUTE:
            sums: Floats = self.sums(kernels.tiles.ALL_THREE)[operation]
            return sums
        return kernels.tiles.sums(operation, self.queries.panels(), len(self.queries.rows), self.items.values)

    def squared_norms(self) -> tuple[Floats, Floats]:
        """The queries' as a vector, and the items' in a shape that broadcasts to that of `sums`."""
        return self.queries.squared_norms(), self.items.squared_norms()[None, :]

    def of(self, queries: Side, items: Side) -> "Pairs":
        """The same pairs, of other values."""
        return Pairs(queries, items)


@dataclass(frozen=True, eq=False, kw_only=True)
class ListedPairs(Pairs):
    """Item i with query owners[i] alone, as one column. It serves the bases that can be screened."""

    owners: Ints

    @shared
    def sums(self, operation: int) -> Floats:
        each = np.arange(len(self.owners))
        return kernels.tiles.paired_sums(
            operation, self.queries.values, self.owners, self.items.values, each
        )[:, None]

    def squared_norms(self) -> tuple[Floats, Floats]:
        return self.queries.squared_norms()[self.owners], self.items.squared_norms()[:, None]

    def of(self, queries: Side, items: Side) -> Pairs:
        return ListedPairs(queries, items, owners=self.owners)
