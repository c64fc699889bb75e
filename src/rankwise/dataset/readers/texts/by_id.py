"""Texts that are given beside vectors or runs, matched to their items or queries."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids, composed
from rankwise.dataset.readers.read_options import ReadOptions
from rankwise.dataset.readers.tables import cells, names
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.texts.columns import id_column, obvious_text_columns, texts_in, title_only_notes
from rankwise.dataset.readers.texts.tables import HoldsVectors, tables_of_texts
from rankwise.errors import InputError, Note
from rankwise.wording import as_option, counted, listed

_IDS_TO_LOOK_AT = 1000


def read_texts(
    source: Any,
    ids: Ids,
    needed_ids: Sequence[str],
    role: str = "items",
    notes: list[Note] | None = None,
    joint: str = " — ",
) -> dict[str, str]:
    """The texts of `needed_ids`, by id. A source without ids is matched by position.

    Only those are kept, so a file of any size will do. `joint` stands between a title and its text.
    """
    if isinstance(source, Corpus):
        return {
            key: source.texts[row]
            for key, row in zip(needed_ids, ids.codes(needed_ids).tolist(), strict=True)
        }
    tables = tables_of_texts(source, ReadOptions(role), "the texts")
    try:
        first = next(tables)
    except HoldsVectors as error:
        raise InputError(f"Texts are needed, but {error}.") from None
    columns = _text_columns(first, role)
    key = _key_column(first, columns, role, ids)
    if notes is not None:
        notes += [*first.encoding_notes, *title_only_notes(first, columns), *_joined_notes(first, columns)]
    matcher = _ByPosition(ids, needed_ids) if key is None else _ById(ids, needed_ids, first, key)
    for table in chain([first], tables):
        own = columns if table.header == first.header else _text_columns(table, role)
        matcher.add(table, texts_in(table, own, joint))
    return matcher.checked(first.source)


def _text_columns(table: InputTable, role: str) -> list[int]:
    width = len(table.header)
    is_split_at_tabs = not table.has_header and table.separator is None
    if evident := obvious_text_columns(table, role):
        return evident
    if width > 2 and not is_split_at_tabs:
        raise InputError(
            f"{table.source} has the columns {listed(table.header)}. Name the texts' one `text`."
        )
    return list(range(1, width)) or [0]


def _joined_notes(table: InputTable, columns: Sequence[int]) -> list[Note]:
    message = (
        f"{table.source}: all columns after the first were joined as the text. To choose one, put a header "
        "above them, with the names `id` and `text`."
    )
    return [Note("guessed_layout", message)] if len(columns) > 1 and not table.has_header else []


def _key_column(table: InputTable, texts: Sequence[int], role: str, ids: Ids) -> int | None:
    """The column of ids: by its name, or else because it holds the data's ids."""
    named = id_column(table, ReadOptions(role), texts)
    if named is not None and (not table.has_header or names.is_surely_id(table.header[named])):
        return named
    # A data frame's numbered index need not count the same rows as the ids do.
    free = [
        j
        for j in range(len(table.header))
        if j not in texts and table.is_scalar(j) and not (table.is_index(j) and table.is_whole(j))
    ]
    for j in free:
        codes = ids.codes(table.text(j).tolist())
        known = codes[codes >= 0]
        holds_ids = len(np.unique(known)) == len(known) >= min(table.n_rows, len(ids))
        if (holds_ids and not ids.are_row_numbers) or (j == named and len(known)):
            return j
    return 0 if len(table.header) == 2 and free == [0] and not names.is_text(table.header[1]) else None


class _ByPosition:
    def __init__(self, ids: Ids, needed_ids: Sequence[str]) -> None:
        self._n_ids = len(ids)
        self._needed = dict(zip(ids.codes(needed_ids).tolist(), needed_ids, strict=True))
        self._texts: dict[str, str] = {}
        self._n_rows = self._last_filled = 0

    def add(self, table: InputTable, texts: Sequence[str]) -> None:
        for row, text in enumerate(texts, self._n_rows):
            if row in self._needed:
                self._texts[self._needed[row]] = text
            if text:
                self._last_filled = row + 1
        self._n_rows += len(texts)

    def checked(self, source: str) -> dict[str, str]:
        # Blank lines at the end may be empty texts, or nothing.
        if not self._last_filled <= self._n_ids <= self._n_rows:
            raise InputError(
                f"{source} has {counted(self._last_filled, 'text')} for {counted(self._n_ids, 'row')}. "
                "Give one for each row, or a table with the columns `id` and `text`."
            )
        return self._texts


class _ById:
    def __init__(self, ids: Ids, needed_ids: Sequence[str], first: InputTable, key: int) -> None:
        self._ids = ids
        self._needed = set(needed_ids)
        self._by_composed = {composed(key): key for key in needed_ids if not key.isascii()}
        self._key = first.header[key]
        self._first_keys: list[str] = first.text(key)[:_IDS_TO_LOOK_AT].tolist()
        self._texts: dict[str, str] = {}
        self._respelled: dict[str, str] = {}
        self._n_rows = 0
        self._has_number = dict.fromkeys((0, len(ids), len(ids) + 1), False)

    def add(self, table: InputTable, texts: Sequence[str]) -> None:
        keys = table.text(table.column(self._key))
        for row, (key, text) in enumerate(zip(keys.tolist(), texts, strict=True)):
            if key in self._needed and self._texts.setdefault(key, text) != text:
                raise InputError(
                    f"{table.place(row)}: the id {cells.quoted(key)} comes again, with another text. "
                    "Give each id one row."
                )
            if self._by_composed and key not in self._needed and composed(key) in self._by_composed:
                self._respelled[self._by_composed[composed(key)]] = text
        self._n_rows += len(texts)
        for number in self._has_number:
            self._has_number[number] |= bool(np.any(keys == str(number)))

    def checked(self, source: str) -> dict[str, str]:
        ids = self._ids
        self._texts = self._respelled | self._texts
        are_unknown = self._ids.codes(self._first_keys) < 0
        if ids.are_row_numbers and list(self._has_number.values()) == [False, True, False]:
            raise InputError(
                f"The ids in {source} count from 1, but the vectors have none, so their rows count from 0. "
                + _advice_on_ids()
            )
        # With a text for each row, ids that are not all row numbers match some rows only by chance.
        match_by_chance = ids.are_row_numbers and self._n_rows == len(ids) and are_unknown.any()
        if match_by_chance or (self._needed and not self._texts and are_unknown.all()):
            raise InputError(
                f"{source} has ids such as {cells.quoted(self._first_keys[are_unknown.argmax()])}, which the "
                f"data lacks: its own start with {cells.quoted(ids.texts(np.arange(1))[0])}. "
                f"{_advice_on_ids()}"
            )
        return self._texts


def _advice_on_ids() -> str:
    return f"Give the vectors' ids with {as_option('ids')} or {as_option('query_ids')}."
