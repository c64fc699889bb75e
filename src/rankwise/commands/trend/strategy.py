"""`trend`: runs in time order, each held against the first and against the one before."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankwise.commands.evaluate.result import Evaluation
from rankwise.commands.evaluate.strategy import GradingRules, evaluate
from rankwise.commands.examples import Example, captions_for, side_by_side
from rankwise.commands.trend.result import Change, QueryChange, Trend
from rankwise.compute.lists import Block, Lists
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Incumbent
from rankwise.errors import Note
from rankwise.experiment.agreement.judging import AgreementVerdicts, Proofs
from rankwise.experiment.agreement.summary import against_baseline
from rankwise.experiment.criterion import ROUNDING
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.quality.cautions import outages, unanswered
from rankwise.experiment.quality.grading import Grading
from rankwise.experiment.quality.pool_bias import find_gaps
from rankwise.experiment.recommendation import doubts_among
from rankwise.experiment.relevance.judgments import GroundTruth
from rankwise.experiment.sampling.pool import WholeTops
from rankwise.experiment.verdicts import qualities_of
from rankwise.reports.view import SideBySide
from rankwise.stats.resampling import bootstrap_interval, holm, permutation_test

_DEPTH = 10
_THRESHOLD = 0.9
_QUERIES_SHOWN = 6


def trend(experiment: Experiment, ground_truth: tuple[GroundTruth, GradingRules] | None) -> Trend:
    n_runs = len(experiment.systems)
    queries: Ints = np.arange(experiment.dataset.n_queries)
    reducer = WholeTops(_DEPTH)
    tops = tuple(experiment.run(reducer)[reducer])
    pairs = [*((0, at) for at in range(n_runs)), *((max(0, at - 1), at) for at in range(n_runs))]
    agreement = replace(against_baseline(experiment, [_DEPTH]), pairs=pairs).reduce(Block(queries, tops))[
        :, 0
    ]
    degrees, step_degrees = np.split(agreement[:, 0], 2, axis=1)
    # Only the last run gets the bound, and all the checks of a comparison.
    ends = replace(
        experiment, systems=[experiment.systems[0], experiment.systems[-1]], incumbent=Incumbent(0, "named")
    )
    of_ends = AgreementVerdicts(
        ends,
        _THRESHOLD,
        queries,
        lambda reference: (agreement[:, :, [0, n_runs - 1][:: 1 - 2 * reference]], 0.0),
        Proofs(ends),
    )
    notes = list(experiment.notes)
    truth = None
    last = None
    values = degrees
    changes = [
        Change(name, 0.0, math.nan, None, float(degree))
        for name, degree in zip(experiment.names, degrees.mean(axis=0), strict=True)
    ]
    verdicts = [replace(each, difference=each.degree - 1) for each in changes]
    steps = [
        replace(each, difference=float(degree) - 1, degree=float(degree))
        for each, degree in zip(changes, step_degrees.mean(axis=0), strict=True)
    ]
    if ground_truth:
        truth, rules = ground_truth
        last = evaluate(ends, truth, replace(rules, curves=False), _THRESHOLD, cut_ties=False)
        grading = Grading(experiment, truth, rules.metrics[:1], rules.ties, cut_ties=False)
        queries, values, verdicts, steps, more = _graded(grading, last, verdicts, steps)
        notes = [*last.notes, *more, *notes]
    else:
        notes[:0] = unanswered(ends)
    verdicts[-1] = replace(verdicts[-1], agreement=of_ends.against(0)[1].verdict)
    low, high = bootstrap_interval(values, experiment.seed)
    sign = last.decisive.sign if last else 1
    gains = sign * (values[:, -1] - values[:, 0])
    changed = [at for at in np.argsort(gains, kind="stable").tolist() if abs(gains[at]) > ROUNDING]
    shown = [at for at in changed[:_QUERIES_SHOWN] if gains[at] < 0]
    ids = experiment.dataset.query_ids.texts(queries)
    return Trend(
        measures=experiment.names,
        metric=last.decisive.name if last else "degree",
        n_queries=len(queries),
        means=values.mean(axis=0).tolist(),
        low=low.tolist(),
        high=high.tolist(),
        verdicts=verdicts,
        steps=steps,
        changes=[QueryChange(ids[at], float(values[at, 0]), float(values[at, -1])) for at in changed],
        examples=_examples(ends, (tops[0], tops[-1]), truth, queries[shown]),
        last=last,
        overlap=float(agreement[:, 1, n_runs - 1].mean()),
        subject=last.subject if last else experiment.description,
        notes=tuple(dict.fromkeys(notes)),
        settings={**experiment.settings, **(last.settings if last else {})},
        as_given=experiment.as_given,
    )


def _graded(
    grading: Grading, last: Evaluation, verdicts: Sequence[Change], steps: Sequence[Change]
) -> tuple[Ints, Floats, list[Change], list[Change], list[Note]]:
    """Returns the judged queries, their values by run, both kinds of change with their quality, and notes."""
    experiment = grading.experiment
    scores = grading.scores(grading.run(grading.judge))
    is_defined = ~np.isnan(scores.values[:, 0, 0])
    queries = scores.queries[is_defined]
    values = scores.values[is_defined, :, 0]
    n_runs = values.shape[1]
    sample = experiment.dataset.query_sample.take(queries)
    sign = grading.metric.sign
    is_underjudged = [at > 0 and _is_underjudged(grading, scores.counts, at) for at in range(n_runs)]
    can_decide = not doubts_among(last.notes)

    def tested(changes: Sequence[Change], references: Sequence[int], share_of_alpha: float) -> list[Change]:
        def qualities(gains: Floats) -> tuple[Floats, Array]:
            distinct = sample.distinct(gains[:, 1:])
            n_tests = round((n_runs - 1) / share_of_alpha)
            p = np.minimum(holm(permutation_test(distinct, experiment.seed, n_tests)) / share_of_alpha, 1)
            labels = qualities_of(p, distinct.mean(axis=0), np.full(len(p), -np.inf), last.margin)
            return np.append(np.nan, p), np.append("as_good", labels)

        gains = sign * (values - values[:, references])
        p, labels = qualities(gains)
        # New results are unjudged, not wrong. A loss counts only if it would hold with those as relevant.
        if doubtful := [at for at in range(n_runs) if labels[at] == "worse" and is_underjudged[at]]:
            hopeful = gains.copy()
            for at in doubtful:
                hopeful[:, at] = (
                    sign * _gain_if_unjudged_are_relevant(grading, references[at], at)[is_defined]
                )
            labels = np.where((labels == "worse") & (qualities(hopeful)[1] != "worse"), "undecided", labels)
        return [
            replace(
                each,
                difference=float(sign * gains[:, at].mean()),
                p=float(p[at]),
                quality=str(labels[at]) if can_decide or not at else "undecided",
            )
            for at, each in enumerate(changes)
        ]

    # The last run has a test of its own, so the others get half of α and false alarms stay under it in all.
    against_first = tested(verdicts, [0] * n_runs, 0.5)
    final = last.differences[1]
    quality = final.quality if can_decide else "undecided"
    against_first[-1] = replace(against_first[-1], p=final.p, quality=quality, bound=final.bound)
    by_step = tested(steps, [max(0, at - 1) for at in range(n_runs)], 1)
    lacks = np.transpose([~experiment.answered_by(at)[queries] for at in range(n_runs - 1)])
    finds = values[:, 0] > 0 if sign > 0 else values[:, 0] < 1
    earlier = list(
        outages(experiment.names[:-1], 0, finds, lacks, [each.quality or "" for each in against_first[:-1]])
    )
    notes = [replace(note, code="earlier_outage") for note in earlier[-3:]]
    return queries, values, against_first, by_step, notes


def _is_underjudged(grading: Grading, counts: Floats, run: int) -> bool:
    judgments = grading.truth.judgments
    if judgments.exhaustive or not judgments.n_judged_irrelevant.any() or grading.metric.counts_characters:
        return False
    return any(gap.candidate == run for gap in find_gaps(counts, [0, run]))


def _gain_if_unjudged_are_relevant(grading: Grading, reference: int, run: int) -> Floats:
    systems = grading.experiment.systems
    pair = replace(grading.experiment, systems=[systems[reference], systems[run]])
    (scores,) = Grading(
        pair, grading.truth, grading.metrics, grading.judge.ties, cut_ties=False
    ).with_unjudged_relevant([1])
    gains: Floats = scores.values[:, 1, 0] - scores.values[:, 0, 0]
    return gains


def _examples(
    ends: Experiment, tops: Sequence[Lists], truth: GroundTruth | None, queries: Ints
) -> list[SideBySide]:
    """Returns the first and the last run's results for these queries."""
    examples = []
    for query in queries.tolist():
        codes = [each.select(np.array([query])).top(_DEPTH, cut_ties=True).codes for each in tops]
        relevant = [
            truth.judgments.relevant(query, each) if truth else np.zeros(len(each), bool) for each in codes
        ]
        examples.append(
            Example(query, (0, 1), math.nan, codes, [np.arange(len(each)) for each in codes], relevant)
        )
    captions = captions_for(ends.dataset, examples)
    return [side_by_side(ends.names, each, _DEPTH, *captions) for each in examples]
