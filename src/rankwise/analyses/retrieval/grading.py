"""Grades a lineup against its ground truth, for `evaluate`, `compare` and `learn`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, permutations
from typing import Any

import numpy as np

from rankwise.analyses.advice import doubts_among
from rankwise.analyses.retrieval import cautions
from rankwise.analyses.retrieval.curves import Curves, CurveSet, CurveTracer
from rankwise.analyses.retrieval.evaluation import Evaluation
from rankwise.analyses.retrieval.grading_rules import GradingRules, grading_rules, refuse_truncated
from rankwise.analyses.retrieval.ground_truth import GroundTruth, find_ground_truth
from rankwise.analyses.retrieval.hits import HitFinder
from rankwise.analyses.retrieval.id_shift import ShiftProbe
from rankwise.analyses.retrieval.metrics import Metric, parse_metric
from rankwise.analyses.retrieval.outcome import Summary
from rankwise.analyses.retrieval.per_query import MetricScorer, MetricValues
from rankwise.analyses.retrieval.pooled import kept_ranks
from rankwise.analyses.retrieval.quality import PairedValues, default_margin
from rankwise.analyses.retrieval.recommending import rank_candidates, recommend
from rankwise.compute.executor import Executor
from rankwise.compute.fold import Reducer
from rankwise.compute.lists import Lists
from rankwise.compute.request import Block
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.errors import InputError, Note
from rankwise.options import MetricOptions
from rankwise.rankers.inputs import Inputs
from rankwise.rankers.lineup import Lineup
from rankwise.stats.intervals import bootstrap_interval
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.verdicts import DegreeVerdict, Verdict

NO_GROUND_TRUTH = "Grading results needs ground truth. Give --qrels FILE, --labels FILE or --truth MEASURE."

# Up to so many pairs of query and item, curves come from whole lists even without --curves.
_MOST_PAIRS, _MOST_PAIRS_FOR_A_REPORT = 2_000_000, 50_000_000
# The most queries that curves are drawn from, and the most scores kept for pooling them.
_CURVE_LIMITS, _LIMITS_IF_ASKED = (1_000, 500_000), (10_000, 5_000_000)


def prepare_grading(
    lineup: Lineup,
    inputs: Inputs,
    options: MetricOptions,
    executor: Executor,
    *,
    cut_ties: bool,
    whole_lists: bool = False,
) -> "Grading | None":
    """None without ground truth. `whole_lists` says that the pass fetches those anyway, so curves can too."""
    dataset, seed = lineup.dataset, inputs.seed
    rules = grading_rules(inputs, options, lineup.candidates)
    truth = find_ground_truth(dataset, inputs.truth, executor, seed)
    if truth is None:
        asked = (options.metrics, options.ties, options.per_query, options.curves is True, rules.wanted)
        if any(asked) or options.margin is not None:
            raise InputError(NO_GROUND_TRUTH)
        return None
    candidates = _with_truncation_shown(lineup, truth)
    refuse_truncated(candidates, rules.metrics, rules.wanted, drops_items=False)
    finder = HitFinder(truth.judgments, dataset.item_ids, dataset.list_length)
    deepest = MetricScorer(finder, rules.metrics, rules.ties, cut_ties).depth
    # The share of the first results that are judged comes last, for a note.
    coverage = parse_metric(f"judged@{min(deepest or 10, 10)}")
    scoring = MetricScorer(finder, [*rules.metrics, coverage], rules.ties, cut_ties)
    probe = ShiftProbe(truth.judgments, truth.shifted, lineup.baseline, coverage.k or 1)
    tracer = replace(_tracer(lineup, rules, scoring, seed, whole_lists), candidates=candidates)
    return Grading(lineup, rules, truth, scoring, tracer, probe, seed)


def _with_truncation_shown(lineup: Lineup, truth: GroundTruth) -> Sequence[Candidate]:
    """The candidates, with no run counted as whole if the judgments name a query or item that all lack."""
    dataset = lineup.dataset
    lack_items = not dataset.has_collection and truth.judgments.n_outside.any()
    if lack_items or len(truth.query_ids) > dataset.n_queries:
        return [replace(candidate, lists_every_item=False) for candidate in lineup.candidates]
    return lineup.candidates


def _tracer(
    lineup: Lineup, rules: GradingRules, scoring: MetricScorer, seed: int, whole_lists: bool
) -> CurveTracer:
    """Curves that nobody asked for must cost little beside the metrics."""
    dataset, judged = lineup.dataset, scoring.finder.judgments.judged
    is_asked = rules.curves is True or bool(rules.wanted)
    is_cheap = judged.sum() * dataset.n_items <= (_MOST_PAIRS_FOR_A_REPORT if rules.curves else _MOST_PAIRS)
    depth = None if whole_lists or is_asked or is_cheap or not dataset.has_collection else scoring.depth
    most_queries, most_scores = _LIMITS_IF_ASKED if is_asked else _CURVE_LIMITS
    traced = np.random.default_rng(seed).permutation(np.flatnonzero(judged))[:most_queries]
    longest = min(depth or scoring.finder.n_items, lineup.plan.longest_list(depth))
    return CurveTracer(
        finder=scoring.finder,
        candidates=lineup.candidates,
        chosen=np.isin(np.arange(len(judged)), traced),
        depth=depth,
        ties=rules.ties,
        cut_ties=scoring.cut_ties,
        ranks=kept_ranks(longest, most_scores // len(traced)),
    )


@dataclass(frozen=True)
class Grading:
    lineup: Lineup
    rules: GradingRules
    truth: GroundTruth
    scoring: MetricScorer
    tracer: CurveTracer
    probe: ShiftProbe
    seed: int

    @property
    def reducers(self) -> list[Reducer]:
        return [self.scoring, self.tracer, self.probe]

    @property
    def queries(self) -> Ints:
        """The codes of the dataset's judged queries."""
        return np.flatnonzero(self.truth.judgments.judged[: self.lineup.dataset.n_queries])

    def relevant(self, query: int, items: Ints) -> Array:
        return self.truth.judgments.relevant(query, items)

    def finish(
        self,
        results: Sequence[Any],
        degrees: Sequence[DegreeVerdict],
        are_equivalent: Callable[[int, int], bool],
        other_notes: Sequence[Note],
    ) -> Evaluation:
        """From what `fold` gave for `reducers`. Doubts among `other_notes` void the recommendation."""
        scores, curves = self._with_unanswered(results)
        lineup, baseline, metric = self.lineup, self.lineup.baseline, self.rules.metrics[0]
        per_query = {one.name: scores.values[:, :, index] for index, one in enumerate(self.rules.metrics)}
        summaries = {name: self._summary(values) for name, values in per_query.items()}
        defined = ~np.isnan(per_query[metric.name][:, 0])
        if not defined.any():
            raise InputError(f"{metric.name} is undefined: no query has both relevant and irrelevant items.")
        paired = self._paired(per_query[metric.name][defined], scores.queries[defined], are_equivalent)
        standings, meaning = rank_candidates(paired, baseline), metric.meaning(self.truth.n_exact)
        notes = [
            *self.truth.notes,
            *([] if doubts_among(self.truth.notes) else self.probe.doubts(results[2])),
            *cautions.unanswered(lineup, self.truth.query_ids, self.truth.judgments.judged),
            *cautions.nothing_relevant(self.truth.query_ids, scores.queries, self.truth.judgments.n_relevant),
            *cautions.undefined(per_query),
            *cautions.few_queries(paired.sample.n_distinct, "judged "),
            *self._short_lists(),
            *cautions.tie_sensitive(
                lineup.names, scores.tie_range[defined].mean(axis=0), metric, paired.margin
            ),
            *self._uneven_judgments(scores.values[:, :, -1].mean(axis=0), self.scoring.metrics[-1]),
            *self._too_easy_or_hard(scores.queries[defined], summaries[metric.name]),
            *self._sampled_curves(len(curves[0].queries), len(scores.queries)),
        ]
        return Evaluation(
            measures=tuple(lineup.names),
            baseline=lineup.names[baseline],
            query_ids=tuple(self.truth.query_ids.texts(scores.queries)),
            metrics=summaries,
            per_query=per_query,
            empty_list_accuracy=self._empty_list_accuracy(scores.queries),
            meaning=meaning,
            ids_may_mismatch=self._ids_may_mismatch,
            has_named_metrics=self.rules.are_named,
            ties=self.rules.ties,
            shows_per_query=self.rules.per_query,
            standings=standings,
            query_sample=self._sample(scores.queries),
            against_baseline=degrees,
            verdicts=tuple(
                map(Verdict.of, lineup.candidates, degrees, (each.quality for each in standings.differences))
            ),
            recommendation=recommend(standings, meaning, doubts_among([*notes, *other_notes])),
            curves=CurveSet(
                each=curves,
                query_ids=self.truth.query_ids.texts(curves[0].queries),
                depth=self.tracer.depth,
                pooled_exactly=self.tracer.ranks is None,
                wanted=self.rules.wanted,
            ),
            subject=f"{self.lineup.description}; ground truth: {self.truth.description}",
            notes=tuple(notes),
            settings=self.rules.settings,
        )

    def _paired(
        self, values: Floats, queries: Ints, are_equivalent: Callable[[int, int], bool]
    ) -> PairedValues:
        margin, candidates = self.rules.margin, self.lineup.candidates
        margin = default_margin(float(values[:, self.lineup.baseline].mean())) if margin is None else margin
        alike = (
            pair for pair in permutations(range(len(candidates)), 2) if np.array_equal(*values.T[list(pair)])
        )
        equivalent = frozenset(pair for pair in alike if are_equivalent(*sorted(pair)))
        sample, metric = self._sample(queries), self.rules.metrics[0]
        answered = [np.flatnonzero(self.lineup.answered_by(at)) for at in range(len(candidates))]
        has_relevant = self.scoring.finders[metric.min_grade].judgments.n_relevant[queries] > 0
        could_score = np.column_stack([np.isin(queries, own) & has_relevant for own in answered])
        return PairedValues(values, candidates, metric, margin, sample, self.seed, equivalent, could_score)

    def _sample(self, queries: Ints) -> QuerySample:
        """Codes past the dataset's own are of judged queries that no run answers. Each counts as distinct."""
        sample = self.lineup.dataset.query_sample
        groups = np.append(sample.groups, np.arange(len(sample.groups), len(self.truth.query_ids)))
        return replace(sample, groups=groups[queries])

    def _uneven_judgments(self, shares: Floats, metric: Metric) -> Iterator[Note]:
        real = [at for at, candidate in enumerate(self.lineup.candidates) if not candidate.is_random]
        # Exact neighbours leave nothing unjudged, though they name only what is relevant.
        if real and self.truth.n_exact is None:
            yield from cautions.uneven_judgments([self.lineup.names[at] for at in real], shares[real], metric)

    def _with_unanswered(self, results: Sequence[Any]) -> tuple[MetricValues, list[Curves]]:
        """Adds the judged queries that no run answers, as empty lists."""
        queries = np.arange(self.lineup.dataset.n_queries, len(self.truth.query_ids))
        empty = Lists(np.zeros(len(queries) + 1, dtype=np.int64), np.empty(0, dtype=np.int32), np.empty(0))
        block = Block(queries, (empty,) * len(self.lineup.candidates))
        scores, curves = (
            reducer.combine([result, reducer.reduce(block)])
            for reducer, result in zip(self.reducers[:2], results, strict=False)
        )
        return scores, curves

    def _summary(self, values: Floats) -> Summary:
        values = values[~np.isnan(values[:, 0])]
        mean = values.mean(axis=0) if len(values) else np.full(values.shape[1], np.nan)
        low, high = bootstrap_interval(values, self.seed)
        return Summary(np.clip(mean, low, high), low, high)

    def _empty_list_accuracy(self, queries: Ints) -> float:
        judgments = self.truth.judgments
        known = self.scoring.finder.n_items + judgments.n_outside[queries]
        return float(np.mean(1 - judgments.n_relevant[queries] / np.maximum(known, 1)))

    @property
    def _ids_may_mismatch(self) -> bool:
        """They cannot where the truth and every candidate are searches of one collection."""
        all_are_measures = all(ranker.measure for ranker in self.lineup.rankers)
        return not (self.truth.is_searched and all_are_measures and len(self.lineup.dataset.models) == 1)

    def _too_easy_or_hard(self, queries: Ints, summary: Summary) -> Iterator[Note]:
        metric = self.rules.metrics[0]
        real = [not candidate.is_random for candidate in self.lineup.candidates]
        if any(real) and metric.family.name != "judged":
            yield from cautions.too_easy_or_hard(
                metric,
                summary.mean[real],
                (summary.low if metric.sign > 0 else summary.high)[real],
                cautions.chance_and_perfect(self.scoring.finders[metric.min_grade], queries, metric),
                has_collection=self.lineup.dataset.has_collection,
                ids_may_mismatch=self._ids_may_mismatch,
            )

    def _short_lists(self) -> Iterator[Note]:
        """One note, on the first metric that looks deeper than some lists go."""
        candidates = self.lineup.candidates
        notes = (cautions.short_lists(candidates, metric.k, metric.name) for metric in self.rules.metrics)
        return islice(chain.from_iterable(notes), 1)

    def _sampled_curves(self, traced: int, judged: int) -> Iterator[Note]:
        if traced < judged and (self.rules.curves or self.rules.wanted):
            yield Note(
                "sampled_curves",
                f"Curves and operating points rest on {traced:,} of the {judged:,} queries, drawn at random.",
            )
