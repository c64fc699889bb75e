"""Collections that are tables: held whole, or streaming from a Parquet or Arrow file."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.rows import ArrayRows
from rankwise.errors import InputError
from rankwise.io.read_options import Contents, ReadOptions
from rankwise.io.tables.layout.roles import assign_roles, contents_by_roles
from rankwise.io.tables.table import InputTable, open_columnar
from rankwise.io.vector_cells import rows_in_cells

_ROWS_FOR_ROLES = 200
_TOTALS = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def table_contents(table: InputTable, options: ReadOptions) -> Contents:
    roles = assign_roles(table, options)
    if roles.in_cells:
        rows, form = rows_in_cells(table, roles.vectors[0])
        contents = contents_by_roles(rows, table, roles, options, lambda j: (table, j))
        return replace(contents, remarks=(*form, *contents.remarks))
    matrix = np.empty((table.n_rows, len(roles.vectors)))
    for dimension, column in enumerate(roles.vectors):
        matrix[:, dimension] = table.numbers(column)
    _refuse_totals(table, matrix)
    return contents_by_roles(ArrayRows(matrix, table.source), table, roles, options, lambda j: (table, j))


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
    from rankwise.io.tables.columnar_rows import ColumnarRows

    file = open_columnar(path, kind)
    top = file.table(most_rows=_ROWS_FOR_ROLES)
    roles = assign_roles(top, options)
    if not all(map(file.holds_lists if roles.in_cells else file.holds_numbers, roles.vectors)):
        return table_contents(file.table(), options)  # Sparse vectors, or numbers written as text.
    dim = top.vectors(roles.vectors[0]).shape[1] if roles.in_cells else len(roles.vectors)
    rows = ColumnarRows(file, roles.vectors, dim)
    return contents_by_roles(rows, top, roles, options, lambda column: (file.table([column]), 0))
