"""Reads a golden set, and tells it from qrels without questions by the start of the file."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from rankwise.dataset.golden_set import GoldenSet
from rankwise.dataset.readers.decoding import read_text
from rankwise.dataset.readers.golden.columns import (
    Columns,
    find_columns,
    is_question,
    names_a_target,
    with_header,
)
from rankwise.dataset.readers.golden.rows import golden_set_of
from rankwise.dataset.readers.llama_index import is_qa_dataset, question_records
from rankwise.dataset.readers.opening import COLUMNAR_FILES, format_of, is_path, reading, split_key, unpacked
from rankwise.dataset.readers.tables import cells
from rankwise.dataset.readers.tables.frames import is_table, table_of_frame, table_of_records
from rankwise.dataset.readers.tables.header import SEPARATORS, naming_second_header
from rankwise.dataset.readers.tables.json_lines import is_json_document, is_json_lines, table_of_json_lines
from rankwise.dataset.readers.tables.table import InputTable, open_columnar, parse_table, read_table
from rankwise.errors import InputError
from rankwise.storage import PathLike

_BYTES_TO_LOOK_AT = 1 << 18
_ROWS_TO_LOOK_AT = 2000
_LINES_FOR_HEADER = 120
_MOST_COLUMNS = 100
_JSON_KEY = re.compile(r'"([\w -]{1,30})"\s*:')


def read_golden_set(source: object) -> GoldenSet | None:
    """Returns the golden set in what was given as qrels, or None if that holds no questions' texts."""
    if isinstance(source, GoldenSet):
        return source
    if is_path(source):
        return _from_file(source)
    return _from_object(source, "qrels")


def _from_table(table: InputTable) -> GoldenSet | None:
    table = with_header(table)
    with naming_second_header(table):
        columns = find_columns(table)
        return None if columns is None else golden_set_of(table, columns)


def _from_object(content: Any, source: str) -> GoldenSet | None:
    if isinstance(content, Mapping):
        return _from_dict(content, source)
    return _from_table(table_of_frame(source, content, unnests=False)) if is_table(content) else None


def _from_dict(content: Mapping[Any, Any], source: str) -> GoldenSet | None:
    if is_qa_dataset(content):
        table = table_of_records(source, question_records(content, source), unnests=False)
        golden = golden_set_of(table, Columns(question_id=0, question=1, documents=[2]))
        read_as = "LlamaIndex's `queries` and `relevant_docs`"
        return replace(golden, has_corpus=bool(content.get("corpus")), read_as=read_as)
    values = list(content.values())
    if values and _is_record(values[0]):
        _refuse_mixed(values, source)
        return _from_object([{"query_id": key, **record} for key, record in content.items()], source)
    if _is_record(content):
        return _from_object([content], source)
    keys = list(map(str, islice(content, _MOST_COLUMNS)))
    if any(map(is_question, keys)) and names_a_target(keys):
        return _from_columns(content, source)
    # As in LlamaIndex's `examples`.
    lists = [value for value in values if isinstance(value, list) and value and _is_record(value[0])]
    if len(lists) > 1:
        raise InputError(f"{source} holds several lists of questions. Keep one.")
    return _from_object(lists[0], source) if lists else None


def _from_columns(content: Mapping[Any, Any], source: str) -> GoldenSet | None:
    """Returns None if it is {query: documents} after all, with a query that is called "question"."""
    if all(isinstance(value, Mapping) for value in content.values()):  # As pandas writes JSON.
        rows = next(iter(content.values()))
        content = {name: [column.get(row) for row in rows] for name, column in content.items()}
    if len({len(value) if hasattr(value, "__len__") else -1 for value in content.values()}) > 1:
        return None
    return _from_table(table_of_frame(source, content, unnests=False))


def _is_record(value: object) -> bool:
    return isinstance(value, Mapping) and any(
        isinstance(cell, str) and is_question(str(key)) and not cells.is_number(cell)
        for key, cell in value.items()
    )


def _refuse_mixed(values: list[Any], source: str) -> None:
    if not all(isinstance(value, Mapping) for value in values):
        raise InputError(f"{source} mixes questions with other things. Give one object for each question.")


def _from_file(source: PathLike) -> GoldenSet | None:
    # Standard input comes back as the copy that every later reader gets too.
    path, _ = split_key(source)
    with reading(path):
        if not path.is_file():  # A pipe can be read only once.
            return None
    kind = format_of(path)
    if kind == "workbook":
        return _from_table(read_table(source))
    if kind in COLUMNAR_FILES:
        file = open_columnar(path, kind)
        if not any(map(is_question, file.names)):
            return None
        if find_columns(file.table_with_lists(_ROWS_TO_LOOK_AT)) is None:
            return None
        return _from_table(file.table_with_lists())
    return _from_text_file(path) if kind == "text" else None


def _from_text_file(path: Path) -> GoldenSet | None:
    with unpacked(path) as file:
        start = file.read(_BYTES_TO_LOOK_AT)
    # Names of columns are ASCII, which this leaves of any encoding that we read.
    top = start.replace(b"\0", b"").decode(errors="replace").lstrip("\ufeff\ufffd").replace("\r", "\n")
    source = str(path)
    if is_json_lines(source, top):
        if not any(is_question(key) or key == "corpus" for key in set(_JSON_KEY.findall(top))):
            return None
        separators = SEPARATORS
    elif not (separators := _separator_of_header(top)):
        return None
    if len(start) == _BYTES_TO_LOOK_AT:
        with suppress(InputError):  # The cut may fall within a cell, or within one JSON value.
            if find_columns(with_header(parse_table(source, top.rpartition("\n")[0], separators))) is None:
                return None
    text, notes = read_text(path)
    if not is_json_lines(source, text):
        golden = _from_table(parse_table(source, text, separators))
    elif is_json_document(source, text) or text.lstrip().startswith("["):
        with reading(source, "JSON"):
            content = json.loads(text)
        golden = _from_object(content, source)
    else:
        golden = _from_table(table_of_json_lines(source, text, unnests=False))
    return golden and replace(golden, notes=(*notes, *golden.notes))


def _separator_of_header(top: str) -> str:
    """Returns the separator of the first line that names a column of questions, or "".

    The header tells it best, since the cells below are full of commas and semicolons.
    """
    for line in filter(None, top.split("\n", _LINES_FOR_HEADER)[:_LINES_FOR_HEADER]):
        for mark in "\t;|,":
            if mark in line and any(is_question(cell.strip(' "#')) for cell in line[:2000].split(mark)):
                return mark
    return ""
