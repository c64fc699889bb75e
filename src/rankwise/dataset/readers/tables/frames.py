"""Tables that are already in memory. Data frames are known by their methods, so none is imported."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.dataset.readers.tables import nesting
from rankwise.dataset.readers.tables.cells import as_column, cell_text, leading_space
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.errors import InputError
from rankwise.limits import MAX_DIMENSIONS, refuse_past

INDEX = "__index_level_0__"
"""The column that a pandas index becomes, here as in Parquet."""


def is_table(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], Mapping)
    return isinstance(source, Mapping) or (hasattr(source, "columns") and hasattr(source, "shape"))


def table_of_frame(source: str, frame: Any, *, unnests: bool = True) -> InputTable:
    """The table in memory. If it `unnests`, a column of structs with vectors gives one for each field."""
    if isinstance(frame, list | tuple):
        return table_of_records(source, frame, unnests=unnests)
    if isinstance(frame, Mapping):
        if unnests and (records := nesting.wrapped_records(frame)):
            return table_of_records(source, records)
        return _table(source, list(nesting.row_columns(frame).items()), unnests)
    if hasattr(frame, "iloc"):
        index = _index_columns(frame)
        table = _table(source, index + list(frame.items()), unnests)
        return replace(table, index=table.header[0] if index else None)
    if hasattr(frame, "column_names"):
        return _table(source, list(zip(frame.column_names, frame.columns, strict=True)), unnests)
    return _table(source, [(name, frame[name]) for name in frame.columns], unnests)


def table_of_records(source: str, records: Sequence[Any], *, unnests: bool = True) -> InputTable:
    if not all(isinstance(record, Mapping) for record in records):
        raise InputError(f"{source} mixes dicts with other things. Give one dict a row.")
    keys = dict.fromkeys(key for record in records for key in record)
    if len(keys) > max(1000, 2 * max(map(len, records))):
        raise InputError(f"{source}: the rows have {len(keys):,} different keys. Use the same in each row.")
    return _table(source, [(key, [record.get(key) for record in records]) for key in keys], unnests)


def has_default_index(frame: Any) -> bool:
    """Whether a pandas object's index only counts its rows."""
    index = frame.index
    return index.name is None and index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _index_columns(frame: Any) -> list[tuple[Any, Any]]:
    if has_default_index(frame):
        return []
    index = frame.index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    return [
        (f"__index_level_{n}__" if level.name is None else level.name, level)
        for n, level in enumerate(levels)
    ]


def column_of(values: Any, source: str) -> np.ndarray:
    """A list, an array or a data frame's column as a NumPy array of numbers, of text or of vectors."""
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__len__"):
        raise InputError(f"{source} must be a list or an array, not {type(values).__name__}.")
    if hasattr(values, "to_list") and hasattr(getattr(values, "dtype", None), "to_schema"):
        return as_column(values.to_list())  # NumPy would make a matrix of a polars struct's fields.
    if isinstance(values, np.ndarray) or hasattr(values, "__array__"):
        array = np.asanyarray(values)
        if array.ndim == 0:
            raise InputError(f"{source} must be a list or an array, not a single value.")
        return as_column(array)
    return as_column(list(values))


def _table(source: str, named: list[tuple[Any, Any]], unnests: bool) -> InputTable:
    refuse_past(MAX_DIMENSIONS, len(named), "columns", source)
    columns = [column_of(values, f"{source}, column {name}") for name, values in named]
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"The columns of {source} differ in length.")
    if not columns or not len(columns[0]):
        raise InputError(f"{source} is empty.")
    header = (cell_text(name) for name, _ in named)
    given = {id(column): values for column, (_, values) in zip(columns, named, strict=True)}
    flat = list(zip(header, columns, strict=True))
    if unnests:
        flat = [field for pair in flat for field in nesting.unnested(*pair)]
    texts = {j: given.get(id(column), ()) for j, (_, column) in enumerate(flat) if column.dtype.kind == "T"}
    return InputTable(
        source,
        tuple(name for name, _ in flat),
        [column for _, column in flat],
        n_stripped=leading_space({j: _in_python(values) for j, values in texts.items()}),
    )


def _in_python(values: Any) -> Any:
    return values.to_pylist() if hasattr(values, "to_pylist") else values
