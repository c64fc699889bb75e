"""Texts in a table, or one a line: which columns hold the texts, their ids and their labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.corpus import Corpus
from rankwise.data.ids import Ids
from rankwise.errors import InputError
from rankwise.io.opening import COLUMNAR_FILES, format_of, is_path, split_key, suffix_of
from rankwise.io.read_options import ReadOptions
from rankwise.io.tables import cells, names
from rankwise.io.tables.columns import InputTable
from rankwise.io.tables.frames import has_default_index, is_table
from rankwise.io.tables.json_lines import is_json_lines
from rankwise.io.tables.layout.labels import could_be_labels, only_counts_rows
from rankwise.io.tables.table import parse_table, read_table
from rankwise.io.tables.values import labels_of_column, own_ids
from rankwise.io.text import text_and_notes
from rankwise.wording import listed

_ITEM_NAMES = (
    *(name for name in names.TEXT_NAMES if name not in ("query", "question")),
    *("document", "page_content", "abstract", "description", "question", "query"),
)
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_QUERY_NAMES = ("query", "question", *_ITEM_NAMES)


class HoldsVectors(InputError):
    """Vectors that were given in place of texts. The message is a clause, for the caller to go on from."""


def table_of_texts(source: Any, options: ReadOptions) -> InputTable:
    if not is_path(source):
        return _table_in_memory(source, f"the {options.role}")
    path, _ = split_key(source)
    kind = format_of(path)
    if kind in (*COLUMNAR_FILES, "workbook"):
        return _with_header(read_table(source), options)
    if kind != "text":
        raise HoldsVectors(f"{path} holds vectors")
    text, notes = text_and_notes(path)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if is_json_lines(str(path), text):
        return parse_table(str(path), text).with_notes(notes)
    table = parse_table(str(path), text, "\t;,") if suffix_of(path) == ".csv" else _table_of_lines(path, text)
    return _with_header(table, options).with_notes(notes)


def _table_in_memory(source: Any, name: str) -> InputTable:
    if isinstance(source, Mapping) and source and all(isinstance(one, str) for one in source.values()):
        return read_table({"id": list(source), "text": list(source.values())}, name)
    if isinstance(source, Mapping) and source and all(isinstance(one, Mapping) for one in source.values()):
        return read_table([{**record, "id": key} for key, record in source.items()], name)
    if is_table(source):
        return read_table(source, name)
    if len(getattr(source, "shape", ())) > 1 or isinstance(source, Mapping):
        raise HoldsVectors(f"{name} are vectors")
    if hasattr(source, "iloc") and not has_default_index(source):
        return read_table(source.to_frame("text"), name)
    table = read_table({"text": source}, name)
    if table.columns[0].dtype.kind != "T":
        raise HoldsVectors(f"{name} are numbers")
    return replace(table, has_header=False)


def _table_of_lines(path: Path, text: str) -> InputTable:
    """One text a line, or cells between tabs. A quotation mark never joins lines, as it would in CSV."""
    lines = text.rstrip("\n").split("\n")
    filled = [at for at, line in enumerate(lines) if line.strip()]
    widths = {lines[at].count("\t") + 1 for at in filled}
    if len(widths) > 1 and suffix_of(path) == ".tsv":
        return parse_table(str(path), text, "\t")
    if len(widths) == 1 and widths != {1}:
        rows = (map(_unquoted, lines[at].split("\t")) for at in filled)
        columns: list[Sequence[str]] = list(zip(*rows, strict=True))
    else:
        # A blank line stays, so that a text's id is its line's number from 0.
        columns, filled = [lines], list(range(len(lines)))
    return InputTable(
        str(path),
        tuple(str(place + 1) for place in range(len(columns))),
        [np.strings.strip(np.array(column, dtype=cells.TEXT)) for column in columns],
        has_header=False,
        lines=np.array(filled) + 1,
    )


def _unquoted(cell: str) -> str:
    """Spreadsheets and pandas quote a cell that holds quotation marks, and double those."""
    return cell[1:-1].replace('""', '"') if '""' in cell and _QUOTED.fullmatch(cell) else cell


def _with_header(table: InputTable, options: ReadOptions) -> InputTable:
    """Words above words do not show as a header, so the first row is one if it names a column of texts."""
    if table.has_header or table.n_rows < 2:
        return table
    first = [cells.spelled(column[0]) for column in table.columns]
    wanted = {*_ITEM_NAMES, "title", *map(names.plain, (options.column or "text").split(","))}
    has_id_name = len(first) > 1 and names.is_id(first[0])
    if wanted.isdisjoint(map(names.plain, first)) and not has_id_name:
        return table
    lines = None if table.lines is None else table.lines[1:]
    columns = [column[1:] for column in table.columns]
    return replace(table, header=tuple(first), columns=columns, has_header=True, lines=lines)


def corpus_of_table(table: InputTable, options: ReadOptions, beside_vectors: bool) -> Corpus:
    options, every = options.for_columns(table.find), range(len(table.header))
    if not beside_vectors and any(map(table.holds_vectors, every)):
        raise HoldsVectors(f"{table.source} holds vectors")
    texts = _text_columns(table, options)
    key, label = _id_column(table, options, texts), _label_column(table, options)
    roles: dict[str, Sequence[int | None]] = {"read": texts, "ids": [key], "labels": [label]}
    remarks = [
        f"{role} from {listed([_called(table, at) for at in columns if at is not None])}"
        for role, columns in roles.items()
        if None not in columns and (table.has_header or len(every) > 1)
    ]
    parts = [table.text(column).tolist() for column in texts]
    return Corpus(
        source=table.source,
        ids=Ids(table.n_rows if key is None else own_ids(table, key)),
        texts=parts[0] if len(parts) == 1 else [_joined(row) for row in zip(*parts, strict=True)],
        labels=None if label is None else labels_of_column(table, label),
        remarks=tuple(remarks),
        notes=tuple(note for note in table.notes if note.code == "encoding"),
    )


def _called(table: InputTable, column: int) -> str:
    if table.is_index(column):
        return "the index"
    return f"`{table.header[column]}`" if table.has_header else f"column {column + 1}"


def _text_columns(table: InputTable, options: ReadOptions) -> list[int]:
    if options.column:
        wanted = [options.column] if table.find(options.column) is not None else options.column.split(",")
        return [table.column(name.strip()) for name in wanted]
    body = table.find(*(_QUERY_NAMES if options.role == "queries" else _ITEM_NAMES))
    if named := [column for column in (table.find("title"), body) if column is not None]:
        return named
    width = len(table.header)
    if all(table.is_numeric(at) or table.holds_vectors(at) for at in range(width > 1, width)):
        raise HoldsVectors(f"{table.source} holds numbers")
    if width == 1 or (width == 2 and (not table.has_header or names.is_id(table.header[0]))):
        _refuse_unclear_header(table, width - 1)
        return [width - 1]
    raise InputError(
        f"{table.source} has the columns {listed(table.header)}. Name the one with the texts with --column."
    )


def _refuse_unclear_header(table: InputTable, column: int) -> None:
    """One word above sentences, in a table's file, may be the column's name or a text."""
    if table.has_header or suffix_of(Path(table.source)) not in (".csv", ".tsv", ".xlsx"):
        return
    first, *rest = table.text(column)[:100].tolist()
    if first.isidentifier() and rest and all(" " in text for text in rest if text):
        raise InputError(
            f"{table.place(0)} may be a header. If it is, give --column {first!r}; "
            f"if it is a text, --column '{column + 1}'."
        )


def _id_column(table: InputTable, options: ReadOptions, texts: Sequence[int]) -> int | None:
    if not options.wants_ids:
        return None
    if options.id_column:
        return table.column(options.id_column)
    free = [at for at in range(len(table.header)) if at not in texts and table.is_scalar(at)]
    if not table.has_header:
        return 0 if 0 in free else None
    indexes = [at for at in free if table.is_index(at) and not only_counts_rows(table, at)]
    return next((at for at in [*names.id_candidates(table.header), *indexes] if at in free), None)


def _label_column(table: InputTable, options: ReadOptions) -> int | None:
    if options.label_column:
        return table.column(options.label_column)
    column = None if options.has_labels else table.find(*names.LABEL_NAMES)
    return (
        column if column is not None and table.is_scalar(column) and could_be_labels(table, column) else None
    )


def _joined(parts: Sequence[str]) -> str:
    """With a space, as BEIR joins a title and its text. A title that opens the text is not repeated."""
    return " ".join(filter(None, parts[1:] if parts[1].startswith(parts[0]) else parts))
