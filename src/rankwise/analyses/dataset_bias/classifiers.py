"""1-NN under any measure, and a linear classifier."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from rankwise.compute.executor import Executor
from rankwise.data.arrays import Floats, Ints
from rankwise.data.rows import Rows
from rankwise.errors import Note
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import Scoring, Vectors

_SCORES_A_BLOCK = 1 << 21
_MOST_ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class Answers:
    """Test items × targets."""

    votes: Floats
    """Each row sums to 1, shared out where there is a tie."""
    scores: Floats
    """Larger is likelier; −∞ for a target that training did not hold."""

    @classmethod
    def none(cls, n_items: int, n_targets: int) -> "Answers":
        return cls(np.zeros((n_items, n_targets)), np.full((n_items, n_targets), -np.inf))


class Classifier(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def notes(self) -> Sequence[Note]: ...

    def answer(self, train: Rows, targets: Ints, n_targets: int, test: Rows) -> Answers: ...


@dataclass(frozen=True)
class Nearest:
    """Equally near items share the vote, which is the mean over all ways to break the tie."""

    measure: Measure
    executor: Executor
    seed: int
    notes: list[Note] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"1-NN under {self.measure.name}"

    def answer(self, train: Rows, targets: Ints, n_targets: int, test: Rows) -> Answers:
        (fitted,) = fit_measures([self.measure], train, self.seed)
        by_target = np.argsort(targets, kind="stable")
        present, starts = np.unique(targets[by_target], return_index=True)
        answers = Answers.none(test.n, n_targets)

        def fill(items: Vectors, rows: Ints) -> None:
            closeness = Scoring(Vectors.of(test, rows, are_queries=True), items).closeness(fitted)
            best = np.maximum.reduceat(closeness, starts, axis=1)
            nearest = np.add.reduceat(closeness == best.max(axis=1)[:, None], starts, axis=1, dtype=np.int64)
            answers.scores[np.ix_(rows, present)] = best
            answers.votes[np.ix_(rows, present)] = nearest / nearest.sum(axis=1, keepdims=True)

        size = max(16, _SCORES_A_BLOCK // max(train.n, train.dim))
        blocks = np.split(np.arange(test.n), range(size, test.n, size))
        list(self.executor.map(fill, Vectors.of(train, by_target), blocks))
        self._remark(*fitted.notes)
        if fitted.row.median_sigma and (answers.scores.max(axis=1) == 0).any():
            message = f"For some items {fitted.name} underflows to 0 with all others. Give it a larger sigma."
            self._remark(Note("underflow", message))
        return answers

    def _remark(self, *notes: Note) -> None:
        """Once for each code: every fold fits the measure anew, and would say much the same again."""
        self.notes.extend(note for note in notes if all(known.code != note.code for known in self.notes))


@dataclass(frozen=True)
class Linear:
    """Logistic regression on z-scores, with every target weighted equally."""

    name: str = "a linear classifier"
    notes: Sequence[Note] = ()

    def answer(self, train: Rows, targets: Ints, n_targets: int, test: Rows) -> Answers:
        answers, present = Answers.none(test.n, n_targets), np.unique(targets)
        answers.scores[:, present] = _linear_scores(train, targets, test) if len(present) > 1 else 0
        likeliest = answers.scores == answers.scores.max(axis=1, keepdims=True)
        answers.votes[:] = likeliest / likeliest.sum(axis=1, keepdims=True)
        return answers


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
