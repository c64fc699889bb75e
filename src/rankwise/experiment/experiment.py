"""An experiment: a dataset, the systems to try on it, and where they run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankwise.compute.executor import Executor
from rankwise.compute.fold import Reduced, Reducer, fold
from rankwise.data.arrays import Array, Ints
from rankwise.data.candidate import Candidate, Incumbent
from rankwise.dataset.dataset import Dataset
from rankwise.errors import Note
from rankwise.systems.planner import Plan
from rankwise.systems.system import System


@dataclass(frozen=True)
class Experiment:
    dataset: Dataset
    systems: Sequence[System]
    executor: Executor
    seed: int = 0
    baseline: int = 0
    """The index of the system that verdicts and gates hold the others against."""
    incumbent: Incumbent | None = None
    noun: str = "candidates"
    """What the systems are, in the plural."""
    description: str = ""
    """What was read as what."""
    judge_command: str = ""
    """What would get these systems the ground truth that they lack."""
    notes: tuple[Note, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    as_given: Mapping[str, Any] = field(default_factory=dict)
    """These two are for the result's fields of the same names."""

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        return tuple(system.candidate for system in self.systems)

    @property
    def names(self) -> list[str]:
        return [system.name for system in self.systems]

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.systems, self.dataset.n_queries, self.dataset.same_id_items)

    def run(self, *reducers: Reducer[Any], queries: Ints | None = None, cut_ties: bool = False) -> Reduced:
        """Returns the reducers' results, from one search of each system for the given query codes or all."""
        return fold(self.plan, reducers, self.executor, queries=queries, cut_ties=cut_ties)

    def answered_by(self, *indexes: int) -> Array:
        """Returns, for each query, whether any of these systems may have results. Only runs lack queries."""
        answered = np.zeros(self.dataset.n_queries, dtype=bool)
        for system in (self.systems[at] for at in indexes):
            answered |= True if system.answered is None else system.answered
        return answered

    def sampled(self, size: int) -> "Experiment":
        """Returns the same experiment on a uniform sample of the items."""
        sample = self.dataset.sampled(size, self.seed)
        return replace(self, dataset=sample, systems=[system.on_sample(sample) for system in self.systems])
