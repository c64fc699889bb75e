"""All that a comparison finds about agreement."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Floats
from rankwise.data.candidate import Candidate
from rankwise.errors import InputError
from rankwise.experiment.agreement.reducers import Depth
from rankwise.experiment.agreement.summary import AtDepth, representative
from rankwise.experiment.verdicts import DegreeVerdict
from rankwise.stats.query_sample import QuerySample


@dataclass(frozen=True, eq=False)
class DepthCurve:
    """The degree with the baseline and its interval, as depths × candidates."""

    depths: Sequence[int]
    degree: Floats
    low: Floats
    high: Floats
    n_queries: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Agreement:
    candidates: Sequence[Candidate]
    baseline: int
    n_items: int
    n_queries: int
    threshold: float
    depths: Sequence[AtDepth]
    class_bases: Sequence[Sequence[str | None]]
    """For each depth and class: proved, proved for this data, observed, or None for a class of one."""
    against_baseline: Sequence[DegreeVerdict]
    """At the shallowest depth."""
    sample: QuerySample
    curve: DepthCurve
    lengths: Floats | None
    """Each candidate's mean length of list at the shallowest depth. None if only a sample was ranked."""

    @property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @property
    def baseline_name(self) -> str:
        return self.candidates[self.baseline].name

    @property
    def shallowest(self) -> AtDepth:
        """The depth on which the verdicts rest."""
        return min(self.depths, key=lambda depth: depth.k or np.inf)

    @property
    def verdicts(self) -> list[str | None]:
        return [each.verdict for each in self.against_baseline]

    @property
    def bytes_differ(self) -> bool:
        return len({candidate.cost.size for candidate in self.candidates}) > 1

    def at(self, k: Depth) -> AtDepth:
        for depth in self.depths:
            if depth.k == k:
                return depth
        asked = ", ".join(str(depth.k or "all") for depth in self.depths)
        raise InputError(f"Depth {k or 'all'} was not compared. Choices: {asked}.")

    def representatives(self, depth: AtDepth) -> list[int]:
        return [representative(members, self.candidates, self.baseline) for members in depth.classes]

    def scope(self, depth: AtDepth) -> str:
        """Returns the depth in words, such as "top 10" or "whole lists"."""
        if depth.k is not None:
            return f"top {depth.k:,}"
        return "lists as given" if not any(each.whole_lists for each in self.candidates) else "whole lists"
