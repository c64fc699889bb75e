"""Tries one form at a time: one search and one rescoring give its lists at every depth."""

from collections.abc import Iterator, Sequence

import numpy as np

from rankwise.compute.lists import Lists, Request
from rankwise.data.candidate import Candidate
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.neighbours import exact_neighbours
from rankwise.experiment.relevance.judgments import pair_keys
from rankwise.experiment.trial import Judge, Trial
from rankwise.measures.measure import parse_measure
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.index import IndexSystem
from rankwise.systems.planner import top_lists
from rankwise.systems.rescore import RescoredSystem
from rankwise.systems.specs import systems_of
from rankwise.systems.system import System

# Rescoring gains nothing from larger blocks than these.
_RESCORING_MEMORY = 256 << 20


class FormRunner:
    """Builds forms of the experiment's one exact search, and grades their top k against it."""

    def __init__(self, experiment: Experiment, k: int) -> None:
        (system,) = experiment.systems
        assert isinstance(system, ExactSystem)
        self.experiment = experiment
        self.system = system
        self.k = k
        self.queries = np.arange(experiment.dataset.n_queries)
        (self.exact,) = exact_neighbours(system, experiment.dataset, k, experiment.executor)
        self.judges: list[Judge] = [self.exact]

    def run(self, spec: str, depths: Sequence[int]) -> list[Trial]:
        """Returns the trials of the spec alone, and rescored at each of the ascending depths."""
        system, shortlists = self.shortlists(spec, max([self.k, *depths]))
        results = [(system.candidate, shortlists), *self._rescored(system, shortlists, depths)]
        return [self.graded(candidate, lists) for candidate, lists in results]

    def graded(self, candidate: Candidate, lists: Lists) -> Trial:
        return Trial.graded(candidate, self.queries, lists.top(self.k, cut_ties=True), self.judges)

    def shortlists(self, spec: str, depth: int) -> tuple[System, Lists]:
        """Returns the spec's system, which is closed and can search no more, and its results."""
        experiment = self.experiment
        threads = experiment.executor.resources.workers
        (system,), _ = systems_of(
            self.system.exact.model, {spec: parse_measure(spec)}, experiment.seed, threads=threads
        )
        try:
            return system, top_lists(system, experiment.dataset, depth, experiment.executor)
        finally:
            if isinstance(system, IndexSystem):
                system.index.close()

    def _rescored(
        self, system: System, shortlists: Lists, depths: Sequence[int]
    ) -> Iterator[tuple[Candidate, Lists]]:
        if not depths:
            return
        specs = [parse_measure(f"{system.name}@rescore({depth})") for depth in depths]
        wrappers = [
            RescoredSystem(spec.name, system, depth, self.system, spec)
            for spec, depth in zip(specs, depths, strict=True)
        ]
        memory = min(_RESCORING_MEMORY, self.experiment.executor.resources.memory)
        rescored = wrappers[-1].rank(Request(self.queries, self.k, True, memory), shortlists)
        keys = pair_keys(shortlists.owners, shortlists.codes)
        order = np.argsort(keys)
        first_ranks = (
            order[np.searchsorted(keys[order], pair_keys(rescored.owners, rescored.codes))]
            - shortlists.offsets[rescored.owners]
        )
        for wrapper, depth in zip(wrappers, depths, strict=True):
            yield wrapper.candidate, rescored.where(first_ranks < depth)
