"""One column of a table as checked ids or labels."""

import unicodedata
from typing import Any

import numpy as np

from rankwise.data.arrays import TEXT, Array
from rankwise.dataset.readers.tables import cells
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.frames import column_of
from rankwise.errors import InputError


def own_ids(table: InputTable, column: int, fix: str = "Make the ids distinct.") -> Array:
    """The column's text, which must be distinct and not empty."""
    texts = _filled(table, column)
    if repeat := cells.first_repeat(texts):
        first, second = repeat
        raise InputError(
            f"{table.place(second, column)}: the id {cells.shown(texts[second])} is a duplicate of "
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
            same = {text: cells.spelled(value) for text, value in values.items() if "." in text}
            if same:
                return np.array([same.get(text, text) for text in texts.tolist()], dtype=TEXT)
    return texts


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
