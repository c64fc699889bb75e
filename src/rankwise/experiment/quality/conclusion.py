"""What the metrics show: the standings, the recommendation, and the doubts that void it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, permutations

import numpy as np

from rankwise.compute.fold import Reduced
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.errors import InputError, Note
from rankwise.experiment.agreement.judging import AgreementVerdicts
from rankwise.experiment.criterion import ROUNDING, default_margin
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.quality import cautions, pool_bias
from rankwise.experiment.quality.grading import Grading
from rankwise.experiment.recommendation import (
    SAMPLED_JUDGMENTS,
    Recommendation,
    doubts_among,
    identical_lists,
    withheld,
)
from rankwise.experiment.relevance.judge import MetricValues
from rankwise.experiment.relevance.judgments import GroundTruth
from rankwise.experiment.relevance.metrics import Metric, parse_metric
from rankwise.experiment.standings import Standings, rank_candidates, recommend
from rankwise.experiment.trial import trials_of
from rankwise.experiment.verdicts import DegreeVerdict, Difference, PairedTrials, Verdict
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.resampling import bootstrap_interval
from rankwise.systems.run import RunSystem
from rankwise.wording import listed, rounded_down


@dataclass(frozen=True, eq=False)
class Summary:
    """A metric's mean over the queries and its 95% interval, each an array over the measures."""

    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Quality:
    """All that grading finds."""

    measures: Sequence[str]
    baseline: str
    query_ids: Sequence[str]
    """The judged queries."""
    metrics: Mapping[str, Summary]
    per_query: Mapping[str, Floats]
    """For each metric, queries × measures; NaN where it is undefined."""
    ties: str
    standings: Standings
    query_sample: QuerySample
    """Of `query_ids`."""
    against_baseline: Sequence[DegreeVerdict]
    verdicts: Sequence[Verdict]
    recommendation: Recommendation
    openers: Sequence[str]
    """Paragraphs that come before the recommendation: outages, and then one-sided judgments."""
    identical: str
    """The sentence which says that all candidates return the same results, or nothing."""
    meaning: str
    """Of the first metric, in plain words."""
    ids_may_mismatch: bool
    """Whether wrong ids could be the cause of results at chance."""
    empty_list_accuracy: float
    notes: tuple[Note, ...] = ()

    @property
    def n_queries(self) -> int:
        return len(self.query_ids)

    @property
    def candidates(self) -> Sequence[Candidate]:
        return self.standings.paired.candidates

    @property
    def decisive(self) -> Metric:
        """The first metric, on which the verdicts rest."""
        return self.standings.paired.metric

    @property
    def margin(self) -> float:
        return self.standings.paired.margin

    @property
    def differences(self) -> Sequence[Difference]:
        """Returns each candidate's difference from the baseline."""
        return tuple(self.standings.differences)

    @property
    def leader(self) -> str:
        return self.measures[self.standings.leader]


def conclude(
    grading: Grading,
    reduced: Reduced,
    agreement: AgreementVerdicts | None = None,
    other_notes: Sequence[Note] = (),
) -> Quality:
    """Returns the metrics, the verdicts and the recommendation, which doubts among `other_notes` void."""
    return _Conclusion(grading, agreement).quality(reduced, other_notes)


def grade_lists(
    experiment: Experiment, truth: GroundTruth, k: int, lists: Mapping[str, Lists]
) -> tuple[Grading, Quality]:
    """Returns the grading by ndcg@k of lists that are at hand, and its outcome. The first is the baseline."""
    systems = [RunSystem(name, each) for name, each in lists.items()]
    at_hand = Experiment(experiment.dataset, systems, experiment.executor, experiment.seed)
    grading = Grading(at_hand, truth, [parse_metric(f"ndcg@{k}")], "mean", cut_ties=True)
    return grading, conclude(grading, grading.run(*grading.reducers))


class _Conclusion:
    def __init__(self, grading: Grading, agreement: AgreementVerdicts | None) -> None:
        self.grading = grading
        self.agreement = agreement
        self.experiment = grading.experiment
        self.truth = grading.truth
        self.metric = grading.metric
        self._real = [at for at, each in enumerate(self.experiment.candidates) if not each.is_random]

    def quality(self, reduced: Reduced, other_notes: Sequence[Note]) -> Quality:
        experiment = self.experiment
        scores = self.grading.scores(reduced)
        per_query = {each.name: scores.values[:, :, at] for at, each in enumerate(self.grading.metrics)}
        summaries = {name: self._summary(values) for name, values in per_query.items()}
        standings, recommendation = self._decide(scores)
        standings, recommendation, pool_notes, is_one_sided = self._allowing_for_pooling(
            standings, recommendation, scores.counts
        )
        outages = list(self._outages(standings))
        if sampled := list(self._sampled_judgments()):
            undecided = [
                replace(each, quality="undecided", queries_needed=None) for each in standings.differences
            ]
            undecided[standings.baseline] = standings.differences[standings.baseline]
            standings = replace(
                standings, differences=undecided, leader=standings.baseline, against_leader=undecided
            )
        notes = [
            *sampled,
            *outages,
            *pool_notes,
            *self.truth.notes,
            *(
                []
                if doubts_among(self.truth.notes)
                else self.grading.probe.doubts(reduced[self.grading.probe])
            ),
            *self._cautions(scores, per_query, standings.paired, summaries[self.metric.name]),
        ]
        degrees = self._agreement_with(experiment.baseline)
        are_equal = np.array_equal(scores.values, scores.values[:, [0] * len(degrees)], equal_nan=True)
        identical = identical_lists(experiment.candidates, degrees, len(scores.queries)) if are_equal else ""
        openers = [note.message for note in (*outages, *(pool_notes if is_one_sided else ()))]
        recommendation = self._against_exact_search(recommendation, scores) or recommendation
        if doubts := doubts_among([*notes, *other_notes]):
            recommendation = withheld(doubts)
            openers = []
            identical = ""
        incumbent = experiment.names[experiment.incumbent.index] if experiment.incumbent else None
        qualities = [each.quality for each in standings.differences]
        return Quality(
            measures=tuple(experiment.names),
            baseline=experiment.names[experiment.baseline],
            query_ids=tuple(self.truth.query_ids.texts(scores.queries)),
            metrics=summaries,
            per_query=per_query,
            ties=self.grading.judge.ties,
            standings=standings,
            query_sample=self.grading.sample.take(scores.queries),
            against_baseline=degrees,
            verdicts=tuple(map(Verdict.of, experiment.candidates, degrees, qualities)),
            recommendation=replace(recommendation, incumbent=incumbent),
            openers=openers,
            identical=identical,
            meaning=self.metric.meaning(self.truth.n_exact),
            ids_may_mismatch=self._ids_may_mismatch,
            empty_list_accuracy=self._empty_list_accuracy(scores.queries),
            notes=tuple(notes),
        )

    def _agreement_with(self, reference: int) -> Sequence[DegreeVerdict]:
        if self.agreement:
            return self.agreement.against(reference)
        return [DegreeVerdict()] * len(self.experiment.systems)

    def _decide(self, scores: MetricValues) -> tuple[Standings, Recommendation]:
        experiment = self.experiment
        defined = ~np.isnan(scores.values[:, 0, 0])
        if not defined.any():
            raise InputError(
                f"{self.metric.name} is undefined: no query has both relevant and irrelevant items."
            )
        values = scores.values[defined, :, 0]
        equivalent = frozenset(
            (a, b)
            for a, b in permutations(range(len(experiment.systems)), 2)
            if self.agreement and np.array_equal(values[:, a], values[:, b])
            if self.agreement.proofs.are_equivalent(*sorted((a, b)))
        )
        margin = self.grading.margin
        if margin is None:
            margin = default_margin(float(values[:, experiment.baseline].mean()))
        trials = trials_of(experiment.candidates, scores.queries[defined], self.metric.name, values)
        standings = rank_candidates(
            PairedTrials(trials, self.metric, margin, self.grading.sample, experiment.seed, equivalent),
            experiment.baseline,
            experiment.incumbent.index if experiment.incumbent else None,
            has_default_margin=self.grading.margin is None,
        )
        meaning = self.metric.meaning(self.truth.n_exact)

        def agreement_with(reference: int) -> list[DegreeVerdict]:
            # Agreement is on documents. It says nothing of a candidate that finds other passages in them.
            return [
                verdict
                if not self.metric.counts_characters or np.array_equal(values[:, at], values[:, reference])
                else DegreeVerdict()
                for at, verdict in enumerate(self._agreement_with(reference))
            ]

        return standings, recommend(standings, meaning, agreement_with)

    def _allowing_for_pooling(
        self, standings: Standings, recommendation: Recommendation, counts: Floats
    ) -> tuple[Standings, Recommendation, list[Note], bool]:
        """Returns both without claims that rest on one-sided judgments, the notes, and if any did."""
        judgments = self.truth.judgments
        names = self.experiment.names
        if (
            self.truth.covers != "all"
            or judgments.exhaustive
            or len(self._real) < 2
            or self.metric.family.name in ("judged", "evidence")
        ):
            return standings, recommendation, [], False
        if not judgments.n_judged_irrelevant.any():
            holds_all = counts[self._real, 2, -1] >= judgments.n_relevant.sum() - 1e-6
            notes = list(cautions.judgments_from_one([names[at] for at in self._real], holds_all))
            return standings, recommendation, notes, False
        if not (gaps := pool_bias.find_gaps(counts, self._real)):
            return standings, recommendation, [], False
        regraded = (
            (gap, *self._decide(scores))
            for gap, scores in zip(
                gaps, self.grading.with_unjudged_relevant([gap.candidate for gap in gaps]), strict=True
            )
        )
        standings, is_void, deciding = pool_bias.allowing_for_unjudged(standings, recommendation, regraded)
        notes = [cautions.uneven_judgments(names, (deciding or gaps)[0], changes_verdict=bool(deciding))]
        return standings, withheld(notes) if is_void else recommendation, notes, bool(deciding)

    def _sampled_judgments(self) -> Iterator[Note]:
        covers = self.truth.covers
        if covers == "sample" or (covers == "differences" and self.metric.name != "sdcg@10"):
            yield Note(
                SAMPLED_JUDGMENTS,
                f"The judgments are a sample that favours disagreements, so no {self.metric.name} here is a "
                "fair figure. `rankwise judge` gives their verdict.",
            )

    def _outages(self, standings: Standings) -> Iterator[Note]:
        experiment = self.experiment
        baseline = standings.paired.trials[standings.baseline]
        values = baseline.values[self.metric.name]
        lacks = [
            ~np.isin(baseline.queries, np.flatnonzero(experiment.answered_by(at)))
            for at in range(len(experiment.systems))
        ]
        return cautions.outages(
            experiment.names,
            standings.baseline,
            values > 0 if self.metric.sign > 0 else values < 1,
            np.transpose(lacks),
            [each.quality for each in standings.differences],
        )

    def _against_exact_search(
        self, recommendation: Recommendation, scores: MetricValues
    ) -> Recommendation | None:
        """Returns what the others find, if exact search would only win against its own results."""
        experiment = self.experiment
        k = self.truth.n_exact
        depth = self.grading.judge.counted_depth
        if k is None or experiment.incumbent or len(experiment.systems) < 2:
            return None
        n_found = scores.counts[:, 2, -1] / len(scores.queries)
        has_only_runs_beside = sum(each.measure is not None for each in experiment.systems) == 1
        exact = [
            each.name
            for each, count in zip(experiment.systems, n_found, strict=True)
            if each.exact and count >= min(depth, experiment.dataset.list_length) - ROUNDING
            if has_only_runs_beside or recommendation.measure == each.name == self.truth.measure
        ]
        if not exact:
            return None
        counts = {name: rounded_down(count, 2) for name, count in zip(experiment.names, n_found, strict=True)}
        best, *rest = sorted(set(counts) - {exact[0]}, key=lambda name: (-counts[name], name))
        where = "" if depth == k else f" in its first {depth:,} results"
        others = f"; {listed([f'{name} finds {counts[name]:g}' for name in rest])}" if rest else ""
        reason = f"{best} finds {counts[best]:g} of the {k:,} nearest items under {exact[0]}{where}{others}."
        return Recommendation(None, reason, recommendation.contenders)

    def _cautions(
        self, scores: MetricValues, per_query: Mapping[str, Floats], paired: PairedTrials, summary: Summary
    ) -> Iterator[Note]:
        experiment = self.experiment
        truth = self.truth
        metric = self.metric
        yield from cautions.unanswered(experiment, truth.query_ids, truth.judgments.judged)
        if truth.covers == "all":
            yield from cautions.nothing_relevant(truth.query_ids, scores.queries, truth.judgments.n_relevant)
        elif truth.covers == "differences":
            yield Note(
                "shared_results_ungraded",
                "Results that all candidates rank alike have no grade, so only the differences are true, "
                "and the means too low.",
            )
        yield from cautions.undefined(
            {each.name: per_query[each.name] for each in self.grading.metrics if not each.counts_characters}
        )
        yield from cautions.few_queries(paired.sample.n_distinct, "judged ")
        # One note is enough, on the first metric that looks deeper than some lists go.
        short = (
            cautions.short_lists(experiment.candidates, each.k, each.name)
            for each in self.grading.judge.metrics
        )
        yield from islice(chain.from_iterable(short), 1)
        tie_range = scores.tie_range[~np.isnan(scores.values[:, 0, 0])].mean(axis=0)
        yield from cautions.tie_sensitive(experiment.names, tie_range, metric, paired.margin)
        if self._real and metric.family.name != "judged" and truth.covers == "all":
            if truth.evidence and metric.counts_characters:
                extremes = truth.evidence.chance_and_perfect(metric.k or 0)
            else:
                extremes = cautions.chance_and_perfect(
                    self.grading.judge.finders[metric.min_grade], paired.trials[0].queries, metric
                )
            yield from cautions.too_easy_or_hard(
                metric,
                summary.mean[self._real],
                (summary.low if metric.sign > 0 else summary.high)[self._real],
                extremes,
                has_collection=experiment.dataset.has_collection,
                ids_may_mismatch=self._ids_may_mismatch,
            )

    def _summary(self, values: Floats) -> Summary:
        values = values[~np.isnan(values[:, 0])]
        mean = values.mean(axis=0) if len(values) else np.full(values.shape[1], np.nan)
        low, high = bootstrap_interval(values, self.experiment.seed)
        return Summary(np.clip(mean, low, high), low, high)

    def _empty_list_accuracy(self, queries: Ints) -> float:
        judgments = self.truth.judgments
        known = self.grading.judge.finder.n_items + judgments.n_outside[queries]
        return float(np.mean(1 - judgments.n_relevant[queries] / np.maximum(known, 1)))

    @property
    def _ids_may_mismatch(self) -> bool:
        """Returns whether ids can be wrong: not if the truth and all candidates search one collection."""
        all_are_measures = all(system.measure for system in self.experiment.systems)
        return not (self.truth.measure and all_are_measures and len(self.experiment.dataset.models) == 1)
