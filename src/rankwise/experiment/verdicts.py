"""A candidate's verdicts on agreement and quality, and the rule for the one on agreement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Array, Floats
from rankwise.data.candidate import Candidate
from rankwise.stats.bounds import lower_bound, queries_needed, reaches_with
from rankwise.stats.query_sample import QuerySample

# A mean of exact fractions can miss a threshold that it equals on paper by a few last bits.
ROUNDING = 1e-9


@dataclass(frozen=True)
class DegreeVerdict:
    """A candidate against the baseline. Where there is no degree, the numbers are NaN."""

    verdict: str | None = None
    """same, different or undecided."""
    degree: float = math.nan
    overlap: float = math.nan
    at_least: float = math.nan
    at_most: float = math.nan
    queries_needed: int | None = None

    @property
    def is_identical(self) -> bool:
        """Whether the two lists are equal on every query."""
        return self.degree == 1 and self.overlap == 1


@dataclass(frozen=True)
class Verdict:
    measure: str
    agreement: str | None
    """same, different or undecided; None where there is no degree."""
    quality: str | None
    """better, as_good, worse or undecided; None without ground truth."""
    bytes: int | None
    disk_bytes: int | None
    degree_bound: float
    """What the degree with the baseline is shown to reach."""
    query_ms: float | None = None

    @classmethod
    def of(cls, candidate: Candidate, degree: DegreeVerdict, quality: str | None = None) -> "Verdict":
        cost = candidate.cost
        sizes = cost.bytes, cost.disk_bytes
        return cls(candidate.name, degree.verdict, quality, *sizes, degree.at_least, cost.query_ms)


@dataclass(frozen=True)
class Recommendation:
    measure: str | None
    """None when nothing can be recommended."""
    reason: str
    """Whole sentences. They follow "Keep NAME." or "Take NAME.", or else open with the doubt."""
    contenders: tuple[str, ...] = ()
    """The best mean first, and then all that are not significantly below it."""
    promising: str | None = None
    """The cheapest undecided candidate that would be taken if it passed."""
    shown: bool = False
    """Whether every other candidate is significantly worse, dearer or the same."""
    incumbent: str | None = None
    """The candidate that the user is taken to have today, if any."""


def count_tests(candidates: Sequence[Candidate], certain: Array) -> int:
    """How many claims share the 5% of error. `certain` marks the reference and its proved equivalents."""
    return max(1, sum(not (each.is_random or known) for each, known in zip(candidates, certain, strict=True)))


def agreement_verdict(at_least: float, at_most: float, threshold: float) -> str | None:
    if math.isnan(at_least):
        return None
    if at_least >= threshold - ROUNDING:
        return "same"
    return "different" if at_most < threshold - ROUNDING else "undecided"


def judge_agreement(
    degrees: Floats,
    overlaps: Floats,
    candidates: Sequence[Candidate],
    certain: Array,
    sample: QuerySample,
    threshold: float,
    seed: int,
    sampling_error: Floats | float = 0.0,
) -> list[DegreeVerdict]:
    """From each query's degree and overlap with the baseline, as queries × candidates.

    `certain` marks the baseline, and those that are proved equivalent to it and differ on no query.
    `sampling_error` widens the bounds of degrees that come from a sample of the items.
    """
    values = sample.distinct(degrees)
    n_tests = count_tests(candidates, certain)
    # An upper bound on the degree is 1 less a lower bound on 1 − degree.
    both = np.hstack([values, 1 - values])
    means = degrees.mean(axis=0)
    centres = both.mean(axis=0).reshape(2, -1)
    bounds = lower_bound(both, 0, seed, n_tests).reshape(2, -1)
    bounds = np.maximum(centres - np.hypot(centres - bounds, sampling_error), 0)
    # Copies of queries count in `means` but not in `values`. A verdict must be true of both.
    at_least, short_of_one = np.where(certain, [[1], [0]], np.minimum(bounds, [means, 1 - means]))
    verdicts = []
    for at, (low, high) in enumerate(zip(at_least.tolist(), (1 - short_of_one).tolist(), strict=True)):
        verdict = agreement_verdict(low, high, threshold)
        needed = None
        if verdict == "undecided":
            same = reaches_with(values[:, at], 0, threshold, n_tests)
            different = reaches_with(1 - values[:, at], 0, 1 - threshold, n_tests)
            needed = sample.to_ask_for(queries_needed(len(values), same, different))
        degree = float(degrees[:, at].mean())
        overlap = float(overlaps[:, at].mean())
        verdicts.append(DegreeVerdict(verdict, degree, overlap, low, high, needed))
    return verdicts
