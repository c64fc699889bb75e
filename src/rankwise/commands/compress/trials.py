"""Tries one form at a time: one search and one rescoring give its lists at every depth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.compute.executor import Executor
from rankwise.compute.fold import ListKeeper, fold
from rankwise.compute.lists import Block, Lists, Request
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate, Cost
from rankwise.dataset.dataset import Dataset
from rankwise.experiment.agreement.reducers import Degrees
from rankwise.experiment.quality.per_query import MetricScorer
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure, parse_measure
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.form import FormSystem
from rankwise.systems.planner import Plan
from rankwise.systems.rescore import RescoredSystem
from rankwise.systems.specs import systems_of
from rankwise.systems.system import System

# Rescoring gains nothing from larger blocks than these.
_RESCORING_MEMORY = 256 << 20


@dataclass(frozen=True, eq=False)
class Trial:
    """A form at one depth. The arrays are over the queries."""

    name: str
    cost: Cost
    fixed_bytes: int
    recall: Floats
    degree: float
    quality: Floats | None
    """Of the judged queries."""


class Bench:
    """A dataset with its exact results, which forms are held against."""

    def __init__(
        self,
        dataset: Dataset,
        measure: Measure,
        k: int,
        seed: int,
        executor: Executor,
        scorer: MetricScorer | None = None,
    ) -> None:
        self.dataset = dataset
        self.measure = measure
        self.k = k
        self.seed = seed
        self._executor = executor
        self.scorer = scorer
        self._model = dataset.models[0]
        self._queries = np.arange(dataset.n_queries)
        (fitted,) = fit_measures([measure], self._model.items, seed)
        self._exact = ExactSystem(measure.name, self._model, fitted)
        self.exact_lists = self._lists(self._exact, k, cut_ties=False)
        self.n_wanted = np.clip(self.exact_lists.lengths, 1, k)
        """For each query: the hits that make a recall of 1."""
        self.baseline = self._trial(self._exact.candidate, 0, self.exact_lists)

    def on(self, part: Dataset) -> "Bench":
        """The same on a part of the data, without ground truth."""
        return Bench(part, self.measure, self.k, self.seed, self._executor)

    def run(self, spec: str, depths: Sequence[int]) -> list[Trial]:
        """The spec alone, and rescored at each of the ascending depths."""
        system, fixed_bytes, shortlists = self.shortlists(spec, max([self.k, *depths]))
        found = [(system.candidate, shortlists), *self._rescored(system, shortlists, depths)]
        return [self._trial(candidate, fixed_bytes, lists) for candidate, lists in found]

    def shortlists(self, spec: str, depth: int) -> tuple[System, int, Lists]:
        """The spec's system, which can search no more, the bytes of its codebooks, and its results."""
        threads = self._executor.resources.workers
        (system,), _ = systems_of(self._model, {spec: parse_measure(spec)}, self.seed, threads=threads)
        index = system.built.index if isinstance(system, FormSystem) else None
        try:
            return system, index.fixed_bytes if index else 0, self._lists(system, depth)
        finally:
            if index:
                index.close()

    def nearest(self, depth: int, queries: Ints) -> Lists:
        return self._lists(self._exact, depth, queries)

    def is_hit(self, lists: Lists) -> Array:
        """For each entry: whether it is in the exact top k, or ties with its last."""
        return np.isin(_keys(lists), _keys(self.exact_lists))

    def _lists(self, system: System, depth: int, queries: Ints | None = None, cut_ties: bool = True) -> Lists:
        plan = Plan([system], self.dataset.n_queries, self.dataset.same_id_items)
        keeper = ListKeeper(depth, cut_ties)
        lists: Lists = fold(plan, [keeper], self._executor, queries=queries, cut_ties=cut_ties)[0]
        return lists

    def _rescored(
        self, system: System, shortlists: Lists, depths: Sequence[int]
    ) -> Iterator[tuple[Candidate, Lists]]:
        if not depths:
            return
        specs = [parse_measure(f"{system.name}@rescore({depth})") for depth in depths]
        wrappers = [
            RescoredSystem(spec.name, system, depth, self._exact, spec)
            for spec, depth in zip(specs, depths, strict=True)
        ]
        memory = min(_RESCORING_MEMORY, self._executor.resources.memory)
        rescored = wrappers[-1].rank(Request(self._queries, self.k, True, memory), shortlists)
        keys = _keys(shortlists)
        order = np.argsort(keys)
        first_ranks = (
            order[np.searchsorted(keys[order], _keys(rescored))] - shortlists.offsets[rescored.owners]
        )
        for wrapper, depth in zip(wrappers, depths, strict=True):
            yield wrapper.candidate, rescored.where(first_ranks < depth)

    def _trial(self, candidate: Candidate, fixed_bytes: int, lists: Lists) -> Trial:
        lists = lists.top(self.k, cut_ties=True)
        n_items = self.dataset.n_items
        hits = np.bincount(lists.owners, self.is_hit(lists), len(lists))
        degrees = Degrees(
            candidates=[self._exact.candidate, replace(candidate, max_depth=None)],
            n_items=self.dataset.list_length,
            n_codes=n_items,
            depths=[self.k],
            pairs=[(0, 1)],
            cut_ties=True,
        ).reduce(Block(self._queries, (self.exact_lists, lists)))
        graded = self.scorer.reduce(Block(self._queries, (lists,))) if self.scorer else None
        return Trial(
            candidate.name,
            candidate.cost,
            fixed_bytes,
            recall=hits / self.n_wanted,
            degree=float(degrees[:, 0, 0, 0].mean()),
            quality=graded.values[:, 0, 0] if graded else None,
        )


def _keys(lists: Lists) -> Ints:
    return lists.owners.astype(np.int64) << 32 | lists.codes
