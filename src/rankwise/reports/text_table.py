"""Fits a table into a terminal's width without dropping a character."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len

from rankwise.reports.labels import joints, wrap

GAP = "  "
_NARROWEST_TEXT = 16


@dataclass(frozen=True)
class Column:
    header: str
    cells: Sequence[str]
    numeric: bool
    numbered: bool = False
    """Each cell is led by its row's number."""

    @property
    def indent(self) -> int:
        return len(str(len(self.cells))) + 1 if self.numbered else 0

    @property
    def widths(self) -> tuple[int, int, int]:
        """Three widths: the minimum, enough for unwrapped cells, and enough for the header too."""
        cells = max(map(cell_len, self.cells), default=1) + self.indent
        pieces = (piece for word in self.header.split() for piece in joints(word))
        word = min(max(map(cell_len, pieces), default=1), _NARROWEST_TEXT)
        least = max(word, cells if self.numeric else min(cells, _NARROWEST_TEXT))
        return least, max(least, cells), max(least, cells, cell_len(self.header))

    def lines(self, row: int, width: int) -> list[str]:
        first, *others = wrap(self.cells[row], width - self.indent)
        number = f"{row + 1} ".rjust(self.indent) if self.numbered else ""
        return [number + first, *(" " * self.indent + line for line in others)]


def fits(columns: Sequence[Column], width: int) -> bool:
    """Whether nothing has to wrap."""
    return _total([column.widths[-1] for column in columns]) <= width


def table_parts(columns: Sequence[Column], width: int) -> Iterator[tuple[list[str], list[str]]]:
    """The header lines and body lines of each part. Every part repeats the first column."""
    for part in _split(columns, width):
        widths = _share(part, width)
        sized = list(zip(part, widths, strict=True))
        header = _side_by_side([wrap(column.header, size) for column, size in sized], part, widths)
        rows = ([column.lines(row, size) for column, size in sized] for row in range(len(part[0].cells)))
        body = [line for row in rows for line in _side_by_side(row, part, widths)]
        yield [*header, "─" * _total(widths)], body


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _split(columns: Sequence[Column], width: int) -> list[list[Column]]:
    """The columns in the fewest parts that fit, split evenly to leave the first column most room."""
    first, *others = columns
    needs = [column.widths[0] + len(GAP) for column in others]

    def packed(room: int) -> list[list[Column]]:
        parts, used = [[first]], 0
        for column, need in zip(others, needs, strict=True):
            if used and used + need > room:
                parts.append([first])
                used = 0
            parts[-1].append(column)
            used += need
        return parts

    most = width - first.widths[0]
    fewest = len(packed(most))
    return next(parts for room in range(most + 1) if len(parts := packed(room)) == fewest)


def _share(part: Sequence[Column], width: int) -> list[int]:
    """Each column's width. Spare room goes to cells and then headers, first where least is lacking."""
    widths, *wishes = map(list, zip(*(column.widths for column in part), strict=True))
    for wish in wishes:
        short = sorted(range(len(part)), key=lambda column: wish[column] - widths[column])
        for place, column in enumerate(short):
            fair = (width - _total(widths)) // (len(short) - place)
            widths[column] += max(0, min(wish[column] - widths[column], fair))
    return widths


def _side_by_side(cells: list[list[str]], part: Sequence[Column], widths: Sequence[int]) -> list[str]:
    return [GAP.join(map(_padded, line, part, widths)) for line in zip_longest(*cells, fillvalue="")]


def _padded(text: str, column: Column, width: int) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if column.numeric else text + padding
