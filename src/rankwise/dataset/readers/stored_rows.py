"""Base classes for arrays and rows that stay in a file until they are read."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.data.blocks import Compact
from rankwise.data.rows import ArrayRows, Rows
from rankwise.dataset.readers.opening import NoRowsError
from rankwise.limits import MAX_DIMENSIONS, MAX_ITEMS, MAX_SPARSE_DIMENSIONS, refuse_past


def check_shape(shape: tuple[int, ...], source: str, is_dense: bool = True) -> None:
    """Refuses an array that is empty or past the limits. Its first axis counts the items."""
    if 0 in shape:
        raise NoRowsError(f"{source} is empty: its shape is {shape}.")
    refuse_past(MAX_ITEMS, shape[0], "rows", source)
    refuse_past(
        MAX_DIMENSIONS if is_dense else MAX_SPARSE_DIMENSIONS, math.prod(shape[1:]), "dimensions", source
    )


def flattened(items: Array) -> Array:
    """The array with each item flattened to one row, in this machine's byte order."""
    rows = np.asarray(items).reshape(len(items), math.prod(items.shape[1:]))
    return rows.astype(rows.dtype.newbyteorder("="), copy=False)


class StoredRows(Rows):
    """Rows in one file. No file stays open between reads, since a folder may have thousands of shards."""

    def __init__(self, path: Path, shape: tuple[int, ...], source: str, is_dense: bool = True) -> None:
        check_shape(shape, source, is_dense)
        self.n = shape[0]
        self.dim = math.prod(shape[1:])
        self.source = source
        self.paths = (path.absolute(),)

    def take(self, rows: Ints) -> Array:
        """These rows, read in ranges of close neighbours: HDF5's own selection takes quadratic time."""
        distinct, order = np.unique(rows, return_inverse=True)
        pieces = [self.read(0, 0)]
        for run in filter(len, np.split(distinct, np.flatnonzero(np.diff(distinct) > 64) + 1)):
            for first, block in self.blocks(int(run[0]), int(run[-1]) + 1):
                low, high = np.searchsorted(run, [first, first + len(block)])
                pieces.append(block[run[low:high] - first])
        return np.concatenate(pieces)[order]


class LoadedRows(StoredRows):
    """Rows that can only be loaded whole. They load on the first read, and again after unpickling."""

    def __init__(
        self, path: Path, shape: tuple[int, ...], source: str, load: Callable[[], Rows], is_dense: bool = True
    ) -> None:
        super().__init__(path, shape, source, is_dense)
        self._load = load
        self._is_dense = is_dense
        self._lock = threading.Lock()
        self._rows: Rows | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LoadedRows, (self.paths[0], (self.n, self.dim), self.source, self._load, self._is_dense)

    @property
    def compact(self) -> Compact | None:
        return None if self._is_dense else self._loaded().compact

    def read(self, start: int, stop: int) -> Array:
        return self._loaded().read(start, stop)

    def take(self, rows: Ints) -> Array:
        return self._loaded().take(rows)

    def _loaded(self) -> Rows:
        with self._lock:
            self._rows = self._rows or self._load()
            return self._rows


class StoredArray(ABC):
    """An array in a file, whose shape and type are known before its values are read."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __init__(self, path: Path, key: str | None = None) -> None:
        self.path = path.absolute()
        self.source = str(path) if key is None else f"{path}:{key}"
        self._key = key

    @abstractmethod
    def values(self) -> Array:
        """The whole array."""

    def rows(self) -> Rows:
        """Its items as flat rows. A format that can be read in parts overrides this."""
        return LoadedRows(self.path, self.shape, self.source, self._load)

    def _load(self) -> Rows:
        return ArrayRows(flattened(self.values()), self.source)


class SlicedRows(StoredRows):
    """The rows of a stored array, of which `part` reads any range."""

    def __init__(self, array: StoredArray, part: Callable[[slice], Array]) -> None:
        super().__init__(array.path, array.shape, array.source)
        self._part = part

    def read(self, start: int, stop: int) -> Array:
        return flattened(self._part(slice(start, stop)))
