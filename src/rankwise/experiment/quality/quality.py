"""Whether a candidate is better than a reference, as good, or worse."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from rankwise.data.arrays import Array, Floats
from rankwise.data.candidate import Candidate
from rankwise.experiment.quality.metrics import Metric
from rankwise.experiment.verdicts import ROUNDING, count_tests
from rankwise.stats.bounds import Z_POWER, deviation, lower_bound, queries_needed, reaches_with
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.resampling import ALPHA, bootstrap_interval, holm, permutation_test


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
    hurt: int
    """The queries on which it does at most half as well as the reference."""
    helped: int


def default_margin(baseline_mean: float) -> float:
    return min(0.01, 0.03 * baseline_mean)


def unseen_loss(gains: Floats, reference: Floats) -> Floats:
    """The imagined query's gain in each column: a typical value lost whole, or the largest loss seen.

    `reference` holds the values that `gains` are counted from, 0 at worst, in one column or one for each.
    Only a query above 0 can fail, so only those are typical. With none, a query may lose all that there is.
    """
    can_fail = np.count_nonzero(reference > ROUNDING, axis=0)
    typical = np.where(can_fail > 0, reference.sum(axis=0) / np.maximum(can_fail, 1), 1.0)
    losses: Floats = np.minimum(-typical, gains.min(axis=0))
    return losses


def qualities_of(p: Floats, gains: Floats, bounds: Floats, margin: float) -> Array:
    """From corrected p-values, mean gains and their lower bounds. The first verdict that fits is given."""
    fits = {
        "better": (p <= ALPHA) & (gains > ROUNDING),
        "as_good": bounds >= -margin - ROUNDING,
        "worse": (p <= ALPHA) & (gains < -margin - ROUNDING),
    }
    return np.select(list(fits.values()), list(fits), "undecided")


@dataclass(frozen=True, eq=False)
class PairedValues:
    """One metric's value for every query and candidate, which any two can be compared on."""

    values: Floats
    """Queries × candidates."""
    candidates: Sequence[Candidate]
    metric: Metric
    margin: float
    sample: QuerySample
    seed: int = 0
    equivalent: Set[tuple[int, int]] = frozenset()
    """The pairs, in both orders, that are proved equivalent and differ on no query."""
    _tested: dict[int, Floats] = field(default_factory=dict, init=False)

    @property
    def signed_means(self) -> Floats:
        """The means, signed so that larger is better. Equivalent measures differ in the last bits at most."""
        return np.asarray(np.round(self.metric.sign * self.values.mean(axis=0), 12))

    def against(self, reference: int) -> list[Difference]:
        sign = self.metric.sign
        places = range(len(self.candidates))
        differences = self.values - self.values[:, [reference]]
        means = differences.mean(axis=0)
        (low, high) = bootstrap_interval(differences, self.seed)
        gains = self._gains(reference)
        p = self._p_values(reference)
        certain = np.array([at == reference or (at, reference) in self.equivalent for at in places])
        n_tests = count_tests(self.candidates, certain)
        own = self.values[:, [reference]]
        worst = unseen_loss(gains, own if sign > 0 else 1 - own)
        bounds = np.where(certain, 0.0, lower_bound(gains, worst, self.seed, n_tests))
        # Copies of queries count in `means` but not in `gains`. A verdict must be true of both.
        bounds = np.minimum(bounds, sign * means)
        nearer_to_0 = np.median([sign * means, gains.mean(axis=0), np.zeros(len(p))], axis=0)
        qualities = qualities_of(p, nearer_to_0, bounds, self.margin).tolist()
        hurt, helped = (_halved(self.values, own), _halved(own, self.values))[::sign]
        return [
            Difference(
                measure=self.candidates[at].name,
                mean=float(means[at]),
                low=float(low[at]),
                high=float(high[at]),
                p=float(p[at]),
                quality=qualities[at],
                queries_needed=self._needed(gains[:, at], worst[at], n_tests)
                if qualities[at] == "undecided"
                else None,
                bound=float(sign * bounds[at] + 0.0),
                hurt=int(hurt[at]),
                helped=int(helped[at]),
            )
            for at in places
        ]

    def significantly_below(self, reference: int) -> Array:
        below: Array = (self._p_values(reference) <= ALPHA) & (self._gains(reference).mean(axis=0) < 0)
        return below

    def _gains(self, reference: int) -> Floats:
        return self.sample.distinct(self.metric.sign * (self.values - self.values[:, [reference]]))

    def _p_values(self, reference: int) -> Floats:
        others = np.arange(len(self.candidates)) != reference
        p = np.full(len(self.candidates), np.nan)
        if others.any() and reference not in self._tested:
            p[others] = holm(permutation_test(self._gains(reference)[:, others], self.seed))
        return self._tested.setdefault(reference, p)

    def _needed(self, gains: Floats, worst: float, n_tests: int) -> int | None:
        mean = float(gains.mean())
        spread = deviation(gains)
        z = NormalDist().inv_cdf(1 - ALPHA / 2 / (len(self.candidates) - 1))

        def is_significant(n: int) -> bool:
            error = spread / n**0.5
            return abs(mean) > (z + Z_POWER) * error + ROUNDING and (
                mean > 0 or mean + Z_POWER * error < -self.margin
            )

        is_as_good = reaches_with(gains, worst, -self.margin, n_tests)
        return self.sample.to_ask_for(queries_needed(len(gains), is_as_good, is_significant))


def _halved(values: Floats, reference: Floats) -> Array:
    """For each column: the queries on which it is at most half of a reference that is above 0."""
    counts: Array = ((reference > 0) & (values <= reference / 2 + ROUNDING)).sum(axis=0)
    return counts
