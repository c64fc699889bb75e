"""Computes the metrics of an experiment's systems against ground truth."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankwise.compute.fold import Combined, Reduced, Reducer
from rankwise.compute.lists import Block, Lists
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.quality import cautions, pool_bias
from rankwise.experiment.relevance.evidence import first_characters
from rankwise.experiment.relevance.hits import HitFinder
from rankwise.experiment.relevance.judge import MetricJudge, MetricValues
from rankwise.experiment.relevance.judgments import Grades, GroundTruth
from rankwise.experiment.relevance.metrics import Metric, parse_metric


class Grading:
    """Its `reducers` go into a pass over the experiment, and `scores` reads the metrics from that pass."""

    def __init__(
        self,
        experiment: Experiment,
        truth: GroundTruth,
        metrics: Sequence[Metric],
        ties: str,
        *,
        cut_ties: bool,
        margin: float | None = None,
    ) -> None:
        """The verdicts rest on the first of the `metrics`."""
        self.experiment = experiment
        self.truth = truth
        self.metrics = metrics
        self.metric = metrics[0]
        self.margin = margin
        dataset = experiment.dataset
        finder = HitFinder(truth.judgments, dataset.item_ids, dataset.list_length)
        by_rank = [each for each in metrics if not each.counts_characters] or [parse_metric("rr@10")]
        judge = MetricJudge(finder, by_rank, ties, cut_ties)
        deepest = truth.n_exact or pool_bias.DEEPEST
        self.judge = replace(judge, counted_depth=min(judge.depth or deepest, deepest))
        self.probe = cautions.ShiftProbe(
            truth.judgments, truth.shifted, experiment.baseline, min(judge.depth or 10, 10)
        )
        self.reducers: list[Reducer[Any]] = [self.judge, self.probe]
        self.queries = np.flatnonzero(truth.judgments.judged[: dataset.n_queries])
        """The codes of the dataset's judged queries."""
        # Codes past the dataset's own are of judged queries that no run answers. Each counts as distinct.
        groups = np.append(dataset.query_sample.groups, np.arange(dataset.n_queries, len(truth.query_ids)))
        self.sample = replace(dataset.query_sample, groups=groups)

    def run(self, *reducers: Reducer[Any]) -> Reduced:
        """Returns the results of these reducers from a pass over the judged queries."""
        return self.experiment.run(*reducers, queries=self.queries, cut_ties=self.judge.cut_ties)

    def with_unanswered(self, reducer: Reducer[Combined], reduced: Reduced) -> Combined:
        """Returns a reducer's result, with an empty list for each judged query that no run answers."""
        queries = np.arange(self.experiment.dataset.n_queries, len(self.truth.query_ids))
        block = Block(queries, (Lists.empty(len(queries)),) * len(self.experiment.systems))
        return reducer.combine([reduced[reducer], reducer.reduce(block)])

    def scores(self, reduced: Reduced) -> MetricValues:
        """Returns the values of all `metrics`, after a pass that had the `judge` among its reducers."""
        scores = self.with_unanswered(self.judge, reduced)
        if not any(each.counts_characters for each in self.metrics):
            return scores
        evidence = self.truth.evidence
        assert evidence
        experiment = self.experiment
        queries = scores.queries.tolist()
        asked = scores.queries[scores.queries < experiment.dataset.n_queries]
        budget = max(each.k or 0 for each in self.metrics if each.counts_characters)
        retrieved = [
            dict(zip(asked.tolist(), evidence.retrieved(experiment, system, asked, budget), strict=True))
            for system in experiment.systems
        ]

        def values(metric: Metric) -> ArrayLike:
            if not metric.counts_characters:
                return scores.values[:, :, list(self.judge.metrics).index(metric)]
            return [
                [
                    evidence.share(query, first_characters(each.get(query, ()), metric.k or 0))
                    for each in retrieved
                ]
                for query in queries
            ]

        tie_range = scores.tie_range * (not self.metric.counts_characters)
        return replace(scores, values=np.stack(list(map(values, self.metrics)), axis=2), tie_range=tie_range)

    def with_unjudged_relevant(self, candidates: Sequence[int]) -> list[MetricValues]:
        """Returns, for each candidate, the first metric if its unjudged results were relevant."""
        judgments = self.truth.judgments
        assert isinstance(judgments, Grades)
        depth = self.metric.k or pool_bias.DEEPEST
        finders = [pool_bias.UnjudgedResults(judgments, at, depth, self.judge.cut_ties) for at in candidates]
        unjudged = self.run(*finders)
        judges = [
            MetricJudge(
                replace(self.judge.finder, judgments=judgments.with_relevant(*unjudged[each])),
                [self.metric],
                self.judge.ties,
                self.judge.cut_ties,
            )
            for each in finders
        ]
        reduced = self.run(*judges)
        return [self.with_unanswered(judge, reduced) for judge in judges]
