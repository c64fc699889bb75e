"""The analysis behind `compare`: agreement, its reasons and, with ground truth, quality, all in one pass."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.checks import as_list, count_or_all, fraction, number, whole_number
from rankwise.commands.compare.cutoffs import match_cutoffs
from rankwise.commands.compare.measuring import AgreementRules, measure_agreement
from rankwise.commands.compare.outcome import Agreement
from rankwise.commands.compare.reasons import Reasons, advice_for
from rankwise.commands.compare.result import Comparison
from rankwise.commands.evaluate.result import Evaluation
from rankwise.commands.examples import captions_for, pick_examples, rivals_of
from rankwise.compute.discordance import Penalties
from rankwise.compute.executor import Executor
from rankwise.compute.placement import open_executor
from rankwise.errors import InputError, Note
from rankwise.experiment.advice import doubts_among, recommend_by_agreement, withheld
from rankwise.experiment.agreement.judging import Proofs, judge_degrees
from rankwise.experiment.agreement.reducers import have_degree
from rankwise.experiment.experiment import Experiment, open_experiment
from rankwise.experiment.list_notes import list_notes
from rankwise.experiment.quality.cautions import few_queries, unanswered
from rankwise.experiment.quality.grading import Grading, prepare_grading
from rankwise.experiment.verdicts import DegreeVerdict, Verdict
from rankwise.limits import MAX_DEPTHS, refuse_past
from rankwise.options import (
    AgreementOptions,
    CandidateOptions,
    DegreeOptions,
    ExecutionOptions,
    MetricOptions,
    QueryOptions,
    TruthOptions,
    settings_of,
)
from rankwise.wording import as_option, flag_of

_LEAST_SAMPLE = 50
_LEADERS_SHOWN = 3


def compare_candidates(
    inputs: Inputs,
    agreement: AgreementOptions,
    degree: DegreeOptions,
    metrics: MetricOptions,
    client: Any = None,
) -> Comparison:
    rules = _rules(inputs, agreement, degree)
    inputs = replace(inputs, sample_items=rules.sample_items, depth=rules.least_finite or 10)
    cutoff = None if degree.cutoff is None else number(degree.cutoff, "cutoff")
    inputs = _with_something_to_compare(inputs)
    with open_executor(inputs.execution, client) as executor:
        experiment = open_experiment(inputs, executor)
        if None not in rules.depths or (rules.sample_items or 0) >= experiment.dataset.n_items - 1:
            rules = replace(rules, sample_items=None)
        _check_candidates(experiment, rules)
        whole = None in rules.exact_depths
        grading = prepare_grading(
            experiment, inputs, metrics, executor, cut_ties=rules.cut_ties, whole_lists=whole
        )
        cutoffs = None if cutoff is None else match_cutoffs(experiment, cutoff, executor, rules.cut_ties)
        result = replace(_compared(experiment, rules, grading, executor), cutoffs=cutoffs)
    checked = {"k": [depth or "all" for depth in rules.depths], "rbo_p": rules.rbo_p}
    return replace(
        result, settings={**result.settings, **settings_of(agreement, degree, inputs.texts), **checked}
    )


def _with_something_to_compare(inputs: Inputs) -> Inputs:
    """One model alone is compared under the common measures, as one file of vectors is."""
    model = inputs.models.model
    options = inputs.candidates
    is_one = len(model) == 1 if isinstance(model, list | tuple | dict) else model is not None
    if is_one and not inputs.has_rivals and options.measures is None and options.preset is None:
        return replace(inputs, candidates=replace(options, preset="common"))
    return inputs


def compare_digits(n_queries: int | str | None, seed: int) -> Comparison:
    from sklearn.datasets import load_digits

    digits = load_digits()
    execution = ExecutionOptions(seed)
    classic = CandidateOptions(preset="classic")
    labels = TruthOptions(labels=digits.target)
    queries = QueryOptions(n_queries=n_queries)
    inputs = Inputs(digits.images / 16, classic, queries, truth=labels, execution=execution)
    result = compare_candidates(inputs, AgreementOptions(), DegreeOptions(), MetricOptions())
    return replace(result, subject=f"scikit-learn's handwritten digits: {result.subject}")


def _rules(inputs: Inputs, agreement: AgreementOptions, degree: DegreeOptions) -> AgreementRules:
    rbo_p = degree.rbo_p
    size = degree.sample_items
    if rbo_p is not None and fraction(rbo_p, "rbo_p") in (0, 1):
        raise InputError(f"{flag_of('rbo_p')} must lie between 0 and 1, not {rbo_p}.")
    return AgreementRules(
        depths=_depths(degree.k, inputs),
        threshold=fraction(agreement.threshold, "threshold"),
        penalties=Penalties(fraction(degree.p, "p"), fraction(degree.p_missing, "p_missing")),
        cut_ties=bool(agreement.cut_ties),
        rbo_p=rbo_p or (None if inputs.candidates.runs is None else 0.9),
        sample_items=None if size is None else whole_number(size, "sample_items", least=_LEAST_SAMPLE),
        seed=inputs.seed,
    )


def _depths(k: object, inputs: Inputs) -> list[int | None]:
    if k is None:
        # A rescored list, a run, an engine's form and a search by keywords have no degree with whole lists.
        options = inputs.candidates
        is_mixed = options.runs is not None and (inputs.data is not None or options.scores is not None)
        is_mixed |= inputs.text_search.is_asked or any(measure.form for measure in inputs.measures)
        return [10] if is_mixed or str(options.preset).lower() == "compression" else [10, None]
    given = as_list(k.tolist() if isinstance(k, np.ndarray) else k)
    if not given:
        raise InputError("k is empty. Give at least one depth, such as 10 or 'all'.")
    refuse_past(MAX_DEPTHS, len(given), "depths", "One comparison")
    return list(dict.fromkeys(count_or_all(depth, "k") for depth in given))


def _check_candidates(experiment: Experiment, rules: AgreementRules) -> None:
    baseline = experiment.candidates[experiment.baseline]
    if len(experiment.systems) < 2:
        raise InputError(
            f"A comparison needs at least two {experiment.noun}, but there is only {baseline.name}."
        )
    if not have_degree(experiment.candidates, rules.least_finite)[experiment.baseline]:
        depth = baseline.max_depth or experiment.systems[experiment.baseline].longest_list(None)
        raise InputError(
            f"The baseline {baseline.name} has no degree beyond depth {depth}. "
            f"Use {as_option('k', '')}{depth} or less, or name another {as_option('baseline')}."
        )


def _compared(
    experiment: Experiment, rules: AgreementRules, grading: Grading | None, executor: Executor
) -> Comparison:
    dataset = experiment.dataset
    proofs = Proofs(experiment)
    baseline = experiment.baseline
    reasons = Reasons(experiment, proofs, rules.least_finite, rules.cut_ties)
    # With a sample and no top k, the whole collection is never ranked, and notes alone are not worth it.
    explaining = [reasons.reducer] if rules.exact_depths else []
    others = [*explaining, *(grading.reducers if grading else [])]
    measured, results = measure_agreement(experiment, rules, others, executor)
    findings = reasons.finish(results[: len(explaining)], measured.depths, rules.threshold)

    @cache
    def agreement(reference: int) -> list[DegreeVerdict]:
        values = measured.beside(reference)
        error = measured.sampling_error_beside(reference)
        sample = dataset.query_sample
        return judge_degrees(
            experiment, reference, values, sample, proofs, rules.threshold, rules.seed, error
        )

    degrees = agreement(baseline)
    found = Agreement(
        candidates=experiment.candidates,
        baseline=baseline,
        n_items=dataset.n_items,
        n_queries=dataset.n_queries,
        threshold=rules.threshold,
        depths=measured.depths,
        class_bases=findings.class_bases,
        against_baseline=degrees,
        sample=dataset.query_sample,
        curve=measured.curve,
        lengths=measured.counts.entries / dataset.n_queries if measured.counts else None,
    )
    notes = [*list_notes(experiment, measured.counts, degrees), *_sampling(rules, found), *experiment.notes]
    evaluation = (
        grading.finish(results[len(explaining) :], agreement, proofs.are_equivalent, notes)
        if grading
        else None
    )
    if evaluation:
        notes[:0] = evaluation.notes
        verdicts = evaluation.verdicts
        recommendation = evaluation.recommendation
    else:
        notes[:0] = *few_queries(found.sample.n_distinct), *unanswered(experiment)
        verdicts = tuple(map(Verdict.of, experiment.candidates, degrees))
        doubts = doubts_among(notes)
        recommendation = (
            withheld(doubts)
            if doubts
            else recommend_by_agreement(
                experiment.candidates,
                agreement,
                experiment.incumbent,
                found.sample,
                rules.threshold,
                found.shallowest.classes,
            )
        )
    leader, rivals = _to_illustrate(found, evaluation, recommendation.measure)
    examples = []
    if measured.first_results:
        with_leader = measured.beside(leader)[:, 0]
        relevant = grading.relevant if grading else None
        examples = pick_examples(leader, rivals, with_leader, measured.first_results, relevant)
    captions = captions_for(dataset, examples)
    notes += [note for each in captions for note in each.notes]
    return Comparison(
        verdicts=verdicts,
        recommendation=recommendation,
        evaluation=evaluation,
        notes=tuple(dict.fromkeys([*findings.notes, *notes])),
        settings={**experiment.settings, **(evaluation.settings if evaluation else {})},
        as_given=experiment.as_given,
        agreement=found,
        engine_advice=advice_for(experiment, recommendation),
        subject=evaluation.subject if evaluation else experiment.description,
        noun=experiment.noun,
        examples=examples,
        n_rivals=len(rivals),
        captions=captions,
    )


def _to_illustrate(
    found: Agreement, evaluation: Evaluation | None, taken: str | None
) -> tuple[int, list[int]]:
    """The leader and its rivals, so that examples show the best candidates, and not only a poor baseline."""
    leader = evaluation.standings.leader if evaluation else found.baseline
    best = evaluation.standings.best_first[:_LEADERS_SHOWN] if evaluation else []
    first = [at for at, name in enumerate(found.names) if name == taken]
    return leader, rivals_of(found, leader, [*first, *best, found.baseline])


def _sampling(rules: AgreementRules, found: Agreement) -> Iterator[Note]:
    if rules.sample_items:
        yield Note(
            "sampled_items",
            f"Whole-list degrees come from {rules.sample_items:,} of the {found.n_items:,} items. "
            "Their intervals include that sampling.",
        )
