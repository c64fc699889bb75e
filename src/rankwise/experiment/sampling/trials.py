"""Trials whose values are estimated from a sample of grades, for the same standings as any others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Floats
from rankwise.data.candidate import Candidate
from rankwise.experiment.sampling.estimates import MARGIN, SampledGrades
from rankwise.experiment.sampling.pool import SDCG
from rankwise.experiment.trial import trials_of
from rankwise.experiment.verdicts import Difference, PairedTrials, qualities_of


@dataclass(frozen=True, eq=False, kw_only=True)
class SampledTrials(PairedTrials):
    """Only differences between its values mean anything, since results that all share are never graded."""

    grades: SampledGrades

    @classmethod
    def of(cls, candidates: Sequence[Candidate], grades: SampledGrades) -> "SampledTrials":
        trials = trials_of(candidates, np.arange(len(grades.queries.groups)), SDCG.name, grades.values())
        return cls(trials, SDCG, MARGIN, grades.queries, grades.seed, grades=grades)

    def against(self, reference: int) -> list[Difference]:
        grades = self.grades
        is_reference = np.arange(len(self.trials)) == reference
        leads = self.values - self.values[:, [reference]]
        p = self._tested(reference)
        bounds = np.where(is_reference, 0, grades.bounds(reference, max(1, len(self.trials) - 1)))
        qualities = qualities_of(p, self.sample.distinct(leads).mean(axis=0), bounds, self.margin).tolist()
        # Without a grade there is no estimate, unless nothing needs one.
        is_known = is_reference | grades.is_whole | (~np.isnan(grades.gains)).any()
        means, low, high = np.where(
            is_known, [leads.mean(axis=0), *grades.intervals(reference)], np.nan
        ).tolist()
        needed: list[int | None] = [None] * len(means)
        if grades.is_whole:
            needed = [each.queries_needed for each in super().against(reference)]
        return [
            Difference(
                measure=candidate.name,
                mean=means[at],
                low=low[at],
                high=high[at],
                p=float(p[at]),
                quality=qualities[at],
                queries_needed=needed[at] if qualities[at] == "undecided" else None,
                bound=float(bounds[at]),
                hurt=None,
                helped=None,
            )
            for at, candidate in enumerate(self.candidates)
        ]

    def _tested(self, reference: int) -> Floats:
        if reference not in self._p_values:
            self._p_values[reference] = self.grades.p_values(reference)
        return self._p_values[reference]
