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
from rankwise.compute.lists import Block
from rankwise.compute.placement import open_executor
from rankwise.errors import InputError
from rankwise.experiment.agreement.judging import Proofs, judge_degrees
from rankwise.experiment.agreement.reducers import ListCensus, TopLists
from rankwise.experiment.agreement.summary import against_baseline
from rankwise.experiment.experiment import open_experiment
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
        experiment = open_experiment(inputs, executor)
        grading = prepare_grading(experiment, inputs, metrics, executor, cut_ties=agreement.cut_ties)
        if grading is None:
            raise InputError(no_ground_truth())
        result = _graded(grading, agreement, executor)
    return replace(
        result,
        settings={**experiment.settings, **result.settings, **settings_of(agreement)},
        as_given=experiment.as_given,
        engine_advice=advice_for(experiment, result.recommendation),
    )


def _graded(grading: Grading, options: AgreementOptions, executor: Executor) -> Evaluation:
    experiment = grading.experiment
    cut_ties = options.cut_ties
    proofs = Proofs(grading.experiment)
    with_baseline = against_baseline(experiment, [_AGREEMENT_DEPTH], cut_ties)
    agreeing = [with_baseline, TopLists(_AGREEMENT_DEPTH, cut_ties)] if len(experiment.systems) > 1 else []
    census = ListCensus(experiment.dataset, _AGREEMENT_DEPTH, cut_ties)
    reducers: list[Any] = [census, *agreeing, *grading.reducers]
    counts, *results = fold(experiment.plan, reducers, executor, queries=grading.queries, cut_ties=cut_ties)
    sample = experiment.dataset.query_sample.take(grading.queries)

    @cache
    def agreement(reference: int) -> list[DegreeVerdict]:
        if not agreeing:
            return [DegreeVerdict()]
        values, tops = results[:2]
        if reference != experiment.baseline:
            pairs = [(reference, other) for other in range(len(tops))]
            values = replace(with_baseline, pairs=pairs).reduce(Block(grading.queries, tops))
        return judge_degrees(
            experiment,
            reference,
            values[:, 0],
            sample,
            proofs,
            options.threshold,
            grading.seed,
            queries=grading.queries,
        )

    notes = [*list_notes(experiment, counts, agreement(experiment.baseline)), *experiment.notes]
    result = grading.finish(results[len(agreeing) :], agreement, proofs.are_equivalent, notes)
    return replace(result, notes=(*result.notes, *notes))
