"""Vectors that stream from a Parquet or Arrow file."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rankwise.data.arrays import Array, Ints
from rankwise.dataset.readers.opening import reading
from rankwise.dataset.readers.stored_rows import StoredRows
from rankwise.dataset.readers.tables.columnar import ColumnarFile, as_numbers
from rankwise.errors import InputError

_VALUES_A_BATCH = 1 << 18


@dataclass
class _Cursor:
    """A pass over the file: `batch` holds the rows from `start` on, and `rest` those after it."""

    start: int
    rest: Iterator[Any]
    batch: Any = ()


class ColumnarRows(StoredRows):
    """A row within a row group can be reached only by decoding the rows before it.

    So each thread keeps its cursor, and carries on from there unless a later row group is a closer start.
    """

    def __init__(self, file: ColumnarFile, columns: list[int], dim: int) -> None:
        super().__init__(file.path, (file.n_rows, dim), file.source)
        self._file = file
        self._columns = columns
        self._thread = threading.local()
        self._in_lists = file.holds_lists(columns[0])
        types = {file.types[j].value_type if self._in_lists else file.types[j] for j in columns}
        self._dtype = np.dtype(np.float32 if types <= {pa.float16(), pa.float32()} else np.float64)
        if self._in_lists and types <= {pa.int8(), pa.uint8()}:  # Quantised values, or packed bits.
            self._dtype = np.dtype(str(*types))
        self._are_plain_floats = types <= {pa.float32(), pa.float64()}
        # Each column of each batch has a fixed cost, so batches of many columns must not be too short.
        self._batch_rows = max(_VALUES_A_BATCH // dim, 1 if self._in_lists else 1024)

    def __reduce__(self) -> tuple[Any, ...]:
        return ColumnarRows, (self._file, self._columns, self.dim)

    def read(self, start: int, stop: int) -> Array:
        stop = min(stop, self.n)
        block = np.empty((max(stop - start, 0), self.dim), self._dtype)
        cursor = self._cursor_before(start)
        row = start
        with reading(self.source, self._file.format_name):
            while row < stop:
                while row >= cursor.start + len(cursor.batch):
                    cursor.start += len(cursor.batch)
                    cursor.batch = next(cursor.rest, None)
                    if cursor.batch is None:
                        raise self._file.cut_short()
                piece = cursor.batch.slice(row - cursor.start, stop - row)
                block[row - start : row - start + len(piece)] = self._matrix(piece, row)
                row += len(piece)
        self._thread.cursor = cursor if stop < self.n else None
        return block

    def take(self, rows: Ints) -> Array:
        taken = super().take(rows)
        self._thread.cursor = None  # It holds the file open, and a folder may have thousands.
        return taken

    def _cursor_before(self, row: int) -> _Cursor:
        cursor: _Cursor | None = vars(self._thread).pop("cursor", None)
        group = int(np.searchsorted(self._file.group_starts, row, side="right")) - 1
        first = int(self._file.group_starts[group])
        if cursor and cursor.start <= row and first <= cursor.start + len(cursor.batch):
            return cursor
        return _Cursor(first, self._file.batches(self._columns, self._batch_rows, group))

    def _matrix(self, batch: Any, first_row: int) -> Array:
        if not self._in_lists:
            if self._are_plain_floats:
                return np.asarray(batch.to_tensor(null_to_nan=True).to_numpy())
            return np.array([as_numbers(column) for column in batch.columns], self._dtype).T
        lists = batch.column(0)
        lengths = np.nan_to_num(as_numbers(lists.value_lengths())).astype(np.int64)
        if (ragged := np.flatnonzero(lengths != self.dim)).size:
            raise InputError(
                f"{self.source}, row {first_row + ragged[0]} (counted from 0) has {lengths[ragged[0]]:,} "
                f"numbers, but the first row has {self.dim:,}. Every vector must have the same length."
            )
        matrix = as_numbers(lists.flatten()).reshape(-1, self.dim)
        if matrix.dtype.kind == "f" and self._dtype.kind != "f":  # A null, which a byte cannot hold as NaN.
            self.checked(matrix, range(first_row, first_row + len(matrix)))
        return matrix
