"""Each chart laid out once, as marks on two axes. The report and matplotlib only paint these."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from rankwise.data.arrays import Floats
from rankwise.reports.palette import CUT, DASHES, INK, SeriesStyle, series_styles
from rankwise.reports.tree import Tree
from rankwise.reports.view import Dendrogram, Guide, Intervals, Plot, Series

_PADDING = 0.04
_PHONE_WIDTH_CHARACTERS = 46


@dataclass(frozen=True)
class Axis:
    start: float
    """The value at the left or at the bottom. It may be the larger."""
    end: float
    ticks: Mapping[float, str]
    title: str = ""
    log: bool = False

    def fraction(self, values: ArrayLike) -> Floats:
        """Returns the values' positions, from 0 at the start to 1 at the end, or NaN if they have none."""
        start, end = positions([self.start, self.end], self.log)
        return np.asarray((positions(values, self.log) - start) / (end - start))

    def uncrowded(self) -> "Axis":
        """Returns the axis without ticks whose labels would overlap on a narrow screen. The last stays."""
        kept = {}
        taken_from = math.inf
        for value, label in sorted(self.ticks.items(), reverse=True):
            centre = self.fraction(value) * _PHONE_WIDTH_CHARACTERS
            half = (len(label) + 1) / 2
            if centre + half <= taken_from:
                kept[value] = label
                taken_from = float(centre - half)
        return replace(self, ticks=dict(reversed(kept.items())))


def axis_over(
    parts: Iterable[ArrayLike | None],
    title: str,
    *,
    log: bool = False,
    ticks: Mapping[float, str] | None = None,
    steps: int = 5,
) -> Axis:
    """Returns an axis that holds every finite value of `parts`, with at most about `steps` tick intervals."""
    values = np.concatenate([[], *(positions(part, log).ravel() for part in parts if part is not None)])
    values = values[~np.isnan(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if math.isclose(low, high):
        spread = abs(low) / 10 or 0.5
        low = low - spread
        high = high + spread
    low, high = low - _PADDING * (high - low), high + _PADDING * (high - low)
    if log:
        low = 10**low
        high = 10**high
    if ticks is None:
        ticks = {tick: number_label(tick) for tick in _round_values(low, high, log, steps)}
    return Axis(low, high, {tick: label for tick, label in ticks.items() if low <= tick <= high}, title, log)


def positions(values: Any, log: bool = False) -> Floats:
    """Returns the values, or their logarithms, with NaN for those that are not finite."""
    with np.errstate(all="ignore"):
        scaled = np.log10(np.asarray(values, dtype=float)) if log else np.asarray(values, dtype=float)
    return np.where(np.isfinite(scaled), scaled, np.nan)


def _round_values(low: float, high: float, log: bool, steps: int) -> list[float]:
    if log and high / low > 8:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        return [
            digit * 10.0**power for power in powers for digit in ((1,) if high / low > 300 else (1, 2, 5))
        ]
    locator = MaxNLocator(steps + 1, steps=[1, 2, 5, 10])
    return [float(tick) for tick in locator.tick_values(low, high)]


def number_label(value: float, digits: int = 10) -> str:
    return format(value, f"z,.{digits}g").replace("-", "−")


_MAX_MARKERS_PER_LINE = 25
_FARTHEST_IN_GAPS = 15


@dataclass(frozen=True)
class Mark:
    kind: Literal["band", "line", "guide", "points"]
    style: SeriesStyle
    x: Floats
    y: Floats
    """NaN breaks a line. A band is this outline, filled."""
    label: str = ""


@dataclass(frozen=True)
class LegendEntry:
    label: str
    style: SeriesStyle
    kind: Literal["line", "points", "line+points", "guide"]


@dataclass(frozen=True)
class OffAxisLabel:
    """A row's value that lies off the axis, written at that edge; or an arrow where its interval is cut."""

    row: int
    edge: Literal["left", "right"]
    text: str
    is_arrow: bool = False


@dataclass(frozen=True)
class Scene:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    legend: Sequence[LegendEntry] = ()
    rows: Sequence[str] = ()
    """Names from top to bottom, at y = 0, 1, 2 and so on, in place of ticks."""
    beyond: Sequence[OffAxisLabel] = ()
    square: bool = False


def lay_out(chart: Plot | Intervals | Dendrogram, series: Sequence[str]) -> Scene:
    if isinstance(chart, Plot):
        return _plot(chart, series)
    return _intervals(chart, series) if isinstance(chart, Intervals) else _dendrogram(chart)


def _plot(chart: Plot, series: Sequence[str]) -> Scene:
    labels = [line.label for line in chart.series]
    # A chart about no measure starts the palette afresh.
    styles = series_styles([*series, *labels] if set(labels) & set(series) else labels)
    x = axis_over(
        chart.x_limits or [line.x for line in chart.series],
        chart.x_label,
        log=chart.log_x,
        ticks=chart.x_ticks,
    )
    heights = [part for line in chart.series for part in (line.y, line.low, line.high)]
    y = axis_over(chart.y_limits or [*heights, *(guide.value for guide in chart.guides)], chart.y_label)
    guides = _guide_marks(chart.guides, x, upright=False)
    groups = _coinciding(chart.series)
    marks = [mark for first, *_ in groups for mark in _series_marks(first, styles[first.label])]
    keys = [
        LegendEntry(" = ".join(line.label for line in group), styles[group[0].label], group[0].style)
        for group in groups
        if group[0].label
    ]
    return Scene(
        x.uncrowded(),
        y,
        [*guides, *marks],
        [*dict.fromkeys(keys), *_guide_legend(guides)],
        square=chart.square,
    )


def _coinciding(series: Sequence[Series]) -> list[list[Series]]:
    """Returns groups of identical series, as equivalent measures give. Each group is drawn once."""
    groups: dict[object, list[Series]] = {}
    for line in series:
        numbers = (
            positions(part).tobytes() for part in (line.x, line.y, line.low, line.high) if part is not None
        )
        groups.setdefault((line.style, *numbers), []).append(line)
    return list(groups.values())


def _series_marks(line: Series, style: SeriesStyle) -> Iterator[Mark]:
    x = positions(line.x)
    y = positions(line.y)
    if line.low is not None and line.high is not None:
        low = positions(line.low)
        high = positions(line.high)
        known = ~np.isnan(x + low + high)
        if line.style == "points" or known.sum() == 1:
            yield Mark("line", replace(style, dash=0), _strokes(x, x), _strokes(low, high))
        else:
            there_and_back = np.r_[x[known], x[known][::-1]], np.r_[low[known], high[known][::-1]]
            yield Mark("band", style, *there_and_back)
    if line.style != "points":
        yield Mark("line", style, x, y, line.label)
    if line.style != "line" or len(x) == 1:
        every = 1 if line.style == "points" else 1 + len(x) // (_MAX_MARKERS_PER_LINE + 1)
        yield Mark("points", style, x[::every], y[::every], line.label)


def _intervals(chart: Intervals, series: Sequence[str]) -> Scene:
    values = positions(chart.values)
    low = positions(chart.low)
    high = positions(chart.high)
    lines = positions([guide.value for guide in chart.guides])
    near = _rows_on_axis(lines, values, low, high)
    x = axis_over(chart.x_limits or [values[near], low[near], high[near], lines], chart.x_label, steps=4)
    y = _row_axis(len(chart.labels))
    guides = _guide_marks(chart.guides, y, upright=True)
    marks = list(guides)
    known = series_styles(series)
    for row in np.flatnonzero(near).tolist():
        label = chart.labels[row]
        style = replace(known.get(label, INK if series else SeriesStyle(0)), dash=0)
        marks.append(Mark("line", style, positions([low[row], high[row]]), positions([row, row])))
        marks.append(Mark("points", style, values[row : row + 1], positions([row]), label))
    beyond = [_off_axis_label(row, values[row], x) for row in np.flatnonzero(~near).tolist()]
    for row in np.flatnonzero(near & (low < x.start)).tolist():
        beyond.append(OffAxisLabel(row, "left", "◄", is_arrow=True))
    for row in np.flatnonzero(near & (high > x.end)).tolist():
        beyond.append(OffAxisLabel(row, "right", "►", is_arrow=True))
    return Scene(x, y, marks, _guide_legend(guides), chart.labels, beyond)


def _rows_on_axis(guides: Floats, values: Floats, low: Floats, high: Floats) -> NDArray[np.bool_]:
    """Returns a mask of the rows to draw, without outliers that would squeeze two guides into one."""
    gap = np.ptp(guides) if guides.size else 0
    if not gap > 0:
        return np.ones(len(values), dtype=bool)
    # Only rows beyond the last guide are left out: those on the other side are the winners.
    is_right = guides[-1] > guides[0]
    distance = np.fmin(low, values) - guides.max() if is_right else guides.min() - np.fmax(high, values)
    return np.asarray(~(distance > _FARTHEST_IN_GAPS * gap))


def _off_axis_label(row: int, value: float, x: Axis) -> OffAxisLabel:
    text = number_label(value, digits=3)
    if x.fraction(value) < 0.5:
        return OffAxisLabel(row, "left", f"← {text}")
    return OffAxisLabel(row, "right", f"{text} →")


def _dendrogram(chart: Dendrogram) -> Scene:
    tree = Tree.of(chart)
    last = 1 - tree.max_height
    margin = tree.max_height * 0.04
    ticks = {degree: f"{degree:.10g}" for degree in np.linspace(1, last, 3).tolist()}
    x = Axis(1 + margin, last - margin, ticks, "degree")
    y = _row_axis(len(chart.labels))
    nodes = [(x.start, float(row)) for row in np.argsort(tree.order)]
    corners = []
    for first, second, height in tree.merges:
        degree = max(1 - height, last)
        upper = nodes[first]
        lower = nodes[second]
        corners += [upper, (degree, upper[1]), (degree, lower[1]), lower, (np.nan, np.nan)]
        nodes.append((degree, (upper[1] + lower[1]) / 2))
    branches = Mark("line", INK, *positions(corners).reshape(-1, 2).T)
    cut = Mark("guide", CUT, positions([tree.threshold] * 2), positions([y.start, y.end]))
    rows = [chart.labels[leaf] for leaf in tree.order]
    return Scene(x, y, [cut, branches], [LegendEntry(f"cut at {tree.threshold:g}", CUT, "guide")], rows)


def _row_axis(count: int) -> Axis:
    return Axis(max(count, 1) - 0.5, -0.5, {})


def _guide_marks(guides: Sequence[Guide], along: Axis, upright: bool) -> list[Mark]:
    """Returns a line for each guide, with its own dash for the legend, as labels could overlap."""
    marks = []
    ends = positions([along.start, along.end])
    for place, guide in enumerate(guides, start=1):
        level = positions([guide.value] * 2)
        x, y = (level, ends) if upright else (ends, level)
        marks.append(Mark("guide", replace(INK, dash=place % len(DASHES)), x, y, guide.label))
    return marks


def _guide_legend(guides: Sequence[Mark]) -> list[LegendEntry]:
    return [LegendEntry(guide.label, guide.style, "guide") for guide in guides if guide.label]


def _strokes(starts: Floats, ends: Floats) -> Floats:
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()
