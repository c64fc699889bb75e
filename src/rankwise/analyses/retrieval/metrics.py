"""The metrics by name: one row each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from rankwise.analyses.retrieval import formulas
from rankwise.analyses.retrieval.hits import Hits
from rankwise.checks import as_list
from rankwise.data.arrays import Floats
from rankwise.errors import InputError, unknown
from rankwise.limits import MAX_ITEMS, MAX_METRICS, refuse_past


@dataclass(frozen=True)
class Family:
    name: str
    formula: Callable[..., Floats]
    cutoff: Literal["needed", "optional", "none"]
    aliases: tuple[str, ...] = ()
    lower_is_better: bool = False
    needs_collection: bool = False
    """It counts the items that were not returned, so a truncated list will not do."""


FAMILIES = (
    Family("ndcg", formulas.ndcg, "optional", ("ndcg_cut",)),
    Family("ap", formulas.average_precision, "optional", ("map", "map_cut")),
    Family("rr", formulas.reciprocal_rank, "optional", ("mrr", "recip_rank")),
    Family("p", formulas.precision, "needed", ("precision",)),
    Family("r", formulas.recall, "needed", ("recall",)),
    Family("f1", formulas.f1, "needed"),
    Family("success", formulas.success, "needed", ("hit_rate",)),
    Family("judged", formulas.judged, "needed"),
    Family("rprec", formulas.r_precision, "none", ("r-precision", "r_precision")),
    Family("auc", formulas.auc, "none", ("roc_auc",), needs_collection=True),
    Family("eer", formulas.equal_error_rate, "none", lower_is_better=True, needs_collection=True),
    Family("anr", formulas.normalised_rank, "none", lower_is_better=True, needs_collection=True),
    Family("anr_corrected", formulas.corrected_rank, "none", lower_is_better=True, needs_collection=True),
    Family("fpr", formulas.false_positive_rate, "needed", lower_is_better=True, needs_collection=True),
    Family("accuracy", formulas.accuracy, "needed", needs_collection=True),
)
DEFAULT_METRICS = ("ndcg@10", "p@10", "r@10", "rr@10")
_BY_NAME = {name: family for family in FAMILIES for name in (family.name, *family.aliases)}


@dataclass(frozen=True)
class Metric:
    family: Family
    k: int | None

    @property
    def name(self) -> str:
        return self.family.name if self.k is None else f"{self.family.name}@{self.k}"

    @property
    def sign(self) -> int:
        """Times this, larger is better."""
        return -1 if self.family.lower_is_better else 1

    def __call__(self, hits: Hits) -> Floats:
        return self.family.formula(hits) if self.k is None else self.family.formula(hits, self.k)


def parse_metric(text: object) -> Metric:
    """From `ndcg@10`, or trec_eval's `ndcg_cut_10` or `ndcg_cut.10`, in any letter case."""
    name, *cutoff = re.split(r"\s*[@_.]\s*([0-9]{1,18})$", str(text).strip().lower())
    family = _BY_NAME.get(name.partition("@")[0])
    if family is None:
        raise unknown("metric", name, _BY_NAME)
    k = int(cutoff[0]) if cutoff else None
    if family.cutoff == "none" and (cutoff or "@" in name):
        raise InputError(f"The metric {family.name} takes no cutoff. Write {family.name}, not {text}.")
    if k == 0 or "@" in name or (k is None and (family.cutoff == "needed" or name.endswith("_cut"))):
        raise InputError(f"The metric {text} needs a cutoff of at least 1, as in {family.name}@10.")
    refuse_past(MAX_ITEMS, k or 0, "ranks", f"The metric {text}")
    return Metric(family, k)


def parse_metrics(names: object, default: Sequence[str] = DEFAULT_METRICS) -> list[Metric]:
    """From one name, a list, or names with commas between. Each metric comes once."""
    typed = [part for name in as_list(names) for part in str(name).split(",")]
    refuse_past(MAX_METRICS, len(typed), "metrics", "One evaluation")
    return list(dict.fromkeys(map(parse_metric, typed or default)))
