"""The psycho-visual measure: objective scores in, a predicted opinion out.

Each score goes through its own logistic curve, the results are blended with weights of at least zero, and
a last curve takes the blend to the opinion scale. So improving one score never lowers the prediction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rankwise.data.arrays import Floats
from rankwise.errors import InputError
from rankwise.perception.logistic import LogisticCurve, fit_curve
from rankwise.storage import PathLike, load_model, save_model
from rankwise.wording import listed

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
