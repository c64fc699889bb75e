"""One table reader for vectors, labels, ratings and scores."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rankwise.data.arrays import TEXT, Array, Ints
from rankwise.dataset.readers.decoding import read_text
from rankwise.dataset.readers.opening import format_of, is_path, reading, split_key
from rankwise.dataset.readers.tables import cells
from rankwise.dataset.readers.tables.cells import cell_text
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.frames import column_of, is_table, table_of_frame
from rankwise.dataset.readers.tables.header import SEPARATORS, table_of_rows, table_of_text
from rankwise.dataset.readers.tables.json_lines import is_json_lines, table_of_json
from rankwise.errors import InputError, needs_extra, unknown
from rankwise.wording import listed

if TYPE_CHECKING:
    from rankwise.dataset.readers.tables.columnar import ColumnarFile

__all__ = ["InputTable", "open_columnar", "parse_table", "read_table"]


def read_table(source: object, what: str = "the table") -> InputTable:
    """The table in a file, a data frame, a dict of columns or a list of dicts. Messages call it `what`."""
    if is_table(source):
        return table_of_frame(what, source)
    if not is_path(source):
        raise InputError(f"Give {what} as a file, a data frame, a dict of columns or a list of dicts.")
    path, key = split_key(source)
    match format_of(path):
        case "text":
            text, notes = read_text(path)
            return parse_table(str(path), text).with_notes(notes)
        case "workbook":
            return table_of_workbook(path, key)
        case "parquet" | "arrow" as kind:
            return open_columnar(path, kind).table()
    raise InputError(f"{path} holds arrays, not a table. Give CSV, TSV, JSON Lines, Parquet, Arrow or .xlsx.")


def open_columnar(path: Path, kind: str) -> "ColumnarFile":
    from rankwise.dataset.readers.tables.columnar import ArrowFile, ParquetFile

    return ParquetFile(path) if kind == "parquet" else ArrowFile(path)


def parse_table(source: str, text: str, separators: str = SEPARATORS) -> InputTable:
    if is_json_lines(source, text):
        return table_of_json(source, text)
    return table_of_text(source, text, separators)


def table_of_workbook(path: Path, sheet: str | None) -> InputTable:
    with needs_extra("formats", f"Reading {path}"):
        from python_calamine import CalamineWorkbook

    with (
        reading(path, "a spreadsheet"),
        path.open("rb") as file,
        CalamineWorkbook.from_filelike(file) as book,
    ):
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
        names = book.sheet_names if sheet is None else [sheet]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        filled = [one for one in sheets if one.height]
        if len(filled) > 1:
            raise InputError(
                f"{path} has the sheets {listed([one.name for one in filled])}. "
                f"Name one, as in {path}:{filled[0].name}."
            )
        rows = filled[0].to_python(skip_empty_area=False) if filled else []
    source = str(path) if sheet is None else f"{path}:{sheet}"
    table = table_of_rows(source, ((line, list(map(cell_text, row))) for line, row in enumerate(rows, 1)))
    return with_stripped_counts(table, enumerate(rows, 1))


def with_stripped_counts(table: InputTable, rows: Iterable[tuple[int, Sequence[object]]]) -> InputTable:
    """The table with its `n_stripped`, from its (line number, cells) pairs as they were written."""
    assert table.lines is not None
    counts: dict[int, Ints] = {}
    for line, written in rows:
        indented = [cell for cell in written if isinstance(cell, str) and cell[:1].isspace()]
        if indented and (row := bisect_left(table.lines, line)) < table.n_rows and table.lines[row] == line:
            # Empty columns were dropped, so a cell is known by its text.
            indents = {cell.strip(): len(cell) - len(cell.lstrip()) for cell in indented}
            for j, column in enumerate(table.columns):
                if column[row] in indents:
                    if j not in counts:
                        counts[j] = np.zeros(table.n_rows, np.int64)
                    counts[j][row] = indents[column[row]]
    return replace(table, n_stripped=counts)


def unique_ids(table: InputTable, column: int, fix: str = "Make the ids distinct.") -> Array:
    """The column as ids. An empty or a repeated one is refused, with `fix` as the advice."""
    texts = _filled(table, column)
    if repeat := cells.first_repeat(texts):
        first, second = repeat
        raise InputError(
            f"{table.place(second, column)}: the id {cells.quoted(texts[second])} is a duplicate of "
            f"{table.place(first).removeprefix(table.source + ', ')}. {fix}"
        )
    return texts


def labels_of_column(table: InputTable, column: int) -> Array:
    """The column as labels. 1, 1.0 and 1.000e+00 are one class, and so are both encodings of an accent."""
    texts = _filled(table, column)
    spellings = set(texts.tolist())
    if not all(unicodedata.is_normalized("NFC", text) for text in spellings):
        return np.array([unicodedata.normalize("NFC", text) for text in texts.tolist()], dtype=TEXT)
    if all(map(cells.is_number, spellings)):
        values = {text: cells.number(text) for text in spellings}
        if all(value.is_integer() for value in values.values()):
            same = {text: cells.cell_text(value) for text, value in values.items() if "." in text}
            if same:
                return np.array([same.get(text, text) for text in texts.tolist()], dtype=TEXT)
    return texts


def table_of_values(source: str, values: Any) -> InputTable:
    """A table of one column, from a sequence or an n × 1 matrix."""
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
