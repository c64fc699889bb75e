"""The forms that a block of vectors takes: a dense array, sparse rows, or packed bits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints


class Form(Enum):
    DENSE = "dense"
    """Also point sets, which come as an array of arrays."""
    SPARSE = "sparse"
    BITS = "bits"


@dataclass(frozen=True, eq=False)
class Sparse:
    """Row i has `values[offsets[i]:offsets[i + 1]]`, none of them zero, in ascending `columns`."""

    offsets: Ints
    columns: Ints
    values: Array
    dim: int

    @classmethod
    def of(cls, dense: Array) -> "Sparse":
        rows, columns = np.nonzero(dense)
        offsets = np.searchsorted(rows, np.arange(len(dense) + 1))
        return cls(offsets, np.ascontiguousarray(columns), dense[rows, columns], dense.shape[1])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Ints | slice) -> "Sparse":
        entries: Ints | slice
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            entries = slice(self.offsets[start], self.offsets[stop])
            offsets = self.offsets[start : stop + 1] - self.offsets[start]
        else:
            counts = self.offsets[rows + 1] - self.offsets[rows]
            offsets = np.concatenate([[0], np.cumsum(counts)])
            entries = np.arange(offsets[-1]) + np.repeat(self.offsets[rows] - offsets[:-1], counts)
        return Sparse(offsets, self.columns[entries], self.values[entries], self.dim)

    @property
    def counts(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Ints:
        """The row that each value is in."""
        return np.repeat(np.arange(len(self)), self.counts)

    def dense(self) -> Array:
        dense = np.zeros((len(self), self.dim), self.values.dtype)
        dense[self.owners, self.columns] = self.values
        return dense

    def with_values(self, values: Array) -> "Sparse":
        """Returns the same rows with `values` in place of the stored ones, and any zeros dropped."""
        if values.all():
            return replace(self, values=values)
        kept = np.flatnonzero(values)
        return Sparse(np.searchsorted(kept, self.offsets), self.columns[kept], values[kept], self.dim)

    def per_row(self, combine: np.ufunc, values: Array) -> Array:
        """Returns `combine.reduce` over each row's part of `values`, and 0 for an empty row."""
        filled = self.counts > 0
        out = np.zeros(len(self), values.dtype)
        out[filled] = combine.reduceat(values, self.offsets[:-1][filled])
        return out

    def within(self, columns: Ints) -> Floats:
        """Returns a dense array of only these ascending columns, which must include all that are in use."""
        return replace(self, columns=np.searchsorted(columns, self.columns), dim=len(columns)).dense()


@dataclass(frozen=True, eq=False)
class Bits:
    """Rows of `dim` zeros and ones, 8 to a byte with the most significant first. Spare bits are 0."""

    packed: Array
    dim: int

    @classmethod
    def of(cls, ones: Array) -> "Bits":
        return cls(np.packbits(ones, axis=1), ones.shape[1])

    @classmethod
    def first(cls, dim: int, packed: Array) -> "Bits":
        """Returns the first `dim` bits of each row of bytes."""
        packed = packed[:, : -(-dim // 8)]
        if dim % 8:
            packed = packed.copy()
            packed[:, -1] &= 0xFF00 >> dim % 8 & 0xFF
        return cls(packed, dim)

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, rows: Ints | slice) -> "Bits":
        return Bits(self.packed[rows], self.dim)

    def dense(self) -> Array:
        return np.unpackbits(self.packed, axis=1, count=self.dim).view(bool)

    def words(self) -> Array:
        """Returns the rows packed into uint64, padded with zeros."""
        padded = np.zeros((len(self), -(-self.dim // 64) * 8), np.uint8)
        padded[:, : self.packed.shape[1]] = self.packed
        return padded.view(np.uint64)


Compact = Sparse | Bits
Block = Array | Sparse | Bits


def form_of(block: Block | None) -> Form:
    return Form.SPARSE if isinstance(block, Sparse) else Form.BITS if isinstance(block, Bits) else Form.DENSE


def dense(block: Block) -> Array:
    return block if isinstance(block, np.ndarray) else block.dense()


def stacked(blocks: Sequence[Compact | None]) -> Compact | None:
    """Returns the blocks' rows as one block, or None unless all are sparse or all are bits."""
    sparse = [block for block in blocks if isinstance(block, Sparse)]
    bits = [block for block in blocks if isinstance(block, Bits)]
    if len(bits) == len(blocks):
        return Bits(np.concatenate([block.packed for block in bits]), bits[0].dim)
    if len(sparse) < len(blocks):
        return None
    return Sparse(
        np.cumsum(np.concatenate([[0], *(block.counts for block in sparse)])),
        np.concatenate([block.columns for block in sparse]),
        np.concatenate([block.values for block in sparse]),
        sparse[0].dim,
    )
