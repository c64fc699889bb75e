"""Checks the options on metrics, and fits them to the ground truth and the candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rankwise.boundary.ground_truth import find_ground_truth
from rankwise.boundary.inputs import Inputs
from rankwise.boundary.sampled_truth import truth_of_judgment_file
from rankwise.checks import as_list, choice, fraction, number, whole_number
from rankwise.commands.evaluate.strategy import GradingRules, candidates_as_judged
from rankwise.data.candidate import Candidate
from rankwise.dataset.judgment_file import is_judgment_file
from rankwise.errors import InputError
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.relevance.hits import TIE_RULES
from rankwise.experiment.relevance.judgments import GroundTruth
from rankwise.experiment.relevance.metrics import (
    DEFAULT_EVIDENCE,
    DEFAULT_METRICS,
    Metric,
    parse_metric,
    parse_metrics,
    with_decisive_first,
)
from rankwise.experiment.sampling.pool import SDCG, tie_rule_of
from rankwise.options import Default, MetricOptions, TruthOptions, settings_of
from rankwise.wording import as_option, flag_of, listed


def read_ground_truth(
    experiment: Experiment, inputs: Inputs, options: MetricOptions, *, is_needed: bool
) -> tuple[GroundTruth, GradingRules] | None:
    """Returns the ground truth and the checked options on metrics, or None if none is given or needed."""
    rules = _grading_rules(inputs, options, experiment.candidates)
    truth: GroundTruth | None
    if is_judgment_file(path := inputs.truth.qrels):
        truth = truth_of_judgment_file(experiment, Path(path), rules.ties, float(inputs.truth.min_grade))
        if _has_default_metrics(options):
            rules = _with_metrics(rules, [SDCG, *rules.metrics[len(DEFAULT_METRICS) :]])
    else:
        truth = find_ground_truth(experiment.dataset, inputs.truth, experiment.executor, experiment.seed)
    if truth is not None:
        rules = _with_evidence(rules, options, experiment, truth)
        _refuse_truncated(
            candidates_as_judged(experiment, truth), rules.metrics, rules.target_rates, drops_items=False
        )
        return truth, rules
    asks_for_grades = any(
        (options.metrics, options.ties, options.per_query, options.curves is True, rules.target_rates)
    )
    if is_needed or asks_for_grades or options.margin is not None:
        raise InputError(
            f"Grading results needs ground truth. Give {as_option('qrels', 'FILE')}, "
            f"{as_option('labels', 'FILE')} or {as_option('truth', 'MEASURE')}. Or grade the fewest results "
            f"that decide, with: {experiment.judge_command}"
        )
    return None


def _with_evidence(
    rules: GradingRules, options: MetricOptions, experiment: Experiment, truth: GroundTruth
) -> GradingRules:
    """Returns the rules with evidence as the first metric, if it can be computed and none was named."""
    evidence = truth.evidence
    unplaced = [
        each.name
        for each in experiment.systems
        if (each.of_chunks.chunks.spans if each.of_chunks else evidence and evidence.documents) is None
    ]
    if named := [each.name for each in rules.metrics if each.counts_characters]:
        if evidence is None:
            raise InputError(
                f"{named[0]} needs a golden set as {as_option('qrels')} whose evidence is in the documents' "
                "texts."
            )
        if unplaced:
            raise InputError(
                f"{named[0]} needs to know what text {listed(unplaced, 3)} retrieved. Give the texts as "
                "DATA, or chunks with ids such as a.md#0-400."
            )
    if evidence is None or unplaced or not _has_default_metrics(options):
        return rules
    return _with_metrics(rules, [parse_metric(DEFAULT_EVIDENCE), *rules.metrics])


def _has_default_metrics(options: MetricOptions) -> bool:
    """Returns whether no metric was named, other than by a gate."""
    return all(isinstance(each, Default) for each in as_list(options.metrics)[:1])


def _with_metrics(rules: GradingRules, metrics: Sequence[Metric]) -> GradingRules:
    metrics = list(dict.fromkeys(metrics))
    return replace(
        rules, metrics=metrics, settings={**rules.settings, "metrics": [each.name for each in metrics]}
    )


def check_truth(truth: TruthOptions) -> None:
    whole_number(truth.truth_k, "truth_k")
    if truth.qrels is not None and truth.truth is not None:
        raise InputError(
            f"{flag_of('qrels')} and {as_option('truth')} are two kinds of ground truth. Give one of them."
        )
    if number(truth.min_grade, "min_grade") <= 0:
        raise InputError(f"{flag_of('min_grade')} must be above 0, not {truth.min_grade}.")
    if truth.min_grade != 1 and truth.qrels is None:
        raise InputError(
            f"{flag_of('min_grade')} applies to the grades in {as_option('qrels')}. Labels and neighbours "
            "have none."
        )


def _grading_rules(inputs: Inputs, options: MetricOptions, candidates: Sequence[Candidate]) -> GradingRules:
    check_truth(truth := inputs.truth)
    if options.curves not in (True, False, "auto"):
        raise InputError(f"curves must be True, False or 'auto', not {options.curves!r}.")
    rates = {"precision": options.at_precision, "recall": options.at_recall, "fpr": options.at_fpr}
    target_rates = {name: fraction(rate, f"at_{name}") for name, rate in rates.items() if rate is not None}
    metrics = with_decisive_first(parse_metrics(options.metrics))
    _refuse_truncated(candidates, metrics, target_rates, inputs.queries.ignore_identical_ids)
    if truth.qrels is None and (graded := [metric.name for metric in metrics if metric.min_grade]):
        raise InputError(
            f"{graded[0]} needs the grades in {as_option('qrels')}. Labels and neighbours have none."
        )
    ties = tie_rule_of(candidates) if options.ties is None else choice(options.ties, "tie rule", TIE_RULES)
    return GradingRules(
        metrics=metrics,
        are_named=options.metrics is not None,
        ties=ties,
        margin=None if options.margin is None else fraction(options.margin, "margin"),
        per_query=options.per_query,
        curves=options.curves,
        target_rates=target_rates,
        settings={
            **settings_of(truth, options),
            "metrics": [metric.name for metric in metrics],
            "ties": ties,
        },
    )


def _refuse_truncated(
    candidates: Sequence[Candidate],
    metrics: Sequence[Metric],
    target_rates: Mapping[str, float],
    drops_items: bool,
) -> None:
    needy = [metric.name for metric in metrics if metric.family.needs_collection]
    needy += [as_option("at_fpr")] if "fpr" in target_rates else []
    if needy and drops_items:
        raise InputError(
            f"For {listed(needy)} every item must be ranked. Leave out "
            f"{as_option('ignore_identical_ids', True)}."
        )
    truncated = [candidate.name for candidate in candidates if not candidate.ranks_every_item]
    if needy and truncated:
        raise InputError(
            f"For {listed(needy)} the whole collection must be ranked, since what is not returned counts "
            f"too, and the lists of {listed(truncated)} are truncated. Use a metric such as ap or ndcg@10, "
            "or give vectors, a score matrix, or runs that list every item for every judged query."
        )
