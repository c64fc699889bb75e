"""`evaluate`: all systems at once, graded against ground truth, with their agreement in the top 10."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from rankwise.commands.evaluate.curves import CurveSet, CurveTracer, kept_ranks
from rankwise.commands.evaluate.evidence import evidence_examples
from rankwise.commands.evaluate.hurt import hurt_table
from rankwise.commands.evaluate.result import Evaluation
from rankwise.compute.fold import Reduced, Reducer
from rankwise.compute.lists import Block
from rankwise.data.arrays import Floats
from rankwise.data.candidate import Candidate
from rankwise.errors import Note
from rankwise.experiment.agreement.judging import AgreementVerdicts, Proofs
from rankwise.experiment.agreement.reducers import ListCensus, TopLists
from rankwise.experiment.agreement.summary import against_baseline
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.list_notes import list_notes
from rankwise.experiment.quality.cautions import JUDGMENTS_FROM_ONE, UNEVEN_JUDGMENTS
from rankwise.experiment.quality.chunk_size import for_documents_only
from rankwise.experiment.quality.conclusion import conclude
from rankwise.experiment.quality.grading import Grading
from rankwise.experiment.recommendation import SAMPLED_JUDGMENTS, Recommendation
from rankwise.experiment.relevance.judgments import GroundTruth
from rankwise.experiment.relevance.metrics import Metric
from rankwise.experiment.verdicts import DegreeVerdict
from rankwise.theory.offers import EngineAdvice, advise

_AGREEMENT_DEPTH = 10
_NEED_JUDGING = (UNEVEN_JUDGMENTS, JUDGMENTS_FROM_ONE, SAMPLED_JUDGMENTS)
# Up to so many pairs of query and item, curves come from whole lists even without --curves.
_MOST_PAIRS = 2_000_000
_MOST_PAIRS_FOR_A_REPORT = 50_000_000
# The most queries that curves are drawn from, and the most scores kept for pooling them.
_CURVE_LIMITS = (1_000, 500_000)
_LIMITS_IF_ASKED = (10_000, 5_000_000)


@dataclass(frozen=True, kw_only=True)
class GradingRules:
    """The options on metrics, checked."""

    metrics: Sequence[Metric]
    are_named: bool
    """Whether the metrics are the user's own choice."""
    ties: str
    margin: float | None
    per_query: bool
    curves: bool | Literal["auto"]
    target_rates: Mapping[str, float]
    """The rates for which a threshold is sought."""
    settings: Mapping[str, Any]


def evaluate(
    experiment: Experiment, truth: GroundTruth, rules: GradingRules, threshold: float, cut_ties: bool
) -> Evaluation:
    evaluator = Evaluator(experiment, truth, rules, cut_ties)
    grading = evaluator.grading
    census = ListCensus(experiment.dataset, _AGREEMENT_DEPTH, cut_ties)
    with_baseline = against_baseline(experiment, [_AGREEMENT_DEPTH], cut_ties)
    tops = TopLists(_AGREEMENT_DEPTH, cut_ties)
    has_rivals = len(experiment.systems) > 1
    for_agreement: list[Reducer[Any]] = [with_baseline, tops] if has_rivals else []
    reduced = grading.run(census, *evaluator.reducers, *for_agreement)

    def degrees_with(reference: int) -> tuple[Floats, float]:
        if reference == experiment.baseline:
            return reduced[with_baseline][:, 0], 0.0
        pairs = [(reference, other) for other in range(len(experiment.systems))]
        return replace(with_baseline, pairs=pairs).reduce(Block(grading.queries, reduced[tops]))[:, 0], 0.0

    agreement = None
    degrees = [DegreeVerdict()]
    if has_rivals:
        agreement = AgreementVerdicts(
            experiment, threshold, grading.queries, degrees_with, Proofs(experiment)
        )
        degrees = agreement.against(experiment.baseline)
    notes = [*list_notes(experiment, reduced[census], degrees), *experiment.notes]
    result = evaluator.conclude(reduced, agreement, notes)
    return replace(
        result,
        notes=(*result.notes, *notes),
        settings={**experiment.settings, **result.settings, "threshold": threshold, "cut_ties": cut_ties},
        as_given=experiment.as_given,
        engine_advice=advice_for(experiment, result.recommendation),
    )


class Evaluator:
    """Grading with curves, for `evaluate` and `compare`. Its `reducers` go into the command's one pass."""

    def __init__(
        self,
        experiment: Experiment,
        truth: GroundTruth,
        rules: GradingRules,
        cut_ties: bool,
        whole_lists: bool = False,
    ) -> None:
        """`whole_lists` says that the pass fetches those anyway, so that the curves can use them."""
        self._rules = rules
        self.grading = Grading(
            experiment, truth, rules.metrics, rules.ties, cut_ties=cut_ties, margin=rules.margin
        )
        self._tracer = _tracer(self.grading, rules, whole_lists)
        self.reducers: list[Reducer[Any]] = [*self.grading.reducers, self._tracer]

    def conclude(
        self, reduced: Reduced, agreement: AgreementVerdicts | None, other_notes: Sequence[Note]
    ) -> Evaluation:
        """Returns the evaluation. Doubts among `other_notes` void its recommendation."""
        rules = self._rules
        truth = self.grading.truth
        quality = conclude(self.grading, reduced, agreement, other_notes)
        # Whoever names a metric of documents has asked about documents.
        if quality.recommendation.measure and not (rules.are_named or self.grading.metric.counts_characters):
            choice = for_documents_only(quality.recommendation, self.grading.experiment)
            quality = replace(quality, recommendation=choice)
        curves = self.grading.with_unanswered(self._tracer, reduced)
        n_traced = len(curves[0].queries)
        if n_traced < quality.n_queries and (rules.curves or rules.target_rates):
            message = (
                f"Curves and operating points rest on {n_traced:,} of the {quality.n_queries:,} queries, "
                "drawn at random."
            )
            quality = replace(quality, notes=(*quality.notes, Note("sampled_curves", message)))
        return Evaluation(
            **vars(quality),
            curves=CurveSet(
                each=curves,
                query_ids=truth.query_ids.texts(curves[0].queries),
                depth=self._tracer.depth,
                pooled_exactly=self._tracer.ranks is None,
                wanted=rules.target_rates,
            ),
            evidence_examples=evidence_examples(self.grading, quality),
            hurt_queries=hurt_table(quality, self.grading.experiment.dataset),
            judge_command=self.grading.experiment.judge_command
            if any(note.code in _NEED_JUDGING for note in quality.notes)
            else None,
            shows_per_query=rules.per_query,
            has_named_metrics=rules.are_named,
            subject=f"{self.grading.experiment.description}; ground truth: {truth.description}",
            settings=rules.settings,
        )


def _tracer(grading: Grading, rules: GradingRules, whole_lists: bool) -> CurveTracer:
    """Returns the reducer for curves. Those that nobody asked for must cost little beside the metrics."""
    experiment = grading.experiment
    judge = grading.judge
    dataset = experiment.dataset
    judged = judge.finder.judgments.judged
    is_asked = rules.curves is True or bool(rules.target_rates)
    n_ranked = max(each.cost.n_vectors or dataset.n_items for each in experiment.candidates)
    is_cheap = judged.sum() * n_ranked <= (_MOST_PAIRS_FOR_A_REPORT if rules.curves else _MOST_PAIRS)
    depth = None if whole_lists or is_asked or is_cheap or not dataset.has_collection else judge.depth
    most_queries, most_scores = _LIMITS_IF_ASKED if is_asked else _CURVE_LIMITS
    traced = np.random.default_rng(experiment.seed).permutation(np.flatnonzero(judged))[:most_queries]
    longest = min(depth or judge.finder.n_items, experiment.plan.longest_list(depth))
    return CurveTracer(
        finder=judge.finder,
        candidates=candidates_as_judged(experiment, grading.truth),
        chosen=np.isin(np.arange(len(judged)), traced),
        depth=depth,
        ties=rules.ties,
        cut_ties=judge.cut_ties,
        ranks=kept_ranks(longest, most_scores // len(traced)),
    )


def candidates_as_judged(experiment: Experiment, truth: GroundTruth) -> Sequence[Candidate]:
    """Returns the candidates, with no run counted as whole if all lack a judged query or item."""
    dataset = experiment.dataset
    lack_items = not dataset.has_collection and truth.judgments.n_outside.any()
    if lack_items or len(truth.query_ids) > dataset.n_queries:
        return [replace(candidate, lists_every_item=False) for candidate in experiment.candidates]
    return experiment.candidates


def advice_for(experiment: Experiment, recommendation: Recommendation) -> EngineAdvice:
    """Returns how engines offer the recommended measure. It is empty unless that comes from a spec."""
    measure = next((each.measure for each in experiment.systems if each.name == recommendation.measure), None)
    return advise(measure) if measure else EngineAdvice()
