"""The judge that grades lists by relevance judgments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.compute.lists import Block, Lists
from rankwise.data.arrays import Floats, Ints
from rankwise.experiment.relevance.hits import HitFinder, counts_by_depth
from rankwise.experiment.relevance.metrics import Metric


@dataclass(frozen=True)
class MetricValues:
    queries: Ints
    values: Floats
    """Queries × candidates × metrics."""
    tie_range: Floats
    """Queries × candidates: how far apart the rules best and worst put the first metric."""
    counts: Floats
    """Candidates × what `counts_by_depth` gives."""


@dataclass(frozen=True)
class MetricJudge:
    """Gives every metric for every judged query: of one system as a `Judge`, or of all as a reducer."""

    finder: HitFinder
    metrics: Sequence[Metric]
    ties: str
    cut_ties: bool
    counted_depth: int = 0
    """How far down the judged and the relevant results are counted. It is at most `depth`."""

    @cached_property
    def finders(self) -> dict[float | None, HitFinder]:
        """A hit finder for each metric's own lowest relevant grade, and under None for the others."""
        grades = filter(None, {metric.min_grade for metric in self.metrics})
        judgments = self.finder.judgments
        own = {grade: replace(self.finder, judgments=judgments.from_grade(grade)) for grade in grades}
        return {None: self.finder} | own

    @property
    def depth(self) -> int | None:
        cutoffs = [metric.k for metric in self.metrics]
        return None if None in cutoffs else max(filter(None, cutoffs))

    def grade(self, queries: Ints, lists: Lists) -> dict[str, Floats]:
        values = np.full((len(queries), len(self.metrics)), np.nan)
        values[self.finder.judgments.judged[queries]] = self.reduce(Block(queries, (lists,))).values[:, 0]
        return {metric.name: values[:, at] for at, metric in enumerate(self.metrics)}

    def reduce(self, block: Block) -> MetricValues:
        rows = np.flatnonzero(self.finder.judgments.judged[block.queries])
        queries = block.queries[rows]
        values = np.empty((len(rows), len(block.lists), len(self.metrics)))
        tie_range = np.empty(values.shape[:2])
        counts = np.empty((len(block.lists), 3, self.counted_depth))
        for candidate, fetched in enumerate(block.lists):
            lists = fetched.top(self.depth)
            lists = lists if len(rows) == len(lists) else lists.select(rows)
            values[:, candidate], counts[candidate] = self._values(queries, lists)
            tie_range[:, candidate] = self._tie_range(queries, lists)
        return MetricValues(queries, values, tie_range, counts)

    def combine(self, parts: Sequence[MetricValues]) -> MetricValues:
        return MetricValues(
            np.concatenate([part.queries for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.tie_range for part in parts]),
            np.sum([part.counts for part in parts], axis=0),
        )

    def _values(self, queries: Ints, lists: Lists) -> tuple[Floats, Floats]:
        # Lists are cut at each metric's own cutoff. Where ties stay whole, the deepest serves them all.
        depths = [metric.k if self.cut_ties else self.depth for metric in self.metrics]
        wanted = [(k, metric.min_grade) for metric, k in zip(self.metrics, depths, strict=True)]
        hits = {
            (k, grade): self.finders[grade].hits(queries, lists.top(k, self.cut_ties), self.ties)
            for k, grade in {*wanted, (self.depth, None)}
        }
        values = np.array([metric(hits[key]) for metric, key in zip(self.metrics, wanted, strict=True)])
        return values.T, counts_by_depth(hits[self.depth, None], self.counted_depth)

    def _tie_range(self, queries: Ints, lists: Lists) -> Floats | float:
        metric = self.metrics[0]
        lists = lists.top(metric.k, self.cut_ties)
        if not (lists.scores[1:] == lists.scores[:-1]).any():
            return 0.0
        best, worst = (
            metric(self.finders[metric.min_grade].hits(queries, lists, rule)) for rule in ("best", "worst")
        )
        return np.abs(best - worst)
