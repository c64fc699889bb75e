"""What the grades of a pool's first pairs show about the candidates' differences in sdcg@10.

A query's estimate is Σ w m over all its pairs, plus Σ w (gain − m) / π over the graded ones, where w is a
pair's weight, m its predicted gain and π its chance. That is unbiased however poor the predictions are.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from statistics import NormalDist

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.experiment.criterion import ROUNDING, unseen_loss
from rankwise.experiment.sampling.pool import Pool
from rankwise.experiment.verdicts import qualities_of
from rankwise.stats.bounds import lower_bound
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.resampling import ALPHA, bootstrap_interval, holm, permutation_test

MARGIN = 0.01
_FIRST_LOOK = 30
_GROWTH = 1.25
# Looks so close together mostly err together. By Siegmund's approximation, each adds under this share of its
# own level to the chance of an error.
_SHARE_OF_A_LOOK = 0.45
# As many imagined pairs, which say that hints tell nothing, steady a fit on few grades.
_PRIOR_PAIRS = 1.0


def looks(pool_size: int) -> list[int]:
    """Returns the numbers of grades after which the candidates are tested, before the whole pool is."""
    counts = (round(_FIRST_LOOK * _GROWTH**step) for step in count())
    return list(takewhile(lambda n: n < pool_size, counts))


def level(pool_size: int, n: int) -> float:
    """Returns the significance level after n grades. The whole pool has half of α, and the looks the rest."""
    n_looks = len(looks(pool_size))
    if n >= pool_size:
        return ALPHA / 2 if n_looks else ALPHA
    return ALPHA / 2 / max(1, _SHARE_OF_A_LOOK * n_looks) if n >= _FIRST_LOOK else 0.0


def predicted_gains(queries: Ints, hints: Floats, gains: Floats) -> Floats:
    """Returns each pair's gain by a line through the hints and `gains` of the other queries' first pairs.

    A pair without a hint, which is NaN, gets the mean gain.
    """
    has_hint = ~np.isnan(hints)
    x = np.zeros(len(hints))
    if has_hint.any() and (spread := hints[has_hint].std()):
        x[has_hint] = (hints[has_hint] - hints[has_hint].mean()) / spread
    known = np.flatnonzero(~np.isnan(gains))

    def of_other_queries(values: Floats) -> Floats:
        by_query = np.bincount(queries[known], values, queries.max(initial=0) + 1)
        return np.asarray(by_query.sum() - by_query)

    n = of_other_queries(np.ones(len(known))) + _PRIOR_PAIRS
    mean_x = of_other_queries(x[known]) / n
    mean_y = (of_other_queries(gains[known]) + _PRIOR_PAIRS / 2) / n
    covariance = of_other_queries(x[known] * (gains[known] - 0.5)) / n - mean_x * (mean_y - 0.5)
    variance = (of_other_queries(x[known] ** 2) + _PRIOR_PAIRS) / n - mean_x**2
    slope = covariance / variance
    predicted: Floats = np.clip(mean_y[queries] + slope[queries] * (x - mean_x[queries]), 0, 1)
    return predicted


@dataclass(frozen=True, eq=False)
class SampledGrades:
    """The gains of the pool's first pairs. A NaN is a pair that was skipped, and may have any gain."""

    pool: Pool
    gains: Floats
    hints: Floats
    """An assistant's, for all pairs; NaN where there is none."""
    queries: QuerySample
    seed: int = 0
    is_last: bool = False
    """Whether no more grades will come, so that a bound may rest on estimates."""

    @property
    def n(self) -> int:
        return len(self.gains)

    @property
    def is_whole(self) -> bool:
        return self.n >= self.pool.size

    @cached_property
    def _predicted(self) -> Floats:
        size = self.pool.size
        return predicted_gains(self.pool.queries[:size], self.hints[:size], self.gains)

    def _by_query(self, per_pair: Floats) -> Floats:
        """Returns queries × columns, from the first pairs × columns."""
        queries = self.pool.queries[: len(per_pair)]
        sums = [np.bincount(queries, column, len(self.queries.groups)) for column in per_pair.T]
        return np.column_stack(sums).astype(np.float64)

    def _differences(self, reference: int) -> Floats:
        weights = self.pool.weights[: self.pool.size]
        differences: Floats = weights - weights[:, [reference]]
        return differences

    def estimates(self, weights: Floats, skipped: Floats | None = None) -> Floats:
        """Returns each query's estimate of Σ weight × gain.

        Skipped pairs get these gains, or the predicted.
        """
        predicted = self._predicted[:, None]
        first = predicted[: self.n]
        gains = np.where(
            np.isnan(self.gains[:, None]), first if skipped is None else skipped, self.gains[:, None]
        )
        corrections = weights[: self.n] * (gains - first) / self.pool.chances(self.n)[:, None]
        return self._by_query(weights * predicted) + self._by_query(corrections)

    def values(self) -> Floats:
        """Returns the estimated sdcg@10 as queries × candidates, with shared results at the top grade."""
        pool = self.pool
        shared = np.bincount(
            pool.queries[pool.size :], pool.weights[pool.size :, 0], len(self.queries.groups)
        )
        values: Floats = self.estimates(pool.weights[: pool.size]) + shared[:, None]
        return values

    def least_gains(self, reference: int, sign: int = 1) -> Floats:
        """Returns each query's estimated lead over the reference × `sign`. Skipped pairs go against it."""
        weights = sign * self._differences(reference)
        return self.estimates(weights, (weights[: self.n] < 0).astype(np.float64))

    def certain_gains(self, reference: int, sign: int = 1) -> Floats:
        """Returns the lead over the reference that each query has, whatever the other pairs' grades are."""
        weights = sign * self._differences(reference)
        gains = np.pad(self.gains, (0, len(weights) - self.n), constant_values=np.nan)[:, None]
        return self._by_query(np.where(np.isnan(gains), np.minimum(weights, 0), weights * gains))

    def p_values(self, reference: int) -> Floats:
        """Returns each candidate's p-value against the reference, corrected for all candidates and looks."""
        others = np.arange(self.pool.weights.shape[1]) != reference
        p = np.minimum(*(self._p_of_a_lead(reference, sign)[others] for sign in (1, -1)))
        corrected = np.full(len(others), np.nan)
        allowed = level(self.pool.size, self.n)
        corrected[others] = np.minimum(holm(p) * ALPHA / allowed, 1) if allowed else 1
        return corrected

    def _p_of_a_lead(self, reference: int, sign: int) -> Floats:
        leads = self.queries.distinct(self.least_gains(reference, sign))
        n = len(leads)
        mean = leads.mean(axis=0)
        if self.is_whole or n < 2:
            return np.where(mean > ROUNDING, permutation_test(leads, self.seed), 1)
        # A lead that the assistant predicts may be made of a few items that it overrates, of which the sample
        # holds none. Their variance is that of a count of rare events, which this term adds.
        weights = sign * self._differences(reference)
        predicted = self.queries.distinct(self._by_query(weights * self._predicted[:, None])).mean(axis=0)
        one_item = self.pool.threshold(self.n) * np.ptp(self._predicted) / len(self.queries.groups)
        variance = leads.var(axis=0, ddof=1) / n + np.clip(predicted, 0, np.abs(mean)) * one_item / 2
        t = np.divide(mean, np.sqrt(variance), out=np.where(mean > ROUNDING, np.inf, 0), where=variance > 0)
        from scipy.special import stdtr

        # No test on so few queries can do better than that of their signs.
        p: Floats = np.clip(2 * stdtr(n - 1, -t), 2.0 ** (1 - min(n, 100)), 1)
        return p

    def intervals(self, reference: int) -> tuple[Floats, Floats]:
        """Returns the ends of each lead's 95% interval, which allows for the looks and for skipped pairs."""
        least, most = (sign * self.least_gains(reference, sign) for sign in (1, -1))
        if self.is_whole:
            return bootstrap_interval(least, self.seed)[0], bootstrap_interval(most, self.seed)[1]
        allowed = level(self.pool.size, self.n)
        if not allowed or len(least) < 2:
            return self.certain_gains(reference).mean(axis=0), -self.certain_gains(reference, -1).mean(axis=0)
        from scipy.special import stdtrit

        t = stdtrit(len(least) - 1, 1 - allowed / 2) / len(least) ** 0.5
        return least.mean(axis=0) - t * least.std(axis=0, ddof=1), most.mean(axis=0) + t * most.std(
            axis=0, ddof=1
        )

    def bounds(self, reference: int, n_tests: int) -> Floats:
        """Returns the lead over the reference that each candidate is shown to have."""
        # These cannot lie above the bounds on the whole pool, so however often they are asked, they add no
        # error.
        certain = self.queries.distinct(self.certain_gains(reference))
        if self.is_whole:
            own = self.values()[:, [reference]]
            return self._bound(certain, unseen_loss(certain, self.queries.distinct(own)), n_tests)
        bounds = self._bound(certain, np.full(certain.shape[1], -1.0), n_tests)
        if self.is_last and self.n >= _FIRST_LOOK:
            leads = self.queries.distinct(self.least_gains(reference))
            worst = np.minimum(leads.min(axis=0), -max(1, self.pool.threshold(self.n)))
            return np.maximum(bounds, self._bound(leads, worst, 2 * n_tests))
        return bounds

    def _bound(self, values: Floats, worst: Floats, n_tests: int) -> Floats:
        bounds: Floats = np.minimum(lower_bound(values, worst, self.seed, n_tests), values.mean(axis=0))
        return bounds

    def qualities(self, reference: int) -> Array:
        """Returns each candidate's verdict against the reference.

        It leaves out the work that cannot change one.
        """
        leads = self.queries.distinct(self.estimates(self._differences(reference))).mean(axis=0)
        bounds = np.where(np.arange(len(leads)) == reference, 0.0, -np.inf)
        may_pass = self.certain_gains(reference).mean(axis=0) >= -MARGIN - ROUNDING
        if self.is_last or (may_pass & (bounds < 0)).any():
            bounds = np.maximum(bounds, self.bounds(reference, len(leads) - 1))
        return qualities_of(self.p_values(reference), leads, bounds, MARGIN)

    def settles(self, baseline: int) -> bool:
        """Returns whether every candidate has a verdict against the baseline and against the leader."""
        leader = int(self.values().mean(axis=0).round(12).argmax())
        for reference in dict.fromkeys([baseline, leader]):
            # No grade can tell identical lists apart.
            differs = np.abs(self._differences(reference)).max(axis=0, initial=0) > ROUNDING
            if (differs & (self.qualities(reference) == "undecided")).any():
                return False
        return True

    def grades_needed(self, reference: int, candidate: int) -> int | None:
        """Returns about how many grades in all would show the present difference; None if no number would."""
        size = self.pool.size
        weights = self._differences(reference)[:, [candidate]]
        leads = self.estimates(weights)[:, 0]
        graded = np.flatnonzero(~np.isnan(self.gains))
        if self.n < _FIRST_LOOK or not len(graded) or len(leads) < 2:
            return min(size, max(_FIRST_LOOK, 2 * self.n))
        spread = np.maximum(np.ptp(self.pool.weights[:size], axis=1), ROUNDING)
        error = np.mean((self.gains - self._predicted[: self.n])[graded] ** 2)

        def from_sampling(n: int) -> float:
            return float(
                error * np.sum(weights[:, 0] ** 2 * np.maximum(self.pool.threshold(n) / spread - 1, 0))
            )

        from_queries = max(0.0, len(leads) * leads.var(ddof=1) - from_sampling(self.n))
        for n in (*looks(size), size):
            z = NormalDist().inv_cdf(1 - level(size, n) / 2 / (self.pool.weights.shape[1] - 1))
            if n > self.n and abs(leads.sum()) > z * (from_queries + from_sampling(n)) ** 0.5:
                return n
        return None
