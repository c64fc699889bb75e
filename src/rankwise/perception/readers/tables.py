"""The tables that perception's commands read, which may be results of one another."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rankwise.data.arrays import Floats
from rankwise.dataset.readers.decoding import read_text
from rankwise.dataset.readers.opening import format_of, is_path, split_key
from rankwise.dataset.readers.tables.table import InputTable, parse_table, read_table
from rankwise.errors import InputError
from rankwise.results import SCHEMA, Result

_ROWS_OF = {"quality": "images", "ratings": "stimuli"}


def read_table_or_result(source: object, what: str) -> InputTable:
    """Any table; or the rows that `quality` or `ratings` gave, as a result, its dict or its JSON file."""
    if is_path(source) and format_of(split_key(source)[0]) == "text":
        what, (text, notes) = str(source), read_text(split_key(source)[0])
        with suppress(ValueError, RecursionError):
            source = json.loads(text)
        if not isinstance(source, dict | list):
            return parse_table(what, text).with_notes(notes)
    if isinstance(source, Result):
        source = source.to_dict()
    if isinstance(source, Mapping) and isinstance(source.get("kind"), str) and "schema" in source:
        if source["schema"] != SCHEMA:
            raise InputError(f"{what} has a schema that this rankwise does not read. Upgrade rankwise.")
        rows = source.get(_ROWS_OF.get(source["kind"]))
        if not isinstance(rows, list):
            raise InputError(f"{what} is a result of `{source['kind']}`. Give one of `quality` or `ratings`.")
        source = rows
    return read_table(source, what)


def with_infinities(table: InputTable, column: int) -> Floats:
    """The column with its infinities, which are blanked while the table parses the other cells."""
    cells = table.columns[column]
    if cells.dtype.kind == "f" and cells.ndim == 1:
        return cells.astype(np.float64)
    texts = table.text(column)
    infinite = np.isin(np.strings.lower(np.strings.lstrip(texts, "+-")), ["inf", "infinity", "∞"])
    blanked = replace(table, header=(table.header[column],), columns=[np.where(infinite, "", texts)])
    signs = np.where(np.strings.startswith(texts, "-"), -1, 1)
    return np.where(infinite, signs * np.inf, blanked.numbers(0, allow_empty=True))
