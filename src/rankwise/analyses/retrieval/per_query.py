"""The reducer that keeps every metric for every judged query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.analyses.retrieval.hits import HitFinder
from rankwise.analyses.retrieval.metrics import Metric
from rankwise.compute.lists import Lists
from rankwise.compute.request import Block
from rankwise.data.arrays import Floats, Ints


@dataclass(frozen=True)
class MetricValues:
    queries: Ints
    values: Floats
    """Queries × candidates × metrics."""
    tie_range: Floats
    """Queries × candidates: how far apart the rules best and worst put the first metric."""


@dataclass(frozen=True)
class MetricScorer:
    finder: HitFinder
    metrics: Sequence[Metric]
    ties: str
    cut_ties: bool

    @cached_property
    def finders(self) -> dict[float | None, HitFinder]:
        """By a metric's own lowest relevant grade."""
        grades, judgments = filter(None, {metric.min_grade for metric in self.metrics}), self.finder.judgments
        own = {grade: replace(self.finder, judgments=judgments.from_grade(grade)) for grade in grades}
        return {None: self.finder} | own

    @property
    def depth(self) -> int | None:
        cutoffs = [metric.k for metric in self.metrics]
        return None if None in cutoffs else max(filter(None, cutoffs))

    def reduce(self, block: Block) -> MetricValues:
        rows = np.flatnonzero(self.finder.judgments.judged[block.queries])
        queries = block.queries[rows]
        values = np.empty((len(rows), len(block.lists), len(self.metrics)))
        tie_range = np.empty(values.shape[:2])
        for candidate, fetched in enumerate(block.lists):
            lists = fetched.top(self.depth)
            lists = lists if len(rows) == len(lists) else lists.select(rows)
            values[:, candidate] = self._values(queries, lists).T
            tie_range[:, candidate] = self._tie_range(queries, lists)
        return MetricValues(queries, values, tie_range)

    def combine(self, parts: Sequence[MetricValues]) -> MetricValues:
        return MetricValues(
            np.concatenate([part.queries for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.tie_range for part in parts]),
        )

    def _values(self, queries: Ints, lists: Lists) -> Floats:
        # Lists are cut at each metric's own cutoff. Where ties stay whole, the deepest serves them all.
        depths = [metric.k if self.cut_ties else self.depth for metric in self.metrics]
        wanted = [(k, metric.min_grade) for metric, k in zip(self.metrics, depths, strict=True)]
        hits = {
            (k, grade): self.finders[grade].hits(queries, lists.top(k, self.cut_ties), self.ties)
            for k, grade in set(wanted)
        }
        return np.array([metric(hits[key]) for metric, key in zip(self.metrics, wanted, strict=True)])

    def _tie_range(self, queries: Ints, lists: Lists) -> Floats | float:
        metric = self.metrics[0]
        lists = lists.top(metric.k, self.cut_ties)
        if not (lists.scores[1:] == lists.scores[:-1]).any():
            return 0.0
        best, worst = (
            metric(self.finders[metric.min_grade].hits(queries, lists, rule)) for rule in ("best", "worst")
        )
        return np.abs(best - worst)
