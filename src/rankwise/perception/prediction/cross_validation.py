"""The fitted measure against the single scores, all on groups that they were not fitted on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Floats, Ints
from rankwise.perception import statistics
from rankwise.perception.model import FEWEST_POINTS, OpinionModel, fit_opinion_model
from rankwise.perception.statistics import ROUNDING, PredictionAccuracy
from rankwise.stats.splits import stratified_folds
from rankwise.wording import counted

MOST_FOLDS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossValidation:
    model: OpinionModel
    """Fitted on all the rows."""
    opinions: Floats
    predicted: Floats
    """By the fitted measure, each row from a fit that never saw its group."""
    learned: PredictionAccuracy
    singles: Mapping[str, PredictionAccuracy]
    """Of each score's logistic curve, fitted and judged on the same rows as the measure."""
    best_single: str
    """The single score with the least error."""
    n_groups: int
    wins: int
    """The groups on which the measure's error is less than the best single score's."""
    gain: tuple[float, float]
    """Student's 95% interval, over groups, of the best single score's RMSE less the measure's."""
    orders_better: bool
    """Whether the measure's Spearman correlation beats that of every single score, fitted or raw."""

    @property
    def weights(self) -> dict[str, float]:
        return dict(zip(self.model.columns, self.model.weights.tolist(), strict=True))

    @property
    def closer(self) -> bool:
        return self.learned.rmse < self.singles[self.best_single].rmse - ROUNDING

    @property
    def better(self) -> bool:
        return self.closer and self.orders_better and self.gain[0] > 0


def obstacle_to_fitting(groups: Ints, seed: int) -> str | None:
    """The reason why these rows cannot be cross-validated, or None. `groups` count from 0."""
    if len(groups) <= FEWEST_POINTS:
        return f"it takes {FEWEST_POINTS + 1} rows with all their scores, and there are {len(groups)}"
    if not groups.any():
        return "all rows are in one group, so none can be held out"
    left = len(groups) - np.bincount(_folds(groups, seed)).max()
    if left < FEWEST_POINTS:
        return (
            f"holding out the largest of the {groups.max() + 1} groups leaves {counted(int(left), 'row')}, "
            f"and a fit takes {FEWEST_POINTS}"
        )
    return None


def _folds(groups: Ints, seed: int) -> Ints:
    return stratified_folds(groups, np.zeros_like(groups), MOST_FOLDS, seed)


def cross_validate(
    scores: Mapping[str, Floats], opinions: Floats, groups: Ints, seed: int
) -> CrossValidation:
    """The held-out accuracy of the fitted measure and of each score. Check `obstacle_to_fitting` first."""
    folds = _folds(groups, seed)
    predicted, by_score = _predict_each_fold(scores, opinions, folds)
    learned = statistics.accuracy_of(predicted, opinions)
    singles = {name: statistics.accuracy_of(values, opinions) for name, values in by_score.items()}
    best_single = min(singles, key=lambda name: singles[name].rmse)
    orders = [abs(statistics.spearman(values, opinions)) for values in scores.values()]
    orders += [single.spearman for single in singles.values()]
    squares = ((values - opinions) ** 2 for values in (by_score[best_single], predicted))
    theirs, ours = (np.sqrt(statistics.mean_by(groups, each, int(groups.max()) + 1)) for each in squares)
    gains = theirs - ours
    # A bootstrap interval is far too narrow on the usual five or six groups.
    margin = statistics.student_margin(gains.std(ddof=1), len(gains))
    return CrossValidation(
        model=fit_opinion_model(scores, opinions),
        opinions=opinions,
        predicted=predicted,
        learned=learned,
        singles=singles,
        best_single=best_single,
        n_groups=len(gains),
        wins=int((gains > ROUNDING).sum()),
        gain=(float(gains.mean() - margin), float(gains.mean() + margin)),
        orders_better=len(scores) > 1 and learned.spearman > float(np.fmax.reduce(orders)) + ROUNDING,
    )


def _predict_each_fold(
    scores: Mapping[str, Floats], opinions: Floats, folds: Ints
) -> tuple[Floats, dict[str, Floats]]:
    predicted = np.empty(len(opinions))
    by_score = {name: np.empty(len(opinions)) for name in scores}
    for fold in np.unique(folds):
        held = folds == fold
        model = fit_opinion_model({name: values[~held] for name, values in scores.items()}, opinions[~held])
        unseen = {name: values[held] for name, values in scores.items()}
        predicted[held] = model.predict(unseen)
        for name, curve in zip(model.columns, model.curves, strict=True):
            by_score[name][held] = curve.at(unseen[name])
    return predicted, by_score
