"""Shares a report's bytes among its pictures, points and cells, so that data cannot swell it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rankwise.render.view import Card, Gallery, Heatmap, Intervals, Plot, SideBySide, Table, View

_PICTURE_BYTES = 1_400_000
_POINTS = 8_000
_CELLS = 24_000
_MOST_POINTS_A_SERIES = 1_000
_MOST_ROWS = 200
_FEWEST_ROWS = 12
_CELLS_A_CHART_ROW = 15


@dataclass(frozen=True)
class SizeBudget:
    bytes_a_pixel: float
    points_a_series: int
    rows: int
    """The most rows that a table, a heat map or a chart of intervals shows."""

    @classmethod
    def of(cls, view: View) -> "SizeBudget":
        pixels = sum(_pixels(card.picture) for card in _cards(view) if card.picture is not None)
        series = [line for block in view.blocks if isinstance(block, Plot) for line in block.series]
        lengths = np.array([np.size(line.x) for line in series])
        heights, widths = np.array(_shapes(view)).reshape(-1, 2).T
        fewest_rows = int(np.clip(len(view.series), _FEWEST_ROWS, _MOST_ROWS))  # No measure is left out.
        return cls(
            _PICTURE_BYTES / max(pixels, 1),
            _largest_cap(lengths, 1, _POINTS, range(_MOST_POINTS_A_SERIES, 10, -10)),
            _largest_cap(heights, widths, _CELLS, range(_MOST_ROWS, fewest_rows - 1, -1)),
        )

    def bytes_for(self, picture: ArrayLike) -> float:
        return self.bytes_a_pixel * _pixels(picture)


def _largest_cap(sizes: ArrayLike, costs: ArrayLike, total: int, caps: range) -> int:
    """The first cap under which all the sizes fit the total, so that only the longest are cut."""
    return next((cap for cap in caps if np.sum(np.minimum(sizes, cap) * costs) <= total), caps[-1])


def _pixels(picture: ArrayLike) -> int:
    height, width, *_ = np.shape(picture)
    return int(height * width)


def _cards(view: View) -> list[Card]:
    cards: list[Card] = []
    for block in view.blocks:
        if isinstance(block, SideBySide):
            cards += [block.query, *block.results]
        elif isinstance(block, Gallery):
            cards += block.cards
    return cards


def _shapes(view: View) -> list[tuple[int, int]]:
    shapes = []
    for block in view.blocks:
        if isinstance(block, Table):
            shapes.append((len(block.rows), len(block.columns)))
        elif isinstance(block, Heatmap):
            shapes.append((len(block.row_labels), 2 * min(len(block.column_labels), _MOST_ROWS)))
        elif isinstance(block, Intervals):
            shapes.append((len(block.labels), _CELLS_A_CHART_ROW))
    return shapes
