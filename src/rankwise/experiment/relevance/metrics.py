"""The metrics: a formula and a row each. A formula gives the exact mean over the orders within ties.

In the comments a tie has m items, r of them relevant, below t items of which c are relevant.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from rankwise.checks import as_list
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.errors import InputError, unknown
from rankwise.experiment.relevance.hits import Hits
from rankwise.experiment.relevance.judgments import discounts
from rankwise.limits import MAX_ITEMS, MAX_METRICS, refuse_past


def ratio(numerator: Array, denominator: Array, otherwise: float = 0.0) -> Floats:
    result = np.full(len(numerator), otherwise)
    np.divide(numerator, denominator, out=result, where=denominator > 0)
    return result


def true_positives(hits: Hits, k: int | Ints) -> Floats:
    return hits.total(hits.relevant * hits.within(k) / hits.sizes)


def false_positives(hits: Hits, k: int) -> Floats:
    return np.minimum(hits.lengths, k) - true_positives(hits, k)


def false_negatives(hits: Hits, k: int) -> Floats:
    return hits.n_relevant - true_positives(hits, k)


def true_negatives(hits: Hits, k: int) -> Floats:
    return hits.n_irrelevant - false_positives(hits, k)


def precision(hits: Hits, k: int) -> Floats:
    return true_positives(hits, k) / k


def recall(hits: Hits, k: int) -> Floats:
    return ratio(true_positives(hits, k), hits.n_relevant)


def f1(hits: Hits, k: int) -> Floats:
    return 2 * true_positives(hits, k) / (k + hits.n_relevant)


def r_precision(hits: Hits) -> Floats:
    return ratio(true_positives(hits, hits.n_relevant[hits.owners]), hits.n_relevant)


def judged(hits: Hits, k: int) -> Floats:
    shown = np.minimum(hits.lengths, k)
    return ratio(
        shown if hits.judgments.exhaustive else hits.total(hits.graded * hits.within(k) / hits.sizes), shown
    )


def false_positive_rate(hits: Hits, k: int) -> Floats:
    return ratio(min(k, hits.n_items) - true_positives(hits, k), hits.n_irrelevant, np.nan)


def accuracy(hits: Hits, k: int) -> Floats:
    found = true_positives(hits, k)
    rightly_out = hits.n_irrelevant - (min(k, hits.n_items) - found)
    return ratio(found + rightly_out, hits.n_items + hits.n_outside, np.nan)


def _over_ranks(weight: Callable[[Array], Floats], above: Ints, count: Ints) -> Floats:
    """The sum of `weight` over the `count` ranks after `above`."""
    sums = weight(above + 1) * count
    if (tied := np.flatnonzero(count > 1)).size:
        last = above[tied] + count[tied]
        running = np.concatenate([[0.0], np.cumsum(weight(np.arange(1, last.max() + 1)))])
        sums[tied] = running[last] - running[above[tied]]
    return sums


def average_precision(hits: Hits, k: int | Ints | None = None) -> Floats:
    # Rank t+j is relevant with chance r/m, and then c+1+(j−1)·slope relevant items stand at or above it.
    count = hits.within(k)
    slope = ratio(hits.relevant - 1, hits.sizes - 1)
    rest = hits.relevant_above + 1 - slope * (hits.above + 1)
    precisions = slope * count + np.where(
        count > 1,
        rest * _over_ranks(lambda rank: 1 / rank, hits.above, count),
        rest * count / (hits.above + 1),
    )
    return ratio(hits.total(precisions * hits.relevant / hits.sizes), hits.n_relevant)


def map_at_r(hits: Hits) -> Floats:
    return average_precision(hits, hits.n_relevant[hits.owners])


def bpref(hits: Hits) -> Floats:
    """As trec_eval's: only judged irrelevant items count against a relevant one, R of them at most."""
    if hits.judgments.exhaustive:
        tied = hits.sizes - hits.relevant
        n_irrelevant = hits.n_irrelevant
        above: Ints = hits.above - hits.relevant_above
    else:
        tied = hits.graded - hits.relevant
        n_irrelevant = hits.judgments.n_judged_irrelevant[hits.queries]
        above = hits.before(tied)
    most = hits.n_relevant[hits.owners]
    # Of the g irrelevant items in its tie, any number from 0 to g is as likely to come first.
    uncapped = np.clip(most - above, 0, tied + 1)
    against = (uncapped * (above + (uncapped - 1) / 2) + (tied + 1 - uncapped) * most) / (tied + 1)
    shares = 1 - ratio(against, np.minimum(most, n_irrelevant[hits.owners]))
    return ratio(hits.total(hits.relevant * shares), hits.n_relevant)


def ndcg(hits: Hits, k: int | None = None) -> Floats:
    gains = hits.gain / hits.sizes * _over_ranks(discounts, hits.above, hits.within(k))
    return np.minimum(ratio(hits.total(gains), hits.judgments.ideal_gain(hits.queries, k)), 1.0)


def scaled_dcg(hits: Hits, k: int) -> Floats:
    gains = hits.gain / hits.sizes * _over_ranks(discounts, hits.above, hits.within(k))
    best = hits.judgments.top_grade * _over_ranks(discounts, np.zeros(1, np.int64), np.array([k]))[0]
    return hits.total(gains) / float(best)


def _at_first_relevant(hits: Hits, k: int | None, worth: Callable[[Array], Floats]) -> Floats:
    """The mean `worth` of the first relevant item's rank; 0 beyond rank k."""
    count = hits.within(k)
    ties = hits.first((hits.relevant > 0) & (count > 0))
    values = np.zeros(len(hits.queries))
    values[hits.owners[ties]] = worth(hits.above[ties] + 1)
    for tie in ties[hits.relevant[ties] < hits.sizes[ties]]:
        m = int(hits.sizes[tie])
        r = int(hits.relevant[tie])
        # The chance of 40·m/r misses in a row is below e⁻⁴⁰.
        misses = np.arange(min(count[tie], m - r + 1, 40 * m // r))
        none_yet = np.cumprod(1 - r / (m - misses))
        values[hits.owners[tie]] = np.sum(-np.diff(none_yet, prepend=1) * worth(hits.above[tie] + 1 + misses))
    return values


def reciprocal_rank(hits: Hits, k: int | None = None) -> Floats:
    return _at_first_relevant(hits, k, lambda rank: 1 / rank)


def success(hits: Hits, k: int) -> Floats:
    return _at_first_relevant(hits, k, lambda rank: np.ones(len(rank)))


def _rank_sum(hits: Hits) -> Floats:
    """Returns each query's sum of the relevant items' ranks. Those that the collection lacks rank last."""
    outside = hits.n_outside * (hits.n_items + (hits.n_outside + 1) / 2)
    return hits.total(hits.relevant * (hits.above + (hits.sizes + 1) / 2)) + outside


def _swapped_pairs(hits: Hits) -> Floats:
    """Pairs of an irrelevant item above a relevant one."""
    return _rank_sum(hits) - hits.n_relevant * (hits.n_relevant + 1) / 2


def auc(hits: Hits) -> Floats:
    return 1 - ratio(_swapped_pairs(hits), hits.n_relevant * hits.n_irrelevant, np.nan)


def normalised_rank(hits: Hits) -> Floats:
    return ratio(_rank_sum(hits), (hits.n_items + hits.n_outside) * hits.n_relevant, np.nan)


def corrected_rank(hits: Hits) -> Floats:
    return ratio(_swapped_pairs(hits), (hits.n_items + hits.n_outside) * hits.n_relevant, np.nan)


def equal_error_rate(hits: Hits) -> Floats:
    # FP/N + TP/R − 1 rises along the list and is 0 at the point sought; times N·R it is a whole number.
    positives = hits.n_relevant[hits.owners]
    negatives = hits.n_irrelevant[hits.owners]
    before = (hits.above - hits.relevant_above) * positives + (hits.relevant_above - positives) * negatives
    rise = (hits.sizes - hits.relevant) * positives + hits.relevant * negatives
    missed = hits.n_relevant - hits.total(hits.relevant * np.clip(ratio(-before, rise), 0, 1))
    return ratio(missed, np.where(hits.n_irrelevant > 0, hits.n_relevant, 0), np.nan)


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


def _from_passages(hits: Hits, k: int) -> Floats:
    raise NotImplementedError("`Evidence` computes this from the chunks that were retrieved, not from hits.")


EVIDENCE = Family(
    "evidence", _from_passages, "the share of the evidence that lies in {top} characters retrieved", "needed"
)
DEFAULT_EVIDENCE = "evidence@4000"

FAMILIES = (
    EVIDENCE,
    Family("ndcg", ndcg, "how high the relevant items stand in {top}", "optional", ("ndcg_cut",)),
    Family(
        "sdcg", scaled_dcg, "how good {top} results are, with the higher ranks counting for more", "needed"
    ),
    Family(
        "ap",
        average_precision,
        "the precision at each relevant item in {top}, averaged",
        "optional",
        ("map", "map_cut"),
    ),
    Family(
        "rr",
        reciprocal_rank,
        "1 over the rank of the first relevant item in {top}",
        "optional",
        ("mrr", "recip_rank"),
    ),
    Family("p", precision, "the share of {top} that is relevant", "needed", ("precision",)),
    Family("r", recall, "the share of the relevant items found in {top}", "needed", ("recall",)),
    Family("f1", f1, "the balance of precision and recall in {top}", "needed"),
    Family("success", success, "how often a relevant item is in {top}", "needed", ("hit_rate",)),
    Family("judged", judged, "the share of {top} that has a judgment", "needed"),
    Family(
        "rprec",
        r_precision,
        "the precision at as many results as are relevant",
        "none",
        ("r-precision", "r_precision", "break_even"),
    ),
    Family(
        "map@r",
        map_at_r,
        "the average precision in as many results as are relevant",
        "none",
        ("ap@r", "map_at_r", "mean_average_precision_at_r"),
    ),
    Family("bpref", bpref, "how often relevant items stand above those judged irrelevant", "none"),
    Family(
        "auc",
        auc,
        "how often a relevant item outranks an irrelevant one",
        "none",
        ("roc_auc",),
        needs_collection=True,
    ),
    _error_rate("eer", equal_error_rate, "the error rate where misses and false alarms balance", "none"),
    _error_rate("anr", normalised_rank, "how far down the relevant items stand", "none"),
    _error_rate(
        "anr_corrected",
        corrected_rank,
        "how far below their best place the relevant items stand",
        "none",
    ),
    _error_rate("fpr", false_positive_rate, "the share of the irrelevant items in {top}", "needed"),
    Family(
        "accuracy",
        accuracy,
        "the share of all items that are rightly in or out of {top}",
        "needed",
        needs_collection=True,
    ),
    _count("tp", true_positives, "the relevant items in {top}"),
    _count("fp", false_positives, "the other items in {top}", lower_is_better=True),
    _count("fn", false_negatives, "the relevant items not in {top}", lower_is_better=True),
    _count("tn", true_negatives, "the irrelevant items not in {top}", needs_collection=True),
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
        """Returns the metric in plain words. `n_exact` counts the exact neighbours, if those are relevant."""
        words = self.family.meaning.format(top="the list" if self.k is None else f"the first {self.k:,}")
        if n_exact is not None:
            exact = f"the {n_exact:,} true neighbours" if n_exact > 1 else "the true neighbours"
            words = words.replace("the relevant items", exact).replace("found in", "among")
            words += "" if exact in words else f", with {exact} as relevant"
        return f"{words}; lower is better" if self.family.lower_is_better else words

    @property
    def counts_characters(self) -> bool:
        """Whether its cutoff is a number of characters, and not of results."""
        return self.family.name == EVIDENCE.name

    @property
    def sign(self) -> int:
        """Returns -1 if lower is better, and else 1."""
        return -1 if self.family.lower_is_better else 1

    def __call__(self, hits: Hits) -> Floats:
        # A cutoff within the number of relevant items cannot hold more hits than that.
        hits = hits if self.k and (self.k <= hits.n_relevant).all() else hits.capped
        return self.family.formula(hits) if self.k is None else self.family.formula(hits, self.k)


def parse_metric(text: object) -> Metric:
    """Returns the metric for `ndcg@10`, or as trec_eval, MTEB or ir_measures spell it (`P(rel=2)@10`)."""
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
    if not grade or not float(grade[1]) or match[1].strip() in ("ndcg", "sdcg", "judged", "evidence"):
        raise InputError(
            f"The metric {text!r} has a parameter that rankwise lacks. Only rel= is known, above 0 as in "
            "P(rel=2)@10, and not for ndcg or judged, which use all grades."
        )
    return match[1].strip() + match[3], float(grade[1])


def parse_metrics(names: object, default: Sequence[str] = DEFAULT_METRICS) -> list[Metric]:
    """Returns the distinct metrics for one name, a list, or names with commas between."""
    typed = [part for name in as_list(names) for part in re.split(r",(?![^(]*\))", str(name))]
    refuse_past(MAX_METRICS, len(typed), "metrics", "One evaluation")
    return list(dict.fromkeys(map(parse_metric, typed or default)))


def with_decisive_first(metrics: Sequence[Metric]) -> list[Metric]:
    """Returns the metrics led by the first that is no count, or else by precision: no count may decide."""
    precision = replace(metrics[0], family=_BY_NAME["p"])
    first = next((metric for metric in metrics if not metric.family.is_count), precision)
    return list(dict.fromkeys([first, *metrics]))
