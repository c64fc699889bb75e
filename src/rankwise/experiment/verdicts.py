"""The verdicts on a candidate: whether it gives the same results as a reference, and as good ones."""

import math
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from rankwise.data.arrays import Array, Floats
from rankwise.data.candidate import Candidate
from rankwise.experiment.criterion import ROUNDING, Criterion, count_tests
from rankwise.experiment.relevance.metrics import Metric
from rankwise.experiment.trial import Trial
from rankwise.stats.bounds import Z_POWER, deviation
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.resampling import ALPHA, bootstrap_interval, holm, permutation_test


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
    total_bytes: int | None = None
    """With chunks: of the whole index."""
    tokens: int | None = None
    """With chunks: about how many a model reads to embed them."""

    @classmethod
    def of(cls, candidate: Candidate, degree: DegreeVerdict, quality: str | None = None) -> "Verdict":
        cost = candidate.cost
        sizes = cost.bytes, cost.disk_bytes
        return cls(
            candidate.name,
            degree.verdict,
            quality,
            *sizes,
            degree.at_least,
            cost.query_ms,
            cost.total_bytes,
            cost.tokens,
        )


def agreement_verdict(at_least: float, at_most: float, threshold: float) -> str | None:
    if math.isnan(at_least):
        return None
    if at_least >= threshold - ROUNDING:
        return "same"
    return "different" if at_most < threshold - ROUNDING else "undecided"


@dataclass(frozen=True, kw_only=True)
class Difference:
    """A candidate's mean of a metric, less the reference's."""

    measure: str
    mean: float
    low: float
    high: float
    p: float
    """Holm-corrected; NaN for the reference itself."""
    quality: str
    queries_needed: int | None
    """About how many queries give an undecided verdict an 80% chance of a decision."""
    bound: float
    """The worst that the difference may be: a lower bound, or an upper one where lower is better."""
    hurt: int | None
    """The queries on which it does at most half as well as the reference. A sample of grades cannot tell."""
    helped: int | None


def qualities_of(p: Floats, gains: Floats, bounds: Floats, margin: float) -> Array:
    """Returns the first verdict on quality that fits each corrected p-value, mean gain and lower bound."""
    fits = {
        "better": (p <= ALPHA) & (gains > ROUNDING),
        "as_good": bounds >= -margin - ROUNDING,
        "worse": (p <= ALPHA) & (gains < -margin - ROUNDING),
    }
    return np.select(list(fits.values()), list(fits), "undecided")


def is_hurt(values: Floats, reference: Floats, sign: int) -> Array:
    """Returns where the values are at most half as good as the reference. `sign` is -1 if lower is better."""
    smaller, larger = (values, reference)[::sign]
    mask: Array = (larger > 0) & (smaller <= larger / 2 + ROUNDING)
    return mask


def judge_agreement(
    trials: Sequence[Trial],
    certain: Array,
    sample: QuerySample,
    threshold: float,
    seed: int,
    sampling_error: Floats | float = 0.0,
) -> list[DegreeVerdict]:
    """Returns the verdict on each trial's "degree" and "overlap" with a reference.

    `certain` marks the reference, and those that are proved equivalent to it and differ on no query.
    `sampling_error` widens the bounds of degrees that come from a sample of the items.
    """
    same = Criterion(
        "degree", threshold, sample, seed, count_tests([each.candidate for each in trials], certain)
    )
    # An upper bound on the degree is 1 less a lower bound on 1 − degree.
    different = replace(same, target=1 - threshold)
    opposites = [replace(trial, values={"degree": 1 - trial.values["degree"]}) for trial in trials]
    means = same.means([*trials, *opposites]).reshape(2, -1)
    bounds = same.bounds([*trials, *opposites]).reshape(2, -1)
    bounds = np.maximum(means - np.hypot(means - bounds, sampling_error), 0)
    at_least, short_of_one = np.where(certain, [[1], [0]], bounds).tolist()
    verdicts = []
    for trial, opposite, low, short in zip(trials, opposites, at_least, short_of_one, strict=True):
        verdict = agreement_verdict(low, 1 - short, threshold)
        needed = None
        if verdict == "undecided":
            needed = same.queries_needed([trial], different.would_pass_with(opposite))
        degree, overlap = (float(trial.values[name].mean()) for name in ("degree", "overlap"))
        verdicts.append(DegreeVerdict(verdict, degree, overlap, low, 1 - short, needed))
    return verdicts


@dataclass(frozen=True, eq=False)
class PairedTrials:
    """Trials on the same queries, any two of which can be compared on one metric."""

    trials: Sequence[Trial]
    metric: Metric
    margin: float
    all_queries: QuerySample
    seed: int = 0
    equivalent: Set[tuple[int, int]] = frozenset()
    """The pairs, in both orders, that are proved equivalent and differ on no query."""
    _p_values: dict[int, Floats] = field(default_factory=dict)
    """By reference. Copies with another margin share them."""

    @cached_property
    def candidates(self) -> Sequence[Candidate]:
        return [trial.candidate for trial in self.trials]

    @cached_property
    def values(self) -> Floats:
        """Returns the metric's values as queries × candidates."""
        return np.column_stack([trial.values[self.metric.name] for trial in self.trials])

    @cached_property
    def sample(self) -> QuerySample:
        return self.all_queries.take(self.trials[0].queries)

    @property
    def signed_means(self) -> Floats:
        """The means, signed so that larger is better. Equivalent measures differ in the last bits at most."""
        return np.asarray(np.round(self.metric.sign * self.values.mean(axis=0), 12))

    def against(self, reference: int) -> list[Difference]:
        """Returns each trial's difference from the one at `reference`, with its verdict."""
        sign = self.metric.sign
        criterion = self._criterion(reference)
        own = self.values[:, [reference]]
        means = (self.values - own).mean(axis=0)
        low, high = bootstrap_interval(self.values - own, self.seed)
        gains = criterion.distinct_values(self.trials)
        p = self._tested(reference)
        bounds = np.where(self._certain(reference), 0.0, criterion.bounds(self.trials))
        # Copies of queries count in `means` but not in `gains`. A verdict must be true of both.
        nearer_to_0 = np.median([sign * means, gains.mean(axis=0), np.zeros(len(p))], axis=0)
        qualities = qualities_of(p, nearer_to_0, bounds, self.margin).tolist()
        hurt = is_hurt(self.values, own, sign).sum(axis=0)
        helped = is_hurt(own, self.values, sign).sum(axis=0)
        return [
            Difference(
                measure=trial.candidate.name,
                mean=float(means[at]),
                low=float(low[at]),
                high=float(high[at]),
                p=float(p[at]),
                quality=qualities[at],
                queries_needed=criterion.queries_needed(
                    [trial], self._would_be_significant_with(gains[:, at])
                )
                if qualities[at] == "undecided"
                else None,
                bound=float(sign * bounds[at] + 0.0),
                hurt=int(hurt[at]),
                helped=int(helped[at]),
            )
            for at, trial in enumerate(self.trials)
        ]

    def significantly_below(self, reference: int) -> Array:
        """Returns, for each trial, whether it is significantly worse than the one at `reference`."""
        gains = self._criterion(reference).distinct_values(self.trials)
        below: Array = (self._tested(reference) <= ALPHA) & (gains.mean(axis=0) < 0)
        return below

    def _certain(self, reference: int) -> Array:
        return np.array(
            [at == reference or (at, reference) in self.equivalent for at in range(len(self.trials))]
        )

    def _criterion(self, reference: int) -> Criterion:
        n_tests = count_tests(self.candidates, self._certain(reference))
        name = self.metric.name
        return Criterion(
            name, -self.margin, self.all_queries, self.seed, n_tests, self.trials[reference], self.metric.sign
        )

    def _tested(self, reference: int) -> Floats:
        """Returns each trial's p-value against the reference, after Holm's correction. Its own is NaN."""
        others = np.arange(len(self.trials)) != reference
        p = np.full(len(self.trials), np.nan)
        if others.any() and reference not in self._p_values:
            gains = self._criterion(reference).distinct_values(self.trials)
            p[others] = holm(permutation_test(gains[:, others], self.seed))
        return self._p_values.setdefault(reference, p)

    def _would_be_significant_with(self, gains: Floats) -> Callable[[int], bool]:
        """Returns a test of whether n queries like these have an 80% chance of `better` or `worse`."""
        mean = float(gains.mean())
        spread = deviation(gains)
        z = NormalDist().inv_cdf(1 - ALPHA / 2 / (len(self.trials) - 1))

        def is_significant(n: int) -> bool:
            error = spread / n**0.5
            is_clear = abs(mean) > (z + Z_POWER) * error + ROUNDING
            return is_clear and (mean > 0 or mean + Z_POWER * error < -self.margin)

        return is_significant
