"""The file of `judge`: a CSV with a row for each pair and judge, which may pass through a spreadsheet."""

import csv
import io
import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from rankwise.data.ids import pair_hash
from rankwise.dataset.readers.opening import is_path
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.table import read_table
from rankwise.errors import InputError
from rankwise.reports.labels import shortened
from rankwise.reports.tables import csv_cell
from rankwise.storage import write_durably
from rankwise.wording import as_option

FORMAT_VERSION = 1
CANNOT_TELL = "?"
_FORMAT = "rankwise_judgments"
_COLUMNS = ("query", "text", "grade", "judged_by", "query_id", "item_id", "pair", "top_grade", _FORMAT)
_SAYS_CANNOT_TELL = (CANNOT_TELL, "cannot tell", "can't tell", "skip", "unsure", "n/a", "-")
# A cell of Excel holds 32,767 characters.
_LONGEST_CELL = 30_000

Row = dict[str, str]


@dataclass(frozen=True)
class Pair:
    """A query and one of its results, which is to be graded. A text is empty if it is not known."""

    query_id: str
    item_id: str
    query: str
    text: str


def pair_key(query_id: str, item_id: str, query: str = "", item: str = "") -> str:
    """Returns the name of a pair, which survives what a spreadsheet does to ids such as 007 and 1-2.

    It also stands for the whole texts, so that an id which comes to mean another text loses its grade.
    """
    marks = (pair_hash(re.sub(r"\W+", "", text).casefold())[:6] if text else "" for text in (query, item))
    return "-".join([f"p{pair_hash(query_id, item_id)}", *marks])


def is_judgment_file(source: object) -> bool:
    """Returns whether it is a file that `judge` wrote."""
    if not (is_path(source) and os.path.isfile(source)):  # noqa: PTH113
        return False
    if Path(source).suffix.lower() == ".xlsx":
        return read_table(source).find(_FORMAT) is not None
    with Path(source).open("rb") as file:
        return _FORMAT.encode() in file.read(4096).replace(b"\0", b"").lower()


class JudgmentFile:
    """Rows of other pools, and columns that someone added, are kept. Without a path it is only in memory."""

    def __init__(self, path: Path | None, top_grade: int | None) -> None:
        """Without a `top_grade`, that of the file holds."""
        self.path = path
        self._top_grade = top_grade
        self._columns = list(_COLUMNS)
        self._rows: dict[str, list[Row]] = {}
        """By the part of the key that stands for the ids."""
        self._own: dict[tuple[str, str], Row] = {}
        """What this process recorded, by key and judge."""
        self._state: tuple[int, int] | None = None
        self._is_as_written = False
        self._read()

    @property
    def top_grade(self) -> int:
        return self._top_grade or 3

    def may_hold(self, query_id: str, item_id: str) -> bool:
        """Returns whether it has a row for these ids, whatever their texts were."""
        return bool(self._rows) and f"p{pair_hash(query_id, item_id)}" in self._rows

    def rows_of(self, key: str) -> list[Row]:
        ids, *marks = key.split("-")
        return [
            row
            for row in self._rows.get(ids, ())
            if all(a == b or not (a and b) for a, b in zip(marks, row["pair"].split("-")[1:], strict=True))
        ]

    def gain(self, key: str) -> float | None:
        """Returns the mean grade over the top grade: NaN if no judge could tell, None if none answered."""
        answers = [row["grade"] for row in self.rows_of(key) if row["grade"]]
        if grades := [int(each) for each in answers if each != CANNOT_TELL]:
            return sum(grades) / len(grades) / self.top_grade
        return math.nan if answers else None

    def record(self, key: str, pair: Pair, grade: str, judged_by: str) -> None:
        """Stores the grade, in place of any earlier one by this judge. It is on disk when this returns."""
        row = self._row(key, pair, grade, judged_by)
        self._follow_changes()
        has_replaced = self._put(row)
        try:
            self._write(None if has_replaced else row)
        except InputError:
            self._state = None  # The file is read again, so that this grade does not seem to be stored.
            self._rows[key.partition("-")[0]].remove(row)
            raise
        self._own[key, judged_by] = row

    def retract(self, key: str, judged_by: str) -> None:
        self._follow_changes()
        self._own.pop((key, judged_by), None)
        rows = self._rows.get(key.partition("-")[0], [])
        rows[:] = [row for row in rows if (row["pair"], row["judged_by"]) != (key, judged_by)]
        self._write()

    def add_ungraded(self, pairs: Mapping[str, Pair]) -> None:
        for key, pair in pairs.items():
            self._put(self._row(key, pair, "", ""))
        self._write()

    def _row(self, key: str, pair: Pair, grade: str, judged_by: str) -> Row:
        texts = {name: shortened(" ".join(text.split()), _LONGEST_CELL) for name, text in vars(pair).items()}
        fixed = {"pair": key, "top_grade": str(self.top_grade), _FORMAT: str(FORMAT_VERSION)}
        return {**texts, "grade": grade, "judged_by": judged_by, **fixed}

    def _put(self, row: Row) -> bool:
        """Adds the row, and returns whether it took the place of an ungraded one or of the same judge's."""
        rows = self._rows.setdefault(row["pair"].partition("-")[0], [])
        replaced = [
            each
            for each in self.rows_of(row["pair"])
            if not each["grade"] or each["judged_by"] == row["judged_by"]
        ]
        for each in replaced:
            row.update({name: cell for name, cell in each.items() if name not in row})
            rows.remove(each)
        rows.append(row)
        return bool(replaced)

    def _follow_changes(self) -> None:
        """Takes in what a spreadsheet saved meanwhile, without losing the grades that it did not have."""
        if self.path and self._state != _state_of(self.path):
            self._read()
            for (key, judged_by), row in self._own.items():
                if not any(each["judged_by"] == judged_by for each in self.rows_of(key)):
                    self._put(row)

    def _write(self, new: Row | None = None) -> None:
        if self.path is None:
            return
        if self.path.suffix.lower() != ".csv":
            raise InputError(
                f"Grades can be added only to a .csv file. Save {self.path} as CSV, and give that."
            )
        if not any(self._rows.values()):  # A header alone is no table.
            write_durably(self.path, b"")
            self._is_as_written = False
            return
        append = new is not None and self._is_as_written
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerows([] if append else [map(csv_cell, self._columns)])
        rows = [new] if new and append else chain.from_iterable(self._rows.values())
        writer.writerows([csv_cell(row.get(name, "")) for name in self._columns] for row in rows)
        # Excel takes a file for UTF-8 only if it starts with the mark.
        write_durably(self.path, text.getvalue().encode("utf-8" if append else "utf-8-sig"), append=append)
        self._state = _state_of(self.path)
        self._is_as_written = True

    def _read(self) -> None:
        self._is_as_written = False
        state = self.path and _state_of(self.path)
        if not (self.path and state and state[0]):
            return
        self._take(read_table(self.path))
        self._state = state

    def _take(self, table: InputTable) -> None:
        places = {name: table.find(name) for name in _COLUMNS}
        if None in (places[name] for name in ("query_id", "item_id", "query", "text", "grade")):
            raise InputError(
                f"{table.source} is no file of `rankwise judge`, which has the columns query_id, item_id, "
                "query, text and grade. Give a new name."
            )
        names = {at: name for name, at in places.items()}
        columns = {
            names.get(at, name or f"column {at + 1}"): table.text(at).tolist()
            for at, name in enumerate(table.header)
        }
        by_ids: dict[str, list[Row]] = {}
        for number, cells in enumerate(zip(*columns.values(), strict=True)):
            # The apostrophe that kept a text from being a formula comes back when the row is written.
            row = dict.fromkeys(_COLUMNS, "") | {
                name: re.sub(r"^'(?=\s*[=+\-@])", "", cell) for name, cell in zip(columns, cells, strict=True)
            }
            row["pair"] = row["pair"].strip().lower() or pair_key(row["query_id"], row["item_id"])
            self._check(row, table.place(number))
            by_ids.setdefault(row["pair"].partition("-")[0], []).append(row)
        self._columns = list(dict.fromkeys([*columns, *_COLUMNS]))
        self._rows = by_ids

    def _check(self, row: Row, place: str) -> None:
        """Refuses a row that cannot be understood, and spells its grade as `record` does."""
        if not re.fullmatch(r"p[0-9a-f]{16}(-[0-9a-f]{6}|-){2}", row["pair"]):
            raise InputError(f"{place}: the cell `pair` was changed. Put it back, or empty it.")
        if (_whole(row[_FORMAT]) or 0) > FORMAT_VERSION:
            raise InputError(
                f"{place} has format version {row[_FORMAT]}, newer than this rankwise reads. Upgrade "
                "rankwise."
            )
        if top_grade := _whole(row["top_grade"]):
            if top_grade != (self._top_grade or top_grade):
                raise InputError(
                    f"{place} is on a scale up to {top_grade}, not {self._top_grade}. Give "
                    f"{as_option('top_grade', top_grade)}."
                )
            self._top_grade = top_grade
        typed = row["grade"].strip()
        if typed.lower() in _SAYS_CANNOT_TELL:
            typed = CANNOT_TELL
        elif typed:
            if (grade := _whole(typed)) is None or grade > self.top_grade:
                raise InputError(
                    f"{place}: the grade {typed!r} is not a whole number from 0 to {self.top_grade}, or ? "
                    "for cannot tell."
                )
            typed = str(grade)
        row["grade"] = typed
        row["judged_by"] = row["judged_by"].strip() or ("a person, in the sheet" if typed else "")


def _whole(text: str) -> int | None:
    match = re.fullmatch(r"\s*(\d{1,9})([.,]0*)?\s*", text)
    return int(match[1]) if match else None


def _state_of(path: Path) -> tuple[int, int] | None:
    """Returns the file's size and the time of its last change, or None if there is no file."""
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None
