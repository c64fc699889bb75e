"""Collections that are tables: held whole, or streaming from a Parquet or Arrow file."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array, numeric
from rankwise.data.rows import ArrayRows, PackedBits, Rows
from rankwise.dataset.readers.arrays.sparse import OpenWidthRows, SparseRows
from rankwise.dataset.readers.read_options import NO_IDS, Contents, ReadOptions
from rankwise.dataset.readers.tables import cells, names
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.label_columns import could_be_labels
from rankwise.dataset.readers.tables.roles import Roles, assign_roles
from rankwise.dataset.readers.tables.table import labels_of_column, open_columnar, unique_ids
from rankwise.errors import InputError
from rankwise.wording import as_option, listed

_ROWS_FOR_ROLES = 200
_TOTALS = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def table_contents(table: InputTable, options: ReadOptions) -> Contents:
    roles = assign_roles(table, options)
    if roles.in_cells:
        rows, form = rows_in_cells(table, roles.vectors[0])
        contents = _contents(rows, table, roles, options, lambda j: (table, j))
        return replace(contents, remarks=(*form, *contents.remarks))
    matrix = np.empty((table.n_rows, len(roles.vectors)))
    for dimension, column in enumerate(roles.vectors):
        matrix[:, dimension] = table.numbers(column)
    _refuse_totals(table, matrix)
    return _contents(ArrayRows(matrix, table.source), table, roles, options, lambda j: (table, j))


def _refuse_totals(table: InputTable, matrix: Array) -> None:
    """Refuses a last row of sums or means. The values must fit too: "total" may be a word vector."""
    last = (column[-1] for column in table.columns if column.dtype.kind == "T")
    if table.n_rows < 3 or not any(map(_TOTALS.fullmatch, last)):
        return
    with np.errstate(all="ignore"):
        summaries = matrix[:-1].sum(axis=0), matrix[:-1].mean(axis=0)
        if any(np.isclose(matrix[-1], summary, rtol=0.01, atol=0.005).all() for summary in summaries):
            raise InputError(f"{table.place(table.n_rows - 1)} sums up the rows above it. Delete it.")


def columnar_contents(path: Path, kind: str, options: ReadOptions) -> Contents:
    from rankwise.dataset.readers.tables.columnar import ColumnarRows

    file = open_columnar(path, kind)
    top = file.table(most_rows=_ROWS_FOR_ROLES)
    roles = assign_roles(top, options)
    if not all(map(file.holds_lists if roles.in_cells else file.holds_numbers, roles.vectors)):
        return table_contents(file.table(), options)  # Sparse vectors, or numbers written as text.
    dim = top.vectors(roles.vectors[0]).shape[1] if roles.in_cells else len(roles.vectors)
    rows = ColumnarRows(file, roles.vectors, dim)
    return _contents(rows, top, roles, options, lambda column: (file.table([column]), 0))


def _contents(
    rows: Rows,
    table: InputTable,
    roles: Roles,
    options: ReadOptions,
    whole: Callable[[int], tuple[InputTable, int]],
) -> Contents:
    """The rows with their ids and labels. `table` may be only the top; `whole` reads all of a column."""

    ids = labels = None
    used = set(roles.vectors)
    span = " to ".join(map(table.describe_column, dict.fromkeys([roles.vectors[0], roles.vectors[-1]])))
    remarks = [f"vectors from {span}"] if len(used) < len(table.header) else []
    if roles.ids is not None and options.wants_ids:
        ids = unique_ids(
            *whole(roles.ids),
            f"Make the ids distinct, or give another {as_option('id_column')} (or `{NO_IDS}`).",
        )
        used.add(roles.ids)
        if names.is_index(table.header[roles.ids]) and cells.counts_rows(ids, 0):
            ids = None
        remarks.append(f"{'row numbers' if ids is None else 'ids'} from {table.describe_column(roles.ids)}")
    if roles.labels is not None and not options.has_labels:
        full, column = whole(roles.labels)
        if options.label_column or could_be_labels(full, column):
            labels = labels_of_column(full, column)
            used.add(roles.labels)
            remarks.append(f"labels from {table.describe_column(roles.labels)}")
    if left := [table.describe_column(column) for column in range(len(table.header)) if column not in used]:
        remarks.append(f"{listed(left, 4)} left out")
    return Contents(
        rows,
        ids,
        labels,
        dimensions=tuple(
            names.plain(table.header[j]) for j in roles.vectors if table.has_header and not roles.in_cells
        ),
        index_counts_rows=ids is None and roles.ids in used,
        remarks=tuple(remarks),
        notes=table.notes + roles.notes,
    )


_MOST_INDEX = 1 << 62


def rows_in_cells(table: InputTable, column: int) -> tuple[Rows, tuple[str, ...]]:
    """The vectors in a column with one in each cell, and ("bits",), ("sparse",) or () as a remark."""
    if table.holds_bits(column):
        return _bits(table, column), ("bits",)
    is_spark_dense = (isinstance(cell, dict) and cell.get("type") == 1 for cell in table.columns[column])
    if table.holds_sparse(column) and not all(is_spark_dense):
        return _sparse(table, column), ("sparse",)
    return ArrayRows(table.vectors(column), table.source), ()


def _bits(table: InputTable, column: int) -> Rows:
    texts = table.text(column)
    width = len(texts[0])
    packed = []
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

    indices = []
    values = []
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
    columns = np.concatenate(indices)
    offsets = np.cumsum([0, *map(len, indices)])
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
            indices = np.arange(len(values))
            width = len(values)
        else:
            indices = numeric(cell["indices"], place)
            values = numeric(cell["values"], place)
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
