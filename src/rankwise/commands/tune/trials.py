"""Builds an index on one sample of the items, and measures its recall and time over its search settings."""

import time
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rankwise.compute.lists import Lists, offsets_of
from rankwise.data.arrays import Array, Ints
from rankwise.data.candidate import Candidate
from rankwise.data.rows import draw_rows
from rankwise.engines.builders.builder import Build, OutOfTime, Recipe, Workload
from rankwise.engines.forms import BuildInput
from rankwise.engines.store import Settings
from rankwise.experiment.criterion import Criterion
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.neighbours import ExactNeighbours, exact_neighbours
from rankwise.experiment.trial import Trial
from rankwise.measures.fitting import blocks_of
from rankwise.measures.scoring import Vectors
from rankwise.systems.built_index import as_float32
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.index import Index, Response, SearchSettings

_VALUES_PER_BLOCK = 1 << 22
_PILOT_QUERIES = 300
_TIMED_QUERIES = 40
_SECONDS_TO_TIME = 0.5
_ALL_FOUND = 0.997
_LEAST_GAIN = 0.002


class Sample:
    """Some of the items or all, with every query's exact neighbours among them."""

    def __init__(self, experiment: Experiment, workload: Workload, deadline: float) -> None:
        (system,) = experiment.systems
        assert isinstance(system, ExactSystem)
        self.experiment = experiment
        self.n_items = experiment.dataset.n_items
        self.model = system.exact.model
        self._system = system
        self._space = system.exact.fitted.given_space
        self._workload = workload
        self.deadline = deadline

    @cached_property
    def exact(self) -> ExactNeighbours:
        return exact_neighbours(
            self._system, self.experiment.dataset, self._workload.k, self.experiment.executor
        )[0]

    @cached_property
    def queries(self) -> Array:
        return as_float32(self.model.query_vectors(np.arange(self.model.queries.n)), self._space)

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime

    @property
    def source(self) -> BuildInput:
        items = self.model.items

        def blocks() -> Iterator[Array]:
            for block in blocks_of(items, max(1, _VALUES_PER_BLOCK // items.dim)):
                self.check_time()
                yield as_float32(block, self._space)

        def sample(size: int) -> Array:
            return as_float32(Vectors.of(items, draw_rows(items.n, size, self._workload.seed)), self._space)

        return BuildInput(
            items.n,
            items.dim,
            self._workload.metric,
            blocks,
            sample,
            self.experiment.executor.resources.workers,
        )


class TunedIndex(Index):
    """An index that was built on a sample."""

    def __init__(self, recipe: Recipe, built: Build, sample: Sample) -> None:
        self.model = sample.model
        self.build_settings = recipe.build
        self.search_settings = {}
        self._built = built
        self._queries = sample.queries

    def search(self, queries: Ints, depth: int, settings: SearchSettings) -> Response:
        own = self.model.own_of(queries)
        results = list(
            self._built.search_all(self._queries[queries], depth + (own is not None), settings.values)
        )
        rows = np.concatenate(results).astype(np.int32)
        lists = Lists(
            offsets_of(np.array(list(map(len, results)))), rows, -np.arange(len(rows), dtype=np.float64)
        )
        return Response(
            lists.where((rows >= 0) & (True if own is None else rows != own[lists.owners])).top(depth)
        )

    def milliseconds(self, depth: int, settings: Settings) -> float:
        """Returns the median time of a query that is asked alone: of two rounds, the less disturbed."""
        search = self._built.searcher(depth, settings)
        medians = []
        for queries in np.array_split(self._queries[: 2 * _TIMED_QUERIES], min(2, len(self._queries))):
            seconds: list[float] = []
            for query in queries:
                start = time.perf_counter()
                search(query)
                seconds.append(time.perf_counter() - start)
                if len(seconds) > 4 and sum(seconds) > _SECONDS_TO_TIME:
                    break
            medians.append(1000 * float(np.median(seconds)))
        return min(medians)


class Sweep:
    """One index under one variant of its search settings, at rising breadths.

    It asks only while the index is open.
    """

    def __init__(self, recipe: Recipe, variant: Settings, index: TunedIndex, sample: Sample, k: int) -> None:
        self.recipe = recipe
        self.variant = variant
        self.index: TunedIndex | None = index
        self._sample = sample
        self._k = k
        self._order = np.random.default_rng(sample.experiment.seed).permutation(len(sample.queries))
        self._trials: dict[int, Trial] = {}
        self.times: dict[int, float] = {}
        """Milliseconds, by breadth."""
        self.pilot: dict[int, float] = {}
        """The first queries' recall, by ascending breadth."""

    def trial(self, breadth: int, n_queries: int | None = None) -> Trial:
        """Returns the trial at this breadth, with at least so many queries or all."""
        candidate = Candidate(self.recipe.name)
        so_far = self._trials.get(breadth) or Trial(candidate, self._order[:0], {})
        if len(queries := self._order[len(so_far.queries) : n_queries]):
            assert self.index
            self._sample.check_time()
            lists = self.index.search(
                queries, self._k, SearchSettings(self.recipe.settings(breadth, self.variant))
            ).lists
            self._trials[breadth] = so_far.extended(
                Trial(candidate, queries, {"recall": self._sample.exact.recall(queries, lists)})
            )
        return self._trials[breadth]

    def time(self, breadth: int) -> float:
        if breadth not in self.times:
            assert self.index
            self.times[breadth] = self.index.milliseconds(
                self._k, self.recipe.settings(breadth, self.variant)
            )
        return self.times[breadth]

    def run_pilot(self, enough: Criterion | None) -> None:
        """Doubles the breadth until nearly all is found, or more breadth gains nothing.

        With `enough`, it also ends one step after that is met, since the other queries may be harder.
        """
        breadths = self.recipe.breadths
        was_enough = False
        for breadth in dict.fromkeys([*breadths[::3], breadths[-1]]):
            recall = 1.0 if self.recipe.is_exact else self.trial(breadth, _PILOT_QUERIES).mean("recall")
            earlier = list(self.pilot.values())
            self.pilot[breadth] = max([recall, *earlier])
            # Rescoring can hold a graph's breadth above the one that is set, so the first steps may gain
            # nothing.
            if recall >= _ALL_FOUND or (len(earlier) > 3 and 0 < recall < earlier[-2] + _LEAST_GAIN):
                break
            if was_enough:
                break
            was_enough = enough is not None and enough.looks_safe([self._trials[breadth]])[0]

    @property
    def ceiling(self) -> float:
        """The recall that no breadth exceeds."""
        return max(self.pilot.values()) if self.recipe.is_lossy else 1.0

    def breadth_for(self, recall: float) -> float | None:
        """Returns the breadth at which the pilot reaches this recall, by interpolation, or None if it never
        does.
        """
        breadths, recalls = (np.array(list(each), np.float64) for each in (self.pilot, self.pilot.values()))
        if recalls[-1] < recall:
            return None
        first = int(np.argmax(recalls >= recall))
        if not first:
            return float(breadths[0])
        # What is missed falls about as a power of the breadth.
        misses = -np.log(np.maximum(self.ceiling - np.append(recalls[first - 1 : first + 1], recall), 1e-3))
        return float(np.exp(np.interp(misses[2], misses[:2], np.log(breadths[first - 1 : first + 1]))))

    def recall_at(self, breadth: float) -> float:
        return float(np.interp(np.log(breadth), np.log(list(self.pilot)), list(self.pilot.values())))
