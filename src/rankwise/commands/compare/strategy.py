"""`compare`: all systems at once, for their agreement, its reasons and, with ground truth, their quality."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rankwise.commands.compare.cutoffs import match_cutoffs
from rankwise.commands.compare.examples import hurt_examples, pick_examples, rivals_of
from rankwise.commands.compare.measuring import AgreementRules, measure_agreement
from rankwise.commands.compare.outcome import Agreement
from rankwise.commands.compare.reasons import Reasons
from rankwise.commands.compare.result import Comparison
from rankwise.commands.evaluate.result import Evaluation
from rankwise.commands.evaluate.strategy import Evaluator, GradingRules, advice_for
from rankwise.commands.examples import captions_for
from rankwise.data.collection import Corpus
from rankwise.errors import Note
from rankwise.experiment.agreement.judging import AgreementVerdicts, Proofs
from rankwise.experiment.data_checks import data_causes
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.list_notes import list_notes
from rankwise.experiment.quality.cautions import few_queries, unanswered
from rankwise.experiment.quality.chunk_size import doubt_about_chunk_size, for_documents_only
from rankwise.experiment.recommendation import Recommendation, doubts_among, recommend_by_agreement, withheld
from rankwise.experiment.relevance.judgments import GroundTruth
from rankwise.experiment.verdicts import Verdict
from rankwise.wording import as_option

_LEADERS_SHOWN = 3


def compare(
    experiment: Experiment, rules: AgreementRules, ground_truth: tuple[GroundTruth, GradingRules] | None
) -> Comparison:
    dataset = experiment.dataset
    cutoffs = None if rules.cutoff is None else match_cutoffs(experiment, rules.cutoff, rules.cut_ties)
    proofs = Proofs(experiment)
    reasons = Reasons(experiment, proofs, rules.least_finite, rules.cut_ties)
    evaluator = None
    if ground_truth:
        evaluator = Evaluator(
            experiment, *ground_truth, rules.cut_ties, whole_lists=None in rules.exact_depths
        )
    # With a sample and no top k, the whole collection is never ranked, and notes alone are not worth it.
    explaining = [reasons.reducer] if rules.exact_depths else []
    measured, reduced = measure_agreement(
        experiment, rules, [*explaining, *(evaluator.reducers if evaluator else [])]
    )
    findings = reasons.finish(
        reduced[reasons.reducer] if explaining else None, measured.depths, rules.threshold
    )
    verdicts_on_agreement = AgreementVerdicts(
        experiment, rules.threshold, np.arange(dataset.n_queries), measured.degrees_with, proofs
    )
    degrees = verdicts_on_agreement.against(experiment.baseline)
    agreement = Agreement(
        candidates=experiment.candidates,
        baseline=experiment.baseline,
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
    notes = [
        *list_notes(experiment, measured.counts, degrees),
        *_sampling(rules, agreement),
        *experiment.notes,
    ]
    evaluation = evaluator.conclude(reduced, verdicts_on_agreement, notes) if evaluator else None
    if evaluation:
        notes[:0] = evaluation.notes
        recommendation = evaluation.recommendation
    else:
        notes[:0] = *few_queries(agreement.sample.n_distinct), *unanswered(experiment)
        recommendation = _without_ground_truth(agreement, verdicts_on_agreement, notes)
    leader, rivals = _to_illustrate(agreement, evaluation, recommendation.measure)
    examples = []
    hurt = []
    if measured.first_results:
        relevant = ground_truth[0].judgments.relevant if ground_truth else None
        with_leader = measured.degrees_with(leader)[0][:, 0]
        examples = pick_examples(leader, rivals, with_leader, measured.first_results, relevant)
        if evaluation and ground_truth:
            with_baseline = measured.degrees_with(experiment.baseline)[0][:, 0]
            hurt = hurt_examples(evaluation, ground_truth[0], with_baseline, measured.first_results)
    lacks_verdict = not (
        recommendation.shown or doubts_among(notes) or all(each.is_identical for each in degrees)
    )
    # Where the findings have the same fault, they also say which measures it affects.
    explained = {note.code: note.message for note in findings.notes}
    faults = [
        replace(cause, evidence=explained.get(cause.code, cause.evidence)).note
        for cause in data_causes(dataset, experiment.seed)
    ]
    codes = {note.code for note in faults}
    captions = captions_for(dataset, [*examples, *hurt])
    notes += [note for each in captions for note in each.notes]
    return Comparison(
        verdicts=evaluation.verdicts
        if evaluation
        else tuple(map(Verdict.of, experiment.candidates, degrees)),
        recommendation=recommendation,
        evaluation=evaluation,
        notes=tuple(
            dict.fromkeys([*faults, *(note for note in findings.notes if note.code not in codes), *notes])
        ),
        settings={**experiment.settings, **(evaluation.settings if evaluation else {})},
        as_given=experiment.as_given,
        agreement=agreement,
        engine_advice=advice_for(experiment, recommendation),
        subject=evaluation.subject if evaluation else experiment.description,
        noun=experiment.noun,
        examples=examples,
        hurt_examples=hurt,
        n_rivals=len(rivals),
        captions=captions,
        cutoffs=cutoffs,
        judge_command=evaluation.judge_command
        if evaluation
        else experiment.judge_command
        if lacks_verdict
        else None,
    )


def _without_ground_truth(
    agreement: Agreement, verdicts: AgreementVerdicts, notes: Sequence[Note]
) -> Recommendation:
    if doubts := doubts_among(notes):
        return withheld(doubts)
    choice = recommend_by_agreement(
        agreement.candidates,
        verdicts.against,
        verdicts.experiment.incumbent,
        agreement.sample,
        agreement.threshold,
        agreement.shallowest.classes,
    )
    if choice.measure is not None:
        return for_documents_only(choice, verdicts.experiment)
    dataset = verdicts.experiment.dataset
    advice = [choice.reason, doubt_about_chunk_size(verdicts.experiment)]
    if dataset.query_items is not None and isinstance(dataset.texts.texts, Corpus):
        advice.insert(
            1, f"If you have no questions for {as_option('queries')}, `rankwise queries` writes some."
        )
    return replace(choice, reason=" ".join(filter(None, advice)))


def _to_illustrate(
    found: Agreement, evaluation: Evaluation | None, taken: str | None
) -> tuple[int, list[int]]:
    """Returns the leader and the rivals to show it beside: the best ones, and not only a poor baseline."""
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
