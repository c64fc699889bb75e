"""Parquet and Arrow files, as tables and as streamed vectors. Columns go by position, as names may repeat."""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rankwise.data.arrays import TEXT, Array, Ints
from rankwise.dataset.readers.opening import NoRowsError, reading
from rankwise.dataset.readers.stored_rows import StoredRows
from rankwise.dataset.readers.tables.cells import UnreadCell, as_column, cell_text
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.errors import InputError
from rankwise.limits import MAX_DIMENSIONS, MAX_ITEMS, refuse_past

_ESCAPES = {byte: f"\\x{byte:02X}" for byte in range(256) if not 32 <= byte < 127 or chr(byte) in "\\'\""}


FieldPath = tuple[int, *tuple[str, ...]]
"""A column's position in the file, and the names that lead to a field within its structs."""


class ColumnarFile(ABC):
    """A file's names, types and groups of rows. It keeps no file open, so it pickles."""

    format_name: ClassVar[str]

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.source = str(path)
        self._uuids: set[str] = set()
        with reading(path, self.format_name):
            schema, sizes = self._layout()
            self._stored_names: list[str] = schema.names
            self.n_rows = sum(sizes)
            self.group_starts = np.cumsum([0, *sizes[:-1]])
            fields = [one for at, field in enumerate(schema) for one in self._fields((at,), field)]
            self._paths = [path for path, _, _ in fields]
            self.names = [name for _, name, _ in fields]
            self.types = [kind for _, _, kind in fields]
            self._index, self._range = self._pandas_index(schema.metadata or {})
        if self.n_rows <= 0:
            raise NoRowsError(f"{path} is empty.")
        refuse_past(MAX_ITEMS, self.n_rows, "rows", self.source)
        refuse_past(MAX_DIMENSIONS, len(self.names), "columns", self.source)
        if self._range:
            self.names.append(str(self._index))
            self.types.append(pa.null())

    @abstractmethod
    def _layout(self) -> tuple[Any, list[int]]:
        """The schema, and the number of rows in each group."""

    @abstractmethod
    def _batches(self, columns: Sequence[int], size: int, first_group: int) -> Iterator[Any]:
        """Record batches of the file's own columns at these ascending positions."""

    def _fields(self, path: FieldPath, field: Any, prefix: str = "") -> list[tuple[FieldPath, str, Any]]:
        """The column, or its fields as `name.field` if it is a struct with vectors somewhere within."""
        name = prefix + field.name
        kind = getattr(field.type, "storage_type", field.type)
        if _is_sparse_vector(kind):
            if kind.get_field_index("type") >= 0 and self._are_all_dense(path):
                return [((*path, "values"), name, kind.field("values").type)]
        elif pa.types.is_struct(kind):
            inner = [one for child in kind for one in self._fields((*path, child.name), child, f"{name}.")]
            if any(_is_list_of_numbers(leaf) or _is_sparse_vector(leaf) for _, _, leaf in inner):
                return inner
        return [(path, name, kind)]

    def _are_all_dense(self, path: FieldPath) -> bool:
        """Whether Spark marks every vector there as dense, so that their `values` can stream as lists."""
        batches = self._batches([path[0]], 1024, 0)
        return all((as_numbers(_within(one.column(0), (*path[1:], "type"))) == 1).all() for one in batches)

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
        return _is_list_of_numbers(self.types[column])

    def batches(self, columns: Sequence[int], size: int, first_group: int = 0) -> Iterator[Any]:
        """Record batches of these columns and up to `size` rows, from a group of rows to the end."""
        paths = [self._paths[column] for column in columns]
        places = {column: place for place, column in enumerate(sorted({path[0] for path in paths}))}
        for batch in self._batches(list(places), size, first_group):
            arrays = [_within(batch.column(places[path[0]]), path[1:]) for path in paths]
            yield pa.RecordBatch.from_arrays(arrays, [self.names[column] for column in columns])

    def table(self, columns: Sequence[int] | None = None, most_rows: int | None = None) -> InputTable:
        """A table of the given columns, or of all. Structs such as pictures stay unread, as `UnreadCell`."""
        columns = range(len(self.names)) if columns is None else columns
        count = min(self.n_rows, most_rows or self.n_rows)
        values = {j: np.broadcast_to(_placeholder(self.types[j]), count) for j in columns}
        if self._range and len(self.names) - 1 in values:
            values[len(self.names) - 1] = np.arange(count) * self._range.step + self._range.start
        stored = [
            j
            for j in columns
            if self.holds_lists(j) or _is_scalar(self.types[j]) or _is_sparse_vector(self.types[j])
        ]
        with reading(self.source, self.format_name):
            pieces = []
            n_read = 0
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

    def table_with_lists(self, most_rows: int | None = None) -> InputTable:
        """The table with its lists and structs read too, as Python's own."""
        table = self.table(most_rows=most_rows)
        columns = [
            as_column(list(islice(self.values(j), table.n_rows))) if self.types[j].num_fields else column
            for j, column in enumerate(table.columns)
        ]
        return replace(table, columns=columns)

    def values(self, column: int) -> Iterator[Any]:
        """A column's cells as they are stored."""
        with reading(self.source, self.format_name):
            for batch in self.batches([column], 1024):
                yield from batch.column(0).to_pylist()

    def _column(self, column: int, pieces: list[Any]) -> Array:
        if self.holds_lists(column):
            cells = (cell.values for piece in pieces for cell in piece)
            return as_column([None if cell is None else as_numbers(cell) for cell in cells])
        if _is_sparse_vector(self.types[column]):
            return as_column([cell for piece in pieces for cell in piece.to_pylist()])
        if self.holds_numbers(column) and not any(piece.null_count for piece in pieces):
            return np.concatenate([as_numbers(piece) for piece in pieces])
        return np.concatenate([_as_text(piece, self.names[column] in self._uuids) for piece in pieces])

    def cut_short(self) -> InputError:
        return InputError(f"{self.source} does not hold the {self.n_rows:,} rows it promises. Save it again.")


def _within(array: Any, names: Sequence[str]) -> Any:
    """The field that these names lead to, without any extension type around it."""
    array = getattr(array, "storage", array)
    return _within(array.flatten()[array.type.get_field_index(names[0])], names[1:]) if names else array


def _placeholder(kind: Any) -> Array:
    """The value that stands for every cell of a column that is not read."""
    if not kind.num_fields:
        return np.array("", TEXT)
    element = getattr(kind, "item_type", None) or getattr(kind, "value_type", pa.null())
    nests_numbers = _is_list_of_numbers(element) or (pa.types.is_map(kind) and _is_number(element))
    return np.array(UnreadCell(str(kind), nests_numbers), dtype=object)


def _is_list_of_numbers(kind: Any) -> bool:
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(test(kind) for test in tests) and _is_number(kind.value_type)


def _is_sparse_vector(kind: Any) -> bool:
    if not pa.types.is_struct(kind):
        return False
    return {"indices", "values"} <= {field.name for field in kind if _is_list_of_numbers(field.type)}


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
    return np.array([_arrow_cell_text(value, is_uuid) for value in values], TEXT)


def _arrow_cell_text(value: object, is_uuid: bool) -> str:
    if not isinstance(value, bytes):
        return cell_text(value)
    return str(UUID(bytes=value)) if is_uuid else value.decode("latin-1").translate(_ESCAPES).strip()


class ArrowFile(ColumnarFile):
    format_name = "Arrow"

    def _open(self, columns: Sequence[int] = ()) -> Any:
        """A reader of these columns, or of all. The file is memory-mapped."""
        file = pa.memory_map(str(self.path))
        options = pa.ipc.IpcReadOptions(included_fields=list(columns))
        is_stream = file.read_at(6, 0) != b"ARROW1"
        return (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file, options=options)

    def _groups(self, columns: Sequence[int], first: int) -> Iterator[Any]:
        reader = self._open(columns)
        if isinstance(reader, pa.ipc.RecordBatchStreamReader):
            return islice(reader, first, None)
        return map(reader.get_batch, range(first, reader.num_record_batches))

    def _layout(self) -> tuple[Any, list[int]]:
        schema = self._open().schema
        self._uuids = {one.name for one in schema if getattr(one.type, "extension_name", "") == "arrow.uuid"}
        return schema, [len(group) for group in self._groups([0], 0)]

    def _batches(self, columns: Sequence[int], size: int, first_group: int) -> Iterator[Any]:
        for group in self._groups(columns, first_group):
            group.validate(full=True)  # Arrow's compiled code trusts the offsets.
            for start in range(0, len(group), size):
                yield group.slice(start, size)


class ParquetFile(ColumnarFile):
    format_name = "Parquet"

    def _layout(self) -> tuple[Any, list[int]]:
        with self._open() as file:
            self._uuids = {column.path for column in file.schema if column.logical_type.type == "UUID"}
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            return file.schema_arrow, [group.num_rows for group in groups]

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

    def _batches(self, columns: Sequence[int], size: int, first_group: int) -> Iterator[Any]:
        names = [self._stored_names[column] for column in columns]
        groups = range(first_group, len(self.group_starts))
        for batch in self._open().iter_batches(size, groups, names, use_threads=False):
            if batch.schema.names != names:  # A name selects every column that has it.
                twins = (self._stored_names[:column].count(self._stored_names[column]) for column in columns)
                places = map(batch.schema.get_all_field_indices, names)
                batch = batch.select([indices[twin] for indices, twin in zip(places, twins, strict=True)])
            yield batch


_VALUES_A_BATCH = 1 << 18


@dataclass
class _Cursor:
    """A pass over the file: `batch` holds the rows from `start` on, and `rest` those after it."""

    start: int
    rest: Iterator[Any]
    batch: Any = ()


class ColumnarRows(StoredRows):
    """Vectors read from a Parquet or Arrow file on demand.

    A row within a row group can be reached only by decoding the rows before it. So each thread keeps its
    cursor, and carries on from there unless a later row group is a closer start.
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
