"""A view as lines of text: the verdict, the subject, tables and dendrograms, then the notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from rankwise.reports.labels import one_line, plain, wrap
from rankwise.reports.tables import is_matrix, numeric_columns, text_rows
from rankwise.reports.text_table import Column, fits, table_parts
from rankwise.reports.text_tree import tree_lines
from rankwise.reports.tree import Tree
from rankwise.reports.view import Block, Code, Dendrogram, Section, Table, Text, View

__all__ = ["as_text", "plain", "show"]

WIDTH = 80
_NARROWEST, _WIDEST = 50, 110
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
