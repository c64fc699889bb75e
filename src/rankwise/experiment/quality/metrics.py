"""The metrics by name: one row each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from rankwise.checks import as_list
from rankwise.data.arrays import Floats
from rankwise.errors import InputError, unknown
from rankwise.experiment.quality import formulas
from rankwise.experiment.quality.hits import Hits
from rankwise.limits import MAX_ITEMS, MAX_METRICS, refuse_past


@dataclass(frozen=True)
class Family:
    name: str
    formula: Callable[..., Floats]
    meaning: str
    """To follow "That is". {top} is "the first 10", or "the list" without a cutoff."""
    cutoff: Literal["needed", "optional", "none"]
    aliases: tuple[str, ...] = ()
    lower_is_better: bool = False
    needs_collection: bool = False
    """It counts the items that were not returned, so a truncated list will not do."""
    is_count: bool = False
    """Margins and bounds assume values from 0 to 1, so no verdict may rest on a count."""


_error_rate = partial(Family, lower_is_better=True, needs_collection=True)
_count = partial(Family, cutoff="needed", is_count=True)
FAMILIES = (
    Family("ndcg", formulas.ndcg, "how high the relevant items stand in {top}", "optional", ("ndcg_cut",)),
    Family(
        "ap",
        formulas.average_precision,
        "the precision at each relevant item in {top}, averaged",
        "optional",
        ("map", "map_cut"),
    ),
    Family(
        "rr",
        formulas.reciprocal_rank,
        "1 over the rank of the first relevant item in {top}",
        "optional",
        ("mrr", "recip_rank"),
    ),
    Family("p", formulas.precision, "the share of {top} that is relevant", "needed", ("precision",)),
    Family("r", formulas.recall, "the share of the relevant items found in {top}", "needed", ("recall",)),
    Family("f1", formulas.f1, "the balance of precision and recall in {top}", "needed"),
    Family("success", formulas.success, "how often a relevant item is in {top}", "needed", ("hit_rate",)),
    Family("judged", formulas.judged, "the share of {top} that has a judgment", "needed"),
    Family(
        "rprec",
        formulas.r_precision,
        "the precision at as many results as are relevant",
        "none",
        ("r-precision", "r_precision", "break_even"),
    ),
    Family(
        "map@r",
        formulas.map_at_r,
        "the average precision in as many results as are relevant",
        "none",
        ("ap@r", "map_at_r", "mean_average_precision_at_r"),
    ),
    Family("bpref", formulas.bpref, "how often relevant items stand above those judged irrelevant", "none"),
    Family(
        "auc",
        formulas.auc,
        "how often a relevant item outranks an irrelevant one",
        "none",
        ("roc_auc",),
        needs_collection=True,
    ),
    _error_rate(
        "eer", formulas.equal_error_rate, "the error rate where misses and false alarms balance", "none"
    ),
    _error_rate("anr", formulas.normalised_rank, "how far down the relevant items stand", "none"),
    _error_rate(
        "anr_corrected",
        formulas.corrected_rank,
        "how far below their best place the relevant items stand",
        "none",
    ),
    _error_rate("fpr", formulas.false_positive_rate, "the share of the irrelevant items in {top}", "needed"),
    Family(
        "accuracy",
        formulas.accuracy,
        "the share of all items that are rightly in or out of {top}",
        "needed",
        needs_collection=True,
    ),
    _count("tp", formulas.true_positives, "the relevant items in {top}"),
    _count("fp", formulas.false_positives, "the other items in {top}", lower_is_better=True),
    _count("fn", formulas.false_negatives, "the relevant items not in {top}", lower_is_better=True),
    _count("tn", formulas.true_negatives, "the irrelevant items not in {top}", needs_collection=True),
)
DEFAULT_METRICS = ("ndcg@10", "p@10", "r@10", "rr@10")
_BY_NAME = {name: family for family in FAMILIES for name in (family.name, *family.aliases)}


@dataclass(frozen=True)
class Metric:
    family: Family
    k: int | None
    min_grade: float | None = None
    """The lowest relevant grade, where this metric has its own."""

    @property
    def name(self) -> str:
        grade = "" if self.min_grade is None else f"(rel={self.min_grade:g})"
        return f"{self.family.name}{grade}" if self.k is None else f"{self.family.name}{grade}@{self.k}"

    def meaning(self, n_exact: int | None = None) -> str:
        """In plain words. `n_exact` is the number of exact neighbours, if those are what is relevant."""
        words = self.family.meaning.format(top="the list" if self.k is None else f"the first {self.k:,}")
        if n_exact is not None:
            exact = f"the {n_exact:,} true neighbours" if n_exact > 1 else "the true neighbours"
            words = words.replace("the relevant items", exact).replace("found in", "among")
            words += "" if exact in words else f", with {exact} as relevant"
        return f"{words}; lower is better" if self.family.lower_is_better else words

    @property
    def sign(self) -> int:
        """Times this, larger is better."""
        return -1 if self.family.lower_is_better else 1

    def __call__(self, hits: Hits) -> Floats:
        # A cutoff within the number of relevant items cannot hold more hits than that.
        hits = hits if self.k and (self.k <= hits.n_relevant).all() else hits.capped
        return self.family.formula(hits) if self.k is None else self.family.formula(hits, self.k)


def parse_metric(text: object) -> Metric:
    """From `ndcg@10`, trec_eval's `ndcg_cut_10`, MTEB's `ndcg_at_10` or ir_measures' `P(rel=2)@10`."""
    spelled, grade = _without_parameters(str(text).strip().lower())
    if spelled in _BY_NAME and _BY_NAME[spelled].cutoff == "none":
        return Metric(_BY_NAME[spelled], None, grade)
    name, *cutoff = re.split(r"\s*(?:_at_|[@_.])\s*([0-9]{1,18})$", spelled)
    family = _BY_NAME.get(name.partition("@")[0])
    if family is None:
        raise unknown("metric", name, _BY_NAME)
    k = int(cutoff[0]) if cutoff else None
    if family.cutoff == "none" and (cutoff or "@" in name):
        raise InputError(f"The metric {family.name} takes no cutoff. Write {family.name}, not {text}.")
    if k == 0 or "@" in name or (k is None and (family.cutoff == "needed" or name.endswith("_cut"))):
        raise InputError(f"The metric {text} needs a cutoff of at least 1, as in {family.name}@10.")
    refuse_past(MAX_ITEMS, k or 0, "ranks", f"The metric {text}")
    return Metric(family, k, grade)


def _without_parameters(text: str) -> tuple[str, float | None]:
    """The name and cutoff, and the grade of `(rel=...)`, which is the one parameter that there is."""
    if not (match := re.fullmatch(r"([^()]*)\((.*)\)([^()]*)", text)):
        return text, None
    grade = re.fullmatch(r"\s*rel\s*=\s*([0-9]{1,9}(?:\.[0-9]+)?)\s*", match[2])
    if not grade or not float(grade[1]) or match[1].strip() in ("ndcg", "judged"):
        raise InputError(
            f"The metric {text!r} has a parameter that rankwise lacks. Only rel= is known, above 0 as in "
            "P(rel=2)@10, and not for ndcg or judged, which use all grades."
        )
    return match[1].strip() + match[3], float(grade[1])


def parse_metrics(names: object, default: Sequence[str] = DEFAULT_METRICS) -> list[Metric]:
    """From one name, a list, or names with commas between. Each metric comes once."""
    typed = [part for name in as_list(names) for part in re.split(r",(?![^(]*\))", str(name))]
    refuse_past(MAX_METRICS, len(typed), "metrics", "One evaluation")
    return list(dict.fromkeys(map(parse_metric, typed or default)))


def with_decisive_first(metrics: Sequence[Metric]) -> list[Metric]:
    """No verdict may rest on a count, so the first other metric goes first, or else the precision."""
    precision = replace(metrics[0], family=_BY_NAME["p"])
    first = next((metric for metric in metrics if not metric.family.is_count), precision)
    return list(dict.fromkeys([first, *metrics]))
