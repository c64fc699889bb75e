"""Texts as a table, from a file or from memory. One text a line is a table of one column."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import TEXT
from rankwise.dataset.readers import llama_index
from rankwise.dataset.readers.decoding import is_large, lines_of, read_text, text_pieces
from rankwise.dataset.readers.opening import COLUMNAR_FILES, format_of, is_path, reading, split_key, suffix_of
from rankwise.dataset.readers.read_options import ReadOptions
from rankwise.dataset.readers.tables import cells, names
from rankwise.dataset.readers.tables.frames import has_default_index, is_table
from rankwise.dataset.readers.tables.header import has_names
from rankwise.dataset.readers.tables.json_lines import is_json_document, is_json_lines, table_of_json_lines
from rankwise.dataset.readers.tables.table import (
    InputTable,
    open_columnar,
    parse_table,
    read_table,
    with_stripped_counts,
)
from rankwise.dataset.readers.texts.langchain import as_records, with_document_fields
from rankwise.errors import InputError
from rankwise.limits import MAX_LINE_BYTES
from rankwise.storage import PathLike

_ROWS_TO_LOOK_AT = 60
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_CSV_HEADER = re.compile(r'[\w"]*([,;|] ?[\w"]*)+')
_ID_AND_SEPARATOR = re.compile(r"[^\s,;|]+[,;|]")
_MARKUP = re.compile(r"\s*(<(top|topics?|doc|\?xml)\b[^>]*>|\.I \d+\n)", re.IGNORECASE)


class HoldsVectors(InputError):
    """Vectors that were given in place of texts. The message is a clause, for the caller to go on from."""


def table_of_texts(source: Any, options: ReadOptions) -> InputTable:
    """The texts in a file or in memory, as one table."""
    if is_path(source):
        return with_document_fields(_table_in_file(source, options, keeps_blank_end=False))
    return with_document_fields(_table_in_memory(source, f"the {options.role}", options.role))


def tables_of_texts(source: Any, options: ReadOptions, name: str) -> Iterator[InputTable]:
    """The texts as tables: several for a large file with one row a line, so it is never held whole."""
    return map(with_document_fields, _tables(source, options, name))


def _tables(source: Any, options: ReadOptions, name: str) -> Iterator[InputTable]:
    if not is_path(source):
        yield _table_in_memory(source, name, options.role)
        return
    path, _ = split_key(source)
    is_text = not llama_index.is_storage_folder(path) and format_of(path) == "text"
    if is_text and suffix_of(path) not in (".csv", ".json") and is_large(path):
        pieces = text_pieces(path)
        _, top = next(pieces)
        if is_json_lines(str(path), top):
            yield table_of_json_lines(str(path), top)
            yield from (table_of_json_lines(str(path), text, line) for line, text in pieces if text.strip())
            return
        if width := _cells_a_line(path, top):
            yield (first := _without_titles(_with_header(_table_of_lines(path, top, width), options)))
            for line, text in pieces:
                if width == 1 or text.strip():
                    table = _table_of_lines(path, text, width, line)
                    yield replace(table, header=first.header, has_header=first.has_header)
            return
    yield _table_in_file(source, options, keeps_blank_end=True)


def _table_in_file(source: PathLike, options: ReadOptions, keeps_blank_end: bool) -> InputTable:
    path, _ = split_key(source)
    if llama_index.is_storage_folder(path):
        return llama_index.stored_texts(path)
    kind = format_of(path)
    if kind in COLUMNAR_FILES:
        file = open_columnar(path, kind)
        table = file.table()
        named = {j: file.values(j) for j, stored in enumerate(file.types) if "string" in str(stored)}
        texts = {j: values for j, values in named.items() if table.is_scalar(j)}
        return replace(table, n_stripped=cells.leading_space(texts))
    if kind == "workbook":
        return _with_header(read_table(source), options)
    if kind != "text":
        raise HoldsVectors(f"{path} holds vectors")
    text, notes = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return _parse(path, text if keeps_blank_end else text.rstrip(" \n"), options).with_notes(notes)


def _table_in_memory(source: Any, name: str, role: str) -> InputTable:
    source = as_records(source)
    if llama_index.is_qa_dataset(source):
        return llama_index.texts_of_qa_dataset(source, role, name)
    if isinstance(source, Mapping) and source and all(isinstance(one, str) for one in source.values()):
        return read_table({"id": list(source), "text": list(source.values())}, name)
    if isinstance(source, Mapping) and source and all(isinstance(one, Mapping) for one in source.values()):
        return read_table([{"id": key} | {**record, "id": key} for key, record in source.items()], name)
    if is_table(source):
        return read_table(source, name)
    if hasattr(source, "iloc") and not has_default_index(source):
        return read_table(source.to_frame("text"), name)
    shape = getattr(source, "shape", ())
    if shape[1:] not in ((), (1,)):
        raise HoldsVectors(f"{name} are vectors")
    table = read_table({"1": source[:, 0] if shape[1:] else source}, name)
    # Strings are texts, even those that spell numbers.
    return replace(table, header=("text" if table.columns[0].dtype.kind == "T" else "1",), has_header=False)


def _parse(path: Path, text: str, options: ReadOptions) -> InputTable:
    if is_json_document(str(path), text) and '"relevant_docs"' in text:
        with reading(path, "JSON"):
            content = json.loads(text)
        if llama_index.is_qa_dataset(content):
            return llama_index.texts_of_qa_dataset(content, options.role, str(path))
    if is_json_lines(str(path), text):
        return parse_table(str(path), text)
    if _MARKUP.match(text):
        raise InputError(
            f"{path} is XML, or in TREC's or SMART's markup, which rankwise does not read. Save it as JSON "
            "Lines with `id` and `text`."
        )
    text = _with_tabs_after_titles(path, text)
    if _is_one_named_column(path, text):
        table = _one_quoted_column(path, text)
    elif width := _cells_a_line(path, text):
        table = _table_of_lines(path, text, width)
    else:
        table = parse_table(str(path), text, "\t" if suffix_of(path) == ".tsv" else "\t;|,")
        table = with_stripped_counts(table, _rows_as_written(path, text, table.separator or ","))
    return _without_titles(_with_header(table, options))


def _with_tabs_after_titles(path: Path, text: str) -> str:
    """The text with its first lines as wide as the rest, if a TSV with no header follows them."""
    start = text.rfind("\n", 0, max(text.find("\t"), 0)) + 1
    titles = text[:start].split("\n")[:-1]
    n_titles = sum(map(bool, titles))
    if not 0 < n_titles < _ROWS_TO_LOOK_AT or not (width := _cells_a_line(path, text[start:])):
        return text
    top = [line.rstrip("\n").split("\t") for line in islice(lines_of(text[start:]), _ROWS_TO_LOOK_AT)]
    if width == 1 or len(top) <= n_titles or has_names(top[0], top[1:]):
        return text
    tabs = "\t" * (width - 1)
    return "".join(f"{title}{tabs}\n" for title in titles) + text[start:]


def _rows_as_written(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """(line number, cells) pairs. Spaces that follow the first line's separators are no part of any cell."""
    is_spaced = f"{separator} " in next(lines_of(text))
    reader = csv.reader(lines_of(text), delimiter=separator, skipinitialspace=is_spaced)
    line = 1
    with reading(path, "a table"):
        for row in reader:
            yield line, row
            line = reader.line_num + 1


def _without_titles(table: InputTable) -> InputTable:
    """The table of ids and texts without its first rows, if those have no text and no id like the others."""
    if table.has_header or len(table.header) < 2 or table.lines is None:
        return table
    has_text = np.any([column[:_ROWS_TO_LOOK_AT] != "" for column in table.columns[1:]], axis=0)
    start = int(has_text.argmax())
    ids = table.columns[0][start : start + _ROWS_TO_LOOK_AT].tolist()

    def shape(cell: str) -> tuple[bool, bool]:
        return " " in cell, any(map(str.isdigit, cell))

    shapes = set(map(shape, ids))
    titles = list(takewhile(lambda cell: shape(cell) not in shapes, table.columns[0][:start].tolist()))
    return table.from_row(len(titles))


def _is_one_named_column(path: Path, text: str) -> bool:
    return suffix_of(path) in (".csv", ".tsv") and names.is_text(next(lines_of(text)).strip('" \n'))


def _cells_a_line(path: Path, text: str) -> int | None:
    """The number of cells between tabs, if each line is a row. None for any other layout."""
    lines = list(filter(str.strip, text.split("\n"))) or [""]
    has_csv_header = _CSV_HEADER.fullmatch(lines[0]) and any(map(names.is_text, re.findall(r"\w+", lines[0])))
    if has_csv_header or suffix_of(path) == ".csv" or _is_one_named_column(path, text) or _MARKUP.match(text):
        return None
    top = (line.split("\t") for line in lines[1:5])
    has_title = any(any(map(names.is_text, row)) and any(map(names.is_surely_id, row)) for row in top)
    if has_title or all(line.endswith("\t") for line in lines):
        return None
    widths = Counter(line.count("\t") + 1 for line in lines)
    ((usual, _),) = widths.most_common(1)
    if (
        usual == 1
        and suffix_of(path) == ".tsv"
        and len(lines) > 1
        and all(map(_ID_AND_SEPARATOR.match, lines))
    ):
        raise InputError(
            f"{path} has no tabs, and each line seems to start with an id and another separator. "
            "Name it .csv if it does, or .txt if each line is one text."
        )
    # A text may hold a tab of its own, if it stands alone or after an id.
    may_hold_tabs = usual == min(widths) and (usual == 2 or (usual == 1 and suffix_of(path) != ".tsv"))
    return usual if len(widths) == 1 or may_hold_tabs else None


def _table_of_lines(path: Path, text: str, width: int, first_line: int = 1) -> InputTable:
    """A table with one row a line. Unlike in CSV, a quotation mark never joins lines."""
    lines = text.removesuffix("\n").split("\n")
    if width == 1:  # A blank line stays, so that a text's id is its line's number from 0.
        return _table(path, [lines], list(range(first_line, first_line + len(lines))))
    rows = {at: line.split("\t", width - 1) for at, line in enumerate(lines, first_line) if line.strip()}
    if short := next((at for at, row in rows.items() if len(row) < width), None):
        raise InputError(f"{path}, line {short} has fewer than the {width} cells of others. Fix or drop it.")
    columns = list(map(_unquoted, zip(*rows.values(), strict=True)))
    return _table(path, columns, list(rows))


def _one_quoted_column(path: Path, text: str) -> InputTable:
    """The table in a CSV file of one column. `""` is an empty text that keeps its row."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    separator = "," if suffix_of(path) == ".csv" else "\t"
    reader = csv.reader(lines_of(text), delimiter=separator, strict=True)
    with reading(path, "a table"):
        rows = [(reader.line_num, separator.join(row)) for row in reader if row]
    return _table(
        path, [[cell for _, cell in rows]], [last_line - cell.count("\n") for last_line, cell in rows]
    )


def _table(path: Path, columns: list[list[str]], lines: list[int]) -> InputTable:
    header = tuple(str(place + 1) for place in range(len(columns)))
    stripped = [np.strings.strip(np.array(column, dtype=TEXT)) for column in columns]
    counts = cells.leading_space(dict(enumerate(columns)))
    return InputTable(str(path), header, stripped, has_header=False, lines=lines, n_stripped=counts)


def _unquoted(column: Sequence[str]) -> list[str]:
    """The cells without the quotation marks that R, pandas or a spreadsheet put around them."""
    are_all_quoted = all(map(_QUOTED.fullmatch, column))

    def is_quoted(cell: str) -> bool:
        return are_all_quoted or (('""' in cell or "\t" in cell) and bool(_QUOTED.fullmatch(cell)))

    return [cell[1:-1].replace('""', '"') if is_quoted(cell) else cell for cell in column]


def _with_header(table: InputTable, options: ReadOptions) -> InputTable:
    """The table with its first row as the header, if that row has the usual name of a column."""
    if table.has_header or table.n_rows < 2:
        return table
    first = table.first_row
    requested = set(map(names.plain, (options.column or "text").split(",")))
    names_texts = any(names.is_text(cell) or names.plain(cell) in requested for cell in first)
    return table.with_first_row_as_header() if names_texts or _names_other_columns(table) else table


def _names_other_columns(table: InputTable) -> bool:
    """Whether the first row of several columns names ids, an index or numbers."""
    first = table.first_row
    if len(first) == 1:
        return False
    if names.is_id(first[0]) or (not first[0] and " " not in first[1]):
        return True
    below = zip(*(map(cells.cell_text, column[1:_ROWS_TO_LOOK_AT]) for column in table.columns), strict=True)
    has_sentence = any(" " in cell and not names.is_id(cell) for cell in first)
    return not has_sentence and has_names(first, list(map(list, below)))
