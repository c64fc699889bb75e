"""Ids and labels: one text a row, from a file, a sequence or a table."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.ids import Ids
from rankwise.errors import InputError, Note
from rankwise.io.arrays.archives import open_archive
from rankwise.io.arrays.binary import BinaryFile
from rankwise.io.opening import format_of, is_path, split_key, suffix_of
from rankwise.io.tables import cells, names
from rankwise.io.tables.delimited import SEPARATORS
from rankwise.io.tables.frames import INDEX, column_of, has_default_index, is_table
from rankwise.io.tables.json_lines import is_json_lines
from rankwise.io.tables.table import InputTable, parse_table, read_table
from rankwise.io.text import read_text
from rankwise.wording import counted, listed

LABEL_KEYS = (*names.LABEL_NAMES, "y")


def read_ids(source: object, count: int) -> Ids:
    """The ids of `count` rows, in their order."""
    table = _read(source, "ids", names.ID_NAMES, lambda path, text: _parse_ids(path, text, count))
    named = names.id_candidates(table.header)
    others = [j for j, name in enumerate(table.header) if not names.is_index(name)]
    column = (named or others or [0])[0]
    table = _counted(table, column, count, "id")
    return ids_of_column(table, column)


def read_labels(source: object, ids: Ids | None = None, what: str = "labels") -> Array:
    """One text label for each of `ids`: joined by id where the source has ids, or else by position."""
    table, id_column, column = read_label_table(source, what)
    if ids is None:
        return labels_of_column(table, column)
    if id_column is None or _goes_by_position(table, id_column, ids):
        return labels_of_column(_counted(table, column, len(ids), what.removesuffix("s")), column)
    return _joined(table, id_column, column, ids)


def labelled_ids(source: object) -> Ids:
    """The ids of everything that has a label: the source's own, or else row numbers."""
    table, column, _ = read_label_table(source, "labels")
    return Ids(table.n_rows) if column is None else ids_of_column(table, column)


def read_label_table(source: object, what: str) -> tuple[InputTable, int | None, int]:
    """The table, its column of ids if it has one, and its column of labels."""
    table = _read(source, what, LABEL_KEYS, _parse_labels)
    return table, *_label_columns(table, what)


def only_counts_rows(table: InputTable, column: int) -> bool:
    """Whether the would-be ids are a data frame's saved row numbers, from 0 (pandas) or 1 (R)."""
    is_index = names.is_index(table.header[column])
    return is_index and any(cells.counts_rows(table.text(column), start) for start in (0, 1))


def own_ids(table: InputTable, column: int, fix: str = "Make the ids distinct.") -> Array:
    """The column's text, which must be distinct and not empty."""
    texts = _filled(table, column)
    if repeat := first_repeat(texts):
        first, second = repeat
        raise InputError(
            f"{table.place(second, column)}: the id {cells.shown(texts[second])} is a duplicate of "
            f"{table.place(first).removeprefix(table.source + ', ')}. {fix}"
        )
    return texts


def ids_of_column(table: InputTable, column: int) -> Ids:
    return Ids(own_ids(table, column))


def labels_of_column(table: InputTable, column: int) -> Array:
    """A class is the same whether it is written 1, 1.0 or 1.000e+00, and however an accent is encoded."""
    texts = _filled(table, column)
    spellings = set(texts.tolist())
    if not all(unicodedata.is_normalized("NFC", text) for text in spellings):
        return np.array([unicodedata.normalize("NFC", text) for text in texts.tolist()], dtype=cells.TEXT)
    if all(map(cells.is_number, spellings)):
        values = {text: cells.number(text) for text in spellings}
        if all(value.is_integer() for value in values.values()):
            same = {text: cells.spelled(value) for text, value in values.items() if "." in text}
            if same:
                return np.array([same.get(text, text) for text in texts.tolist()], dtype=cells.TEXT)
    return texts


def doubts_about(labels: Array) -> Iterator[Note]:
    """Classes that look like slips. They stay, since "a" and "A", or "none", can be meant."""
    classes = sorted(set(labels.tolist()))
    first: dict[str, str] = {}
    for label in classes:
        twin = first.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(".") or label, label)
        if twin != label:
            pair = f"{cells.shown(twin)} and {cells.shown(label)}"
            yield Note("doubtful_labels", f"{pair} count as two classes. If they are one, spell them alike.")
            break
    for label in list(filter(cells.is_missing, classes))[:1]:
        yield Note(
            "doubtful_labels",
            f"{cells.shown(label)} counts as a class. If it marks a missing label, drop those rows.",
        )


def could_be_labels(table: InputTable, column: int) -> bool:
    """For a column that nobody asked for: gaps, or the fractions of a regression target, rule it out."""
    return bool((table.text(column) != "").all()) and (table.is_whole(column) or not table.is_numeric(column))


def first_repeat(texts: Array) -> tuple[int, int] | None:
    """The rows of the first text that comes twice. Sorting hashes spares a set of millions of strings."""
    hashes = np.fromiter(map(hash, texts), np.int64, len(texts))
    ordered = np.sort(hashes)
    seen: dict[str, int] = {}
    for row in np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])):
        if seen.setdefault(texts[row], int(row)) != row:
            return seen[texts[row]], int(row)
    return None


def table_of_values(source: str, values: Any) -> InputTable:
    """One value a row, also when they come as an n × 1 matrix."""
    column = column_of(values[:, 0] if getattr(values, "shape", ())[1:] == (1,) else values, source)
    if column.ndim > 1 or column.dtype.kind == "O":
        raise InputError(f"{source} must hold one value a row. For one-hot labels, save argmax(axis=1).")
    if not len(column):
        raise InputError(f"{source} is empty.")
    return InputTable(source, ("1",), [column], has_header=False)


def _filled(table: InputTable, column: int) -> Array:
    texts = table.text(column)
    empty = texts == ""
    if empty.any():
        raise InputError(f"{table.place(int(empty.argmax()), column)} is empty. Fill it in or drop the row.")
    return texts


def _read(
    source: Any, what: str, keys: tuple[str, ...], parse: Callable[[Path, str], InputTable]
) -> InputTable:
    if not is_path(source):
        return _table_in_memory(source, f"the {what}", by_id=keys is LABEL_KEYS)
    path, key = split_key(source)
    match kind := format_of(path):
        case "text":
            return parse(path, read_text(path))
        case "npy" | "idx" | "vecs":
            return table_of_values(str(path), BinaryFile(path, kind).array())
        case "npz" | "hdf5":
            archive = open_archive(path, kind)
            key = archive.key(key) if key else archive.find(*keys)
            if key is None and len(archive.shapes) != 1:
                raise InputError(
                    f"{path} has the arrays {listed(list(archive.shapes)) or 'none'}. "
                    f"Name the one with the {what}, as in {path}:NAME."
                )
            key = key or next(iter(archive.shapes))
            return table_of_values(archive.source(key), archive.array(key))
    return read_table(source)


def _table_in_memory(source: Any, name: str, by_id: bool) -> InputTable:
    if isinstance(source, Mapping) and all(np.isscalar(value) or value is None for value in source.values()):
        return read_table({"id": list(source), "label": list(source.values())}, name)
    if is_table(source):
        return read_table(source, name)
    if by_id and hasattr(source, "iloc") and not has_default_index(source):
        return read_table({"id" if source.index.name else INDEX: source.index, "label": source}, name)
    return table_of_values(name, source)


def _parse_ids(path: Path, text: str, count: int) -> InputTable:
    """An id may hold spaces and commas, so a plain list with the right number of lines is not split."""
    if suffix_of(path) not in (".csv", ".tsv") and not is_json_lines(str(path), text) and "\t" not in text:
        lines = np.array([line.strip() for line in text.split("\n")], dtype=cells.TEXT)
        filled = np.flatnonzero(lines != "")
        if len(filled) == count and not names.is_known(lines[filled[0]]):
            return InputTable(str(path), ("1",), [lines[filled]], has_header=False, lines=filled + 1)
    return parse_table(str(path), text, SEPARATORS.strip(" "))


def _parse_labels(path: Path, text: str) -> InputTable:
    """A label may hold spaces. They separate only where each line starts with a word of its own: an id."""
    table = parse_table(str(path), text, SEPARATORS.strip(" "))
    if len(table.header) > 1 or table.columns[0].dtype.kind != "T":
        return table
    lines = [*table.header[: table.has_header], *table.columns[0].tolist()]
    if not all(" " in line for line in lines[table.has_header :]):
        return table
    pairs = [line.split(maxsplit=1) for line in lines[table.has_header :]]
    if len({pair[0] for pair in pairs}) < len(pairs):
        return table
    columns = [np.array(column, dtype=cells.TEXT) for column in zip(*pairs, strict=True)]
    return replace(table, header=("1", "2"), columns=columns, has_header=False)


def _label_columns(table: InputTable, what: str) -> tuple[int | None, int]:
    """The columns of the ids, if there is one, and of the labels."""
    if len(table.header) == 1:
        if names.plain(table.header[0]) in names.ID_NAMES:
            raise InputError(f"{table.source} has ids but no {what}. Add a column `label`.")
        return None, 0
    own_name = ("cluster", "cluster_id", "assignment") if what == "assignments" else ()
    column = table.find(*own_name, *LABEL_KEYS)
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


def _goes_by_position(table: InputTable, column: int, ids: Ids) -> bool:
    """A data frame's index may be ids, or may only be left over from the rows' earlier order."""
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


def _counted(table: InputTable, column: int, count: int, noun: str) -> InputTable:
    """The table with `count` rows. Above a column of text, only the count can give a header away."""
    extra = table.n_rows - count
    if 0 < extra <= 5 and table.lines is not None and not table.has_header:
        texts = table.text(column)
        name, values = texts[extra - 1], texts[extra:]
        # Among classes that come many times each, a first word that never comes again is no class.
        stands_out = extra == 1 and 2 * len(set(values.tolist())) <= count and not table.is_numeric(column)
        if not (values == name).any() and (names.is_known(name) or stands_out):
            return replace(table, columns=[one[extra:] for one in table.columns], lines=table.lines[extra:])
    if extra:
        header = f" under the header {cells.shown(table.header[column])}" if table.has_header else ""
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


def _joined(table: InputTable, id_column: int, column: int, ids: Ids) -> Array:
    keys = own_ids(table, id_column, "Give each id one row.")
    rows = Ids(keys).codes(ids.texts())
    if (rows < 0).any():  # macOS writes an accent in a file's name as a character of its own.
        composed = partial(unicodedata.normalize, "NFC")
        again = Ids(list(map(composed, keys))).codes(list(map(composed, ids.texts())))
        rows = np.where(rows < 0, again, rows)
    absent = np.flatnonzero(rows < 0)
    if absent.size:
        fix = (
            "The vectors have no ids, so theirs are row numbers from 0: give --ids, or leave the ids out."
            if ids.are_row_numbers
            else "Give a row for each id."
        )
        raise InputError(
            f"{table.source} has no row for {counted(absent.size, 'id')} of {len(ids):,}, such as "
            f"{cells.shown(ids.texts(absent[:1])[0])}; its own start with {cells.shown(keys[0])}. {fix}"
        )
    wanted = np.zeros(table.n_rows, dtype=bool)
    wanted[rows] = True
    # A row that no item asks for may be unlabelled.
    texts = np.where(wanted, table.text(column), table.text(column)[rows[0]])
    columns = [texts if j == column else one for j, one in enumerate(table.columns)]
    return labels_of_column(replace(table, columns=columns), column)[rows]
