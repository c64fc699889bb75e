"""The options that concern ground truth, as given and as checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rankwise.analyses.retrieval.hits import TIE_RULES
from rankwise.analyses.retrieval.metrics import DEFAULT_METRICS, Metric, parse_metric
from rankwise.checks import as_list, choice, fraction, number, whole_number
from rankwise.compute.source import Rankings
from rankwise.errors import InputError
from rankwise.limits import MAX_METRICS, refuse_past
from rankwise.options import described
from rankwise.rankers.run import RunRankings
from rankwise.wording import listed


@dataclass(frozen=True, kw_only=True)
class GradingOptions:
    """`rankwise.evaluate` explains them."""

    qrels: Any = None
    truth: Any = None
    truth_k: int = 10
    metrics: str | Sequence[str] | None = None
    ties: str | None = None
    min_grade: float = 1
    margin: float | None = None
    per_query: bool = False
    curves: bool | Literal["auto"] = False
    at_precision: float | None = None
    at_recall: float | None = None
    at_fpr: float | None = None

    @property
    def wanted(self) -> dict[str, float]:
        """The rates for which a threshold is sought."""
        rates = {"precision": self.at_precision, "recall": self.at_recall, "fpr": self.at_fpr}
        return {name: fraction(rate, f"at_{name}") for name, rate in rates.items() if rate is not None}

    @property
    def need_ground_truth(self) -> bool:
        asked = (self.metrics, self.ties, self.per_query, self.curves is True, self.wanted)
        return any(asked) or self.margin is not None


@dataclass(frozen=True, kw_only=True)
class Plan:
    qrels: Any
    truth: Any
    truth_k: int
    metrics: Sequence[Metric]
    ties: str
    min_grade: float
    margin: float | None
    curves: bool | Literal["auto"]
    wanted: Mapping[str, float]
    settings: Mapping[str, Any]


def checked(options: GradingOptions, rankings: Rankings) -> Plan:
    if options.qrels is not None and options.truth is not None:
        raise InputError("--qrels and --truth are two kinds of ground truth. Give one of them.")
    if number(options.min_grade, "min_grade") <= 0:
        raise InputError(f"min_grade must be above 0, not {options.min_grade}.")
    if options.min_grade != 1 and options.qrels is None:
        raise InputError("--min-grade applies to the grades in --qrels. Labels and neighbours have none.")
    if options.curves not in (True, False, "auto"):
        raise InputError(f"curves must be True, False or 'auto', not {options.curves!r}.")
    metrics = _metrics(options.metrics)
    _refuse_truncated(rankings, metrics, options.wanted)
    default_ties = "trec" if isinstance(rankings, RunRankings) else "mean"
    ties = default_ties if options.ties is None else choice(options.ties, "tie rule", TIE_RULES)
    given = {name: described(value) for name, value in vars(options).items()}
    return Plan(
        qrels=options.qrels,
        truth=options.truth,
        truth_k=whole_number(options.truth_k, "truth_k"),
        metrics=metrics,
        ties=ties,
        min_grade=float(options.min_grade),
        margin=None if options.margin is None else fraction(options.margin, "margin"),
        curves=options.curves,
        wanted=options.wanted,
        settings={**given, "metrics": [metric.name for metric in metrics], "ties": ties},
    )


def _metrics(names: object) -> list[Metric]:
    typed = [part for name in as_list(names) for part in str(name).split(",")]
    refuse_past(MAX_METRICS, len(typed), "metrics", "One evaluation")
    return list(dict.fromkeys(map(parse_metric, typed or DEFAULT_METRICS)))


def _refuse_truncated(rankings: Rankings, metrics: Sequence[Metric], wanted: Mapping[str, float]) -> None:
    needy = [metric.name for metric in metrics if metric.family.needs_collection]
    needy += ["--at-fpr"] * ("fpr" in wanted)
    truncated = [candidate.name for candidate in rankings.candidates if candidate.truncated]
    if needy and truncated:
        raise InputError(
            f"For {listed(needy)} the whole collection must be ranked, since what is not returned counts "
            f"too, and the lists of {listed(truncated)} are truncated. Use a metric such as ap or ndcg@10, "
            "or give vectors or a score matrix."
        )
