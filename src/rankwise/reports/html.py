"""A view as one offline page, or as a fragment for a notebook."""

import base64
import hashlib
import io
import platform
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from rankwise.data.arrays import Floats
from rankwise.reports import heat, markup, palette, tables
from rankwise.reports.labels import escape_controls, shortened
from rankwise.reports.scene import Mark, Scene, lay_out
from rankwise.reports.tables import Table
from rankwise.reports.tree import ROUNDING, Tree
from rankwise.reports.view import (
    Block,
    Card,
    Dendrogram,
    Gallery,
    Heatmap,
    Intervals,
    Plot,
    Section,
    SideBySide,
    View,
)

SIDE = 1000
"""The side of the SVG's view box, which the page stretches to any shape."""


def path_data(mark: Mark, scene: Scene, most: int) -> str:
    x, y = _placed(mark, scene)
    known = ~np.isnan(x + y)
    strokes = np.cumsum(~known)[known]
    x = x[known]
    y = y[known]
    kept = _thinned(x, y, strokes, len(x) if scene.rows else most)
    starts = np.diff(strokes[kept], prepend=-1) > 0
    steps = zip(starts.tolist(), (x[kept] * SIDE).tolist(), (y[kept] * SIDE).tolist(), strict=True)
    return "".join(f"{'M' if start else 'L'}{left:.0f} {top:.0f}" for start, left, top in steps)


def point_positions(mark: Mark, scene: Scene, most: int) -> list[tuple[str, str]]:
    """Returns each point's CSS position and tooltip."""
    x, y = _placed(mark, scene)
    inside = np.flatnonzero((np.abs(x - 0.5) <= 0.5) & (np.abs(y - 0.5) <= 0.5))
    if len(inside) > most:
        inside = inside[_evenly(len(inside), most)]
    told = len(inside) <= 25
    return [
        (f"left:{x[point]:.1%};top:{y[point]:.1%}", _tooltip(mark, point, scene) if told else "")
        for point in inside.tolist()
    ]


def _tooltip(mark: Mark, point: int, scene: Scene) -> str:
    x = scene.x.ticks.get(mark.x[point], f"{mark.x[point]:,.6g}")
    return f"{mark.label}: {mark.x[point]:.4g}" if scene.rows else f"{mark.label}: {mark.y[point]:.4g} at {x}"


def _placed(mark: Mark, scene: Scene) -> tuple[Floats, Floats]:
    """Returns the mark's points as fractions of the chart, from the left and from the top."""
    return scene.x.fraction(mark.x), 1 - scene.y.fraction(mark.y)


def _evenly(count: int, most: int) -> NDArray[np.intp]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _thinned(x: Floats, y: Floats, strokes: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """Returns the indices of about `most` points evenly spaced along a line, with its ends and extremes."""
    if len(x) <= most:
        return np.arange(len(x))
    if strokes[-1] - strokes[0] > most // 2:  # Error bars: whole ones are kept.
        return np.flatnonzero(np.isin(strokes, strokes[_evenly(len(x), most // 2)]))
    travelled = np.r_[0, np.cumsum(np.hypot(np.diff(x), np.diff(y)))]
    even = np.searchsorted(travelled, np.linspace(0, travelled[-1], most))
    return np.unique(np.r_[even, len(x) - 1, y.argmin(), y.argmax()]).astype(np.intp)


_PICTURE_BYTES = 1_400_000
_MIN_SIDE = 16
_CHARACTERS = 400_000
_MAX_TEXT_LENGTH = 20_000
_POINTS = 8_000
_CELLS = 24_000
_MAX_POINTS_PER_SERIES = 1_000
_MAX_ROWS = 200
_MIN_ROWS = 12
_CELLS_PER_CHART_ROW = 15


@dataclass(frozen=True)
class SizeBudget:
    bytes_per_pixel: float
    characters_per_text: int
    points_per_series: int
    rows: int
    """The most rows that a table, a heat map or a chart of intervals shows."""

    @classmethod
    def of(cls, view: View) -> "SizeBudget":
        cards: list[Card] = []
        lengths = []
        shapes = []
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
                shapes.append((len(block.row_labels), 2 * min(len(block.column_labels), _MAX_ROWS)))
            elif isinstance(block, Intervals):
                shapes.append((len(block.labels), _CELLS_PER_CHART_ROW))
        pixels = sum(_pixels(card.picture) for card in cards if card.picture is not None)
        heights, widths = np.array(shapes).reshape(-1, 2).T
        min_rows = int(np.clip(len(view.series), _MIN_ROWS, _MAX_ROWS))  # No measure is left out.
        return cls(
            _PICTURE_BYTES / max(pixels, 1),
            _largest_cap(
                [len(card.text) for card in cards], 1, _CHARACTERS, range(_MAX_TEXT_LENGTH, 100, -100)
            ),
            _largest_cap(lengths, 1, _POINTS, range(_MAX_POINTS_PER_SERIES, 10, -10)),
            _largest_cap(heights, widths, _CELLS, range(_MAX_ROWS, min_rows - 1, -1)),
        )

    def picture(self, picture: ArrayLike) -> str:
        """Returns the picture as a data URI, within its share of the page's bytes."""
        return data_uri(picture, self.bytes_per_pixel * _pixels(picture))


def _largest_cap(sizes: ArrayLike, costs: ArrayLike, total: int, caps: range) -> int:
    """Returns the first cap under which all the sizes fit the total, so that only the longest are cut."""
    return next((cap for cap in caps if np.sum(np.minimum(sizes, cap) * costs) <= total), caps[-1])


def _pixels(picture: ArrayLike) -> int:
    height, width, *_ = np.shape(picture)
    return int(height * width)


def data_uri(picture: ArrayLike, max_length: float = float("inf")) -> str:
    """Returns a uint8 grey or RGB array as a data URI: a PNG or, if too long, a JPEG shrunk to fit."""
    image = Image.fromarray(np.ascontiguousarray(picture, dtype=np.uint8))
    uri = _encoded(image, "png")
    while len(uri) > max_length:
        uri = min(uri, _encoded(image, "jpeg", quality=80, optimize=True), key=len)
        if max(image.size) <= _MIN_SIDE:
            break
        image = image.resize((max(image.width * 4 // 5, 1), max(image.height * 4 // 5, 1)))
    return uri


def _encoded(image: Image.Image, kind: str, **options: Any) -> str:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


_MAX_PRINTED_COLUMNS = 10
_MAX_HEAT_COLUMNS = 200
_PHONE_CHARACTERS = 56
_LONG_CELL = 24
_SMALL_CARD_CHARACTERS = 9
_MAX_MATRIX_HEADER_LENGTH = 60


class Parts:
    """The functions and constants that the templates use to draw one view."""

    palette = palette
    heat = heat
    tables = tables
    rounding = ROUNDING
    side = SIDE
    long_cell = _LONG_CELL
    path_data = staticmethod(path_data)
    point_positions = staticmethod(point_positions)
    tree = staticmethod(Tree.of)

    def __init__(self, view: View) -> None:
        self.series = view.series
        self.styles = palette.series_styles(view.series)
        self.budget = SizeBudget.of(view)

    @staticmethod
    def kind(block: Block) -> str:
        """Returns the name of the template macro that draws the block."""
        return type(block).__name__.lower()

    @staticmethod
    def is_repeat(block: Block, section: Section) -> bool:
        """Returns whether the block is a table that a heat map beside it shows too. That starts folded."""
        charts = (chart for chart in section.blocks if isinstance(chart, Heatmap))
        return isinstance(block, Table) and any(heat.shows_table(chart, block) for chart in charts)

    @staticmethod
    def in_heatmap_order(block: Block, section: Section) -> Block:
        """Returns a square table in the order of the heat map beside it, and any other block as it is."""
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
        """Returns the indices of the columns after the first, in groups that fit across a page."""
        others = np.arange(1, len(table.columns))
        groups = np.array_split(others, max(1, -(-len(others) // _MAX_PRINTED_COLUMNS)))
        return [group.tolist() for group in groups]

    @staticmethod
    def phone_layout(table: Table, rows: list[list[str]], part: list[int], by_number: bool) -> str:
        """Returns how a phone shows the columns: beside the rows' names, below them, or each labelled."""
        if len(part) < 2:
            return "beside"
        widths = []
        for column in (0, *part):
            words = [] if by_number else table.columns[column].split()
            widths.append(max(map(len, [*words, *(row[column] for row in rows)]), default=0) + 2)
        if sum(widths) <= _PHONE_CHARACTERS - len(widths):
            return "beside"
        return (
            "below" if sum(widths[1:]) <= _PHONE_CHARACTERS and max(widths[1:]) <= _LONG_CELL else "labelled"
        )

    @staticmethod
    def has_small_cards(block: SideBySide) -> bool:
        """Returns whether five results fit across a phone: pictures do, and short ids."""
        words = (max(card.label, card.text, key=len) for card in block.results if card.picture is None)
        return all(len(each) <= _SMALL_CARD_CHARACTERS for each in words)

    def prose(self, text: str) -> Markup:
        # Backticks in a user's name are no markup.
        return markup.prose(text, with_code=not any(name in text for name in self.series if "`" in name))

    def has_numbered_columns(self, table: Table) -> bool:
        """Returns whether the columns are headed by row numbers, since their names are too long."""
        return tables.is_matrix(table) and sum(map(len, table.columns)) > _MAX_MATRIX_HEADER_LENGTH

    def heat_rows(self, chart: Heatmap) -> list[list[tuple[str, float]]]:
        """Returns each cell's text and shade, row by row."""
        shown = np.s_[: self.budget.rows, :_MAX_HEAT_COLUMNS]
        values = heat.values_of(chart)[shown].tolist()
        shades = heat.shades_of(chart)[shown].tolist()
        texts = ([tables.cell_text(value, chart.format) for value in row] for row in values)
        return [list(zip(*row, strict=True)) for row in zip(texts, shades, strict=True)]

    def scene(self, chart: Plot | Intervals | Dendrogram) -> Scene:
        if isinstance(chart, Intervals):
            rows = self.budget.rows
            values, low, high = (np.asarray(part)[:rows] for part in (chart.values, chart.low, chart.high))
            chart = replace(chart, labels=chart.labels[:rows], values=values, low=low, high=high)
        return lay_out(chart, self.series)

    def drops_points(self, chart: Plot) -> bool:
        most = self.budget.points_per_series
        return any(line.style == "points" and np.size(line.x) > most for line in chart.series)

    def setting(self, value: object) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(self.setting, value))
        return tables.cell_text(value) if isinstance(value, bool) else str(value)


_PACKAGES = ("rankwise", "numpy", "scipy", "numba", "scikit-learn")


def page(view: View) -> str:
    script = template("report.js").render()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return template("page.html").render(script_digest=digest, **_context(view))


def notebook(view: View) -> str:
    """Returns an HTML fragment with no ids and only scoped styles, so that a notebook may hold many."""
    return template("notebook.html").render(_context(view))


def template(name: str, package: str = "rankwise.reports") -> Template:
    """Returns a template from the package's `templates` folder. It escapes every value."""
    return _environment(package).get_template(name)


def _context(view: View) -> dict[str, object]:
    versions = {"Python": platform.python_version()} | {package: version(package) for package in _PACKAGES}
    return {"view": view, "parts": Parts(view), "versions": versions}


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_controls(value) if type(value) is str else value,
    )
    environment.filters.update(
        breakable=markup.breakable, with_whole_flags=markup.with_whole_flags, shortened=shortened
    )
    return environment
