"""The rows in a column that has a whole vector in each cell: dense, sparse, or a string of bits."""

from typing import Any

import numpy as np

from rankwise.data.arrays import Array, numeric
from rankwise.data.rows import ArrayRows, PackedBits, Rows
from rankwise.dataset.readers.arrays.open_width import OpenWidthRows
from rankwise.dataset.readers.arrays.sparse import SparseRows
from rankwise.dataset.readers.tables import cells
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.errors import InputError

_MOST_INDEX = 1 << 62


def rows_in_cells(table: InputTable, column: int) -> tuple[Rows, tuple[str, ...]]:
    """The rows, and a word on their form for the description unless they are dense."""
    if table.holds_bits(column):
        return _bits(table, column), ("bits",)
    is_spark_dense = (isinstance(cell, dict) and cell.get("type") == 1 for cell in table.columns[column])
    if table.holds_sparse(column) and not all(is_spark_dense):
        return _sparse(table, column), ("sparse",)
    return ArrayRows(table.vectors(column), table.source), ()


def _bits(table: InputTable, column: int) -> Rows:
    texts = table.text(column)
    width, packed = len(texts[0]), []
    for row, cell in enumerate(texts):
        if not cell or cell.strip("01"):
            raise InputError(f"{table.place(row, column)} is not a string of 0 and 1. Fix or drop the row.")
        if len(cell) != width:
            raise InputError(
                f"{table.place(row, column)} has {len(cell):,} bits, but the first row has {width:,}. "
                "If a spreadsheet dropped the leading zeros, export the column again as text."
            )
        packed.append((int(cell, 2) << -width % 8).to_bytes(-(-width // 8)))
    return PackedBits(np.frombuffer(b"".join(packed), np.uint8).reshape(len(texts), -1), width, table.source)


def _sparse(table: InputTable, column: int) -> Rows:
    from scipy.sparse import csr_array

    indices, values = [], []
    widths: list[int | None] = []
    for row, cell in enumerate(table.columns[column]):
        place = table.place(row, column)
        own_indices, own_values, width = _entries(cell, place)
        if widths and width != widths[0]:
            raise InputError(
                f"{place} has the width {width}, but the first row has {widths[0]}. "
                "Every vector must have the same width."
            )
        indices.append(own_indices)
        values.append(own_values)
        widths.append(width)
    columns, offsets = np.concatenate(indices), np.cumsum([0, *map(len, indices)])
    shape = (table.n_rows, widths[0] or int(columns.max(initial=0)) + 1)
    matrix = csr_array((np.concatenate(values), columns, offsets), shape)
    return SparseRows(matrix, table.source) if widths[0] else OpenWidthRows(matrix, table.source)


def _entries(cell: Any, place: str) -> tuple[Array, Array, int | None]:
    """A cell's indices from 0, its values, and its width if it gives one."""
    if not cells.is_sparse_vector(cell):
        raise InputError(f"{place} holds no sparse vector, as other rows do. Fix or drop the row.")
    try:
        if isinstance(cell, str):
            entries, width = cells.sparsevec_parts(cell) or ("", 0)
            pairs = [entry.split(":") for entry in entries.split(",") if entries]
            indices = np.array([int(index) - 1 for index, _ in pairs], np.int64)
            values = np.array([float(value) for _, value in pairs])
        elif cell.get("type") == 1:  # Spark keeps each row in whichever form is smaller.
            values = numeric(cell["values"], place)
            indices, width = np.arange(len(values)), len(values)
        else:
            indices, values = numeric(cell["indices"], place), numeric(cell["values"], place)
            width = int(cell.get("size") or 0)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{place} has something other than indices and numbers. Fix the row.") from error
    if indices.ndim != 1 or indices.shape != values.shape:
        fault = "does not have one value for each index"
    elif not 0 <= width < _MOST_INDEX or not ((indices >= 0) & (indices < (width or _MOST_INDEX))).all():
        fault = "has an index outside its width"
    elif len(np.unique(indices.astype(np.int64))) < len(indices) or (indices % 1).any():
        fault = "has an index twice, or one that is no whole number"
    elif not np.isfinite(values).all():
        fault = "has a missing, NaN or infinite value"
    else:
        return indices.astype(np.int64), values, width or None
    raise InputError(f"{place} {fault}. Fix or drop the row.")
