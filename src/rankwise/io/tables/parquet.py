"""Parquet files, through pyarrow. Columns are referred to by position, since two may share a name."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rankwise.data.arrays import Array
from rankwise.errors import InputError
from rankwise.io.opening import NoRowsError, reading
from rankwise.io.tables.cells import TEXT, as_column, spelled
from rankwise.io.tables.columns import InputTable
from rankwise.limits import MAX_DIMENSIONS, MAX_ITEMS, refuse_past

_ESCAPES = {byte: f"\\x{byte:02X}" for byte in range(256) if not 32 <= byte < 127 or chr(byte) in "\\'\""}


class ParquetFile:
    """A file's names, types and row groups. It keeps no file open, so it pickles."""

    def __init__(self, path: Path) -> None:
        self.path, self.source = path.absolute(), str(path)
        with reading(path, "Parquet"), self._open() as file:
            schema = file.schema_arrow
            self.names: list[str] = schema.names
            self.types = schema.types
            self._uuids = {column.path for column in file.schema if column.logical_type.type == "UUID"}
            sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
            self.n_rows, self.group_starts = sum(sizes), np.cumsum([0, *sizes[:-1]])
            self._index, self._range = self._pandas_index(schema.metadata or {})
        if self.n_rows <= 0:
            raise NoRowsError(f"{path} is empty.")
        refuse_past(MAX_ITEMS, self.n_rows, "rows", self.source)
        refuse_past(MAX_DIMENSIONS, len(self.names), "columns", self.source)
        if self._range:
            self.names.append(str(self._index))
            self.types.append(pa.null())

    def _open(self) -> Any:
        file = pa.OSFile(str(self.path))
        length = int.from_bytes(file.read_at(4, max(file.size() - 8, 0)), "little") + 8
        footer = file.read_at(min(length, file.size()), max(file.size() - length, 0))
        # Parquet's own types are all that is needed. The writer's Arrow types are hidden, because pyarrow
        # refuses a whole file for one that it lacks, such as polars' Int128.
        footer = footer.replace(b"ARROW:schema", b"ARROW:hidden")
        metadata = pq.read_metadata(pa.BufferReader(footer))
        # Without these options a whole row group is read at once, and one row group can be the whole file.
        return pq.ParquetFile(file, metadata=metadata, buffer_size=1 << 16, pre_buffer=False)

    def _pandas_index(self, metadata: dict[bytes, bytes]) -> tuple[str | None, range | None]:
        """The index's name, and its values if pandas saved them as a range and not as a column."""
        for index in json.loads(metadata.get(b"pandas", "{}")).get("index_columns", [])[:1]:
            if index in self.names:
                return index, None
            if isinstance(index, dict) and index["name"] not in (None, *self.names):
                numbers = range(index["start"], index["stop"], index["step"])
                if len(numbers) == self.n_rows:
                    return str(index["name"]), numbers
        return None, None

    def holds_numbers(self, column: int) -> bool:
        return _is_number(self.types[column])

    def holds_lists(self, column: int) -> bool:
        return pa.types.is_list(self.types[column]) and _is_number(self.types[column].value_type)

    def batches(self, columns: Sequence[int], size: int, first_group: int = 0) -> Iterator[Any]:
        """Record batches of these columns and up to `size` rows, from a row group to the end."""
        names = [self.names[column] for column in columns]
        groups = range(first_group, len(self.group_starts))
        for batch in self._open().iter_batches(size, groups, names, use_threads=False):
            if batch.schema.names != names:  # A name selects every column that has it.
                twins = (self.names[:column].count(self.names[column]) for column in columns)
                places = map(batch.schema.get_all_field_indices, names)
                batch = batch.select([found[twin] for found, twin in zip(places, twins, strict=True)])
            yield batch

    def table(self, columns: Sequence[int] | None = None, most_rows: int | None = None) -> InputTable:
        """The given columns, or all. Structs, such as pictures, are not read and stay empty."""
        columns = range(len(self.names)) if columns is None else columns
        count = min(self.n_rows, most_rows or self.n_rows)
        values = {j: np.broadcast_to(np.array("", TEXT), count) for j in columns}
        if self._range and len(self.names) - 1 in values:
            values[len(self.names) - 1] = np.arange(count) * self._range.step + self._range.start
        stored = [j for j in columns if self.holds_lists(j) or _is_scalar(self.types[j])]
        with reading(self.source, "Parquet"):
            pieces, n_read = [], 0
            for batch in self.batches(stored, min(count, 1 << 16)) if stored else ():
                pieces.append(batch)
                if (n_read := n_read + len(batch)) >= count:
                    break
            if stored and n_read < count:
                raise self.cut_short()
            for place, j in enumerate(stored):
                values[j] = self._column(j, [batch.column(place) for batch in pieces])[:count]
        header = tuple(self.names[j].strip() or f"C{j}" for j in columns)
        return InputTable(self.source, header, list(values.values()), index=self._index)

    def _column(self, column: int, pieces: list[Any]) -> Array:
        if self.holds_lists(column):
            cells = (cell.values for piece in pieces for cell in piece)
            return as_column([None if cell is None else as_numbers(cell) for cell in cells])
        if self.holds_numbers(column) and not any(piece.null_count for piece in pieces):
            return np.concatenate([as_numbers(piece) for piece in pieces])
        return np.concatenate([_as_text(piece, self.names[column] in self._uuids) for piece in pieces])

    def cut_short(self) -> InputError:
        return InputError(f"{self.source} does not hold the {self.n_rows:,} rows it promises. Save it again.")


def _is_number(kind: Any) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(test(kind) for test in tests)


def _is_scalar(kind: Any) -> bool:
    return not kind.num_fields and not pa.types.is_null(kind)


def as_numbers(array: Any) -> Array:
    """An Arrow array of numbers in NumPy, with NaN for null."""
    if array.null_count or pa.types.is_decimal(array.type):
        array = array.cast(pa.float64(), safe=False)
    if array.null_count or pa.types.is_boolean(array.type):
        return np.asarray(array.to_numpy(zero_copy_only=False))
    return np.from_dlpack(array)  # `to_numpy` imports pandas, which takes longer than most files do.


def _as_text(array: Any, is_uuid: bool) -> Array:
    if pa.types.is_timestamp(array.type) or pa.types.is_time(array.type):
        import pyarrow.compute as pc

        # Python's own types have no nanoseconds. A time with a zone is stored in UTC.
        zone = "+00" if getattr(array.type, "tz", None) else ""
        text = (array.cast(pa.timestamp(array.type.unit)) if zone else array).cast(pa.string())
        array = pc.replace_substring_regex(text, r"(?:\.0+|(\.\d*?)0*)$", rf"\1{zone}")
    elif pa.types.is_decimal(array.type) or pa.types.is_float16(array.type):
        array = array.cast(pa.float64())
    values = array.to_pylist()
    if pa.types.is_string(array.type):
        return np.strings.strip(np.array([text or "" for text in values], TEXT))
    return np.array([_spelled(value, is_uuid) for value in values], TEXT)


def _spelled(value: object, is_uuid: bool) -> str:
    if not isinstance(value, bytes):
        return spelled(value)
    return str(UUID(bytes=value)) if is_uuid else value.decode("latin-1").translate(_ESCAPES).strip()
