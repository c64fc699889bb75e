"""Works out what the report's templates show, so that they hold markup and little else."""

from dataclasses import replace

import numpy as np

from rankwise.reports import heat, palette, svg, tables
from rankwise.reports.budget import SizeBudget
from rankwise.reports.scene import Scene, lay_out
from rankwise.reports.tree import ROUNDING, Tree
from rankwise.reports.view import Block, Dendrogram, Heatmap, Intervals, Plot, Section, Table, View

_MOST_COLUMNS_ON_PAPER = 10
_MOST_HEAT_COLUMNS = 200
_LONGEST_MATRIX_HEADER = 60


class Parts:
    palette, heat, svg, tables, rounding = palette, heat, svg, tables, ROUNDING
    tree = staticmethod(Tree.of)

    def __init__(self, view: View) -> None:
        self.series = view.series
        self.looks = palette.looks(view.series)
        self.budget = SizeBudget.of(view)

    @staticmethod
    def kind(block: Block) -> str:
        """The name of the macro that draws it."""
        return type(block).__name__.lower()

    @staticmethod
    def is_repeat(block: Block, section: Section) -> bool:
        """Whether this is a table that a heat map beside it already shows. Such a table starts folded."""
        charts = (chart for chart in section.blocks if isinstance(chart, Heatmap))
        return isinstance(block, Table) and any(heat.shows_table(chart, block) for chart in charts)

    @staticmethod
    def in_map_order(block: Block, section: Section) -> Block:
        """A square table in the order of the heat map beside it, so that both number their rows alike."""
        orders = [list(chart.row_labels) for chart in section.blocks if isinstance(chart, Heatmap)]
        if not (isinstance(block, Table) and tables.is_matrix(block) and orders):
            return block
        names = list(block.columns[1:])
        if sorted(names) != sorted(orders[0]):
            return block
        places = [names.index(name) for name in orders[0]]
        rows = [(names[row], *(block.rows[row][1 + column] for column in places)) for row in places]
        return replace(block, columns=(block.columns[0], *orders[0]), rows=rows)

    def column_groups(self, table: Table) -> list[list[int]]:
        """The columns after the first, in groups that fit across a page."""
        others = np.arange(1, len(table.columns))
        groups = np.array_split(others, max(1, -(-len(others) // _MOST_COLUMNS_ON_PAPER)))
        return [group.tolist() for group in groups]

    def has_numbered_columns(self, table: Table) -> bool:
        """Whether the rows' numbers stand for the columns' names."""
        return tables.is_matrix(table) and sum(map(len, table.columns)) > _LONGEST_MATRIX_HEADER

    def heat_rows(self, chart: Heatmap) -> list[list[tuple[str, float]]]:
        """Each cell's text and shade."""
        shown = np.s_[: self.budget.rows, :_MOST_HEAT_COLUMNS]
        values, shades = heat.values_of(chart)[shown].tolist(), heat.shades_of(chart)[shown].tolist()
        texts = ([tables.cell_text(value, chart.format) for value in row] for row in values)
        return [list(zip(*row, strict=True)) for row in zip(texts, shades, strict=True)]

    def scene(self, chart: Plot | Intervals | Dendrogram) -> Scene:
        if isinstance(chart, Intervals):
            rows = self.budget.rows
            values, low, high = (np.asarray(part)[:rows] for part in (chart.values, chart.low, chart.high))
            chart = replace(chart, labels=chart.labels[:rows], values=values, low=low, high=high)
        return lay_out(chart, self.series)

    def drops_points(self, chart: Plot) -> bool:
        most = self.budget.points_a_series
        return any(line.style == "points" and np.size(line.x) > most for line in chart.series)

    def setting(self, value: object) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(self.setting, value))
        return tables.cell_text(value) if isinstance(value, bool) else str(value)
