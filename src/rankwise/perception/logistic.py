"""The four-parameter logistic curve that takes an objective score to the opinion scale."""

from typing import NamedTuple

import numpy as np

from rankwise.data.arrays import Floats

FEWEST_POINTS = 5
"""One more than the curve has parameters."""

# In spreads of the score. Wider curves are straight lines to within rounding, and narrower ones are steps.
_WIDTHS = (0.02, 100.0)
# In widths past the last score. From there on the curve's tail has the shape of an exponential.
_REACH = 8.0
_GRID_POINTS = 2_000


class LogisticCurve(NamedTuple):
    """Runs from `start` at −∞ to `end` at +∞, clipped to the fitted opinions, `least` to `most`."""

    start: float
    end: float
    centre: float
    width: float
    least: float
    most: float

    def at(self, scores: Floats) -> Floats:
        rise = _rise(scores, self.centre, self.width)
        return np.clip(self.start + (self.end - self.start) * rise, self.least, self.most)


def fit_curve(scores: Floats, opinions: Floats) -> LogisticCurve:
    """The least-squares curve. Scores may be infinite, and may fall as opinion rises.

    The two ends are solved exactly for each centre and width, and those are searched from the best point
    of a grid, so the fit needs no starting values and does not depend on the score's units.
    """
    from scipy.optimize import least_squares

    middle, spread = _location(scores)
    with np.errstate(over="ignore"):
        standard = (scores - middle) / spread
    finite = np.append(standard[np.isfinite(standard)], 0.0)
    first, last = finite.min(), finite.max()

    def shape(trial: Floats) -> tuple[float, float]:
        width = float(np.exp(trial[1]))
        return float(np.clip(trial[0], first - _REACH * width, last + _REACH * width)), width

    def errors(trial: Floats, rows: slice = slice(None)) -> Floats:
        rise = _rise(standard[rows], *shape(trial))
        start, gain = _line(rise, opinions[rows])
        return (start + gain * rise - opinions[rows]) / (np.ptp(opinions) or 1.0)

    centres = np.quantile(finite, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])
    grid = [np.array([centre, np.log(width)]) for centre in centres for width in (0.1, 0.3, 1, 3, 30)]
    some = slice(None, None, 1 + len(scores) // _GRID_POINTS)
    best = min(grid, key=lambda trial: float(np.square(errors(trial, some)).sum()))
    bounds = ([-np.inf, np.log(_WIDTHS[0])], [np.inf, np.log(_WIDTHS[1])])
    with np.errstate(all="ignore"):  # The search meets flat and sheer places on degenerate scores.
        centre, width = shape(least_squares(errors, best, bounds=bounds, ftol=1e-7, max_nfev=60).x)
    start, gain = _line(_rise(standard, centre, width), opinions)
    return LogisticCurve(
        start, start + gain, middle + centre * spread, width * spread, opinions.min(), opinions.max()
    )


def _rise(scores: Floats, centre: float, width: float) -> Floats:
    with np.errstate(over="ignore"):
        rise: Floats = 1 / (1 + np.exp((centre - scores) / width))
    return rise


def _location(scores: Floats) -> tuple[float, float]:
    """The middle and the spread of the finite scores, unmoved by a few far ones, as MSE has."""
    distinct = np.unique(scores[np.isfinite(scores)])
    if len(distinct) < 2:
        return float(distinct.sum()), 1.0
    low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75])
    return float(middle), float(high - low)


def _line(x: Floats, y: Floats) -> tuple[float, float]:
    """The intercept and the slope of least squares."""
    centred = x - x.mean()
    slope = float(centred @ y / (centred @ centred)) if np.ptp(x) > 1e-12 else 0.0
    return float(y.mean() - slope * x.mean()), slope
