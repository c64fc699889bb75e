"""Torralba and Efros's experiments: naming the set, generalising across sets, and swapping negatives."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from rankwise.commands.bias.sets import PooledSets
from rankwise.compute.executor import Executor
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.ids import Ids
from rankwise.data.rows import Rows
from rankwise.errors import InputError, Note
from rankwise.experiment.relevance.hits import HitFinder
from rankwise.experiment.relevance.judgments import Classes
from rankwise.experiment.relevance.metrics import parse_metric
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import BlockScorer, Vectors
from rankwise.reports.progress import progress
from rankwise.stats.resampling import Z
from rankwise.stats.splits import stratified_folds

_SCORES_A_BLOCK = 1 << 21
_MOST_ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class Predictions:
    """A classifier's output. Both arrays are of shape (test items, targets)."""

    votes: Floats
    """Each row sums to 1, shared out where there is a tie."""
    scores: Floats
    """Larger is likelier; −∞ for a target that training did not hold."""

    @classmethod
    def empty(cls, n_items: int, n_targets: int) -> "Predictions":
        return cls(np.zeros((n_items, n_targets)), np.full((n_items, n_targets), -np.inf))


@dataclass(frozen=True)
class NearestNeighbour:
    """1-NN. Equally near items share the vote, which is the mean over all ways to break the tie."""

    measure: Measure
    executor: Executor
    seed: int
    notes: list[Note] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"1-NN under {self.measure.name}"

    def predict(self, train: Rows, targets: Ints, n_targets: int, test: Rows) -> Predictions:
        (fitted,) = fit_measures([self.measure], train, self.seed)
        by_target = np.argsort(targets, kind="stable")
        present, starts = np.unique(targets[by_target], return_index=True)
        predictions = Predictions.empty(test.n, n_targets)

        def fill(items: Vectors, rows: Ints) -> None:
            closeness = BlockScorer(Vectors.of(test, rows, are_queries=True), items).closeness(fitted)
            best = np.maximum.reduceat(closeness, starts, axis=1)
            nearest = np.add.reduceat(closeness == best.max(axis=1)[:, None], starts, axis=1, dtype=np.int64)
            predictions.scores[np.ix_(rows, present)] = best
            predictions.votes[np.ix_(rows, present)] = nearest / nearest.sum(axis=1, keepdims=True)

        size = max(16, _SCORES_A_BLOCK // max(train.n, train.dim))
        blocks = np.split(np.arange(test.n), range(size, test.n, size))
        list(self.executor.map(fill, Vectors.of(train, by_target), blocks))
        self._add_notes(*fitted.notes)
        if fitted.row.median_sigma and (predictions.scores.max(axis=1) == 0).any():
            message = f"For some items {fitted.name} underflows to 0 with all others. Give it a larger sigma."
            self._add_notes(Note("underflow", message))
        return predictions

    def _add_notes(self, *notes: Note) -> None:
        """Keeps one note for each code, since every fold fits the measure anew and would repeat it."""
        self.notes.extend(note for note in notes if all(known.code != note.code for known in self.notes))


class LinearClassifier:
    """Logistic regression on z-scores, with every target weighted equally."""

    name = "a linear classifier"
    measure = None
    notes = ()

    def predict(self, train: Rows, targets: Ints, n_targets: int, test: Rows) -> Predictions:
        predictions = Predictions.empty(test.n, n_targets)
        present = np.unique(targets)
        predictions.scores[:, present] = _linear_scores(train, targets, test) if len(present) > 1 else 0
        likeliest = predictions.scores == predictions.scores.max(axis=1, keepdims=True)
        predictions.votes[:] = likeliest / likeliest.sum(axis=1, keepdims=True)
        return predictions


Classifier = NearestNeighbour | LinearClassifier


def _linear_scores(train: Rows, targets: Ints, test: Rows) -> Floats:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MaxAbsScaler, StandardScaler

    regression = LogisticRegression(class_weight="balanced", max_iter=_MOST_ITERATIONS)
    model = make_pipeline(MaxAbsScaler(), StandardScaler(copy=False), regression)
    # scikit-learn warns of stopping at the limit and of many small classes. Neither invalidates a test.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model.fit(train.floats(), targets)
    scores: Floats = model.decision_function(test.floats())
    return scores if scores.ndim == 2 else np.column_stack([-scores, scores]) / 2


N_FOLDS = 5


@dataclass(frozen=True)
class BalancedAccuracy:
    value: float
    low: float
    high: float


def mean_accuracy(credit: Floats, sets: Ints, groups: Ints) -> BalancedAccuracy:
    """The accuracy with every set weighted equally, and Wilson's 95% interval around it.

    Its sample size counts duplicates as one item, and is then halved: in cross-validation two items can
    each decide the other's answer, which up to doubles the variance. A bootstrap of items misses that.
    """
    weights = 1 / np.bincount(sets)[sets] / len(np.unique(sets))
    value = float(np.mean([credit[sets == one].mean() for one in np.unique(sets)]))
    spread = Z**2 * 2 * np.square(np.bincount(groups, weights)).sum()
    centre = (value + spread / 2) / (1 + spread)
    reach = np.sqrt(spread * value * (1 - value) + spread**2 / 4) / (1 + spread)
    return BalancedAccuracy(
        value, float(np.clip(centre - reach, 0, value)), float(np.clip(centre + reach, value, 1))
    )


@dataclass(frozen=True, eq=False)
class Transfer:
    """The accuracy, on every set, of a classifier that was trained on one."""

    accuracies: Floats
    """On each set; on its own, by cross-validation."""
    own: BalancedAccuracy
    others: BalancedAccuracy
    precisions: Floats
    """Classes × 2: average precision among its own negatives, and among the other sets'."""

    @property
    def drop(self) -> float:
        return percent_drop(self.own.value, self.others.value)

    @property
    def loses(self) -> bool:
        return self.others.high < self.own.low


def percent_drop(own: float, others: float) -> float:
    """How far `others` lies below `own`, in percent of `own`."""
    return 100 * (own - others) / own if own else np.nan


def name_that_dataset(pool: PooledSets, classifier: Classifier, seed: int) -> tuple[BalancedAccuracy, Floats]:
    """How well the classifier tells which set an item is from, and the confusion matrix."""
    n_sets = len(pool.sources)
    folds = _folds(pool, pool.sets, seed)
    votes = _cross_validated(pool, np.ones(pool.n, dtype=bool), pool.sets, folds, classifier).votes
    confusion = np.array([votes[pool.sets == one].sum(axis=0) for one in range(n_sets)])
    return mean_accuracy(votes[np.arange(pool.n), pool.sets], pool.sets, pool.groups), confusion


def cross_dataset(pool: PooledSets, classifier: Classifier, seed: int) -> list[Transfer]:
    """One `Transfer` for each set as the training set."""
    n_sets = len(pool.sources)
    n_classes = int(pool.classes.max()) + 1
    folds = _folds(pool, pool.sets * n_classes + pool.classes, seed)
    transfers = []
    for one in range(n_sets):
        own = pool.sets == one
        held_out = _cross_validated(pool, own, pool.classes, folds, classifier)
        votes = held_out.votes
        # A row that the training set has too keeps the vote of the fold that held its copies out.
        if (unseen := ~np.isin(pool.groups, pool.groups[own])).any():
            trained = pool.part(own)
            votes[unseen] = classifier.predict(trained, pool.classes[own], n_classes, pool.part(unseen)).votes
        credit = votes[np.arange(pool.n), pool.classes]
        accuracies = np.bincount(pool.sets, credit) / np.bincount(pool.sets)
        at_home, away = (
            mean_accuracy(credit[side], pool.sets[side], pool.groups[side]) for side in (own, ~own)
        )
        precisions = _negative_set_precisions(held_out.scores, pool.classes, own)
        transfers.append(Transfer(accuracies, at_home, away, precisions))
    return transfers


def _folds(pool: PooledSets, strata: Ints, seed: int) -> Ints:
    """Each item's fold, dealt over all sets at once so that a row which two sets share is in one fold."""
    folds = stratified_folds(pool.groups, strata, N_FOLDS, seed)
    for one, whole in enumerate(pool.sources):
        if len(np.unique(folds[pool.sets == one])) < 2:
            raise InputError(f"{whole.source}: too few distinct items to hold any out. Give a larger set.")
    return folds


def _cross_validated(
    pool: PooledSets, trains: Array, targets: Ints, folds: Ints, classifier: Classifier
) -> Predictions:
    """Predictions for every item, each from training on the items in `trains` outside its fold."""
    n_targets = int(targets.max()) + 1
    predictions = Predictions.empty(pool.n, n_targets)
    with progress("Classifying", pool.n) as advance:
        for fold in np.unique(folds):
            test = folds == fold
            train = trains & ~test
            part = classifier.predict(pool.part(train), targets[train], n_targets, pool.part(test))
            predictions.votes[test] = part.votes
            predictions.scores[test] = part.scores
            advance(int(test.sum()))
    return predictions


def _negative_set_precisions(scores: Floats, classes: Ints, own: Array) -> Floats:
    """Each class's average precision among the set's own negatives and among the others': classes × 2."""
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    precisions = np.empty((scores.shape[1], 2))
    for label, score in enumerate(scores.T):
        lead = score - np.where(score == first, second, first)
        positive = classes == label
        negatives = lead[own & ~positive], lead[~own & ~positive]
        count = min(map(len, negatives))
        precisions[label] = [
            _average_precision(lead[own & positive], _quantiles(side, count)) for side in negatives
        ]
    return precisions


def _quantiles(scores: Floats, count: int) -> Floats:
    """`count` evenly spaced quantiles of the scores, which vary less than a random sample would."""
    return np.sort(scores)[(2 * np.arange(count) + 1) * len(scores) // (2 * count)]


def _average_precision(positives: Floats, negatives: Floats) -> float:
    """The metric `ap`, as the mean over all orders of tied items."""
    scores = np.concatenate([positives, negatives])
    query = np.zeros(1, dtype=np.int64)
    codes = np.arange(len(scores))
    marker = HitFinder(Classes(codes < len(positives), np.array([True]), None), Ids(len(codes)), len(codes))
    lists = Lists.from_entries(1, np.zeros_like(codes), codes, scores)
    return float(parse_metric("ap")(marker.hits(query, lists, "mean"))[0])
