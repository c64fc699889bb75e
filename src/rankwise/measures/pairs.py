"""Queries against items, with the sums and norms that several measures share computed once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from rankwise.compute import kernels
from rankwise.compute.kernels import operations
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.blocks import Bits, Block, Sparse, dense

Value = TypeVar("Value")


def memoized(compute: Callable[..., Value]) -> Callable[..., Value]:
    """Returns a function of a `Side` or of `Pairs` that caches its results in that object.

    Unlike `cached_property` in Python 3.11, this holds no lock that would make threads take turns.
    """

    @wraps(compute)
    def cached(owner: "Side | Pairs", *arguments: Hashable) -> Any:
        key = compute.__name__, *arguments
        if key not in owner.memo:
            owner.memo[key] = compute(owner, *arguments)
        return owner.memo[key]

    return cached


def as_floats(values: Array) -> Array:
    """Returns the values C-ordered, in float32 if that is their type, else in float64."""
    return np.ascontiguousarray(values, dtype=np.float32 if values.dtype == np.float32 else np.float64)


@dataclass(frozen=True, eq=False)
class Side:
    """Some queries or some items, as a measure sees them after its steps."""

    block: Block
    """Finite. Sparse rows hold float64 and int64; a dense array may still have its stored type."""
    rows: Ints
    memo: dict[Hashable, Any] = field(default_factory=dict)

    @property
    @memoized
    def values(self) -> Floats:
        """The vectors as a dense float64 array."""
        values = dense(self.block)
        return values if values.dtype.kind == "O" else np.ascontiguousarray(values, dtype=np.float64)

    @property
    def floats(self) -> Array:
        """The vectors as a dense array: float32 if that is their type, else float64."""
        return (
            as_floats(self.block)
            if isinstance(self.block, np.ndarray) and self.block.dtype == np.float32
            else self.values
        )

    @property
    def entries(self) -> Floats:
        """All values that are not 0, and perhaps zeros, in any shape."""
        return self.block.values if isinstance(self.block, Sparse) else self.values

    @memoized
    def panels(self) -> Floats:
        return kernels.tiles.panels_of(self.values)

    @memoized
    def points(self) -> tuple[Floats, Ints]:
        """Returns the points of all point sets in one array, and the offsets of the sets in it."""
        return np.ascontiguousarray(np.concatenate(list(self.values))), np.cumsum([0, *map(len, self.values)])

    @memoized
    def inverted(self) -> "kernels.sparse.Inverted":
        return kernels.sparse.inverted(self.sparse())

    def sparse(self) -> Sparse:
        return self.block if isinstance(self.block, Sparse) else Sparse.of(self.values)

    @memoized
    def squared_norms(self) -> Floats:
        if isinstance(self.block, Bits):
            ones: Floats = np.bitwise_count(self.block.packed).sum(axis=1, dtype=np.float64)
            return ones
        if isinstance(self.block, Sparse):
            return kernels.sparse.squared_norms(self.block)
        return kernels.tiles.squared_norms(self.floats)

    @memoized
    def words(self) -> Array | None:
        """Returns the rows as bits packed into uint64, or None unless all values are 0 or 1."""
        if isinstance(self.block, Bits):
            return self.block.words()
        ones = self.values == 1
        return Bits.of(ones).words() if (ones | (self.values == 0)).all() else None

    @memoized
    def is_binary(self) -> bool:
        if isinstance(self.block, Sparse):
            return bool((self.block.values == 1).all())
        return self.words() is not None

    def per_row(self, combine: np.ufunc) -> Floats:
        """Returns `combine.reduce` of each row. Repeated zeros must not change it, as with the maximum."""
        block = self.block
        if not isinstance(block, Sparse):
            return np.asarray(combine.reduce(self.values, axis=1))
        combined = block.per_row(combine, block.values)
        return np.where(block.counts < block.dim, combine(combined, 0), combined)

    def lengths(self) -> Floats:
        """Returns each row's Euclidean norm, even where its square would leave float64's range."""
        if isinstance(self.block, Bits):
            return np.sqrt(self.squared_norms())
        if isinstance(self.block, Sparse):
            lengths = np.sqrt(self.squared_norms())
            extreme = _extreme(lengths)
            rows = self.block[extreme]
            with np.errstate(over="ignore"):
                lengths[extreme] = rows.per_row(np.hypot, np.abs(rows.values))
            return lengths
        return lengths_of(self.values)

    def used_columns(self) -> Floats:
        """Returns the rows as a dense array. Sparse rows lose the columns that hold only zeros."""
        block = self.block
        return block.within(np.union1d(block.columns, [0])) if isinstance(block, Sparse) else self.values


def _extreme(lengths: Floats) -> Ints:
    return np.flatnonzero(~((lengths > 1e-150) & (lengths < 1e150)))


def lengths_of(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        lengths: Floats = np.linalg.norm(values, axis=1)
        # hypot is slow, but needs no squares, which here would leave float64's range.
        extreme = _extreme(lengths)
        lengths[extreme] = np.hypot.reduce(values[extreme], axis=1, initial=0)
    return lengths


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every query with every item."""

    queries: Side
    items: Side
    three_at_once: bool = False
    """Set where the dot product, squared l2 and l1 are best summed in one pass."""
    memo: dict[Hashable, Any] = field(default_factory=dict)

    @memoized
    def sums(self, operation: int) -> Floats:
        """Returns `operation` summed over the coordinates, as queries × items, whatever their form."""
        queries = self.queries
        items = self.items
        if isinstance(items.block, Sparse):
            return kernels.sparse.sums(operation, queries.inverted(), len(queries.rows), items.block)
        if isinstance(items.block, Bits) and queries.is_binary():
            return self.binary_sums(operation)
        if self.three_at_once and operation <= operations.ABSOLUTE:
            sums: Floats = self.sums(operations.ALL_THREE)[operation]
            return sums
        return kernels.tiles.sums(operation, queries.panels(), len(queries.rows), items.values)

    @memoized
    def binary_sums(self, operation: int) -> Floats:
        """Returns `sums` for vectors of zeros and ones, from the counts of shared or of differing bits."""
        wants_shared = operation in (operations.DOT, operations.SMALLER)
        if isinstance(self.items.block, Sparse):
            if wants_shared:
                return self.sums(operations.DOT)
            differing = self._ones() - 2 * self.sums(operations.DOT)
        elif wants_shared:
            both = self._ones()  # Changed in place: fresh arrays would cost more than the counting.
            both -= self._differing_bits()
            both *= 0.5
            return both
        else:
            differing = self._differing_bits().astype(np.float64)
        return np.minimum(differing, 1) if operation == operations.LARGEST else differing

    @memoized
    def _differing_bits(self) -> Array:
        queries = self.queries.words()
        items = self.items.words()
        assert queries is not None and items is not None
        return kernels.integers.differing_bits(queries, items)

    def _ones(self) -> Floats:
        return self.queries.squared_norms()[:, None] + self.items.squared_norms()

    def squared_norms(self) -> tuple[Floats, Floats]:
        """Returns the queries' squared norms as a vector, and the items' shaped to broadcast with `sums`."""
        return self.queries.squared_norms(), self.items.squared_norms()[None, :]

    def of(self, queries: Side, items: Side) -> "Pairs":
        """Returns the same pairing of queries and items, with other vectors."""
        return Pairs(queries, items)

    def places(self, marked: Array) -> tuple[Ints, Ints]:
        """Returns the query and item indices of the true cells in a mask shaped as `sums`."""
        queries, items = np.nonzero(marked)
        return queries, items


@dataclass(frozen=True, eq=False, kw_only=True)
class ListedPairs(Pairs):
    """Item i with query owners[i] alone, as one column. It serves the bases that can be screened."""

    owners: Ints

    @memoized
    def sums(self, operation: int) -> Floats:
        sums = kernels.tiles.paired_sums(operation, self.queries.values, self.owners, self.items.floats)
        return sums[:, None]

    def squared_norms(self) -> tuple[Floats, Floats]:
        return self.queries.squared_norms()[self.owners], self.items.squared_norms()[:, None]

    def of(self, queries: Side, items: Side) -> Pairs:
        return ListedPairs(queries, items, owners=self.owners)

    def places(self, marked: Array) -> tuple[Ints, Ints]:
        items = np.flatnonzero(marked)
        return self.owners[items], items
