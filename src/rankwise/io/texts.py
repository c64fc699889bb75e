"""The texts that a report shows for items and queries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rankwise.data.corpus import Corpus
from rankwise.data.ids import Ids
from rankwise.errors import InputError
from rankwise.io.opening import format_of, is_path, split_key, suffix_of
from rankwise.io.tables import cells, names
from rankwise.io.tables.frames import is_table
from rankwise.io.tables.json_lines import is_json_lines, json_values
from rankwise.io.tables.layout.labels import text_columns
from rankwise.io.tables.table import InputTable, read_table
from rankwise.io.tables.values import table_of_values
from rankwise.io.text import stream_lines
from rankwise.wording import counted

Entry = tuple[str | None, str]
"""An id, if the source has them, and a text."""
_TEXT_NAMES = ("title", *names.TEXT_NAMES)


def read_texts(source: Any, ids: Ids, wanted: Sequence[str]) -> dict[str, str]:
    """The texts of the wanted ids: joined by id where the source has ids, or else by position.

    A text or JSON Lines file passes a line at a time, so a corpus of any size will do.
    """
    if isinstance(source, Corpus):
        return {key: source.texts[row] for key, row in zip(wanted, ids.codes(wanted).tolist(), strict=True)}
    name = str(source) if is_path(source) else "the texts"
    by_row = dict(zip(ids.codes(wanted).tolist(), wanted, strict=True))
    by_id: dict[str, str | None] = dict.fromkeys(wanted)
    by_position: dict[str, str] = {}
    count = filled = 0
    first_keys: list[str] = []
    ends = dict.fromkeys(("0", str(len(ids)), str(len(ids) + 1)), False)
    for count, (key, text) in enumerate(_entries(source), 1):
        if key is not None and len(first_keys) < 1000:
            first_keys.append(key)
        if key in ends:
            ends[key] = True
        if key is not None and key in by_id:
            by_id[key] = text
        if count - 1 in by_row:
            by_position[by_row[count - 1]] = text
        filled = count if text or key else filled
    if ids.are_row_numbers and list(ends.values()) == [False, True, False]:
        raise InputError(
            f"The ids in {name} count from 1, but the vectors have none, so their rows count from 0. "
            "Give the vectors' ids with --ids or --query-ids."
        )
    if first_keys:
        found = {key: text for key, text in by_id.items() if text is not None}
        if wanted and not found and (ids.codes(first_keys) < 0).all():
            raise InputError(
                f"{name} has ids such as {cells.shown(first_keys[0])}, and none is like "
                f"{cells.shown(wanted[0])}. Give the vectors' ids with --ids or --query-ids."
            )
        return found
    if not filled <= len(ids) <= count:  # Blank lines at the end may be empty texts, or nothing.
        raise InputError(
            f"{name} has {counted(filled, 'text')} for {counted(len(ids), 'row')}. "
            "Give one a line with no header, or JSON Lines with `_id` and `text`."
        )
    return by_position


def _entries(source: Any) -> Iterable[Entry]:
    if isinstance(source, Mapping) and all(isinstance(text, str | Mapping) for text in source.values()):
        return (
            (cells.spelled(key), text if isinstance(text, str) else _record_entry(text, "the texts")[1])
            for key, text in source.items()
        )
    if is_path(source):
        path, _ = split_key(source)
        if format_of(path) == "text" and suffix_of(path) not in (".csv", ".json"):
            return _line_entries(path)
    if is_path(source) or is_table(source):
        return _table_entries(read_table(source, "the texts"))
    return ((None, text) for text in table_of_values("the texts", source).text(0))


def _line_entries(path: Path) -> Iterator[Entry]:
    rest = stream_lines(path)
    top = list(islice(rest, 20))
    filled = [line for line in top if line.strip()]
    lines = chain(top, rest)
    if is_json_lines(str(path), "".join(top)):
        for number, record in json_values(str(path), lines):
            yield _record_entry(record, f"{path}, line {number}")
    elif filled and all("\t" in line for line in filled):
        # A text may open with a quotation mark, so nothing counts as quoting.
        rows = (line.rstrip("\n").split("\t") for line in lines if line.strip())
        header = [names.plain(name) for name in filled[0].split("\t")]
        if set(header) & set(_TEXT_NAMES) and names.id_candidates(header):
            for row in islice(rows, 1, None):
                yield _record_entry(dict.fromkeys(header) | dict(zip(header, row, strict=False)), str(path))
        else:
            for key, *parts in rows:
                if key and names.plain(key) not in names.ID_NAMES:
                    yield key.strip(), " ".join(parts).strip()
    else:
        yield from ((None, line.strip()) for line in lines)


def _record_entry(record: Any, place: str) -> Entry:
    fields = (
        {names.plain(str(key)): value for key, value in record.items()} if isinstance(record, Mapping) else {}
    )
    parts = [cells.spelled(fields[name]) for name in _TEXT_NAMES if name in fields]
    if not parts:
        raise InputError(f"{place} has no `text`. Write objects with `_id` and `text`.")
    key = _id_name(tuple(fields))
    return None if key is None else cells.spelled(fields[key]), _with_title(parts)


@lru_cache(maxsize=64)
def _id_name(fields: tuple[str, ...]) -> str | None:
    """The field with the id: `id` and the like, or else one that ends in `_id`."""
    announced = (name for name in fields if name.endswith("_id") and names.is_id(name))
    return next((name for name in (*names.ID_NAMES, *announced) if name in fields), None)


def _table_entries(table: InputTable) -> Iterable[Entry]:
    key, columns = text_columns(table)
    texts = map(_with_title, zip(*map(table.text, columns), strict=True))
    return zip([None] * table.n_rows if key is None else table.text(key), texts, strict=True)


def _with_title(parts: Sequence[str]) -> str:
    """The title and the text joined, or the text alone if it starts with the title."""
    title, text = parts[0], parts[min(1, len(parts) - 1)]
    return text if text.startswith(title) else " — ".join(filter(None, [title, text]))
