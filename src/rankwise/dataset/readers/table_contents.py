"""Collections that are tables: held whole, or streaming from a Parquet or Arrow file."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.rows import ArrayRows, Rows
from rankwise.dataset.readers.read_options import NO_IDS, Contents, ReadOptions
from rankwise.dataset.readers.tables import cells, names
from rankwise.dataset.readers.tables.layout.labels import could_be_labels
from rankwise.dataset.readers.tables.layout.roles import Roles, assign_roles
from rankwise.dataset.readers.tables.table import InputTable, open_columnar
from rankwise.dataset.readers.tables.values import labels_of_column, own_ids
from rankwise.dataset.readers.vector_cells import rows_in_cells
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
    from rankwise.dataset.readers.tables.columnar_rows import ColumnarRows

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
    span = " to ".join(map(table.called, dict.fromkeys([roles.vectors[0], roles.vectors[-1]])))
    remarks = [f"vectors from {span}"] if len(used) < len(table.header) else []
    if roles.ids is not None and options.wants_ids:
        ids = own_ids(
            *whole(roles.ids),
            f"Make the ids distinct, or give another {as_option('id_column')} (or `{NO_IDS}`).",
        )
        used.add(roles.ids)
        if names.is_index(table.header[roles.ids]) and cells.counts_rows(ids, 0):
            ids = None
        remarks.append(f"{'row numbers' if ids is None else 'ids'} from {table.called(roles.ids)}")
    if roles.labels is not None and not options.has_labels:
        full, column = whole(roles.labels)
        if options.label_column or could_be_labels(full, column):
            labels = labels_of_column(full, column)
            used.add(roles.labels)
            remarks.append(f"labels from {table.called(roles.labels)}")
    if left := [table.called(column) for column in range(len(table.header)) if column not in used]:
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
