"""Which lines and columns of a table hold ids or labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rankwise.data.arrays import TEXT
from rankwise.data.ids import Ids
from rankwise.dataset.readers.opening import suffix_of
from rankwise.dataset.readers.tables import cells, names
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.json_lines import is_json_lines
from rankwise.errors import InputError
from rankwise.wording import counted, listed


def id_list(path: Path, text: str, count: int) -> InputTable | None:
    """The file's lines as one column, if it is a plain list of `count` ids. They may hold commas."""
    if suffix_of(path) not in (".csv", ".tsv") and not is_json_lines(str(path), text) and "\t" not in text:
        lines = np.array([line.strip() for line in text.split("\n")], dtype=TEXT)
        filled = np.flatnonzero(lines != "")
        if len(filled) == count and not names.is_known(lines[filled[0]]):
            return InputTable(str(path), ("1",), [lines[filled]], has_header=False, lines=filled + 1)
    return None


def split_at_spaces(table: InputTable) -> InputTable:
    """A single column split into ids and labels, if each line starts with a distinct word."""
    if len(table.header) > 1 or table.columns[0].dtype.kind != "T":
        return table
    lines = [*table.header[: table.has_header], *table.columns[0].tolist()]
    if not all(" " in line for line in lines[table.has_header :]):
        return table
    pairs = [line.split(maxsplit=1) for line in lines[table.has_header :]]
    if len({pair[0] for pair in pairs}) < len(pairs):
        return table
    columns = [np.array(column, dtype=TEXT) for column in zip(*pairs, strict=True)]
    return replace(table, header=("1", "2"), columns=columns, has_header=False)


def label_columns(table: InputTable, what: str) -> tuple[int | None, int]:
    """The positions of the id column (None if there is none) and of the label column."""
    if len(table.header) == 1:
        if names.plain(table.header[0]) in names.ID_NAMES:
            raise InputError(f"{table.source} has ids but no {what}. Add a column `label`.")
        return None, 0
    own_name = ("cluster", "cluster_id", "assignment") if what == "assignments" else ()
    column = table.find(*own_name, *names.LABEL_KEYS)
    indexes = [j for j in range(len(table.header)) if table.is_index(j)]
    id_columns = [j for j in names.id_candidates(table.header) + indexes if j != column]
    if column is not None:
        others = [j for j in range(len(table.header)) if j != column]
        return next(iter(id_columns or (others if len(others) == 1 else [])), None), column
    rest = [j for j in range(len(table.header)) if j not in id_columns[:1] + indexes]
    if len(rest) == 1:
        return id_columns[0], rest[0]
    if len(rest) == 2 and (not id_columns or id_columns[0] in indexes):
        return rest[0], rest[1]
    raise InputError(
        f"{table.source} has the columns {listed(table.header)}, and which holds the {what} is unclear. "
        "Name that column `label`, and the column of ids `id`."
    )


def matches_by_position(table: InputTable, column: int, ids: Ids) -> bool:
    """Whether the column is a data frame's index that holds no ids, so that rows match by position."""
    if not names.is_index(table.header[column]) or table.n_rows != len(ids):
        return False
    codes = ids.codes(table.text(column).tolist())
    one_side_counts = ids.are_row_numbers or only_counts_rows(table, column)
    if one_side_counts and (codes >= 0).all() and (codes != np.arange(len(ids))).any():
        raise InputError(
            f"{table.source}: the index has the vectors' rows in another order, so it is unclear whether to "
            "go by index or by position. Name the index `id` for the one, or drop it for the other."
        )
    return one_side_counts and (table.is_whole(column) or not ids.are_row_numbers)


def with_row_count(table: InputTable, column: int, count: int, noun: str) -> InputTable:
    """The table with `count` rows. Extra lines at the top are dropped if they look like a header."""
    extra = table.n_rows - count
    if 0 < extra <= 5 and table.lines is not None and not table.has_header:
        texts = table.text(column)
        name = texts[extra - 1]
        values = texts[extra:]
        # Among classes that come many times each, a first word that never comes again is no class.
        stands_out = extra == 1 and 2 * len(set(values.tolist())) <= count and not table.is_numeric(column)
        if not (values == name).any() and (names.is_known(name) or stands_out):
            return replace(table, columns=[one[extra:] for one in table.columns], lines=table.lines[extra:])
    if extra:
        header = f" under the header {cells.quoted(table.header[column])}" if table.has_header else ""
        hint = (
            " If its first line is a header, delete it."
            if extra == 1 and table.lines is not None and not header
            else ""
        )
        raise InputError(
            f"{table.source} has {counted(table.n_rows, noun)}{header} for {counted(count, 'row')}. "
            f"Give one for each row.{hint}"
        )
    return table


def only_counts_rows(table: InputTable, column: int) -> bool:
    """Whether the column is a data frame's saved row numbers, from 0 (pandas) or 1 (R)."""
    is_index = names.is_index(table.header[column])
    return is_index and any(cells.counts_rows(table.text(column), start) for start in (0, 1))


def could_be_labels(table: InputTable, column: int) -> bool:
    """Whether the column has no gaps, and no fractions as a regression target has."""
    return bool((table.text(column) != "").all()) and (table.is_whole(column) or not table.is_numeric(column))


def may_start_with_header(table: InputTable) -> bool:
    """Whether a text file starts with a word that never comes again, above values that repeat."""
    if table.has_header or table.lines is None or table.is_numeric(0):
        return False
    first, *rest = table.text(0).tolist()
    return first not in rest and 0 < 4 * len(set(rest)) <= len(rest)
