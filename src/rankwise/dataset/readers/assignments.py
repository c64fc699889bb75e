"""Cluster assignments and labels, matched to each other where no vectors give the ids."""

from collections.abc import Sequence

from rankwise.data.ids import Ids
from rankwise.dataset.readers import labels
from rankwise.dataset.readers.tables import names
from rankwise.dataset.readers.tables.layout.labels import may_start_with_header, only_counts_rows
from rankwise.dataset.readers.tables.table import InputTable
from rankwise.dataset.readers.tables.values import own_ids
from rankwise.errors import InputError, Note
from rankwise.wording import as_option


def common_ids(
    assignments: Sequence[object], given_labels: object, ids: object = None, notes: list[Note] | None = None
) -> Ids:
    """The items to read the assignments and labels for: those of the first assignments, or `ids`."""
    sources = [*((source, "assignments") for source in assignments), (given_labels, "labels")]
    tables = [_with_id_column(source, what) for source, what in sources]
    keyed = [(table, column) for table, column in tables if column is not None]
    plain = [table for table, column in tables if column is None]
    if ids is not None:
        return labels.read_ids(ids, (plain or [tables[0][0]])[0].n_rows, notes)
    if not plain:
        return Ids(own_ids(*keyed[0]))
    if not keyed and all(map(may_start_with_header, plain)):
        raise InputError(
            f"{plain[0].source} and {plain[-1].source} both start with a word that never comes again, so "
            "that line may be a header. Make the headers `cluster` and `label`."
        )
    shortest = min(plain, key=lambda table: table.n_rows)
    rows = Ids(shortest.n_rows)
    for (source, what), (table, column) in zip(sources, tables, strict=True):
        if column is None and table.n_rows > len(rows):
            try:  # The extra line may be a header.
                labels.read_labels(source, rows, what)
            except InputError as error:
                raise InputError(f"{error} The number of rows is that of {shortest.source}.") from None
    for table, column in keyed:
        # A data frame's shuffled index may or may not count the other side's rows.
        if names.is_index(table.header[column]) or (rows.codes(table.text(column).tolist()) < 0).any():
            raise InputError(
                f"There are ids in {table.source} but none in {plain[0].source}, so it is unclear which rows "
                "belong together. Give ids in both or in neither, or give the missing ones with "
                f"{as_option('ids')}."
            )
    return rows


def _with_id_column(source: object, what: str) -> tuple[InputTable, int | None]:
    table, column, _ = labels.read_label_table(source, what)
    return table, None if column is None or only_counts_rows(table, column) else column
