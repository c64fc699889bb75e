"""JSON Lines, with an object or a bare vector on each line, and whole JSON documents."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.dataset.readers.decoding import lines_of
from rankwise.dataset.readers.opening import NoRowsError, reading, suffix_of
from rankwise.dataset.readers.tables import names, nesting
from rankwise.dataset.readers.tables.cells import as_column, leading_space
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.frames import table_of_frame, table_of_records
from rankwise.errors import InputError

_OPENING = re.compile(
    r'(?:\s*+(?:#|//).*+)*+\s*+(\{\s*"|\[\s*[\[{]|\[[-\d. eE+]*+,[-\d., eE+]*+\] *$)', re.MULTILINE
)
_SECOND_LINE = re.compile(r"[\]}]\s*\n[\[{]")
_MOST_FIELDS = 20
"""Among more keys, a word such as "name" is an id like any other."""


def is_json_lines(source: str, start: str) -> bool:
    """Whether a file is JSON or JSON Lines, by its name or by the start of its text."""
    return suffix_of(Path(source)) in (".json", ".jsonl", ".ndjson") or bool(_OPENING.match(start))


def is_json_document(source: str, text: str) -> bool:
    """Whether it is one JSON value, and not JSON Lines, which some programs write under the name .json."""
    suffix = suffix_of(Path(source))
    may_be = suffix == ".json" or (not suffix and re.match(r'\s*\{\s*"', text))
    return bool(may_be) and not _SECOND_LINE.search(text)


def _values(source: str, text: str, first_line: int) -> Iterator[tuple[int, Any]]:
    """(line, value) for each line that is neither blank nor a comment."""
    for number, line in enumerate(lines_of(text), first_line):
        if not line.strip() or line.lstrip().startswith(("#", "//")):
            continue
        try:
            yield number, json.loads(line.strip())
        except (ValueError, RecursionError) as error:
            column = f", column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
            raise InputError(
                f"{source}, line {number}{column} is not valid JSON. Write one whole object a line."
            ) from error


def table_of_json(source: str, text: str) -> InputTable:
    """The table in a JSON document or in JSON Lines."""
    if is_json_document(source, text) or re.match(r"\s*\[\s*[\[{]", text):
        with reading(source, "JSON"):
            document = json.loads(text)
        return _table_of_document(source, document)
    return table_of_json_lines(source, text)


def table_of_json_lines(source: str, text: str, first_line: int = 1, *, unnests: bool = True) -> InputTable:
    lines: list[int] = []
    records: list[Any] = []
    for line, value in _values(source, text, first_line):
        follows_objects = bool(records) and isinstance(records[0], dict)
        if not isinstance(value, dict if follows_objects else dict | list):
            raise InputError(f"{source}, line {line} is not a JSON object. Write one object a line.")
        lines.append(line)
        records.append(_packed(value, 2) if isinstance(value, dict) else value)
    if not records:
        raise NoRowsError(f"{source} is empty.")
    if isinstance(records[0], list):
        return InputTable(source, ("1",), [as_column(records)], has_header=False, lines=lines)
    return replace(table_of_records(source, records, unnests=unnests), lines=lines)


def _table_of_document(source: str, document: Any) -> InputTable:
    """The table in a list of rows or of values, an object of named columns, or an object of values by id."""
    if not isinstance(document, list | dict) or not document:
        raise NoRowsError(f"{source} holds no rows.")
    if isinstance(document, list):
        if isinstance(document[0], dict):
            return table_of_records(source, document)
        stripped = leading_space({0: document})
        return InputTable(source, ("1",), [as_column(document)], has_header=False, n_stripped=stripped)
    if records := nesting.wrapped_records(document):
        return table_of_records(source, records)
    if len(document) <= _MOST_FIELDS:
        document = nesting.row_columns(document)
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        raise InputError(
            f"{source} holds objects within an object, which could be rows or columns. "
            'Write a list with one object a row, as pandas does with orient="records".'
        )
    if len(document) > _MOST_FIELDS or not any(map(names.is_known, document)):
        columns = [as_column(list(document)), as_column(values)]
        return InputTable(source, ("id", "value"), columns, n_stripped=leading_space({1: values}))
    if all(isinstance(value, list) for value in values):
        return table_of_frame(source, document)
    return table_of_records(source, [document])


def _packed(cell: object, depth: int) -> object:
    """A list of floats as an array, which takes a quarter of the room, also `depth` objects down."""
    if isinstance(cell, dict) and depth:
        return {key: _packed(field, depth - 1) for key, field in cell.items()}
    return np.array(cell) if isinstance(cell, list) and set(map(type, cell)) == {float} else cell
