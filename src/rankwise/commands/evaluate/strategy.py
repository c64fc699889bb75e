"""The analysis behind `evaluate`: quality against ground truth, with agreement in the top 10."""

from dataclasses import replace
from functools import cache
from typing import Any

from rankwise.boundary.inputs import Inputs
from rankwise.checks import fraction
from rankwise.commands.compare.reasons import advice_for
from rankwise.commands.evaluate.result import Evaluation
from rankwise.compute.executor import Executor
from rankwise.compute.fold import fold
from rankwise.compute.placement import open_executor
from rankwise.compute.request import Block
from rankwise.errors import InputError
from rankwise.experiment.agreement.judging import Proofs, judge_degrees
from rankwise.experiment.agreement.reducers import ListCensus, TopLists
from rankwise.experiment.agreement.summary import against_baseline
from rankwise.experiment.experiment import open_lineup
from rankwise.experiment.list_notes import list_notes
from rankwise.experiment.quality.grading import Grading, no_ground_truth, prepare_grading
from rankwise.experiment.verdicts import DegreeVerdict
from rankwise.options import AgreementOptions, MetricOptions, settings_of

_AGREEMENT_DEPTH = 10


def evaluate_candidates(
    inputs: Inputs, agreement: AgreementOptions, metrics: MetricOptions, client: Any = None
) -> Evaluation:
    agreement = replace(agreement, threshold=fraction(agreement.threshold, "threshold"))
    with open_executor(inputs.execution, client) as executor:
        lineup = open_lineup(inputs, executor)
        grading = prepare_grading(lineup, inputs, metrics, executor, cut_ties=agreement.cut_ties)
        if grading is None:
            raise InputError(no_ground_truth())
        result = _graded(grading, agreement, executor)
    return replace(
        result,
        settings={**lineup.settings, **result.settings, **settings_of(agreement)},
        as_given=lineup.as_given,
        engine_advice=advice_for(lineup, result.recommendation),
    )


def _graded(grading: Grading, options: AgreementOptions, executor: Executor) -> Evaluation:
    lineup, cut_ties, proofs = grading.lineup, options.cut_ties, Proofs(grading.lineup)
    with_baseline = against_baseline(lineup, [_AGREEMENT_DEPTH], cut_ties)
    agreeing = [with_baseline, TopLists(_AGREEMENT_DEPTH, cut_ties)] if len(lineup.rankers) > 1 else []
    census = ListCensus(lineup.dataset, _AGREEMENT_DEPTH, cut_ties)
    reducers: list[Any] = [census, *agreeing, *grading.reducers]
    counts, *results = fold(lineup.plan, reducers, executor, queries=grading.queries, cut_ties=cut_ties)
    sample = lineup.dataset.query_sample.take(grading.queries)

    @cache
    def agreement(reference: int) -> list[DegreeVerdict]:
        if not agreeing:
            return [DegreeVerdict()]
        values, tops = results[:2]
        if reference != lineup.baseline:
            pairs = [(reference, other) for other in range(len(tops))]
            values = replace(with_baseline, pairs=pairs).reduce(Block(grading.queries, tops))
        return judge_degrees(
            lineup,
            reference,
            values[:, 0],
            sample,
            proofs,
            options.threshold,
            grading.seed,
            queries=grading.queries,
        )

    notes = [*list_notes(lineup, counts, agreement(lineup.baseline)), *lineup.notes]
    result = grading.finish(results[len(agreeing) :], agreement, proofs.are_equivalent, notes)
    return replace(result, notes=(*result.notes, *notes))
