"""The options on ground truth and metrics, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rankwise.boundary.inputs import Inputs
from rankwise.checks import choice, fraction, number, whole_number
from rankwise.data.candidate import Candidate
from rankwise.errors import InputError
from rankwise.experiment.quality.hits import TIE_RULES
from rankwise.experiment.quality.metrics import Metric, parse_metrics, with_decisive_first
from rankwise.options import MetricOptions, TruthOptions, settings_of
from rankwise.wording import as_option, flag_of, listed


@dataclass(frozen=True, kw_only=True)
class GradingRules:
    metrics: Sequence[Metric]
    are_named: bool
    """Whether the metrics are the user's own choice."""
    ties: str
    margin: float | None
    per_query: bool
    curves: bool | Literal["auto"]
    wanted: Mapping[str, float]
    """The rates for which a threshold is sought."""
    settings: Mapping[str, Any]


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


def grading_rules(inputs: Inputs, options: MetricOptions, candidates: Sequence[Candidate]) -> GradingRules:
    check_truth(truth := inputs.truth)
    if options.curves not in (True, False, "auto"):
        raise InputError(f"curves must be True, False or 'auto', not {options.curves!r}.")
    rates = {"precision": options.at_precision, "recall": options.at_recall, "fpr": options.at_fpr}
    wanted = {name: fraction(rate, f"at_{name}") for name, rate in rates.items() if rate is not None}
    metrics = with_decisive_first(parse_metrics(options.metrics))
    refuse_truncated(candidates, metrics, wanted, inputs.queries.ignore_identical_ids)
    if truth.qrels is None and (graded := [metric.name for metric in metrics if metric.min_grade]):
        raise InputError(
            f"{graded[0]} needs the grades in {as_option('qrels')}. Labels and neighbours have none."
        )
    # One rule holds for all, so that the same lists get the same grade whatever they came from.
    own_rules = {candidate.tie_rule for candidate in candidates}
    ties = own_rules.pop() if len(own_rules) == 1 else "mean"
    ties = ties if options.ties is None else choice(options.ties, "tie rule", TIE_RULES)
    return GradingRules(
        metrics=metrics,
        are_named=options.metrics is not None,
        ties=ties,
        margin=None if options.margin is None else fraction(options.margin, "margin"),
        per_query=options.per_query,
        curves=options.curves,
        wanted=wanted,
        settings={
            **settings_of(truth, options),
            "metrics": [metric.name for metric in metrics],
            "ties": ties,
        },
    )


def refuse_truncated(
    candidates: Sequence[Candidate], metrics: Sequence[Metric], wanted: Mapping[str, float], drops_items: bool
) -> None:
    needy = [metric.name for metric in metrics if metric.family.needs_collection]
    needy += [as_option("at_fpr")] if "fpr" in wanted else []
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
