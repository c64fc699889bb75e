"""Grades a source's rankings against its ground truth, for `evaluate`, `compare` and `learn`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from rankwise.analyses.retrieval import cautions
from rankwise.analyses.retrieval.curves import Curves, CurveSet, Tracing
from rankwise.analyses.retrieval.evaluation import Evaluation, Summary
from rankwise.analyses.retrieval.hits import Marker
from rankwise.analyses.retrieval.pooled import rungs_for
from rankwise.analyses.retrieval.quality import default_margin, hold_against, recommend
from rankwise.analyses.retrieval.scoring import Scores, Scoring
from rankwise.api.grading_options import GradingOptions, Plan, checked
from rankwise.api.ground_truth import GroundTruth, find_ground_truth
from rankwise.api.sources import Source
from rankwise.compute.executor import Executor
from rankwise.compute.fold import Reducer
from rankwise.compute.lists import Lists
from rankwise.compute.source import Block, Rankings
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.errors import InputError, Note
from rankwise.rankers.run import RunRankings
from rankwise.stats.intervals import bootstrap_interval
from rankwise.stats.verdicts import Verdict

__all__ = ["NO_GROUND_TRUTH", "Grading", "GradingOptions", "prepare_grading"]

NO_GROUND_TRUTH = "Grading results needs ground truth. Give --qrels FILE, --labels FILE or --truth MEASURE."

# Queries × items up to which curves get whole lists: unasked, and for a report.
_SMALL, _MODEST = 2_000_000, 50_000_000
# The queries that curves are drawn from, and the scores kept for pooling them: unasked, and when asked for.
_GLANCE, _STUDY = (1_000, 500_000), (10_000, 5_000_000)


def prepare_grading(
    source: Source,
    options: GradingOptions,
    executor: Executor,
    *,
    seed: int = 0,
    cut_ties: bool = False,
    whole_lists: bool = False,
) -> "Grading | None":
    """None without ground truth. `whole_lists` says that the pass fetches those anyway, so curves can too."""
    rankings = source.rankings
    plan = checked(options, rankings)
    truth = find_ground_truth(source, plan, executor, seed=seed, cut_ties=cut_ties)
    if truth is None:
        if options.need_ground_truth:
            raise InputError(NO_GROUND_TRUTH)
        return None
    n_items = len(rankings.item_ids) - (rankings.own_items is not None)
    scoring = Scoring(Marker(truth.judgments, rankings.item_ids, n_items), plan.metrics, plan.ties, cut_ties)
    return Grading(source, plan, truth, scoring, _tracing(rankings, plan, scoring, seed, whole_lists), seed)


def _tracing(rankings: Rankings, plan: Plan, scoring: Scoring, seed: int, whole_lists: bool) -> Tracing:
    """Curves that nobody asked for must cost little beside the metrics."""
    judged = scoring.marker.judgments.judged
    is_asked = plan.curves is True or bool(plan.wanted)
    is_cheap = judged.sum() * len(rankings.item_ids) <= (_MODEST if plan.curves else _SMALL)
    depth = (
        None if whole_lists or is_asked or is_cheap or isinstance(rankings, RunRankings) else scoring.depth
    )
    most_queries, most_scores = _STUDY if is_asked else _GLANCE
    traced = np.random.default_rng(seed).permutation(np.flatnonzero(judged))[:most_queries]
    longest = min(depth or scoring.marker.n_items, rankings.longest_list(depth))
    return Tracing(
        marker=scoring.marker,
        candidates=rankings.candidates,
        chosen=np.isin(np.arange(len(judged)), traced),
        depth=depth,
        ties=plan.ties,
        cut_ties=scoring.cut_ties,
        rungs=rungs_for(longest, most_scores // len(traced)),
    )


@dataclass(frozen=True)
class Grading:
    source: Source
    plan: Plan
    truth: GroundTruth
    scoring: Scoring
    tracing: Tracing
    seed: int

    @property
    def reducers(self) -> list[Reducer]:
        return [self.scoring, self.tracing]

    @property
    def queries(self) -> Ints:
        """The codes of the rankings' judged queries."""
        return np.flatnonzero(self.truth.judgments.judged[: len(self._rankings.query_ids)])

    def relevant(self, query: int, items: Ints) -> Array:
        return self.truth.judgments.relevant(query, items)

    def finish(self, results: Sequence[Any], agreement: Sequence[str | None]) -> Evaluation:
        """From what `fold` gave for `reducers`, and each candidate's verdict on agreement."""
        scores, curves = self._with_unanswered(results)
        rankings, baseline, metric = self._rankings, self.source.baseline, self.plan.metrics[0]
        per_query = {one.name: scores.values[:, :, index] for index, one in enumerate(self.plan.metrics)}
        summaries = {name: self._summary(values) for name, values in per_query.items()}
        defined = ~np.isnan(per_query[metric.name][:, 0])
        if not defined.any():
            raise InputError(f"{metric.name} is undefined: no query has both relevant and irrelevant items.")
        values = per_query[metric.name][defined]
        margin = self.plan.margin
        margin = default_margin(float(values[:, baseline].mean())) if margin is None else margin
        differences = hold_against(values, baseline, rankings.names, metric, margin, self.seed)
        candidates, qualities = rankings.candidates, [difference.quality for difference in differences]
        notes = [
            *self.truth.notes,
            *cautions.nothing_relevant(self.truth.query_ids, scores.queries, self.truth.judgments.n_relevant),
            *cautions.undefined(per_query),
            *cautions.few_queries(len(values), "judged "),
            *self._short_lists(),
            *cautions.tie_sensitive(rankings.names, scores.tie_room[defined].mean(axis=0), metric, margin),
            *self._out_of_range(scores.queries[defined], summaries[metric.name]),
            *self._sampled_curves(len(curves[0].queries), len(scores.queries)),
        ]
        return Evaluation(
            measures=tuple(rankings.names),
            baseline=rankings.names[baseline],
            query_ids=tuple(self.truth.query_ids.texts(scores.queries)),
            metrics=summaries,
            per_query=per_query,
            _returning_nothing=self._returning_nothing(scores.queries),
            _decisive=metric,
            ties=self.plan.ties,
            margin=margin,
            differences=tuple(differences),
            verdicts=tuple(
                Verdict(candidate.name, *axes, candidate.bytes)
                for candidate, axes in zip(candidates, zip(agreement, qualities, strict=True), strict=True)
            ),
            recommendation=recommend(values, baseline, candidates, qualities, metric, margin, self.seed),
            _curves=CurveSet(
                each=curves,
                query_ids=self.truth.query_ids.texts(curves[0].queries),
                depth=self.tracing.depth,
                pooled_exactly=self.tracing.rungs is None,
                wanted=self.plan.wanted,
            ),
            _subject=f"{self.source.subject}; ground truth: {self.truth.description}",
            _random=frozenset(each.name for each in candidates if each.is_random),
            notes=tuple(notes),
            settings=self.plan.settings,
        )

    @property
    def _rankings(self) -> Rankings:
        return self.source.rankings

    def _with_unanswered(self, results: Sequence[Any]) -> tuple[Scores, list[Curves]]:
        """Adds the judged queries that no run answers, as empty lists."""
        queries = np.arange(len(self._rankings.query_ids), len(self.truth.query_ids))
        empty = Lists(np.zeros(len(queries) + 1, dtype=np.int64), np.empty(0, dtype=np.int32), np.empty(0))
        block = Block(queries, (empty,) * len(self._rankings.candidates))
        scores, curves = (
            reducer.combine([result, reducer.reduce(block)])
            for reducer, result in zip(self.reducers, results, strict=True)
        )
        return scores, curves

    def _summary(self, values: Floats) -> Summary:
        values = values[~np.isnan(values[:, 0])]
        mean = values.mean(axis=0) if len(values) else np.full(values.shape[1], np.nan)
        low, high = bootstrap_interval(values, self.seed)
        return Summary(np.clip(mean, low, high), low, high)

    def _returning_nothing(self, queries: Ints) -> float:
        judgments = self.truth.judgments
        known = self.scoring.marker.n_items + judgments.n_outside[queries]
        return float(np.mean(1 - judgments.n_relevant[queries] / np.maximum(known, 1)))

    def _out_of_range(self, queries: Ints, summary: Summary) -> Iterator[Note]:
        metric = self.plan.metrics[0]
        real = [not candidate.is_random for candidate in self._rankings.candidates]
        surely = summary.low if metric.sign > 0 else summary.high
        # A run does not tell how large its collection is.
        knows_chance = not isinstance(self._rankings, RunRankings)
        if any(real):
            yield from cautions.out_of_range(
                self.scoring.marker,
                queries,
                metric,
                summary.mean[real],
                surely[real],
                knows_chance=knows_chance,
            )

    def _short_lists(self) -> Iterator[Note]:
        """Of the first metric that looks too deep, which may be the one that decides."""
        candidates = self._rankings.candidates
        notes = (cautions.short_lists(candidates, metric.k, metric.name) for metric in self.plan.metrics)
        return islice(chain.from_iterable(notes), 1)

    def _sampled_curves(self, traced: int, judged: int) -> Iterator[Note]:
        if traced < judged and (self.plan.curves or self.plan.wanted):
            yield Note(
                "sampled_curves",
                f"Curves and operating points rest on {traced:,} of the {judged:,} queries, drawn at random.",
            )
