"""One table reader for vectors, labels, ratings and scores."""

from pathlib import Path
from typing import TYPE_CHECKING

from rankwise.dataset.readers.decoding import read_text
from rankwise.dataset.readers.opening import format_of, is_path, split_key
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.delimited import SEPARATORS, table_of_text
from rankwise.dataset.readers.tables.frames import is_table, table_of_frame
from rankwise.dataset.readers.tables.json_lines import is_json_lines, table_of_json
from rankwise.dataset.readers.tables.workbook import table_of_workbook
from rankwise.errors import InputError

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
    from rankwise.dataset.readers.tables.arrow import ArrowFile
    from rankwise.dataset.readers.tables.parquet import ParquetFile

    return ParquetFile(path) if kind == "parquet" else ArrowFile(path)


def parse_table(source: str, text: str, separators: str = SEPARATORS) -> InputTable:
    if is_json_lines(source, text):
        return table_of_json(source, text)
    return table_of_text(source, text, separators)
