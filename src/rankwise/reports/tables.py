"""A result's table, and its cells as plain text, CSV, Markdown and LaTeX."""

import csv
import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankwise.errors import InputError
from rankwise.reports.labels import escape_controls, one_line

Cell = str | int | float | None
UNDEFINED = "–"

_FORMULA = re.compile(r"\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]*\.?[0-9]+")
_MARKDOWN = str.maketrans({mark: "\\" + mark for mark in "\\`*_[]<>|&~$"})
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    # At the start of a row these would be read as arguments of the line break before it.
    | {mark: "{" + mark + "}" for mark in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", UNDEFINED: "--"}
    | {"−": "$-$", "≥": r"$\geq$", "≤": r"$\leq$", "′": "$'$", "σ": r"$\sigma$", "Δ": r"$\Delta$"}
)


@dataclass(frozen=True, kw_only=True)
class Table:
    name: str
    """A key in `Result.tables`: lower case with underscores, unique in the result."""
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    """The first cell names its row. Numbers stay numbers; None and NaN are undefined."""
    formats: Mapping[str, str] = field(default_factory=dict)
    """Format specs by column. Without one, floats get four decimals. "words" shows as_good as "as good"."""
    caption: str = ""
    marked: int | None = None
    """The row that is recommended."""

    def to_csv(self) -> str:
        """Returns CSV at full precision. Text that a spreadsheet would run as a formula gets a quote."""
        output = io.StringIO()
        rows = ([csv_cell(cell) for cell in row] for row in (self.columns, *self.rows))
        csv.writer(output, lineterminator="\n").writerows(rows)
        return output.getvalue()

    def to_markdown(self) -> str:
        header, *body = _lines(self, _MARKDOWN, lambda cells: f"| {' | '.join(cells)} |\n")
        rule = " | ".join("---:" if numeric else "---" for numeric in numeric_columns(self))
        return f"{header}| {rule} |\n{''.join(body)}"

    def to_latex(self) -> str:
        """Returns a `tabular` with the rules of the booktabs package."""
        header, *body = _lines(self, _LATEX, lambda cells: " & ".join(cells) + " \\\\\n")
        alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(self))
        return (
            f"\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{header}\\midrule\n"
            f"{''.join(body)}\\bottomrule\n\\end{{tabular}}\n"
        )

    def to_pandas(self) -> Any:
        """Returns a data frame with the same columns."""
        try:
            import pandas
        except ImportError as error:
            raise InputError("to_pandas needs pandas. Install it with: pip install pandas") from error
        return pandas.DataFrame([list(row) for row in self.rows], columns=list(self.columns))

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def table_by_columns(columns: Mapping[str, Sequence[Cell]], **fields: Any) -> Table:
    return Table(columns=list(columns), rows=list(zip(*columns.values(), strict=True)), **fields)


def native(cell: Cell) -> Cell:
    """Returns the cell as a Python value, with None for NaN."""
    value: Cell = cell.item() if isinstance(cell, np.generic) else cell
    return None if isinstance(value, float) and math.isnan(value) else value


def cell_text(cell: Cell, spec: str | None = None) -> str:
    value = native(cell)
    if value is None:
        return UNDEFINED
    if isinstance(value, str):
        return one_line(value.replace("_", " ") if spec == "words" else value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return format(value, "," if spec is None else spec)
    if math.isinf(value):
        return str(value)
    spec = spec or (".4f" if abs(value) < 1e12 else ".4e")
    text = format(value, spec)
    return text if re.search("[1-9]", text) else format(0.0, spec)  # Never "-0.0000".


def text_rows(table: Table, most: int | None = None) -> list[list[str]]:
    specs = [table.formats.get(column) for column in table.columns]
    specs[0] = specs[0] or ""  # A number that names a row gets no thousands separator.
    return [
        [cell_text(cell, spec) for cell, spec in zip(row, specs, strict=True)] for row in table.rows[:most]
    ]


def numeric_columns(table: Table) -> list[bool]:
    """Returns whether each column holds numbers, and so is aligned right. The first never is."""
    return [
        column > 0 and any(not isinstance(row[column], str | bool | np.bool_ | None) for row in table.rows)
        for column in range(len(table.columns))
    ]


def is_matrix(table: Table) -> bool:
    """Returns whether the table is square, with its columns named as its rows are."""
    return len(table.rows) > 1 and list(table.columns[1:]) == [row[0] for row in table.rows]


def csv_cell(cell: Cell) -> Cell:
    value = native(cell)
    if not isinstance(value, str):
        return value
    is_formula = _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value)
    return escape_controls("'" + value if is_formula else value)


def _lines(table: Table, escapes: dict[int, str], join: Callable[[Sequence[str]], str]) -> list[str]:
    rows = [[one_line(column) for column in table.columns], *text_rows(table)]
    return [join([cell.translate(escapes) for cell in row]) for row in rows]
