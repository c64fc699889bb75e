"""A table laid out within a terminal's width, with no number or short name broken."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

from rich import box
from rich.cells import cell_len
from rich.console import RenderableType
from rich.table import Table as RichTable
from rich.text import Text as RichText

from rankwise.reports.labels import wrap_name

_COLUMN_GAP = 2
_MIN_TEXT_WIDTH = 16
_MAX_UNBROKEN_NAME = 28
# Between words, and within a long one such as evidence@4000.
_HEADER_BREAKS = re.compile(r" |(?<=\w{7})(?=@)")


def table_lines(
    headers: Sequence[str],
    rows: Sequence[Sequence[str]],
    numeric: Sequence[bool],
    is_matrix: bool,
    width: int,
) -> Iterator[RenderableType]:
    """Yields one table if the columns fit beside the rows' names or below them, and else several."""
    columns = [_Column(header, [row[at] for row in rows], numeric[at]) for at, header in enumerate(headers)]
    parts = (part for name in columns[0].cells for part in (name, *re.split("(?=@)", name)))
    sizes = (size for size in map(cell_len, parts) if size <= _MAX_UNBROKEN_NAME)
    columns[0] = replace(columns[0], unbroken_width=max([_MIN_TEXT_WIDTH, *sizes]))
    if is_matrix and not _fits([column.full_width for column in columns], width):
        columns = _numbered(columns)
    tables = _split(columns, width)
    others = columns[1:]
    fit_below = all(each.is_short for each in others) and _fits(
        [0, *(each.min_width for each in others)], width
    )
    if len(tables) > 1 and fit_below and not is_matrix:
        yield from _below_names(columns, width)
        return
    for index, part in enumerate(tables):
        if index:
            yield RichText()
        yield _rich_table(part, width)


@dataclass(frozen=True)
class _Column:
    header: str
    cells: Sequence[str]
    numeric: bool
    unbroken_width: int = _MIN_TEXT_WIDTH
    """Text up to this width stays on one line. A row's name gets more, as a broken spec is hard to read."""

    @cached_property
    def cell_width(self) -> int:
        return max(map(cell_len, self.cells), default=1)

    @property
    def full_width(self) -> int:
        return max(self.cell_width, cell_len(self.header))

    @property
    def min_width(self) -> int:
        """The least width that breaks no number, no short text and no short word of the header."""
        text = max([self.cell_width, *map(cell_len, _HEADER_BREAKS.split(self.header))])
        return max(min(text, self.unbroken_width), self.cell_width if self.numeric else 1)

    @property
    def is_short(self) -> bool:
        """Whether no cell wraps, even at the least width."""
        return self.cell_width <= self.min_width


def _fits(widths: Sequence[int], width: int) -> bool:
    return sum(widths) + _COLUMN_GAP * (len(widths) - 1) <= width


def _numbered(matrix: list[_Column]) -> list[_Column]:
    """Returns a square table with numbered rows, whose numbers head the columns in place of the names."""
    names, *others = matrix
    digits = len(str(len(others)))
    cells = [f"{number:{digits}} {name}" for number, name in enumerate(names.cells, start=1)]
    headed = (replace(column, header=str(number)) for number, column in enumerate(others, start=1))
    return [replace(names, cells=cells), *headed]


def _split(columns: Sequence[_Column], width: int) -> list[list[_Column]]:
    """Returns the fewest tables that hold the columns within `width`, each led by the first column.

    rich would squeeze them all into one, and cut numbers short. An even split leaves the first most room.
    """
    first, *others = columns

    def packed(room: int) -> list[list[_Column]]:
        parts = [[first]]
        for column in others:
            if parts[-1][1:] and not _fits([other.min_width for other in (*parts[-1], column)], room):
                parts.append([first])
            parts[-1].append(column)
        return parts

    fewest = len(packed(width))
    return next(parts for room in range(width + 1) if len(parts := packed(room)) == fewest)


def _rich_table(columns: Sequence[_Column], width: int) -> RichTable:
    table = RichTable(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
        pad_edge=False,
        header_style="dim",
        border_style="dim",
    )
    is_tight = not _fits([column.full_width for column in columns], width)
    # Where room is short, headers wrap first, and the columns of long text share what is left.
    widths = [column.min_width if is_tight and column.is_short else None for column in columns]
    cells = [column.cells for column in columns]
    if not is_tight:
        # Where no cell wraps, one row of whole columns looks the same, and rich draws it much faster.
        cells = [["\n".join(each)] if each else [] for each in cells]
    elif widths[0] is None:
        spare = width - sum(column.min_width + _COLUMN_GAP for column in columns) + _COLUMN_GAP
        room = columns[0].min_width + max(spare, 0) // widths.count(None)
        wrapped = [wrap_name(name, room) for name in cells[0]]
        widths[0] = max(columns[0].min_width, *(cell_len(line) for lines in wrapped for line in lines))
        cells[0] = ["\n".join(lines) for lines in wrapped]
    for column, size in zip(columns, widths, strict=True):
        header = "\n".join(wrap_name(column.header, size)) if size else column.header
        table.add_column(
            RichText(header), justify="right" if column.numeric else "left", overflow="fold", width=size
        )
    for row in zip(*cells, strict=True):
        table.add_row(*map(RichText, row))
    return table


def _below_names(columns: Sequence[_Column], width: int) -> Iterator[RichText]:
    """Yields each row as its name and, on the next line, its cells."""
    names, *others = columns
    has_room = _fits([0, *(column.full_width for column in others)], width)
    widths = [column.full_width if has_room else column.min_width for column in others]

    def line(cells: Sequence[str]) -> str:
        padded = []
        for cell, column, size in zip(cells, others, widths, strict=True):
            padding = " " * (size - cell_len(cell))
            padded.append(padding + cell if column.numeric else cell + padding)
        return (" " * _COLUMN_GAP).join(["", *padded])

    upwards = (wrap_name(column.header, size)[::-1] for column, size in zip(others, widths, strict=True))
    headers = [line(cells) for cells in zip_longest(*upwards, fillvalue="")][::-1]
    for text in (*wrap_name(names.header, width), *headers, "─" * cell_len(headers[0])):
        yield RichText(text, "dim")
    for name, *cells in zip(*(column.cells for column in columns), strict=True):
        yield from map(RichText, [*wrap_name(name, width), line(cells)])
