"""A scene's marks in the report's coordinates, thinned to what a reader could see."""

import numpy as np
from numpy.typing import NDArray

from rankwise.data.arrays import Floats
from rankwise.reports.scene import Mark, Scene

SIDE = 1000
"""The side of the SVG's view box, which the page stretches to any shape."""


def path_data(mark: Mark, scene: Scene, most: int) -> str:
    x, y = _placed(mark, scene)
    known = ~np.isnan(x + y)
    strokes = np.cumsum(~known)[known]
    x, y = x[known], y[known]
    kept = _thinned(x, y, strokes, len(x) if scene.rows else most)
    starts = np.diff(strokes[kept], prepend=-1) > 0
    steps = zip(starts.tolist(), (x[kept] * SIDE).tolist(), (y[kept] * SIDE).tolist(), strict=True)
    return "".join(f"{'M' if start else 'L'}{left:.0f} {top:.0f}" for start, left, top in steps)


def point_positions(mark: Mark, scene: Scene, most: int) -> list[tuple[str, str]]:
    """Each point's CSS position, and what its tooltip says."""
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
    """The mark's points as fractions from the left and from the top."""
    return scene.x.fraction(mark.x), 1 - scene.y.fraction(mark.y)


def _evenly(count: int, most: int) -> NDArray[np.intp]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _thinned(x: Floats, y: Floats, strokes: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """About `most` points at even distances along a line, with its ends and its extremes."""
    if len(x) <= most:
        return np.arange(len(x))
    if strokes[-1] - strokes[0] > most // 2:  # Error bars: whole ones are kept.
        return np.flatnonzero(np.isin(strokes, strokes[_evenly(len(x), most // 2)]))
    travelled = np.r_[0, np.cumsum(np.hypot(np.diff(x), np.diff(y)))]
    even = np.searchsorted(travelled, np.linspace(0, travelled[-1], most))
    return np.unique(np.r_[even, len(x) - 1, y.argmin(), y.argmax()]).astype(np.intp)
