"""When a form is safe: by the bound on its recall or, with ground truth, on its loss of quality."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.commands.compress.outcome import Graded
from rankwise.commands.compress.trials import Trial
from rankwise.data.arrays import Floats
from rankwise.experiment.quality.quality import unseen_loss
from rankwise.experiment.verdicts import ROUNDING
from rankwise.stats.bounds import deviation, lower_bound, queries_needed, reaches_with, rough_bound
from rankwise.stats.query_sample import QuerySample

# In standard errors: how far a pilot may fall short by chance.
_PILOTS_DOUBT = 2.5


@dataclass(frozen=True, eq=False)
class QualityRule:
    metric: str
    baseline: Floats
    """Exact search's value for each judged query."""
    sample: QuerySample
    margin: float


@dataclass(frozen=True, eq=False)
class Safety:
    target: float
    sample: QuerySample
    n_tests: int
    """Every form and depth that might be tried, since which are tried depends on the queries too."""
    seed: int
    quality: QualityRule | None

    @property
    def deciding_sample(self) -> QuerySample:
        return self.quality.sample if self.quality else self.sample

    def grade(self, trials: Sequence[Trial]) -> list[Graded]:
        if not trials:
            return []
        # Copies of a query are no further evidence, but the means count them and no bound may pass its mean.
        recalls = [trial.recall.mean() for trial in trials]
        bounds = deciding = np.minimum(
            lower_bound(self._recalls(trials), 0, self.seed, self.n_tests), recalls
        )
        values, worst, floor = self._deciding(trials)
        if self.quality:
            gains = [np.mean(np.asarray(trial.quality) - self.quality.baseline) for trial in trials]
            deciding = np.minimum(lower_bound(values, worst, self.seed, self.n_tests), gains)
        return [
            Graded(
                name=trial.name,
                cost=trial.cost,
                fixed_bytes=trial.fixed_bytes,
                recall=float(trial.recall.mean()),
                bound=max(0.0, float(bound)),
                degree=trial.degree,
                safe=bool(decisive >= floor - ROUNDING),
                quality=None if trial.quality is None else float(trial.quality.mean()),
                quality_bound=float(decisive) if self.quality else None,
            )
            for trial, bound, decisive in zip(trials, bounds, deciding, strict=True)
        ]

    def look_safe(self, trials: Sequence[Trial]) -> list[bool]:
        """A quick guess at what `grade` would say, which only steers the search."""
        values, worst, floor = self._deciding(trials)
        return [
            rough_bound(column, w, self.n_tests) >= floor for column, w in zip(values.T, worst, strict=True)
        ]

    def may_be_safe(self, recalls: Floats) -> bool:
        """From a pilot's recalls, which say nothing of quality."""
        floor = self.target - _PILOTS_DOUBT * deviation(recalls) / len(recalls) ** 0.5
        return bool(self.quality) or reaches_with(recalls, 0, floor, self.n_tests)(self.sample.n_distinct)

    def queries_needed(self, trials: Sequence[Trial]) -> int | None:
        """About how many would show one of these to be safe."""
        values, worst, floor = self._deciding(trials)
        ways: list[Callable[[int], bool]] = [
            reaches_with(column, w, floor, self.n_tests)
            for column, w in zip(values.T, worst, strict=True)
            if column.mean() > floor
        ]
        return self.deciding_sample.to_ask_for(queries_needed(len(values), *ways))

    def _recalls(self, trials: Sequence[Trial]) -> Floats:
        return self.sample.distinct(np.column_stack([trial.recall for trial in trials]))

    def _deciding(self, trials: Sequence[Trial]) -> tuple[Floats, Floats, float]:
        """Values as distinct queries × trials, each trial's imagined worst, and what a bound must reach."""
        if not (rule := self.quality):
            return self._recalls(trials), np.zeros(len(trials)), self.target
        values = np.column_stack([np.asarray(trial.quality) for trial in trials])
        gains = rule.sample.distinct(values - rule.baseline[:, None])
        return gains, unseen_loss(gains, rule.baseline), -rule.margin
