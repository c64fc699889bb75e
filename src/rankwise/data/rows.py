"""The vectors of a collection, read a block at a time so that they need not fit in memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.blocks import Bits, Block, Compact, Form, Sparse, dense, form_of
from rankwise.errors import InputError
from rankwise.limits import MAX_DIMENSIONS
from rankwise.wording import counted

_VALUES_PER_BLOCK = 1 << 21


def draw_rows(n: int, size: int, seed: int) -> Ints:
    """Returns a uniform sample of `size` of the n row numbers, or all of them, in ascending order."""
    return np.sort(np.random.default_rng(seed).choice(n, min(size, n), replace=False))


class Rows(ABC):
    """`n` rows of `dim` numbers. Reads are thread-safe, and rows in a file pickle as its path."""

    n: int
    dim: int
    source: str
    """What messages call it: a path, or words such as "the queries"."""
    paths: tuple[Path, ...] = ()
    """The absolute paths that a worker on another machine must see."""
    are_point_sets = False

    @abstractmethod
    def read(self, start: int, stop: int) -> Array:
        """Returns rows `start` to `stop` in their stored type. Callers do not write to them."""

    @abstractmethod
    def take(self, rows: Ints) -> Array:
        """Returns the given rows, in the given order."""

    @property
    def bits(self) -> int:
        """The bits stored for one coordinate. Floats count as at most 32, as no search system keeps more."""
        block = self.compact
        if isinstance(block, Bits):
            return 1
        dtype = (self.read(0, 1) if block is None else block.values).dtype
        if dtype.kind == "b":
            return 1
        return 8 * dtype.itemsize if dtype.kind in "iu" else min(32, 8 * dtype.itemsize)

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, Array]]:
        """Yields (first row's number, block of rows) in order. The reader chooses the blocks' sizes."""
        stop = self.n if stop is None else stop
        step = max(1, _VALUES_PER_BLOCK // max(1, self.dim))
        for first in range(start, stop, step):
            yield first, self.read(first, min(first + step, stop))

    def even_blocks(self, size: int, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, Array]]:
        """Yields as `blocks` does, with `size` rows in all blocks but the last."""
        held: list[Array] = []
        for _, block in self.blocks(start, stop):
            while len(block):
                room = size - sum(map(len, held))
                held.append(block[:room])
                if len(block) >= room:
                    yield start, held[0] if len(held) == 1 else np.concatenate(held)
                    start = start + size
                    held = []
                block = block[room:]
        if held:
            yield start, np.concatenate(held)

    @property
    def compact(self) -> Compact | None:
        """All rows, if they are kept sparse or as packed bits. `read` and `take` make them dense."""
        return None

    @property
    def form(self) -> Form:
        return form_of(self.compact)

    def as_stored(self, rows: Ints) -> Block:
        """Returns the given rows as `take` does, but sparse rows and bits are not made dense."""
        return self.take(rows) if self.compact is None else self.compact[rows]

    def finite(self, block: Block, rows: Ints | range) -> Block:
        """Returns the block, not made dense, or raises at a NaN or an infinity. `rows` numbers its rows."""
        if isinstance(block, Sparse):
            with np.errstate(over="ignore"):
                values = np.ascontiguousarray(block.values, dtype=np.float64)
            if not (finite := np.isfinite(values)).all():
                at = finite.argmin()
                raise self._not_finite(rows[block.owners[at]], block.columns[at], values[at])
            return Sparse(block.offsets.astype(np.int64), block.columns.astype(np.int64), values, block.dim)
        if isinstance(block, Bits) or block.dtype.kind != "f":
            return block
        return block if block.itemsize in (4, 8) and np.isfinite(block).all() else self.checked(block, rows)

    def place(self, row: int) -> str:
        """Returns a row's name for messages, such as "items.npy, row 7"."""
        return f"{self.source}, row {row}"

    def floats(self, rows: Ints | None = None) -> Floats:
        """Returns the given rows, or all, as finite float64."""
        rows = np.arange(self.n) if rows is None else rows
        return self.checked(self.take(rows), rows)

    def checked(self, block: Array, rows: Ints | range) -> Floats:
        """Returns the block as float64, or raises at a NaN or an infinity. `rows` numbers its rows."""
        if block.dtype.kind == "O":  # Point sets, which were checked when they were read.
            return block
        with np.errstate(over="ignore"):
            values = np.ascontiguousarray(block, dtype=np.float64)
        if block.dtype.kind == "f" and not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            raise self._not_finite(rows[row], column, values[row, column])
        return values

    def _not_finite(self, row: int, column: int, value: float) -> InputError:
        fault = "NaN" if np.isnan(value) else "infinite"
        return InputError(
            f"{self.place(row)}, column {column} (counted from 0) is {fault}. Fix or drop the row."
        )


class ArrayRows(Rows):
    """Rows of a two-dimensional array."""

    def __init__(self, array: Array, source: str) -> None:
        self._array = array
        self.n, self.dim = array.shape
        self.source = source

    def read(self, start: int, stop: int) -> Array:
        return self._array[start:stop]

    def take(self, rows: Ints) -> Array:
        return self._array[rows]


class PointSets(ArrayRows):
    """Items that are sets of points. A block is an object array of finite float64 (points, dim) arrays."""

    are_point_sets = True

    def __init__(self, sets: Sequence[Floats], source: str) -> None:
        self._array = np.fromiter(sets, dtype=object, count=len(sets))
        self.n = len(sets)
        self.dim = sets[0].shape[1]
        self.source = source


class CompactRows(Rows):
    """Sparse rows or packed bits, in memory."""

    def __init__(self, block: Compact, source: str) -> None:
        self._block = block
        self.n = len(block)
        self.dim = block.dim
        self.source = source

    @property
    def compact(self) -> Compact:
        return self._block

    def read(self, start: int, stop: int) -> Array:
        refuse_dense(self.dim, self.source, "this command")
        return self.compact[start:stop].dense()

    def take(self, rows: Ints) -> Array:
        refuse_dense(self.dim, self.source, "this command")
        return self.compact[rows].dense()


class PackedBits(CompactRows):
    """Rows of `n_bits` zeros and ones, from bytes as `np.packbits(ones, axis=1)` gives them."""

    def __init__(self, packed: Array, n_bits: int, source: str) -> None:
        super().__init__(Bits.first(n_bits, packed), source)


def refuse_dense(dim: int, source: str, needed_by: str) -> None:
    """Refuses to make dense vectors of sparse rows or bits that are too wide for it."""
    if dim > MAX_DIMENSIONS:
        raise InputError(
            f"There are {dim:,} dimensions in {source}, but {needed_by} needs dense vectors, whose limit is "
            f"{MAX_DIMENSIONS:,}. dot, cosine, l1, l2 and the set measures take any width in "
            "compare, evaluate and search."
        )


class Subset(Rows):
    """Some rows of a collection, in memory. Messages give their rows in the whole."""

    def __init__(self, whole: Rows, rows: Ints) -> None:
        self._block = whole.as_stored(rows)
        self._whole = whole
        self._rows = rows
        self.n = len(rows)
        self.dim = whole.dim
        self.source = whole.source
        self.are_point_sets = whole.are_point_sets

    @property
    def compact(self) -> Compact | None:
        return None if isinstance(self._block, np.ndarray) else self._block

    def read(self, start: int, stop: int) -> Array:
        return dense(self._block[start:stop])

    def take(self, rows: Ints) -> Array:
        return dense(self._block[rows])

    def place(self, row: int) -> str:
        return self._whole.place(self._rows[row])


def check_two_items(items: Rows) -> None:
    if items.n < 2:
        raise InputError(f"{items.source} has only one row. An order needs at least two items.")


def check_widths(items: Rows, queries: Rows) -> None:
    if items.dim != queries.dim:
        raise InputError(
            f"The widths differ: {items.source} has {counted(items.dim, 'dimension')}, but {queries.source} "
            f"has {queries.dim:,}. Queries and items must come from the same model."
        )
