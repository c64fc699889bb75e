"""Grades an experiment against its ground truth, for `evaluate`, `compare` and `learn`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, permutations
from typing import Any

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.commands.evaluate.curves import CurveSet, CurveTracer, kept_ranks
from rankwise.commands.evaluate.result import Evaluation
from rankwise.compute.executor import Executor
from rankwise.compute.fold import Reducer, fold
from rankwise.compute.lists import Block, Lists
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.errors import InputError, Note
from rankwise.experiment.advice import AgreementWith, doubts_among, identical_lists, withheld
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.quality import cautions, pool_bias
from rankwise.experiment.quality.cautions import ShiftProbe
from rankwise.experiment.quality.grading_rules import GradingRules, grading_rules, refuse_truncated
from rankwise.experiment.quality.ground_truth import GroundTruth, find_ground_truth
from rankwise.experiment.quality.hits import HitFinder
from rankwise.experiment.quality.judgments import Grades
from rankwise.experiment.quality.outcome import Summary
from rankwise.experiment.quality.per_query import MetricScorer, MetricValues
from rankwise.experiment.quality.quality import PairedValues, default_margin
from rankwise.experiment.quality.recommending import Standings, rank_candidates, recommend
from rankwise.experiment.verdicts import ROUNDING, Recommendation, Verdict
from rankwise.options import MetricOptions
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.resampling import bootstrap_interval
from rankwise.wording import as_option, listed, rounded_down

# Up to so many pairs of query and item, curves come from whole lists even without --curves.
_MOST_PAIRS = 2_000_000
_MOST_PAIRS_FOR_A_REPORT = 50_000_000
# The most queries that curves are drawn from, and the most scores kept for pooling them.
_CURVE_LIMITS = (1_000, 500_000)
_LIMITS_IF_ASKED = (10_000, 5_000_000)


def prepare_grading(
    experiment: Experiment,
    inputs: Inputs,
    options: MetricOptions,
    executor: Executor,
    *,
    cut_ties: bool,
    whole_lists: bool = False,
) -> "Grading | None":
    """None without ground truth. `whole_lists` says that the pass fetches those anyway, so curves can too."""
    dataset = experiment.dataset
    seed = inputs.seed
    rules = grading_rules(inputs, options, experiment.candidates)
    truth = find_ground_truth(dataset, inputs.truth, executor, seed)
    if truth is None:
        asked = (options.metrics, options.ties, options.per_query, options.curves is True, rules.wanted)
        if any(asked) or options.margin is not None:
            raise InputError(no_ground_truth())
        return None
    candidates = _with_truncation_shown(experiment, truth)
    refuse_truncated(candidates, rules.metrics, rules.wanted, drops_items=False)
    finder = HitFinder(truth.judgments, dataset.item_ids, dataset.list_length)
    scoring = MetricScorer(finder, rules.metrics, rules.ties, cut_ties)
    counted = truth.n_exact or pool_bias.DEEPEST
    scoring = replace(scoring, counted_depth=min(scoring.depth or counted, counted))
    probe = ShiftProbe(truth.judgments, truth.shifted, experiment.baseline, min(scoring.depth or 10, 10))
    tracer = replace(_tracer(experiment, rules, scoring, seed, whole_lists), candidates=candidates)
    return Grading(experiment, rules, truth, scoring, tracer, probe, seed, executor)


def _with_truncation_shown(experiment: Experiment, truth: GroundTruth) -> Sequence[Candidate]:
    """The candidates, with no run counted as whole if the judgments name a query or item that all lack."""
    dataset = experiment.dataset
    lack_items = not dataset.has_collection and truth.judgments.n_outside.any()
    if lack_items or len(truth.query_ids) > dataset.n_queries:
        return [replace(candidate, lists_every_item=False) for candidate in experiment.candidates]
    return experiment.candidates


def _tracer(
    experiment: Experiment, rules: GradingRules, scoring: MetricScorer, seed: int, whole_lists: bool
) -> CurveTracer:
    """Curves that nobody asked for must cost little beside the metrics."""
    dataset = experiment.dataset
    judged = scoring.finder.judgments.judged
    is_asked = rules.curves is True or bool(rules.wanted)
    is_cheap = judged.sum() * dataset.n_items <= (_MOST_PAIRS_FOR_A_REPORT if rules.curves else _MOST_PAIRS)
    depth = None if whole_lists or is_asked or is_cheap or not dataset.has_collection else scoring.depth
    most_queries, most_scores = _LIMITS_IF_ASKED if is_asked else _CURVE_LIMITS
    traced = np.random.default_rng(seed).permutation(np.flatnonzero(judged))[:most_queries]
    longest = min(depth or scoring.finder.n_items, experiment.plan.longest_list(depth))
    return CurveTracer(
        finder=scoring.finder,
        candidates=experiment.candidates,
        chosen=np.isin(np.arange(len(judged)), traced),
        depth=depth,
        ties=rules.ties,
        cut_ties=scoring.cut_ties,
        ranks=kept_ranks(longest, most_scores // len(traced)),
    )


@dataclass(frozen=True)
class Grading:
    experiment: Experiment
    rules: GradingRules
    truth: GroundTruth
    scoring: MetricScorer
    tracer: CurveTracer
    probe: ShiftProbe
    seed: int
    executor: Executor

    @property
    def reducers(self) -> list[Reducer]:
        return [self.scoring, self.tracer, self.probe]

    @property
    def queries(self) -> Ints:
        """The codes of the dataset's judged queries."""
        return np.flatnonzero(self.truth.judgments.judged[: self.experiment.dataset.n_queries])

    def relevant(self, query: int, items: Ints) -> Array:
        return self.truth.judgments.relevant(query, items)

    def finish(
        self,
        results: Sequence[Any],
        agreement: AgreementWith,
        are_equivalent: Callable[[int, int], bool],
        other_notes: Sequence[Note],
    ) -> Evaluation:
        """From what `fold` gave for `reducers`. Doubts among `other_notes` void the recommendation."""
        scores, curves = self._with_unanswered(self.reducers[:2], results)
        experiment = self.experiment
        baseline = self.experiment.baseline
        metric = self.rules.metrics[0]
        per_query = {one.name: scores.values[:, :, index] for index, one in enumerate(self.rules.metrics)}
        summaries = {name: self._summary(values) for name, values in per_query.items()}
        defined = ~np.isnan(per_query[metric.name][:, 0])
        if not defined.any():
            raise InputError(f"{metric.name} is undefined: no query has both relevant and irrelevant items.")
        queries = scores.queries[defined]
        values = per_query[metric.name][defined]
        meaning = metric.meaning(self.truth.n_exact)
        degrees = agreement(baseline)

        def judge(values: Floats) -> tuple[Standings, Recommendation]:
            standings = self._standings(values, queries, are_equivalent)
            return standings, recommend(standings, meaning, agreement)

        standings, recommendation = judge(values)
        paired = standings.paired
        standings, recommendation, pooling, is_one_sided = self._allowing_for_unjudged(
            standings, recommendation, scores.counts, lambda optimistic: judge(optimistic[defined])
        )
        recommendation = self._unless_the_truth(recommendation, scores)
        outages = list(self._outages(standings, queries))
        notes = [
            *outages,
            *pooling,
            *self.truth.notes,
            *([] if doubts_among(self.truth.notes) else self.probe.doubts(results[2])),
            *cautions.unanswered(experiment, self.truth.query_ids, self.truth.judgments.judged),
            *cautions.nothing_relevant(self.truth.query_ids, scores.queries, self.truth.judgments.n_relevant),
            *cautions.undefined(per_query),
            *cautions.few_queries(paired.sample.n_distinct, "judged "),
            *self._short_lists(),
            *cautions.tie_sensitive(
                experiment.names, scores.tie_range[defined].mean(axis=0), metric, paired.margin
            ),
            *self._too_easy_or_hard(scores.queries[defined], summaries[metric.name]),
            *self._sampled_curves(len(curves[0].queries), len(scores.queries)),
        ]
        openers = [note.message for note in (*outages, *(pooling if is_one_sided else ()))]
        are_equal = all(
            np.array_equal(each, each[:, [0] * len(degrees)], equal_nan=True) for each in per_query.values()
        )
        identical = identical_lists(experiment.candidates, degrees, len(scores.queries)) if are_equal else ""
        if doubts := doubts_among([*notes, *other_notes]):
            recommendation = withheld(doubts)
            openers = []
            identical = ""
        incumbent = experiment.names[experiment.incumbent.index] if experiment.incumbent else None
        return Evaluation(
            openers=openers,
            identical=identical,
            measures=tuple(experiment.names),
            baseline=experiment.names[baseline],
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
                map(
                    Verdict.of,
                    experiment.candidates,
                    degrees,
                    (each.quality for each in standings.differences),
                )
            ),
            recommendation=replace(recommendation, incumbent=incumbent),
            curves=CurveSet(
                each=curves,
                query_ids=self.truth.query_ids.texts(curves[0].queries),
                depth=self.tracer.depth,
                pooled_exactly=self.tracer.ranks is None,
                wanted=self.rules.wanted,
            ),
            subject=f"{self.experiment.description}; ground truth: {self.truth.description}",
            notes=tuple(notes),
            settings=self.rules.settings,
        )

    def _standings(
        self, values: Floats, queries: Ints, are_equivalent: Callable[[int, int], bool]
    ) -> Standings:
        margin = self.rules.margin
        candidates = self.experiment.candidates
        margin = (
            default_margin(float(values[:, self.experiment.baseline].mean())) if margin is None else margin
        )
        alike = (
            pair for pair in permutations(range(len(candidates)), 2) if np.array_equal(*values.T[list(pair)])
        )
        equivalent = frozenset(pair for pair in alike if are_equivalent(*sorted(pair)))
        sample = self._sample(queries)
        metric = self.rules.metrics[0]
        paired = PairedValues(values, candidates, metric, margin, sample, self.seed, equivalent)
        incumbent = self.experiment.incumbent.index if self.experiment.incumbent else None
        return rank_candidates(
            paired, self.experiment.baseline, incumbent, has_default_margin=self.rules.margin is None
        )

    def _sample(self, queries: Ints) -> QuerySample:
        """Codes past the dataset's own are of judged queries that no run answers. Each counts as distinct."""
        sample = self.experiment.dataset.query_sample
        groups = np.append(sample.groups, np.arange(len(sample.groups), len(self.truth.query_ids)))
        return replace(sample, groups=groups[queries])

    def _outages(self, standings: Standings, queries: Ints) -> Iterator[Note]:
        own = standings.paired.values[:, standings.baseline]
        finds = own > 0 if standings.paired.metric.sign > 0 else own < 1
        lacks = [
            ~np.isin(queries, np.flatnonzero(self.experiment.answered_by(at)))
            for at in range(len(self.experiment.systems))
        ]
        qualities = [each.quality for each in standings.differences]
        return cautions.outages(
            self.experiment.names, standings.baseline, finds, np.transpose(lacks), qualities
        )

    def _unless_the_truth(self, recommendation: Recommendation, scores: MetricValues) -> Recommendation:
        """Exact search wins against its own results by definition. The news is what the others find."""
        experiment = self.experiment
        k = self.truth.n_exact
        depth = self.scoring.counted_depth
        if k is None or experiment.incumbent or len(experiment.systems) < 2:
            return recommendation
        found = scores.counts[:, 2, -1] / len(scores.queries)
        has_only_runs_beside = sum(each.measure is not None for each in experiment.systems) == 1
        truths = [
            at
            for at, each in enumerate(experiment.systems)
            if each.exact and found[at] >= min(depth, experiment.dataset.list_length) - ROUNDING
            if has_only_runs_beside or each.exact.fitted.name == self.truth.measure
        ]
        if not truths or not (has_only_runs_beside or recommendation.measure == experiment.names[truths[0]]):
            return recommendation
        first, *rest = sorted(
            (-rounded_down(found[at], 2), name) for at, name in enumerate(experiment.names) if at != truths[0]
        )
        nearest = f"the {k:,} nearest items under {experiment.names[truths[0]]}"
        what = f"of {nearest}" if depth == k else f"of {nearest} in its first {depth:,} results"
        others = listed([f"{name} finds {-count:g}" for count, name in rest])
        return Recommendation(
            None,
            f"{first[1]} finds {-first[0]:g} {what}{f'; {others}' if rest else ''}.",
            recommendation.contenders,
        )

    def _allowing_for_unjudged(
        self,
        standings: Standings,
        recommendation: Recommendation,
        counts: Floats,
        judge: Callable[[Floats], tuple[Standings, Recommendation]],
    ) -> tuple[Standings, Recommendation, list[Note], bool]:
        """Withdraws what rests on one-sided judgments. Also gives the notes, and whether it withdrew any."""
        judgments = self.truth.judgments
        names = self.experiment.names
        real = [at for at, each in enumerate(self.experiment.candidates) if not each.is_random]
        if judgments.exhaustive or len(real) < 2 or self.rules.metrics[0].family.name == "judged":
            return standings, recommendation, [], False
        if not judgments.n_judged_irrelevant.any():
            holds_all = counts[real, 2, -1] >= judgments.n_relevant.sum() - 1e-6
            notes = cautions.judgments_from_one([names[at] for at in real], holds_all)
            return standings, recommendation, list(notes), False
        gaps = pool_bias.find_gaps(counts, real)
        differences = list(standings.differences)
        deciding = []
        is_void = False
        for gap, values in zip(gaps, self._with_unjudged_relevant(gaps), strict=True):
            then, recommended_then = judge(values)
            withdrawn = _verdicts_that_turn(standings, then, gap.candidate)
            for at in withdrawn:
                differences[at] = replace(differences[at], quality="undecided", queries_needed=None)
            turns = recommendation.measure not in (None, names[gap.candidate]) and (
                recommended_then.measure != recommendation.measure
                or recommended_then.shown < recommendation.shown
            )
            # Without an incumbent, verdicts depend on what is listed first. The recommendation must not.
            is_void |= turns or bool(withdrawn and self.experiment.incumbent)
            deciding += [gap] if turns or withdrawn else []
        notes_on_gaps = [
            cautions.uneven_judgments(names, gap, changes_verdict=bool(deciding))
            for gap in (deciding or gaps)[:1]
        ]
        recommendation = withheld(notes_on_gaps) if is_void else recommendation
        return replace(standings, differences=differences), recommendation, notes_on_gaps, bool(deciding)

    def _with_unjudged_relevant(self, gaps: Sequence[pool_bias.Gap]) -> list[Floats]:
        """For each gap: the first metric as queries × candidates, were its unjudged results relevant."""
        if not gaps:
            return []
        judgments = self.truth.judgments
        metric = self.rules.metrics[0]
        cut_ties = self.scoring.cut_ties
        assert isinstance(judgments, Grades)
        run = partial(
            fold, self.experiment.plan, executor=self.executor, queries=self.queries, cut_ties=cut_ties
        )
        depth = metric.k or pool_bias.DEEPEST
        unjudged = run([pool_bias.UnjudgedResults(judgments, gap.candidate, depth, cut_ties) for gap in gaps])
        finders = (
            replace(self.scoring.finder, judgments=judgments.with_relevant(*each)) for each in unjudged
        )
        scorers = [MetricScorer(finder, [metric], self.rules.ties, cut_ties) for finder in finders]
        return [each.values[:, :, 0] for each in self._with_unanswered(scorers, run(scorers))]

    def _with_unanswered(self, reducers: Sequence[Reducer], results: Sequence[Any]) -> list[Any]:
        """Adds the judged queries that no run answers, as empty lists."""
        queries = np.arange(self.experiment.dataset.n_queries, len(self.truth.query_ids))
        empty = Lists(np.zeros(len(queries) + 1, dtype=np.int64), np.empty(0, dtype=np.int32), np.empty(0))
        block = Block(queries, (empty,) * len(self.experiment.candidates))
        return [
            reducer.combine([result, reducer.reduce(block)])
            for reducer, result in zip(reducers, results, strict=False)
        ]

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
        all_are_measures = all(system.measure for system in self.experiment.systems)
        return not (self.truth.measure and all_are_measures and len(self.experiment.dataset.models) == 1)

    def _too_easy_or_hard(self, queries: Ints, summary: Summary) -> Iterator[Note]:
        metric = self.rules.metrics[0]
        real = [not candidate.is_random for candidate in self.experiment.candidates]
        if any(real) and metric.family.name != "judged":
            yield from cautions.too_easy_or_hard(
                metric,
                summary.mean[real],
                (summary.low if metric.sign > 0 else summary.high)[real],
                cautions.chance_and_perfect(self.scoring.finders[metric.min_grade], queries, metric),
                has_collection=self.experiment.dataset.has_collection,
                ids_may_mismatch=self._ids_may_mismatch,
            )

    def _short_lists(self) -> Iterator[Note]:
        """One note, on the first metric that looks deeper than some lists go."""
        candidates = self.experiment.candidates
        notes = (cautions.short_lists(candidates, metric.k, metric.name) for metric in self.rules.metrics)
        return islice(chain.from_iterable(notes), 1)

    def _sampled_curves(self, traced: int, judged: int) -> Iterator[Note]:
        if traced < judged and (self.rules.curves or self.rules.wanted):
            yield Note(
                "sampled_curves",
                f"Curves and operating points rest on {traced:,} of the {judged:,} queries, drawn at random.",
            )


def _verdicts_that_turn(now: Standings, then: Standings, underjudged: int) -> list[int]:
    """The candidates whose verdict goes against the under-judged one `now`, but no longer `then`."""
    pairs = [
        (one.quality, other.quality) for one, other in zip(now.differences, then.differences, strict=True)
    ]
    if underjudged != now.baseline:
        return [underjudged] if pairs[underjudged][0] == "worse" != pairs[underjudged][1] else []
    return [
        at
        for at, (quality, later) in enumerate(pairs)
        if quality in ("better", "as_good") and later not in (quality, "better")
    ]


def no_ground_truth() -> str:
    return (
        f"Grading results needs ground truth. Give "
        f"{as_option('qrels', 'FILE')}, {as_option('labels', 'FILE')} or {as_option('truth', 'MEASURE')}."
    )
