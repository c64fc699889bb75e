"""A view as lines of text: the verdict, the subject, tables and dendrograms, then the notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, zip_longest

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from rankwise.reports.labels import joints, one_line, plain, wrap
from rankwise.reports.tables import is_matrix, numeric_columns, text_rows
from rankwise.reports.tree import Tree
from rankwise.reports.view import Block, Code, Dendrogram, Section, Table, Text, View
from rankwise.wording import counted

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
        parts = [[first]]
        used = 0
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


CUT = "┊"
_LEFT = 1
_RIGHT = 2
_UP = 4
_DOWN = 8
_GLYPHS = " ───│┘└┴│┐┌┬│┤├┼"  # Indexed by the sides on which a line leaves the cell.


def tree_lines(tree: Tree, labels: list[str], width: int) -> list[str]:
    """A leaf a line, then the axis. Each branch runs on along the line of its top leaf."""
    margin = min(max(map(cell_len, labels)), width * 2 // 5)
    names = [wrap(labels[leaf], margin) for leaf in tree.order]
    rows = dict(zip(tree.order, accumulate(map(len, names), initial=0), strict=False))
    beside = [line for name in names for line in name]
    span = min(width - margin - 1, 53)
    cut = _column(1 - tree.threshold, tree, span)
    grid = _branches(tree, rows, len(beside), span, cut)
    drawn = ["".join(CUT if x == cut else _GLYPHS[sides] for x, sides in enumerate(row)) for row in grid]
    lines = [f"{set_cell_size(name, margin)} {row}" for name, row in zip(beside, drawn, strict=True)]
    legend = f"{CUT} cut at degree {tree.threshold:g}: {counted(len(tree.classes), 'class')}"
    return [*lines, " " * (margin + 1) + _axis(tree, span), legend]


def _column(height: float, tree: Tree, span: int) -> int:
    """The text column of a height. One stays free at either end, for merges beyond a cut there."""
    return 2 + round(min(max(height / tree.max_height, 0), 1) * (span - 4))


def _branches(tree: Tree, rows: dict[int, int], n_rows: int, span: int, cut: int) -> list[list[int]]:
    grid = [[0] * span for _ in range(n_rows)]
    nodes = [(rows[leaf], 0) for leaf in range(len(rows))]
    for first, second, height in tree.merges:
        # Rounding to a column must not carry a merge across the cut.
        column = _column(height, tree, span)
        column = min(column - 1, cut - 1) if tree.holds(1 - height) else max(column, cut + 1)
        upper = nodes[first]
        lower = nodes[second]
        for row, start in (upper, lower):
            for x in range(start, column):
                grid[row][x] |= _RIGHT
                grid[row][x + 1] |= _LEFT
        for row in range(upper[0], lower[0]):
            grid[row][column] |= _DOWN
            grid[row + 1][column] |= _UP
        nodes.append((upper[0], column))
    return grid


def _axis(tree: Tree, span: int) -> str:
    line = " 1"
    for height in (tree.max_height / 2, tree.max_height):
        label = f"{1 - height:g}"
        line = line.ljust(min(_column(height, tree, span) - len(label) // 2, span - len(label))) + label
    return line


__all__ = ["as_text", "plain", "show"]

WIDTH = 80
_NARROWEST = 50
_WIDEST = 110
_LINES_A_NOTE = 2
_STAND_INS = {
    **dict.fromkeys("─–—−", "-"),
    **dict.fromkeys("┘└┴┐┌┬┤├┼", "+"),
    **dict(zip("│┊×′", "|:x'", strict=True)),
    **{"±": "+/-", "≥": ">=", "≤": "<=", "…": "...", "→": "->", "←": "<-"},
}

Line = tuple[str, str]
"""Its text and its style."""
_BLANK: Line = ("", "")


def show(view: View) -> None:
    console = Console()
    width = min(max(console.width, _NARROWEST), _WIDEST) if console.is_terminal else WIDTH
    segments = [
        segment
        for text, style in _Page(width, console.encoding).lines(view)
        for segment in (Segment(text, Style.parse(style)), Segment.line())
    ]
    # Written by us, since rich would answer a closed pipe with its own exit code.
    with console.capture() as capture:
        console.print(Segments(segments), crop=False)
    console.file.write(capture.get())


def as_text(view: View) -> str:
    return "\n".join(text for text, _ in _Page(WIDTH, "utf-8").lines(view))


@dataclass(frozen=True)
class _Page:
    width: int
    encoding: str

    def lines(self, view: View) -> list[Line]:
        groups = [
            *(self._paragraph(text, "" if place else "bold") for place, text in enumerate(view.verdict)),
            self._paragraph(view.subject, "dim"),
            *(group for section in view.sections for group in self._section(section)),
            *self._notes(view),
        ]
        lines = [line for group in groups if group for line in (_BLANK, *group)]
        return [(self._encodable(text).rstrip(), style) for text, style in lines[1:]]

    def _notes(self, view: View) -> list[list[Line]]:
        if not view.is_brief:
            return [self._paragraph(f"Note ({note.code}): {note.message}", "yellow") for note in view.notes]
        # A doubt that opens the verdict is not said twice.
        messages = (note.message for note in view.notes if not view.verdict[0].startswith(note.message))
        lines = [line for message in messages for line in self._brief_note(message)]
        return [[*lines, *self._paragraph("--full shows every table, and the notes in full.", "dim")]]

    def _brief_note(self, message: str) -> list[Line]:
        """As many sentences as fit in two lines, and always the first."""
        sentences = re.split(r"(?<=\.) (?=[A-Z-])", message)
        forms = (f"Note: {' '.join(sentences[:count])}" for count in range(len(sentences), 0, -1))
        wrapped = [self._paragraph(form, "yellow") for form in forms]
        return next((lines for lines in wrapped if len(lines) <= _LINES_A_NOTE), wrapped[-1])

    def _encodable(self, text: str) -> str:
        """The text with stand-ins for what the encoding lacks. They may be longer, so measure it after."""
        if text.isascii() or self.encoding.startswith("utf"):
            return text
        known = (
            mark if mark.encode(self.encoding, "ignore") else _STAND_INS.get(mark, mark) for mark in text
        )
        return "".join(known).encode(self.encoding, "backslashreplace").decode(self.encoding)

    def _paragraph(self, text: str, style: str = "") -> list[Line]:
        parts = self._encodable(plain(text)).splitlines()
        return [(line, style) for part in parts for line in wrap(part, self.width)]

    def _section(self, section: Section) -> list[list[Line]]:
        groups = [group for block in section.blocks if (group := self._block(block, section))]
        if groups and section.title:
            groups[0][:0] = self._paragraph(section.title, "bold underline")
        return groups

    def _block(self, block: Block, section: Section) -> list[Line]:
        if isinstance(block, Text):
            return self._paragraph(block.text)
        if isinstance(block, Code):
            return [(line, "") for line in plain(block.text).splitlines()]
        if isinstance(block, Table):
            body = list(self._table(block))
        elif isinstance(block, Dendrogram):
            labels = [self._encodable(one_line(label)) for label in block.labels]
            body = [(line, "") for line in tree_lines(Tree.of(block), labels, self.width)]
        else:
            return []
        title = "" if block.title == section.title else block.title
        return [*self._paragraph(title, "bold"), *body, *self._paragraph(block.caption, "dim")]

    def _table(self, table: Table) -> Iterator[Line]:
        rows = [[self._encodable(cell) for cell in row] for row in text_rows(table)]
        if table.marked is not None:
            rows[table.marked][0] += self._encodable(" ← take")
        columns = [
            Column(self._encodable(one_line(header)), [row[place] for row in rows], numeric)
            for place, (header, numeric) in enumerate(zip(table.columns, numeric_columns(table), strict=True))
        ]
        if is_matrix(table) and not fits(columns, self.width):
            columns = _numbered(columns)
        for place, (header, body) in enumerate(table_parts(columns, self.width)):
            if place:
                yield _BLANK
            yield from ((line, "dim") for line in header)
            yield from ((line, "") for line in body)


def _numbered(matrix: list[Column]) -> list[Column]:
    names, *others = matrix
    headed = (replace(column, header=str(number)) for number, column in enumerate(others, start=1))
    return [replace(names, numbered=True), *headed]
