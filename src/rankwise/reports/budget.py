"""Shares a report's bytes among its pictures, points and cells, so that data cannot swell it."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from rankwise.reports.view import Card, Gallery, Heatmap, Intervals, Plot, SideBySide, Table, View

_PICTURE_BYTES = 1_400_000
_SMALLEST_SIDE = 16
_CHARACTERS, _LONGEST_TEXT = 400_000, 20_000
_POINTS = 8_000
_CELLS = 24_000
_MOST_POINTS_A_SERIES = 1_000
_MOST_ROWS = 200
_FEWEST_ROWS = 12
_CELLS_A_CHART_ROW = 15


@dataclass(frozen=True)
class SizeBudget:
    bytes_a_pixel: float
    characters_a_text: int
    points_a_series: int
    rows: int
    """The most rows that a table, a heat map or a chart of intervals shows."""

    @classmethod
    def of(cls, view: View) -> "SizeBudget":
        cards: list[Card] = []
        lengths, shapes = [], []
        for block in view.blocks:
            if isinstance(block, SideBySide):
                cards += [block.query, *block.results]
            elif isinstance(block, Gallery):
                cards += block.cards
            elif isinstance(block, Plot):
                lengths += [np.size(line.x) for line in block.series]
            elif isinstance(block, Table):
                shapes.append((len(block.rows), len(block.columns)))
            elif isinstance(block, Heatmap):
                shapes.append((len(block.row_labels), 2 * min(len(block.column_labels), _MOST_ROWS)))
            elif isinstance(block, Intervals):
                shapes.append((len(block.labels), _CELLS_A_CHART_ROW))
        pixels = sum(_pixels(card.picture) for card in cards if card.picture is not None)
        heights, widths = np.array(shapes).reshape(-1, 2).T
        fewest_rows = int(np.clip(len(view.series), _FEWEST_ROWS, _MOST_ROWS))  # No measure is left out.
        return cls(
            _PICTURE_BYTES / max(pixels, 1),
            _largest_cap([len(card.text) for card in cards], 1, _CHARACTERS, range(_LONGEST_TEXT, 100, -100)),
            _largest_cap(lengths, 1, _POINTS, range(_MOST_POINTS_A_SERIES, 10, -10)),
            _largest_cap(heights, widths, _CELLS, range(_MOST_ROWS, fewest_rows - 1, -1)),
        )

    def picture(self, picture: ArrayLike) -> str:
        """The picture within its share of the bytes, as a data URI, so that the page fetches nothing."""
        return data_uri(picture, self.bytes_a_pixel * _pixels(picture))


def _largest_cap(sizes: ArrayLike, costs: ArrayLike, total: int, caps: range) -> int:
    """The first cap under which all the sizes fit the total, so that only the longest are cut."""
    return next((cap for cap in caps if np.sum(np.minimum(sizes, cap) * costs) <= total), caps[-1])


def _pixels(picture: ArrayLike) -> int:
    height, width, *_ = np.shape(picture)
    return int(height * width)


def data_uri(picture: ArrayLike, max_length: float = float("inf")) -> str:
    """A uint8 grey or RGB array as PNG. If that is too long, as JPEG, shrunk as far as it takes."""
    image = Image.fromarray(np.ascontiguousarray(picture, dtype=np.uint8))
    uri = _encoded(image, "png")
    while len(uri) > max_length:
        uri = min(uri, _encoded(image, "jpeg", quality=80, optimize=True), key=len)
        if max(image.size) <= _SMALLEST_SIDE:
            break
        image = image.resize((max(image.width * 4 // 5, 1), max(image.height * 4 // 5, 1)))
    return uri


def _encoded(image: Image.Image, kind: str, **options: Any) -> str:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
