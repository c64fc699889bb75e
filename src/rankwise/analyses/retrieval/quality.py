"""Whether a candidate is better than the baseline, as good, or worse; and which one to take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rankwise.analyses.retrieval.metrics import Metric
from rankwise.data.arrays import Array, Floats
from rankwise.data.candidate import Candidate
from rankwise.stats.intervals import Z, bootstrap_interval
from rankwise.stats.paired import ALPHA, holm, permutation_test
from rankwise.stats.verdicts import NOTHING_TO_TAKE, ROUNDING, Recommendation, cheapest, saving

# Even if all favour one side, fewer differences than this have p above 0.05, and no 95% interval.
FEWEST_QUERIES = 6
FEW_QUERIES = 30


@dataclass(frozen=True, kw_only=True)
class Difference:
    """A candidate's mean of the first metric, less the baseline's."""

    measure: str
    mean: float
    low: float
    high: float
    p: float
    """Holm-corrected; NaN for the baseline itself."""
    quality: str
    queries_needed: int | None
    """About how many queries would settle an undecided verdict, were the difference to stay as it is."""


def default_margin(baseline_mean: float) -> float:
    return min(0.01, 0.03 * baseline_mean)


def hold_against(
    values: Floats, baseline: int, names: Sequence[str], metric: Metric, margin: float, seed: int
) -> list[Difference]:
    """From the per-query values of one metric, as queries × candidates."""
    differences = values - values[:, [baseline]]
    means = differences.mean(axis=0)
    low, high = bootstrap_interval(differences, seed)
    others = np.arange(len(names)) != baseline
    p = np.full(len(names), np.nan)
    if others.any():
        p[others] = holm(permutation_test(differences[:, others], seed))
    gains = metric.sign * means
    qualities = np.select(
        [
            (p <= ALPHA) & (gains > ROUNDING),
            ~others | _as_good(metric.sign * differences, margin, seed),
            (p <= ALPHA) & (gains < -ROUNDING),
        ],
        ["better", "as_good", "worse"],
        "undecided",
    ).tolist()
    needed = [
        _queries_needed(len(values), gain, width, margin, len(names) - 1) if quality == "undecided" else None
        for gain, width, quality in zip(gains, high - low, qualities, strict=True)
    ]
    return [
        Difference(
            measure=name,
            mean=float(means[index]),
            low=float(low[index]),
            high=float(high[index]),
            p=float(p[index]),
            quality=quality,
            queries_needed=needed[index],
        )
        for index, (name, quality) in enumerate(zip(names, qualities, strict=True))
    ]


def _as_good(gains: Floats, margin: float, seed: int) -> Array:
    """Whether each column's interval excludes a loss beyond the margin."""
    if len(gains) < FEWEST_QUERIES:
        return np.asarray((np.abs(gains) <= ROUNDING).all(axis=0))
    return bootstrap_interval(gains, seed)[0] >= -margin - ROUNDING


def _queries_needed(n: int, gain: float, width: float, margin: float, n_tests: int) -> int | None:
    """An interval narrows as 1/√n, until it clears either the margin or, corrected, zero."""
    room = max(gain + margin, abs(gain) * Z / NormalDist().inv_cdf(1 - ALPHA / 2 / n_tests))
    if room <= ROUNDING:
        return None
    # The width of few queries' interval is too rough to promise that few more will do.
    needed = math.ceil(max(n * (width / 2 / room) ** 2, 1.1 * n, FEW_QUERIES))
    step = 10 ** max(0, len(str(needed)) - 2)
    return int(-(-needed // step) * step)


def recommend(
    values: Floats,
    baseline: int,
    candidates: Sequence[Candidate],
    qualities: Sequence[str],
    metric: Metric,
    margin: float,
    seed: int,
) -> Recommendation:
    """The cheapest candidate that is as good as the best one."""
    means = values.mean(axis=0)
    eligible = [index for index, candidate in enumerate(candidates) if not candidate.is_random]
    if not eligible:
        return NOTHING_TO_TAKE
    # Equivalent measures differ in the last bits at most, which is no reason to leave the baseline.
    ranked = sorted(eligible, key=lambda index: (-round(metric.sign * means[index], 12), index != baseline))
    best = ranked[0]
    as_good = _as_good(metric.sign * (values - values[:, [best]]), margin, seed)
    chosen = cheapest(candidates, [index for index in ranked if as_good[index]])
    if len(eligible) == 1:
        reason = f"It is the only candidate, with {metric.name} {means[best]:.4f}."
    elif chosen == best:
        reason = f"None has a better {metric.name} ({means[best]:.4f})"
        has_cheaper = cheapest(candidates, ranked) != best
        reason += ", and nothing cheaper is shown to be as good." if has_cheaper else "."
        if best != baseline and qualities[best] != "better":
            reason += f" Its lead over {candidates[baseline].name} could be chance."
    else:
        reason = (
            f"It is as good as the best, {candidates[best].name} ({metric.name} {means[chosen]:.4f} against "
            f"{means[best]:.4f}), with {saving(candidates[chosen], candidates[best])}."
        )
    return Recommendation(candidates[chosen].name, reason)
