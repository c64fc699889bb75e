"""Ids and labels: one text a row, from a file, a sequence or a table."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.collection import Collection, Corpus
from rankwise.data.ids import Ids
from rankwise.dataset.readers.arrays.archives import Archive
from rankwise.dataset.readers.arrays.binary import BinaryFile
from rankwise.dataset.readers.decoding import read_text
from rankwise.dataset.readers.opening import (
    ARCHIVES,
    ARRAY_FILES,
    format_of,
    has_known_suffix,
    is_path,
    split_key,
)
from rankwise.dataset.readers.tables import cells, label_columns, names
from rankwise.dataset.readers.tables.frames import INDEX, has_default_index, is_table
from rankwise.dataset.readers.tables.header import SEPARATORS
from rankwise.dataset.readers.tables.table import (
    InputTable,
    labels_of_column,
    parse_table,
    read_table,
    table_of_values,
    unique_ids,
)
from rankwise.errors import InputError, Note
from rankwise.wording import as_option, counted, listed

Items = TypeVar("Items", Collection, Corpus)


def is_column_name(labels: object) -> bool:
    if not isinstance(labels, str):
        return False
    path, _ = split_key(labels)
    return not (path.is_file() or path.is_fifo() or has_known_suffix(path))


def aligned_ids_and_labels(data: Any, ids: Any, labels: Any) -> tuple[Any, Any, str | None]:
    """(ids, labels, label column), in the order of the data's rows. A column's name moves to the third."""
    if is_column_name(labels):
        return in_order_of(data, ids), None, labels
    return in_order_of(data, ids), in_order_of(data, labels), None


def with_ids_and_labels(items: Items, ids: Any, labels: Any, role: str) -> Items:
    """The items with any given ids and labels in place of their own, and with the notes on those."""
    notes = list(items.notes)
    if ids is not None:
        items = replace(items, ids=read_ids(ids, len(items.ids), notes, role))
    if labels is not None:
        items = replace(items, labels=read_labels(labels, items.ids, notes=notes))
    if items.labels is not None:
        notes += _label_notes(items.labels)
    return replace(items, notes=tuple(notes))


def read_ids(source: object, count: int, notes: list[Note] | None = None, role: str = "items") -> Ids:
    """The ids of `count` rows, in their order. A note on the file's encoding is added to `notes`."""
    table = _read(
        source,
        "ids",
        names.ID_NAMES,
        lambda path, text: label_columns.id_list(path, text, count) or _parse(path, text),
    )
    _add_notes(table, notes)
    named = names.id_candidates(table.header, role)
    others = [j for j, name in enumerate(table.header) if not names.is_index(name)]
    column = (named or others or [0])[0]
    table = label_columns.with_row_count(table, column, count, "id")
    return Ids(unique_ids(table, column))


def read_labels(
    source: object, ids: Ids | None = None, what: str = "labels", notes: list[Note] | None = None
) -> Array:
    """One text label for each of `ids`: joined by id where the source has ids, or else by position."""
    table, id_column, column = read_label_table(source, what)
    _add_notes(table, notes)
    if ids is None:
        return labels_of_column(table, column)
    if id_column is None or label_columns.matches_by_position(table, id_column, ids):
        return labels_of_column(
            label_columns.with_row_count(table, column, len(ids), what.removesuffix("s")), column
        )
    return _joined(table, id_column, column, ids)


def _add_notes(table: InputTable, notes: list[Note] | None) -> None:
    if notes is not None:
        notes += [note for note in table.encoding_notes if note not in notes]


def in_order_of(frame: Any, values: Any) -> Any:
    """A pandas Series reordered to match the data frame's index. Other values come back as they are."""
    if not (hasattr(frame, "iloc") and hasattr(values, "iloc")) or has_default_index(frame):
        return values
    own = frame.index
    other = values.index
    # A wider table has its own ids to be joined by, unless it is only titles and texts.
    lacks_ids = values.shape[1:] in ((), (1,)) or all(names.is_text(str(name)) for name in values.columns)
    if not (lacks_ids and other.is_unique and own.names == other.names and own.isin(other).all()):
        return values
    return values.reindex(own).reset_index(drop=True)


def labelled_ids(source: object) -> Ids:
    """The ids of everything that has a label: the source's own, or else row numbers."""
    table, column, _ = read_label_table(source, "labels")
    return Ids(table.n_rows) if column is None else Ids(unique_ids(table, column))


def read_label_table(source: object, what: str) -> tuple[InputTable, int | None, int]:
    """The table, its column of ids if it has one, and its column of labels."""
    table = _read(
        source, what, names.LABEL_KEYS, lambda path, text: label_columns.split_at_spaces(_parse(path, text))
    )
    return table, *label_columns.label_columns(table, what)


def _label_notes(labels: Array) -> Iterator[Note]:
    """Notes on classes that look like typing errors. They are kept: "a" beside "A" can be meant."""
    classes = sorted(set(labels.tolist()))
    first: dict[str, str] = {}
    for label in classes:
        twin = first.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(".") or label, label)
        if twin != label:
            pair = f"{cells.quoted(twin)} and {cells.quoted(label)}"
            yield Note("doubtful_labels", f"{pair} count as two classes. If they are one, spell them alike.")
            break
    for label in list(filter(cells.is_missing, classes))[:1]:
        yield Note(
            "doubtful_labels",
            f"{cells.quoted(label)} counts as a class. If it marks a missing label, drop those rows.",
        )


def _parse(path: Path, text: str) -> InputTable:
    """The table in a text file. Spaces do not separate, since ids and labels may hold them."""
    return parse_table(str(path), text, SEPARATORS.strip(" "))


def _read(
    source: Any, what: str, keys: tuple[str, ...], parse: Callable[[Path, str], InputTable]
) -> InputTable:
    if not is_path(source):
        return _table_in_memory(source, f"the {what}", by_id=keys is names.LABEL_KEYS)
    path, key = split_key(source)
    match kind := format_of(path):
        case "text":
            text, notes = read_text(path)
            return parse(path, text).with_notes(notes)
        case _ if kind in ARRAY_FILES:
            return table_of_values(str(path), BinaryFile(path, kind).values())
        case _ if kind in ARCHIVES:
            archive = Archive(path, kind)
            key = archive.key(key) if key else archive.find(*keys)
            if key is None and len(archive.arrays) != 1:
                raise InputError(
                    f"{path} has the arrays {listed(list(archive.arrays)) or 'none'}. "
                    f"Name the one with the {what}, as in {path}:NAME."
                )
            key = key or next(iter(archive.arrays))
            return table_of_values(archive.arrays[key].source, archive.arrays[key].values())
    return read_table(source)


def _table_in_memory(source: Any, name: str, by_id: bool) -> InputTable:
    if isinstance(source, Mapping) and all(np.isscalar(value) or value is None for value in source.values()):
        return read_table({"id": list(source), "label": list(source.values())}, name)
    if is_table(source):
        return read_table(source, name)
    if by_id and hasattr(source, "iloc") and not has_default_index(source):
        return read_table({"id" if source.index.name else INDEX: source.index, "label": source}, name)
    return table_of_values(name, source)


def _joined(table: InputTable, id_column: int, column: int, ids: Ids) -> Array:
    keys = unique_ids(table, id_column, "Give each id one row.")
    rows = Ids(keys).codes(ids.texts())
    absent = np.flatnonzero(rows < 0)
    if absent.size:
        fix = (
            f"The vectors have no ids, so theirs are row numbers from 0: give {as_option('ids')}, or leave "
            "the ids out."
            if ids.are_row_numbers
            else "Give a row for each id."
        )
        raise InputError(
            f"{table.source} has no row for {counted(absent.size, 'id')} of {len(ids):,}, such as "
            f"{cells.quoted(ids.texts(absent[:1])[0])}; its own start with {cells.quoted(keys[0])}. {fix}"
        )
    is_used = np.zeros(table.n_rows, dtype=bool)
    is_used[rows] = True
    # A row that no item asks for may be unlabelled.
    texts = np.where(is_used, table.text(column), table.text(column)[rows[0]])
    columns = [texts if j == column else one for j, one in enumerate(table.columns)]
    return labels_of_column(replace(table, columns=columns), column)[rows]


def read_chunk_documents(source: Any, ids: Ids | None) -> dict[str, str]:
    """Returns each chunk's document, from a dict, a table of both, or one document for each of `ids`."""
    if isinstance(source, Mapping) and all(map(np.isscalar, source.values())):
        return {str(chunk): str(document) for chunk, document in source.items()}
    table = _read(source, "parents", (), lambda path, text: label_columns.split_at_spaces(_parse(path, text)))
    columns = [j for j in range(len(table.header)) if not table.is_index(j)]
    if len(columns) == 1 and ids is not None:
        table = label_columns.with_row_count(table, columns[0], len(ids), "document")
        return dict(zip(ids.texts(), labels_of_column(table, columns[0]).tolist(), strict=True))
    if len(columns) != 2:
        raise InputError(
            f"{table.source} must have two columns, the chunk's id and its document's, not {len(columns)}."
        )
    chunks, documents = (labels_of_column(table, j).tolist() for j in columns)
    # Whatever the header says, a document has many chunks, and a chunk one document.
    if len(set(chunks)) < len(set(documents)):
        chunks, documents = documents, chunks
    by_chunk = dict(zip(chunks, documents, strict=True))
    if len(by_chunk) < len(set(zip(chunks, documents, strict=True))):
        raise InputError(f"{table.source} gives one chunk several documents. Give each chunk once.")
    # Nothing tells a header from a first pair, and a header does no harm as one.
    return {table.header[columns[0]]: table.header[columns[1]], **by_chunk}
