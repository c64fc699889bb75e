"""The values, shades and labels of a heat map, for both the HTML report and matplotlib."""

import numpy as np

from rankwise.data.arrays import Floats
from rankwise.reports.tables import Table, cell_text, is_matrix
from rankwise.reports.view import Heatmap

MAX_COLUMNS_WITH_NUMBERS = 14
STRONG = 0.68
"""From this shade on, a cell's number is set in the colour of the paper."""


def values_of(chart: Heatmap) -> Floats:
    return np.asarray(chart.values, dtype=float).reshape(len(chart.row_labels), len(chart.column_labels))


def shades_of(chart: Heatmap) -> Floats:
    """Returns each cell's shade, from 0 to 1 between the limits, and 0 where the value is undefined."""
    return np.nan_to_num(np.interp(values_of(chart), chart.limits, (0, 1)))


def has_numbered_columns(chart: Heatmap) -> bool:
    """Returns whether the columns are headed by row numbers, since their names are too long."""
    return list(chart.column_labels) == list(chart.row_labels) and not has_short_columns(chart)


def has_short_columns(chart: Heatmap) -> bool:
    """Returns whether the column names fit side by side on a phone."""
    return (max(map(len, chart.column_labels), default=0) + 1) * len(chart.column_labels) <= 40


def shows_table(chart: Heatmap, table: Table) -> bool:
    """Returns whether the chart already shows all that a square table does, in whatever order."""
    names = list(table.columns[1:])
    if not is_matrix(table) or len(names) > MAX_COLUMNS_WITH_NUMBERS or table.caption not in chart.caption:
        return False
    if not sorted(names) == sorted(chart.row_labels) == sorted(chart.column_labels):
        return False
    rows, columns = ([names.index(name) for name in side] for side in (chart.row_labels, chart.column_labels))
    cells = [cell_text(table.rows[row][1 + column], chart.format) for row in rows for column in columns]
    return cells == [cell_text(value, chart.format) for value in values_of(chart).flat]
