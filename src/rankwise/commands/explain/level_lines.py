"""Two measures' level lines around a query in the plane."""

from collections.abc import Iterator, Sequence

import numpy as np

from rankwise.commands.explain.examples import scores_within
from rankwise.data.arrays import Floats
from rankwise.measures.measure import Measure
from rankwise.reports.view import Plot, Series

_QUERY = np.array([[2.0, 1.25]])
_THROUGH = np.array([[2.15, 1.75], [1.7, 2.3], [1.05, 2.85]])
_SIDE, _STEPS = 4.0, 81


def level_lines(measures: Sequence[Measure], seed: int) -> Plot | None:
    """None unless both are defined on points with two positive coordinates."""
    from contourpy import contour_generator

    if any(one.row is None or one.row.name == "random" or one.takes_point_sets for one in measures):
        return None
    axis = np.linspace(_SIDE / 1000, _SIDE, _STEPS)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    scores = scores_within(measures, _QUERY, np.concatenate([_THROUGH, grid]), seed)
    if scores is None:
        return None
    series = []
    for measure, (values,) in zip(measures, scores, strict=True):
        levels, heights = np.split(values, [len(_THROUGH)])
        contours = contour_generator(axis, axis, heights.reshape(_STEPS, _STEPS), line_type="Separate")
        lines = [np.asarray(line) for level in np.unique(levels) for line in contours.lines(level)]
        if not lines:
            return None
        x, y = np.concatenate(list(_with_breaks(lines))).T
        series.append(Series(label=measure.name, x=x, y=y))
    return Plot(
        name="level_lines",
        title="Level lines around a query",
        caption="A measure scores all points on one of its lines alike. Both measures' lines pass through "
        "the same three items; where they cross, the two order some points differently. Whatever a measure "
        "fits, it fits here on the whole square.",
        series=[
            *series,
            Series(label="the query", x=_QUERY[:, 0], y=_QUERY[:, 1], style="points"),
            Series(label="three items", x=_THROUGH[:, 0], y=_THROUGH[:, 1], style="points"),
        ],
        x_label="first coordinate",
        y_label="second coordinate",
        x_limits=(0, _SIDE),
        y_limits=(0, _SIDE),
        square=True,
    )


def _with_breaks(lines: Sequence[Floats]) -> Iterator[Floats]:
    for line in lines:
        yield line
        yield np.full((1, 2), np.nan)
