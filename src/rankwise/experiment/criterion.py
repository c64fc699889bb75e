"""The criterion: the one place where per-query values become a bound, and a bound a claim of safety."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Array, Floats
from rankwise.data.candidate import Candidate
from rankwise.experiment.trial import Trial
from rankwise.stats.bounds import deviation, lower_bound, queries_needed, reaches_with, rough_bound
from rankwise.stats.query_sample import QuerySample

# A mean of exact fractions can miss a threshold that it equals on paper by a few last bits.
ROUNDING = 1e-9
# In standard errors: how far the queries so far may understate the mean of all.
_DOUBT = 2.5


@dataclass(frozen=True, eq=False)
class Criterion:
    """A trial passes if its true mean of `metric` is shown to reach `target`, with 95% confidence.

    With a `reference`, it is the mean gain over that trial that must, so the target is minus the margin.
    Trials that are judged together, and the reference, must have the same queries in the same order.
    """

    metric: str
    target: float
    sample: QuerySample
    """Of all queries, by their codes."""
    seed: int
    n_tests: int = 1
    """How many claims share the 5% of error. Every trial that might be run counts, whether it is or not."""
    reference: Trial | None = None
    sign: int = 1
    """-1 where lower is better."""

    def bounds(self, trials: Sequence[Trial]) -> Floats:
        """Returns what each trial's true mean, or mean gain, is shown to reach."""
        values, worst = self._evidence(trials)
        # Copies of a query are no further evidence, but the means count them, and no bound may pass its mean.
        bounds: Floats = np.minimum(lower_bound(values, worst, self.seed, self.n_tests), self.means(trials))
        return bounds

    def passes(self, bound: float) -> bool:
        return bool(bound >= self.target - ROUNDING)

    def means(self, trials: Sequence[Trial]) -> Floats:
        """Returns each trial's mean, or its mean gain over the reference."""
        # Column by column, which gives the same last bits as `Trial.mean`.
        return np.array([column.mean() for column in self._values(trials).T])

    def distinct_values(self, trials: Sequence[Trial]) -> Floats:
        """Returns the values or gains as distinct queries × trials."""
        return self.sample_of(trials[0]).distinct(self._values(trials))

    def sample_of(self, trial: Trial) -> QuerySample:
        """Returns the sample of those of a trial's queries that count."""
        return self.sample.take(trial.queries[self._graded])

    def queries_needed(self, trials: Sequence[Trial], *other_ways: Callable[[int], bool]) -> int | None:
        """Returns about how many queries give one of the trials an 80% chance to pass, or None if none would.

        Each of `other_ways` says whether so many queries would decide the matter otherwise.
        """
        ways = [self.would_pass_with(trial) for trial in trials]
        sample = self.sample_of(trials[0])
        return sample.to_ask_for(queries_needed(sample.n_distinct, *ways, *other_ways))

    def would_pass_with(self, trial: Trial, slack: float = 0.0) -> Callable[[int], bool]:
        """Returns a test of whether n queries like the trial's have an 80% chance to pass, less `slack`."""
        values, worst = self._evidence([trial])
        return reaches_with(values[:, 0], worst[0], self.target - slack, self.n_tests)

    # The three guesses below only decide what to try next. A wrong one costs time, and never safety.

    def looks_safe(self, trials: Sequence[Trial]) -> list[bool]:
        """Returns a quick guess at whether each trial would pass."""
        values, worst = self._evidence(trials)
        return [rough_bound(*each, self.n_tests) >= self.target for each in zip(values.T, worst, strict=True)]

    def may_pass_when_finished(self, so_far: Floats) -> bool:
        """Returns whether a trial with these values may still pass, once it has had all queries."""
        n = len(self.sample.groups)
        doubt = _DOUBT * deviation(so_far) * (1 / len(so_far) - 1 / n) ** 0.5
        # Halfway from the mean to its bound, since the formula for that is rough.
        hoped = (so_far.mean() + rough_bound(np.resize(so_far, n), 0.0, self.n_tests)) / 2
        return bool(hoped + doubt >= self.target)

    def may_pass_by_estimate(self, estimates: Floats) -> bool:
        """Returns whether a trial may pass whose values were estimated, for some queries, as these."""
        target = self.target - _DOUBT * deviation(estimates) / len(estimates) ** 0.5
        return reaches_with(estimates, 0, target, self.n_tests)(self.sample.n_distinct)

    @property
    def _graded(self) -> Array | slice:
        """Returns an index of the queries that count: those on which the reference has a value."""
        return ~np.isnan(self.reference.values[self.metric]) if self.reference else slice(None)

    def _values(self, trials: Sequence[Trial]) -> Floats:
        values = np.column_stack([trial.values[self.metric] for trial in trials])
        if self.reference:
            values = self.sign * (values - self.reference.values[self.metric][:, None])
        return values[self._graded]

    def _evidence(self, trials: Sequence[Trial]) -> tuple[Floats, Floats]:
        """Returns `distinct_values`, and each trial's value on the bad query that the bound imagines."""
        values = self.distinct_values(trials)
        if not self.reference:
            return values, np.zeros(len(trials))
        own = self.sample_of(self.reference).distinct(self.reference.values[self.metric][self._graded, None])
        return values, unseen_loss(values, own if self.sign > 0 else 1 - own)


def unseen_loss(gains: Floats, reference: Floats) -> Floats:
    """Returns the imagined query's gain in each column: a typical value lost whole, or the worst gain seen.

    `reference` holds the values that `gains` are counted from, 0 at worst, in one column or one for each.
    Only a query above 0 can fail, so only those are typical. With none, a query may lose all that there is.
    """
    can_fail = np.count_nonzero(reference > ROUNDING, axis=0)
    typical = np.where(can_fail > 0, reference.sum(axis=0) / np.maximum(can_fail, 1), 1.0)
    # Where queries are seen to fail whole, those seen may by luck be the ones with little to lose. Weighing
    # each value by its size gives the one from which a lost point typically comes.
    fails_whole = ((reference > ROUNDING) & (reference + gains <= ROUNDING)).any(axis=0)
    by_size = (reference**2).sum(axis=0) / np.maximum(reference.sum(axis=0), ROUNDING)
    typical = np.where(fails_whole, by_size, typical)
    losses: Floats = np.minimum(-typical, gains.min(axis=0))
    return losses


def default_margin(baseline_mean: float) -> float:
    """Returns the loss that counts as none, unless the user says otherwise."""
    return min(0.01, 0.03 * baseline_mean)


def count_tests(candidates: Sequence[Candidate], certain: Array) -> int:
    """Returns how many claims share the 5% of error. `certain` marks those that need no test."""
    return max(1, sum(not (each.is_random or known) for each, known in zip(candidates, certain, strict=True)))
