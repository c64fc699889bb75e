"""Vectors that stream from a Parquet file."""

import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.errors import InputError
from rankwise.io.arrays.stored_rows import StoredRows
from rankwise.io.opening import reading
from rankwise.io.read_options import Contents, ReadOptions
from rankwise.io.tables.arrow_stream import stream_values
from rankwise.io.tables.parquet import ParquetFile
from rankwise.io.tables.roles import assign_roles, contents_by_roles, table_contents

_ROWS_FOR_ROLES = 200
_MOST_ROWS_BY_NUMBER = 50_000
_READING_OVER_SKIPPING = 3
"""About how many rows DuckDB skips in the time that it takes to read one."""


def parquet_contents(path: Path, options: ReadOptions) -> Contents:
    file = ParquetFile(path)
    top = file.table(most_rows=_ROWS_FOR_ROLES)
    roles = assign_roles(top, options)
    if not all(map(file.holds_lists if roles.in_cells else file.holds_numbers, roles.vectors)):
        return table_contents(file.table(), options)  # Numbers written as text.
    dim = top.vectors(roles.vectors[0]).shape[1] if roles.in_cells else len(roles.vectors)
    rows = ParquetRows(file, roles.vectors, dim)
    return contents_by_roles(rows, top, roles, options, lambda column: (file.table([column]), 0))


class _Cursor:
    """A query in progress, which gives as many rows as are asked for."""

    def __init__(
        self, pieces: Iterator[Array], position: int, dim: int, dtype: np.dtype[np.floating]
    ) -> None:
        self.position = position
        self._pieces, self._dim = pieces, dim
        self._pending: Array = np.empty(0, dtype)

    def fetch(self, count: int) -> Array | None:
        values = np.empty(count * self._dim, self._pending.dtype)
        filled = 0
        while filled < len(values):
            if not len(self._pending):
                if (piece := next(self._pieces, None)) is None:
                    return None
                self._pending = piece
            size = min(len(self._pending), len(values) - filled)
            values[filled : filled + size] = self._pending[:size]
            self._pending, filled = self._pending[size:], filled + size
        self.position += count
        return values.reshape(count, self._dim)


class ParquetRows(StoredRows):
    """A query can start within a row group only by decoding the rows before.

    So each thread keeps its query open, and carries on from there when its next rows are close ahead.
    """

    def __init__(self, file: ParquetFile, columns: list[int], dim: int) -> None:
        super().__init__(file.path, (file.n_rows, dim), file.source)
        self._file, self._columns = file, columns
        self._thread = threading.local()
        single = all(file.types[column].startswith("FLOAT") for column in columns)
        self._dtype: np.dtype[np.floating] = np.dtype(np.float32 if single else np.float64)
        kind = "FLOAT" if single else "DOUBLE"
        if file.holds_lists(columns[0]):
            cell = f"#{columns[0] + 1}"
            fault = f"error('ragged ' || file_row_number || ' ' || coalesce(len({cell}), 0))"
            vector = f"CASE WHEN len({cell}) = {dim} THEN {cell} ELSE {fault} END"
        else:
            vector = f"[{', '.join(f'#{column + 1}::{kind}' for column in columns)}]"
        self._values = f"coalesce(unnest({vector})::{kind}, 'NaN'::{kind})"

    def __reduce__(self) -> tuple[Any, ...]:
        return ParquetRows, (self._file, self._columns, self.dim)

    def read(self, start: int, stop: int) -> Array:
        stop = min(stop, self.n)
        if start >= stop:
            return np.empty((0, self.dim), self._dtype)
        cursor = self._cursor_at(start)
        block = self._fetch(cursor, stop - start)
        self._thread.cursor = cursor if stop < self.n else None
        return block

    def take(self, rows: Ints) -> Array:
        wanted, order = np.unique(rows, return_inverse=True)
        if not 0 < len(wanted) <= _MOST_ROWS_BY_NUMBER:
            return self._take_in_runs(rows, gap=self.n)
        cursor = self._query(f"file_row_number IN ({','.join(map(str, wanted.tolist()))})", 0)
        return self._fetch(cursor, len(wanted))[order]

    def _cursor_at(self, start: int) -> _Cursor:
        cursor: _Cursor | None = vars(self._thread).pop("cursor", None)
        starts = self._file.group_starts
        to_skip = start - starts[np.searchsorted(starts, start, side="right") - 1]
        if cursor is None or not 0 <= _READING_OVER_SKIPPING * (start - cursor.position) <= to_skip:
            return self._query(f"file_row_number >= {start}", start)
        while cursor.position < start:
            self._fetch(cursor, min(start - cursor.position, 1 + (1 << 21) // self.dim))
        return cursor

    def _query(self, condition: str, position: int) -> _Cursor:
        with reading(self.source, "Parquet"):
            relation = self._file.scan().filter(condition).project(self._values)
        return _Cursor(stream_values(relation, self._dtype), position, self.dim, self._dtype)

    def _fetch(self, cursor: _Cursor, count: int) -> Array:
        with reading(self.source, "Parquet"):
            try:
                block = cursor.fetch(count)
            except Exception as error:
                if not (ragged := re.search(r"ragged (\d+) (\d+)", str(error))):
                    raise
                raise InputError(
                    f"{self.source}, row {ragged[1]} (counted from 0) has {int(ragged[2]):,} numbers, but "
                    f"the first row has {self.dim:,}. Every vector must have the same length."
                ) from None
        if block is None:
            raise self._file.cut_short()
        return block
