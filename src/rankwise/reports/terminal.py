"""A view as lines of text: the verdict, the subject, tables and dendrograms, then the notes.

rich wraps and aligns. Every string reaches it as a `Text`, so none is read as markup.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from rich.cells import cell_len, set_cell_size
from rich.console import Console, Group, RenderableType
from rich.text import Text as RichText

from rankwise.reports.labels import escape_controls, one_line, wrap, wrap_name
from rankwise.reports.tables import is_matrix, numeric_columns, text_rows
from rankwise.reports.terminal_tables import table_lines
from rankwise.reports.tree import Tree
from rankwise.reports.view import Block, Code, Dendrogram, Section, Table, Text, View
from rankwise.wording import counted

_PIPE_WIDTH = 80
_MIN_WIDTH = 50
_MAX_WIDTH = 110
_BRIEF_NOTE_LINES = 2
_ASCII_FALLBACKS = {
    **dict.fromkeys("─–—−", "-"),
    **dict.fromkeys("┘└┴┐┌┬┤├┼", "+"),
    **dict(zip("│┊×′", "|:x'", strict=True)),
    **{"±": "+/-", "≥": ">=", "≤": "<=", "…": "...", "→": "->", "←": "<-"},
}
_CUT = "┊"
_LEFT = 1
_RIGHT = 2
_UP = 4
_DOWN = 8
_GLYPHS = " ───│┘└┴│┐┌┬│┤├┼"  # Indexed by the sides on which a line leaves the cell.


def show(view: View) -> None:
    """Prints the view on standard output, in colour on a terminal."""
    console = Console()
    width = min(max(console.width, _MIN_WIDTH), _MAX_WIDTH) if console.is_terminal else _PIPE_WIDTH
    # Written by us, since rich would answer a closed pipe with its own exit code.
    console.file.write(_Page(width, console.encoding).render(view, console) + "\n")


def as_text(view: View) -> str:
    """Returns the view as plain text, 80 columns wide."""
    console = Console(file=io.StringIO(), color_system=None, force_jupyter=False)
    return _Page(_PIPE_WIDTH, "utf-8").render(view, console)


@dataclass(frozen=True)
class _Page:
    width: int
    encoding: str

    def render(self, view: View, console: Console) -> str:
        groups = [
            *(self._paragraph(text, "" if index else "bold") for index, text in enumerate(view.verdict)),
            self._paragraph(view.subject, "dim"),
            *(group for section in view.sections for group in self._section(section, view)),
            *self._notes(view),
        ]
        parts = [part for group in groups if group for part in (RichText(), *group)]
        console.size = self.width, console.height
        with console.capture() as capture:
            console.print(Group(*parts[1:]), crop=False)
        return "\n".join(line.rstrip() for line in self._encodable(capture.get()).splitlines())

    def _notes(self, view: View) -> list[list[RenderableType]]:
        if not view.is_brief:
            return [self._paragraph(f"Note ({note.code}): {note.message}", "yellow") for note in view.notes]
        # A doubt that opens the verdict is not said twice.
        messages = (note.message for note in view.notes if not view.verdict[0].startswith(note.message))
        lines = [line for message in messages for line in self._brief_note(message)]
        return [[*lines, *self._paragraph("--full shows every table, and the notes in full.", "dim")]]

    def _brief_note(self, message: str) -> list[RenderableType]:
        """Returns the lines of as many sentences as fit in two, and always of the first sentence."""
        sentences = re.split(r"(?<=\.) (?=[A-Z-])", message)
        forms = (f"Note: {' '.join(sentences[:count])}" for count in range(len(sentences), 0, -1))
        wrapped = [self._paragraph(form, "yellow") for form in forms]
        return next((lines for lines in wrapped if len(lines) <= _BRIEF_NOTE_LINES), wrapped[-1])

    def _encodable(self, text: str) -> str:
        """Returns the text with ASCII for what the encoding lacks, which may make it longer."""
        if text.isascii() or self.encoding.startswith("utf"):
            return text
        known = (
            mark if mark.encode(self.encoding, "ignore") else _ASCII_FALLBACKS.get(mark, mark)
            for mark in text
        )
        return "".join(known).encode(self.encoding, "backslashreplace").decode(self.encoding)

    def _paragraph(self, text: str, style: str = "") -> list[RenderableType]:
        lines = wrap(self._encodable(escape_controls(text)), self.width) if text else []
        return [RichText(line, style) for line in lines]

    def _section(self, section: Section, view: View) -> list[list[RenderableType]]:
        blocks = (view.headed(block) if isinstance(block, Table) else block for block in section.blocks)
        groups = [group for block in blocks if (group := self._block(block, section))]
        if groups and section.title:
            groups[0][:0] = self._paragraph(section.title, "bold underline")
        return groups

    def _block(self, block: Block, section: Section) -> list[RenderableType]:
        if isinstance(block, Text):
            return self._paragraph(block.text)
        if isinstance(block, Code):
            return [RichText(line, overflow="ignore") for line in escape_controls(block.text).splitlines()]
        if isinstance(block, Table):
            body = list(self._table(block))
        elif isinstance(block, Dendrogram):
            labels = [self._encodable(one_line(label)) for label in block.labels]
            body = [RichText(line) for line in _dendrogram_lines(Tree.of(block), labels, self.width)]
        else:
            return []
        title = "" if block.title == section.title else block.title
        return [*self._paragraph(title, "bold"), *body, *self._paragraph(block.caption, "dim")]

    def _table(self, table: Table) -> Iterator[RenderableType]:
        rows = [[self._encodable(cell) for cell in row] for row in text_rows(table)]
        if table.marked is not None:
            rows[table.marked][0] += self._encodable(" ← take")
        headers = [self._encodable(one_line(header)) for header in table.columns]
        return table_lines(headers, rows, numeric_columns(table), is_matrix(table), self.width)


def _dendrogram_lines(tree: Tree, labels: list[str], width: int) -> list[str]:
    """Returns a line for each leaf, then the axis. Each branch runs on along the line of its top leaf."""
    margin = min(max(map(cell_len, labels)), width // 2)
    names = [wrap_name(labels[leaf], margin) for leaf in tree.order]
    rows = dict(zip(tree.order, accumulate(map(len, names), initial=0), strict=False))
    beside = [line for name in names for line in name]
    span = min(width - margin - 1, 53)
    cut = _x_of(1 - tree.threshold, tree, span)
    grid = _branches(tree, rows, len(beside), span, cut)
    drawn = ["".join(_CUT if x == cut else _GLYPHS[sides] for x, sides in enumerate(row)) for row in grid]
    lines = [f"{set_cell_size(name, margin)} {row}" for name, row in zip(beside, drawn, strict=True)]
    legend = f"{_CUT} cut at degree {tree.threshold:g}: {counted(len(tree.classes), 'class')}"
    return [*lines, " " * (margin + 1) + _axis(tree, span), legend]


def _x_of(height: float, tree: Tree, span: int) -> int:
    """Returns the text column of a height. One stays free at either end, for merges beyond a cut there."""
    return 2 + round(min(max(height / tree.max_height, 0), 1) * (span - 4))


def _branches(tree: Tree, rows: dict[int, int], n_rows: int, span: int, cut: int) -> list[list[int]]:
    grid = [[0] * span for _ in range(n_rows)]
    nodes = [(rows[leaf], 0) for leaf in range(len(rows))]
    for first, second, height in tree.merges:
        # Rounding to a column must not carry a merge across the cut.
        column = _x_of(height, tree, span)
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
        line = line.ljust(min(_x_of(height, tree, span) - len(label) // 2, span - len(label))) + label
    return line
