"""1-NN under any measure, and a linear classifier."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from rankwise.compute.executor import Executor
from rankwise.data.arrays import Floats, Ints
from rankwise.data.rows import Rows
from rankwise.errors import Note
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import BlockScorer, Vectors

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

    name, measure, notes = "a linear classifier", None, ()

    def predict(self, train: Rows, targets: Ints, n_targets: int, test: Rows) -> Predictions:
        predictions, present = Predictions.empty(test.n, n_targets), np.unique(targets)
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
