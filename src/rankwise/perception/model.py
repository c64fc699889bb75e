"""The psycho-visual measure: objective scores in, a predicted opinion out.

Each score goes through its own logistic curve, the results are blended with weights of at least zero, and
a last curve takes the blend to the opinion scale. So improving one score never lowers the prediction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rankwise.data.arrays import Floats
from rankwise.errors import InputError
from rankwise.storage import PathLike, load_model, save_model
from rankwise.wording import listed

FEWEST_POINTS = 5
"""One more than the curve has parameters."""

# In spreads of the score. Wider curves are straight lines to within rounding, and narrower ones are steps.
_WIDTHS = (0.02, 100.0)
# In widths past the last score. From there on the curve's tail has the shape of an exponential.
_REACH = 8.0
_GRID_POINTS = 2_000


class LogisticCurve(NamedTuple):
    """A logistic curve from `start` at −∞ to `end` at +∞, clipped to the range `least` to `most`."""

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
    first = finite.min()
    last = finite.max()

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
    """The median and the interquartile range of the distinct finite scores."""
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


_KIND = "perceive"


@dataclass(frozen=True, eq=False)
class OpinionModel:
    columns: tuple[str, ...]
    """The scores that it needs."""
    curves: tuple[LogisticCurve, ...]
    weights: Floats
    """They sum to 1, or are all 0 where no score bears on opinion."""
    last_curve: LogisticCurve

    def predict(self, scores: Mapping[str, ArrayLike]) -> Floats:
        """The opinion for each row. A score may be infinite; where one is NaN or None, so is the opinion."""
        missing = [name for name in self.columns if name not in scores]
        if missing:
            raise InputError(f"The model needs {listed(missing)}, which is not among {listed(list(scores))}.")
        columns = [np.asarray(scores[name], dtype=np.float64) for name in self.columns]
        return self.last_curve.at(_blend(_mapped(self.curves, columns), self.weights))

    def save(self, path: PathLike) -> None:
        arrays: dict[str, ArrayLike] = {
            "columns": self.columns,
            "curves": (*self.curves, self.last_curve),
            "weights": self.weights,
        }
        save_model(path, _KIND, arrays)


def fit_opinion_model(scores: Mapping[str, Floats], opinions: Floats) -> OpinionModel:
    """The model fitted to scores that have no missing values."""
    from scipy.optimize import nnls

    curves = tuple(fit_curve(column, opinions) for column in scores.values())
    mapped = _mapped(curves, list(scores.values()))
    weights = nnls(mapped - mapped.mean(axis=0), opinions - opinions.mean(), maxiter=100 * len(curves))[0]
    weights /= weights.sum() or 1.0
    return OpinionModel(tuple(scores), curves, weights, fit_curve(_blend(mapped, weights), opinions))


def load_opinion_model(path: PathLike) -> OpinionModel:
    columns, curves, weights = load_model(path, _KIND, ("columns", "curves", "weights")).values()
    sound = (
        (columns.dtype.kind, curves.dtype.kind, weights.dtype.kind) == ("U", "f", "f")
        and columns.shape == weights.shape == (max(1, columns.size),)
        and curves.shape == (columns.size + 1, len(LogisticCurve._fields))
        and np.isfinite(curves).all()
        and np.isfinite(weights).all()
        and all(LogisticCurve(*row).width > 0 for row in curves)
    )
    if not sound:
        raise InputError(f"{path} is damaged. Write it again with `rankwise perceive --out`.")
    *each, last = (LogisticCurve(*row) for row in curves.tolist())
    return OpinionModel(tuple(columns.tolist()), tuple(each), weights, last)


def _mapped(curves: Sequence[LogisticCurve], columns: Sequence[Floats]) -> Floats:
    return np.stack([curve.at(column) for curve, column in zip(curves, columns, strict=True)], axis=-1)


def _blend(mapped: Floats, weights: Floats) -> Floats:
    # Not a matrix product, in which equal rows can round differently and lose their tie.
    blend: Floats = (mapped * weights).sum(axis=-1)
    return blend
