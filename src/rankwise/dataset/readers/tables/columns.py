"""A table: named columns that know where each cell came from."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.data.arrays import TEXT, Array, Floats, Ints, numeric
from rankwise.dataset.readers.tables import cells, names
from rankwise.errors import InputError, LooksLikeRun, Note, unknown
from rankwise.limits import MAX_DIMENSIONS, refuse_past

_SAMPLE = 200
_MOST_HEADER_ROWS = 3
_BITS = re.compile(r"[01]{2,}")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")


@dataclass(frozen=True, eq=False)
class InputTable:
    source: str
    """What messages call it."""
    header: tuple[str, ...]
    """Without a header row, the columns are named "1", "2" and so on."""
    columns: Sequence[Array]
    """Each as `cells.as_column` gives it."""
    has_header: bool = True
    lines: Sequence[int] | Ints | None = None
    """The line of the file on which each row starts."""
    separator: str | None = None
    index: str | None = None
    """The column that was a data frame's index."""
    notes: tuple[Note, ...] = ()
    """Guesses made in reading it."""
    n_stripped: Mapping[int, Ints] = field(default_factory=dict)
    """By column, where a reader counted any: the white space that was stripped from each cell's start."""

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    def with_notes(self, notes: Sequence[Note]) -> "InputTable":
        return replace(self, notes=(*notes, *self.notes))

    @property
    def encoding_notes(self) -> tuple[Note, ...]:
        """The notes that still hold once a reader has settled the layout for itself."""
        return tuple(note for note in self.notes if note.code == "encoding")

    @property
    def first_row(self) -> list[str]:
        return [cells.cell_text(column[0]) for column in self.columns]

    def with_first_row_as_header(self) -> "InputTable":
        return replace(
            self.from_row(1), header=tuple(self.first_row), has_header=True, notes=self.encoding_notes
        )

    def under_names(self, are_names: Callable[[list[str]], bool]) -> "InputTable":
        """The table below the last row of a header of several, if that row passes the test."""
        for row in range(0 if self.lines is None else min(self.n_rows - 1, _MOST_HEADER_ROWS)):
            first = (rest := self.from_row(row)).first_row
            # A header that comes again, as in joined files, has data above it.
            if tuple(first) != self.header and are_names(first):
                return rest.with_first_row_as_header()
            if any(map(cells.is_number, first)):
                break
        return self

    def from_row(self, first: int) -> "InputTable":
        """The table without the rows before this one."""
        return replace(
            self,
            columns=[column[first:] for column in self.columns],
            lines=None if self.lines is None else self.lines[first:],
            n_stripped={j: counts[first:] for j, counts in self.n_stripped.items()},
        )

    def find(self, *candidates: str) -> int | None:
        """The position of the first of these names that the header has, in any letter case; or None."""
        plain = [names.plain(name) for name in self.header]
        for name in candidates:
            if name in self.header:
                return self.header.index(name)
            if names.plain(name) in plain:
                return plain.index(names.plain(name))
        return None

    def column(self, name: str) -> int:
        """The position of the column with this name, which must exist."""
        position = self.find(name)
        if position is None:
            hint = "" if self.has_header else " It has no header, so its columns are numbered from 1."
            raise InputError(f"{self.source}: {unknown('column', name, self.header)}{hint}")
        return position

    def is_index(self, column: int) -> bool:
        """Whether the column is a data frame's index, as the file records or as its name suggests."""
        name = self.header[column]
        return name == self.index or (names.is_index(name) if name else column == 0)

    def is_key(self, column: int) -> bool:
        """Whether the column is an index, or is named like ids."""
        return names.is_id(self.header[column]) or self.is_index(column)

    def place(self, row: int, column: int | None = None) -> str:
        """The file, line and column of a cell, for a message."""
        where = f"row {row} (counted from 0)" if self.lines is None else f"line {self.lines[row]}"
        if column is None:
            return f"{self.source}, {where}"
        return f"{self.source}, {where}, column {self.header[column] or column + 1}"

    def describe_column(self, column: int) -> str:
        """How a description names the column: "`name`", "column 3" or "the index"."""
        name = self.header[column]
        if not self.has_header or (column and not name):
            return f"column {name or column + 1}"
        return "the index" if not name or name.startswith(("__index", "Unnamed")) else f"`{name}`"

    def is_scalar(self, column: int) -> bool:
        """Whether each cell holds one value, and not a list."""
        return self.columns[column].ndim == 1 and self.columns[column].dtype.kind != "O"

    def text(self, column: int) -> Array:
        if not self.is_scalar(column):
            raise InputError(
                f"{self.source}: column {self.header[column]} holds lists or structs, not single values."
            )
        return cells.as_text(self.columns[column])

    def is_numeric(self, column: int) -> bool:
        """Whether at least half of a sample are numbers. `numbers` reports any word among them."""
        if self.columns[column].dtype.kind != "T":
            return self.is_scalar(column)
        if self._is_t_or_f(column):
            return True
        filled = [cell.strip("()") for cell in self._sample(column)]
        return bool(filled) and 2 * sum(map(cells.is_number, filled)) >= len(filled)

    def is_whole(self, column: int) -> bool:
        """Whether a sample of it holds whole numbers only."""
        values = self.columns[column]
        if values.dtype.kind == "T":
            return self._is_t_or_f(column) or all(
                cells.is_number(cell) and cells.number(cell).is_integer() for cell in self._sample(column)
            )
        sample = values[:: 1 + len(values) // _SAMPLE]
        return values.dtype.kind != "f" or not (sample > np.floor(sample)).any()

    def mostly(self, column: int, test: Callable[[Any], object]) -> bool:
        """Whether at least half of a sample of its filled cells pass. Never for a column of typed numbers."""
        values = self.columns[column]
        if values.dtype.kind == "O":
            filled = [
                cell
                for cell in values[:_SAMPLE]
                if cells.is_list(cell) or isinstance(cell, dict | cells.UnreadCell)
            ]
        else:
            filled = self._sample(column) if values.dtype.kind == "T" else []
        return bool(filled) and 2 * sum(bool(test(cell)) for cell in filled) >= len(filled)

    def mostly_text(self, column: int, test: Callable[[str], object]) -> bool:
        """Whether it is a column of text in which at least half of a sample pass the test."""
        return self.columns[column].dtype.kind == "T" and self.mostly(column, test)

    def holds_vectors(self, column: int) -> bool:
        """Whether each cell is a whole vector: dense, sparse or bits."""
        values = self.columns[column]
        if values.dtype.kind == "O":
            return any(map(cells.is_list_of_numbers, values[:_SAMPLE])) or self.holds_sparse(column)
        return (
            values.ndim == 2
            or self.mostly_text(column, lambda cell: cells.is_vector(cell) or cells.is_sparse_vector(cell))
            or self.holds_bits(column)
        )

    def holds_sparse(self, column: int) -> bool:
        return self.mostly(column, cells.is_sparse_vector)

    def holds_bits(self, column: int) -> bool:
        """Whether its cells are strings of 0 and 1 that would hardly be meant as decimal numbers."""
        name = self.header[column]
        values = self.columns[column]
        if values.dtype.kind != "T" or not any(map(_BITS.fullmatch, values[:5].tolist())):
            return False
        if self.is_key(column) or names.plain(name) in names.LABEL_KEYS:
            return False
        if not self.mostly(column, _BITS.fullmatch):
            return False
        sample = self._sample(column)
        if names.is_vector(name) or len(sample[0]) >= 16:
            return True
        return all(cell.strip("01") == "" and len(cell) > 3 for cell in sample) and min(sample)[0] == "0"

    def vector_length(self, column: int) -> int:
        """The length of the longest vector in the first cells of the column."""
        if self.holds_bits(column):
            return len(self._sample(column)[0])
        if self.holds_sparse(column):
            return MAX_DIMENSIONS
        top = (
            cells.vector_parts(cell) if isinstance(cell, str) else cell for cell in self.columns[column][:20]
        )
        return max(map(len, filter(cells.is_list, top)), default=0)

    def numbers(self, column: int, allow_empty: bool = False) -> Floats:
        """The column as finite numbers. With `allow_empty`, an empty cell or "NA" is NaN."""
        stored = self.columns[column]
        values = _floats(stored) if stored.ndim == 1 else None
        if values is None:
            values = self._written_numbers(column)
        if stored.dtype.kind == "T" and self._has_decimal_commas:
            self._refuse_thousands(column, ".")
        faulty = np.isinf(values) if allow_empty else ~np.isfinite(values)
        if faulty.any():
            row = int(faulty.argmax())
            fault = "is empty" if stored[row] == "" else f"is {stored[row]}, not a finite number"
            raise InputError(f"{self.place(row, column)} {fault}. Fix or drop the row.")
        return values

    def vectors(self, column: int) -> Array:
        """A column with a whole vector in each cell, as a matrix."""
        values = self.columns[column]
        if values.ndim == 2:
            return values
        first = self._vector(0, column)
        refuse_past(MAX_DIMENSIONS, len(first), "dimensions", self.place(0, column))
        rows = [first]
        for row in range(1, self.n_rows):
            rows.append(self._vector(row, column))
            if len(rows[-1]) != len(first):
                raise InputError(
                    f"{self.place(row, column)} has {len(rows[-1]):,} numbers, but the first row has "
                    f"{len(first):,}. Every vector must have the same length."
                )
        return np.array(rows)

    def _vector(self, row: int, column: int) -> Array:
        cell = self.columns[column][row]
        place = self.place(row, column)
        if isinstance(cell, dict) and cell.get("type") == 1:  # Spark's dense vector.
            cell = cell.get("values")
        if isinstance(cell, list) and any(isinstance(part, str) for part in cell):
            cell = ",".join(str(part).replace(",", ".") for part in cell)
        if isinstance(cell, str):
            if cell.count("[") != cell.count("]") or cell.count("{") != cell.count("}"):
                raise InputError(f"{place} has a bracket without its partner. Is the file cut short?")
            parts = cells.vector_parts(cells.cell_text(cell))
            vector = _floats(np.array(parts, dtype=TEXT))
            if vector is None and all(map(cells.is_number, parts)):
                vector = np.array([cells.number(part) for part in parts])
            if vector is None:
                word = next((part for part in parts if not cells.is_number(part)), cell)
                fix = "It was shortened for display: save it as a list." if word == "..." else "Fix the row."
                raise InputError(f"{place} has {cells.quoted(word)} among its numbers. {fix}")
        else:
            vector = numeric(cell, place)
        if vector.ndim != 1 or not vector.size:
            raise InputError(f"{place} holds no vector. Fix or drop the row.")
        if not np.isfinite(vector).all():
            raise InputError(f"{place} has a missing, NaN or infinite value. Fix or drop the row.")
        return vector

    def _is_t_or_f(self, column: int) -> bool:
        """Whether it holds PostgreSQL's true and false. A column of f alone could be anything."""
        values = self.columns[column]
        return (
            values.dtype.kind == "T"
            and values[0] in ("t", "f")
            and {"t"} <= set(self._sample(column)) <= {"t", "f"}
        )

    def _sample(self, column: int) -> list[str]:
        """Filled cells from all over a text column."""
        values = self.columns[column]
        sample = values[:: 1 + len(values) // _SAMPLE].tolist()
        if all(map(cells.is_missing, sample)):
            sample = values[values != ""][:_SAMPLE].tolist()
        return [cell for cell in sample if not cells.is_missing(cell)]

    def _written_numbers(self, column: int) -> Floats:
        """The column as numbers, parsed cell by cell for decimal commas, gaps and faults."""
        texts: list[str] = self.text(column).tolist()
        if self._is_t_or_f(column):
            texts = [{"t": "1", "f": "0"}.get(cell, cell) for cell in texts]
        for row, cell in enumerate(texts):
            if not cells.is_number(cell) and not cells.is_missing(cell):
                error = LooksLikeRun if cell == "Q0" else InputError
                raise error(
                    f"{self.place(row, column)}: {cells.quoted(cell)} is not a number. Fix or drop the row."
                )
        if not self._has_decimal_commas and (self.separator != ";" or any("." in cell for cell in texts)):
            self._refuse_thousands(column, ",")
        values = (math.nan if cells.is_missing(cell) else cells.number(cell) for cell in texts)
        return np.fromiter(values, np.float64, len(texts))

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """Whether a sample has a comma that can only be a decimal mark."""
        step = 1 + len(self.columns) // 20
        texts = [j for j in range(0, len(self.columns), step) if self.columns[j].dtype.kind == "T"]
        commas = (cell for j in texts for cell in self._sample(j) if "," in cell and cells.is_number(cell))
        return any(not _THOUSANDS.fullmatch(cell) for cell in commas)

    def _refuse_thousands(self, column: int, mark: str) -> None:
        """Refuses a column in which `mark` could be a thousands separator wherever it stands."""
        values = self.columns[column]
        rows = np.flatnonzero(np.strings.find(values, mark) >= 0)
        if rows.size and all(_THOUSANDS.fullmatch(values[row]) for row in rows):
            raise InputError(
                f"{self.place(rows[0], column)}: the {mark!r} in {cells.quoted(values[rows[0]])} may mark "
                "decimals or thousands. Write numbers with a decimal point and no thousands separator."
            )


def _floats(values: Array) -> Floats | None:
    """The values as floats, or None unless all are plain numbers. Python would read "1_2" as 12."""
    if values.dtype.kind == "O" or (values.dtype.kind == "T" and (np.strings.find(values, "_") >= 0).any()):
        return None
    try:
        with np.errstate(over="ignore"):
            return values.astype(np.float64)
    except ValueError:
        return None
