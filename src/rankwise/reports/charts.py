"""Paints charts with matplotlib, on an axis or into files. Pyplot and rcParams are left as they were."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.text import Text

from rankwise.errors import InputError
from rankwise.reports import heat
from rankwise.reports.labels import one_line, shortened, wrap_name
from rankwise.reports.palette import COLOURS, DASHES, MARKERS, SeriesStyle
from rankwise.reports.scene import LegendEntry, Mark, Scene, lay_out
from rankwise.reports.tables import cell_text
from rankwise.reports.view import Chart, Dendrogram, Heatmap, Intervals, Plot, View
from rankwise.storage import PathLike, replacing

_NAME_WIDTH = 34
_TITLE_WIDTH = 64
_MAX_LABEL_LENGTH = 200
_LINE_INCHES = 0.17
_MAX_NAMED_ROWS = 100
_GRID = "#e3e6ea"
# Without a date or random ids, the same chart gives the same bytes.
_METADATA = {"svg": {"Date": None}, "png": {}}


class _Figure(Figure):
    """Displays in a notebook, which a figure made without pyplot does not."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


class _Axes(Axes):
    def _repr_png_(self) -> bytes:
        assert isinstance(self.figure, _Figure)
        return self.figure._repr_png_()


def draw(chart: Chart, ax: Axes | None = None, series: Sequence[str] = ()) -> Axes:
    """Draws the chart on `ax` or a new figure, and returns the axes. Names in `series` keep their colours."""
    if isinstance(chart, Heatmap):
        side = max(_rows_inches(chart.row_labels), 0.45 * min(len(chart.row_labels), 14))
        ax = ax or _new_axes(max(7.5, side + 3.5), side + 1.8)
        _paint_heatmap(chart, ax)
    else:
        assert isinstance(chart, Plot | Intervals | Dendrogram)
        scene = lay_out(chart, series)
        beside = ax is None
        ax = ax or _new_axes(8.5, _scene_inches(scene))
        _paint_scene(scene, ax)
        _add_legend(scene.legend, ax, beside)
    ax.set_title(_label(chart.title, _TITLE_WIDTH), parse_math=False)
    return ax


def save_figures(view: View, folder: PathLike) -> list[Path]:
    """Writes NAME.svg and NAME.png for each chart, making the folder if need be, and returns their paths."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder} for figures: {error.strerror}.") from error
    paths = []
    for chart in (block for block in view.blocks if isinstance(block, Chart)):
        figure = draw(chart, series=view.series).get_figure(root=True)
        assert figure
        for kind, metadata in _METADATA.items():
            paths.append(Path(folder, f"{chart.name}.{kind}"))
            with (
                replacing(paths[-1]) as file,
                rc_context({"svg.fonttype": "none", "svg.hashsalt": "rankwise"}),
            ):
                figure.savefig(file, format=kind, dpi=150, metadata=metadata)
    return paths


def _new_axes(width: float, height: float) -> Axes:
    axes: Axes = _Figure(figsize=(width, height), layout="constrained").add_subplot(axes_class=_Axes)
    return axes


def _scene_inches(scene: Scene) -> float:
    if scene.rows:
        return _rows_inches(scene.rows) + 1.5
    return max(4.5, 0.75 * _rows_inches([key.label for key in scene.legend]) + 1.5)


def _rows_inches(names: Sequence[str]) -> float:
    lines = max((_label(name).count("\n") + 1 for name in names[:_MAX_NAMED_ROWS]), default=1)
    return min(len(names), _MAX_NAMED_ROWS) * (lines + 0.6) * _LINE_INCHES


def _label(text: str, width: int = _NAME_WIDTH) -> str:
    """Returns the text wrapped, with escapes for characters that no configured font can draw."""
    text = one_line(text)
    if not text.isascii():
        families = FontProperties().get_family()
        fonts = [get_font(findfont(FontProperties(family=[family]))) for family in families]
        text = "".join(
            mark if any(font.get_char_index(ord(mark)) for font in fonts) else ascii(mark)[1:-1]
            for mark in text
        )
    return "\n".join(wrap_name(shortened(text, _MAX_LABEL_LENGTH), width))


def _name_ticks(axis: Any, names: Sequence[str], **style: Any) -> None:
    places = range(0, len(names), 1 + len(names) // (_MAX_NAMED_ROWS + 1))
    axis.set_ticks(places, [_label(names[place]) for place in places], parse_math=False, **style)


def _name_axes(ax: Axes, x_title: str, y_title: str) -> None:
    ax.set_xlabel(_label(x_title, _TITLE_WIDTH), parse_math=False)
    ax.set_ylabel(_label(y_title, _TITLE_WIDTH * 2 // 3), parse_math=False)


def _paint_scene(scene: Scene, ax: Axes) -> None:
    if scene.x.log:
        ax.set_xscale("log")
    for axis, source in ((ax.xaxis, scene.x), (ax.yaxis, scene.y)):
        axis.set_ticks(list(source.ticks), [_label(tick) for tick in source.ticks.values()], parse_math=False)
    ax.grid(color=_GRID)
    if scene.rows:
        _name_ticks(ax.yaxis, scene.rows)
        ax.yaxis.grid(False)
    if scene.square:
        ax.set_box_aspect(1)
    ax.minorticks_off()
    ax.set(xlim=(scene.x.start, scene.x.end), ylim=(scene.y.start, scene.y.end), axisbelow=True)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(left=False)
    _name_axes(ax, scene.x.title, scene.y.title)
    for mark in scene.marks:
        _paint_mark(mark, ax)
    for far in scene.beyond:
        edge = scene.x.start if far.edge == "left" else scene.x.end
        backdrop = None if far.is_arrow else {"color": "white"}
        ax.text(edge, far.row, far.text, ha=far.edge, va="center", size="small", bbox=backdrop)


def _paint_mark(mark: Mark, ax: Axes) -> None:
    if mark.kind == "band":
        ax.fill(mark.x, mark.y, color=COLOURS[mark.style.colour], alpha=0.15, linewidth=0)
    else:
        ax.plot(mark.x, mark.y, **_line_style(mark.style, mark.kind))


def _line_style(style: SeriesStyle, kind: str) -> dict[str, Any]:
    return {
        "color": COLOURS[style.colour],
        "linestyle": "none" if kind == "points" else (0, DASHES[style.dash]),
        "linewidth": 1 if kind == "guide" else 1.6,
        "marker": MARKERS[style.marker] if "points" in kind else "none",
        "markersize": 5,
    }


def _add_legend(keys: Sequence[LegendEntry], ax: Axes, beside: bool) -> None:
    """Adds the legend, outside the axes only if `beside`: on a caller's figure it would cover a neighbour."""
    if not keys:
        return
    handles = [Line2D([], [], **_line_style(key.style, key.kind)) for key in keys]
    place: dict[str, Any] = (
        {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False} if beside else {}
    )
    legend = ax.legend(handles, [_label(key.label) for key in keys], fontsize="small", **place)
    for text in legend.findobj(Text):
        text.set_parse_math(False)


def _paint_heatmap(chart: Heatmap, ax: Axes) -> None:
    values = heat.values_of(chart)
    shades = heat.shades_of(chart)
    image = ax.imshow(values, cmap="Blues", clim=chart.limits, aspect="auto", interpolation="nearest")
    rows = list(chart.row_labels)
    columns = list(chart.column_labels)
    if heat.has_numbered_columns(chart):
        columns = [str(number) for number in range(1, len(rows) + 1)]
        rows = [f"{name}  ({number})" for name, number in zip(rows, columns, strict=True)]
    upright = heat.has_short_columns(chart) or heat.has_numbered_columns(chart)
    _name_ticks(ax.xaxis, columns, rotation=0 if upright else 90)
    _name_ticks(ax.yaxis, rows)
    _name_axes(ax, chart.column_title, chart.row_title)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.grid(False)
    if len(columns) > heat.MAX_COLUMNS_WITH_NUMBERS or len(rows) > _MAX_NAMED_ROWS:
        ax.figure.colorbar(image, ax=ax, shrink=0.5)
        return
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if shades[row, column] >= heat.STRONG else "black"
        text = cell_text(float(value), chart.format)
        ax.text(column, row, text, ha="center", va="center", color=colour, size="small", in_layout=False)
