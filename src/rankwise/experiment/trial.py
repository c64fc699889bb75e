"""A trial: what one system scored on each of the queries that it was asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rankwise.compute.lists import Lists
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate


class Judge(Protocol):
    """Grades result lists: by relevance judgments, by class labels, or against exact search."""

    def grade(self, queries: Ints, lists: Lists) -> Mapping[str, Floats]:
        """Returns, by metric, a value for each query. It is NaN for a query that it cannot grade."""


@dataclass(frozen=True, eq=False)
class Trial:
    candidate: Candidate
    queries: Ints
    """The codes of the queries so far. Every other array follows their order."""
    values: Mapping[str, Floats]
    """By metric, such as "recall" or "ndcg@10"."""
    lists: Lists | None = None
    """The results, if they are kept."""
    seconds: Floats | None = None
    """What each query took, if it was timed."""

    @classmethod
    def graded(cls, candidate: Candidate, queries: Ints, lists: Lists, judges: Sequence[Judge]) -> "Trial":
        """Returns the trial of these lists, with the values of all judges. It does not keep the lists."""
        values = {name: each for judge in judges for name, each in judge.grade(queries, lists).items()}
        return cls(candidate, queries, values)

    def mean(self, metric: str) -> float:
        """Returns the metric's mean over the queries that have a value."""
        values = self.values[metric]
        return float(values[~np.isnan(values)].mean())

    def extended(self, more: "Trial") -> "Trial":
        """Returns this trial with further queries after its own."""
        if not len(self.queries):
            return more
        return Trial(
            self.candidate,
            np.append(self.queries, more.queries),
            {name: np.append(values, more.values[name]) for name, values in self.values.items()},
            None
            if self.lists is None or more.lists is None
            else Lists.concatenated([self.lists, more.lists]),
            None if self.seconds is None or more.seconds is None else np.append(self.seconds, more.seconds),
        )

    def in_query_order(self) -> "Trial":
        """Returns this trial with its queries in ascending order of their codes."""
        order = np.argsort(self.queries)
        return Trial(
            self.candidate,
            self.queries[order],
            {name: values[order] for name, values in self.values.items()},
            None if self.lists is None else self.lists.select(order),
            None if self.seconds is None else self.seconds[order],
        )


def trials_of(candidates: Sequence[Candidate], queries: Ints, metric: str, values: Floats) -> list[Trial]:
    """Returns a trial for each candidate, from one metric's values as queries × candidates."""
    return [Trial(each, queries, {metric: values[:, at]}) for at, each in enumerate(candidates)]
