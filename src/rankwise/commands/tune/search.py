"""Tries every kind of index on small samples, and on all the data only those that may win."""

import math
import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from rankwise.commands.tune.forecast import (
    MOST_GROWTH,
    Growth,
    build_seconds_at,
    bytes_at,
    growth_of,
    milliseconds_at,
)
from rankwise.commands.tune.trials import Sample, Sweep, TunedIndex
from rankwise.data.candidate import Candidate, Cost
from rankwise.engines.builders.builder import Builder, OutOfTime, Recipe, Workload
from rankwise.engines.forms import BuildFailed
from rankwise.engines.store import Settings
from rankwise.errors import InputError
from rankwise.experiment.criterion import ROUNDING, Criterion
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.trial import Trial
from rankwise.reports.progress import Advance
from rankwise.wording import duration_of

_SCREENING_ITEMS = 10_000
_SMALLEST_SAMPLE = 400
_STEP = 4
# A forecast from a small sample may be so much too slow.
_DOUBT = 0.8
_MOST_FINALISTS = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class IndexResult:
    """An index under the cheapest search settings that reach the target, or else come nearest.

    All figures are for the whole collection. Those but `bytes` are None where that is too large to forecast.
    """

    recipe: Recipe
    settings: Settings
    recall: float | None
    bound: float | None
    ms_median: float | None
    bytes: int
    build_seconds: float | None
    safe: bool
    measured_on: int
    """The items of the largest sample that it was built on."""
    curve: Sequence[tuple[float, float]] = ()
    """Milliseconds and recall at rising breadths."""
    by_size: Sequence[tuple[int, float]] = ()
    """The recall on samples of these sizes and on the whole, under the settings that the largest sample
    needs.
    """
    trial: Trial | None = None

    @property
    def name(self) -> str:
        return self.recipe.name

    @property
    def forecast(self) -> bool:
        return self.measured_on < self.recipe.n_items

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.name, Cost(self.bytes, query_ms=self.ms_median))


@dataclass
class _Kind:
    whole: Recipe
    sweeps: list[list[Sweep]] = field(default_factory=list)
    """By ascending sample, and then by variant."""
    seconds: dict[int, float] = field(default_factory=dict)
    results: list[IndexResult] = field(default_factory=list)


class IndexSearch:
    def __init__(
        self,
        experiment: Experiment,
        builder: Builder,
        workload: Workload,
        for_items: int,
        target: float,
        max_bytes: float,
        deadline: float,
    ) -> None:
        self._builder = builder
        self._workload = workload
        self._for_items = for_items
        self._max_bytes = max_bytes
        self._deadline = deadline
        self._kinds = [_Kind(each) for each in builder.recipes(workload, for_items)]
        # More breadth finds no less, so of one index's settings only the widest that is unsafe can pass by
        # chance.
        n_tests = sum(len(each.whole.variants) for each in self._kinds if not each.whole.is_exact)
        self.criterion = Criterion(
            "recall", target, experiment.dataset.query_sample, experiment.seed, n_tests
        )
        self.skipped: dict[str, str] = {}
        """Why a kind was not built, or not on all the data."""
        n_items = experiment.dataset.n_items
        self.gives_memory_alone = for_items > MOST_GROWTH * n_items
        self._first, self._later = _sizes(n_items, for_items, workload.k)
        self._first = self._first[-1:] if self.gives_memory_alone else self._first
        self._samples = {}
        for size in sorted({n_items, *self._first, *self._later}, reverse=True):
            experiment = (
                experiment
                if size == n_items
                else experiment.sampled(size - (experiment.dataset.query_items is not None))
            )
            self._samples[size] = Sample(experiment, workload, deadline)

    @property
    def results(self) -> list[IndexResult]:
        return [result for kind in self._kinds for result in kind.results]

    def run(self, advance: Advance) -> None:
        """The amounts that `advance` gets add up to at most 1."""
        for kind in self._kinds:
            self._measure(kind, self._first)
            advance((0.4 if self._later else 1) / len(self._kinds))
        waiting = [
            kind for kind in self._kinds if kind.results and self._later and not self.gives_memory_alone
        ]
        n_finalists = 0
        while promising := self._most_promising(waiting, n_finalists):
            kind = promising
            waiting = [each for each in waiting if each is not kind]
            needed = sum(build_seconds_at(kind.seconds, size) for size in self._later)
            if time.monotonic() + needed > self._deadline:
                self.skipped[_label(kind.whole)] = (
                    f"Building it on all {self._later[-1]:,} items would take about {duration_of(needed)}, "
                    "which was past the time."
                )
            else:
                self._measure(kind, self._later)
                n_finalists += not kind.whole.is_exact
                advance(0.6 / (_MOST_FINALISTS + 1) * (n_finalists <= _MOST_FINALISTS))

    def _most_promising(self, waiting: Sequence[_Kind], n_finalists: int) -> _Kind | None:
        def fastest(kind: _Kind) -> float:
            times = (
                each.ms_median or 0 for each in kind.results if each.safe and each.bytes <= self._max_bytes
            )
            return min(times, default=math.inf)

        def nearest(kind: _Kind) -> float:
            return max(
                (each.recall or 0 for each in kind.results if each.bytes <= self._max_bytes), default=0
            )

        best = min(
            (fastest(kind) for kind in self._kinds if not any(kind is each for each in waiting)),
            default=math.inf,
        )
        # Whatever is recommended must have been built on all the data, so past the limit only a leader is.
        doubt = _DOUBT if n_finalists < _MOST_FINALISTS else 1
        if (kind := min(waiting, key=fastest, default=None)) and doubt * fastest(kind) < best:
            return kind
        if (
            best == math.inf
            and n_finalists < 2
            and (kind := max(waiting, key=nearest, default=None))
            and nearest(kind)
        ):
            return kind
        return None

    def _measure(self, kind: _Kind, sizes: Sequence[int]) -> None:
        try:
            for size in sizes:
                self._build(kind, self._samples[size], is_last=size == sizes[-1])
        except OutOfTime:
            self.skipped[_label(kind.whole)] = "The time ran out" + (
                " before it was built on all the data." if kind.results else "."
            )
        except BuildFailed:
            raise
        except InputError as error:
            self.skipped[_label(kind.whole)] = str(error)

    def _build(self, kind: _Kind, sample: Sample, *, is_last: bool) -> None:
        sample.check_time()
        recipe = next(
            each
            for each in self._builder.recipes(self._workload, sample.n_items)
            if each.kind == kind.whole.kind
        )
        start = time.perf_counter()
        with self._builder.build(recipe, sample.source, self._deadline) as built:
            kind.seconds[sample.n_items] = time.perf_counter() - start
            size = bytes_at(recipe, built.bytes, kind.whole)
            if self.gives_memory_alone:
                unknown: dict[str, Any] = dict.fromkeys(("recall", "bound", "ms_median", "build_seconds"))
                kind.results = [
                    IndexResult(
                        recipe=kind.whole,
                        settings={},
                        bytes=size,
                        safe=False,
                        measured_on=sample.n_items,
                        **unknown,
                    )
                ]
                return
            index = TunedIndex(recipe, built, sample)
            sweeps = [Sweep(recipe, variant, index, sample, self._workload.k) for variant in recipe.variants]
            for sweep in sweeps:
                # The widest searches are the slowest, and only a forecast needs the ceiling that they show.
                sweep.run_pilot(self.criterion if sample.n_items == self._for_items else None)
            kind.sweeps.append(sweeps)
            if is_last:
                kind.results = [self._result(kind, at, size) for at in range(len(sweeps))]
            for sweep in sweeps:
                sweep.index = None

    def _result(self, kind: _Kind, variant: int, size: int) -> IndexResult:
        whole = kind.whole
        sweeps = [each[variant] for each in kind.sweeps]
        sweep = sweeps[-1]
        n_items = sweep.recipe.n_items
        growth = growth_of(sweeps, whole.n_items, self.criterion.target)
        breadth, trial, bound = self._cheapest_safe(sweep, growth) if not whole.is_exact else (1, None, 1.0)
        needed = math.ceil(breadth * growth.breadth)
        # An inverted file that probes all its lists misses nothing. A graph's breadth may be out of reach.
        is_within_reach = needed <= whole.most_breadth or bool(whole.n_lists)
        needed = min(needed, whole.most_breadth)
        recall = trial.mean("recall") * growth.ceiling if trial else 1.0
        if not is_within_reach:
            reached = sweep.recall_at(needed / growth.breadth) * growth.ceiling
            bound -= max(0.0, recall - reached)
            recall = min(recall, reached)
        for each in (
            breadth,
            sweep.recipe.breadths[0] if breadth > sweep.recipe.breadths[0] else max(sweep.pilot),
        ):
            sweep.time(each)
        curve = [
            (milliseconds_at(sweep, whole, each * growth.breadth), value * growth.ceiling)
            for each, value in sweep.pilot.items()
            if each * growth.breadth <= whole.most_breadth
        ]
        by_size = [(each.recipe.n_items, each.recall_at(breadth)) for each in sweeps]
        by_size += [(whole.n_items, sweep.recall_at(breadth / growth.breadth) * growth.ceiling)] * (
            whole.n_items > n_items
        )
        return IndexResult(
            recipe=whole,
            settings=whole.settings(needed, whole.variants[variant]),
            recall=recall,
            bound=max(0.0, min(bound, recall)),
            ms_median=self._exact_milliseconds(sweep, whole)
            if whole.is_exact
            else milliseconds_at(sweep, whole, needed),
            bytes=size,
            build_seconds=build_seconds_at(kind.seconds, whole.n_items),
            safe=is_within_reach and self.criterion.passes(bound) and whole.n_items <= MOST_GROWTH * n_items,
            measured_on=n_items,
            curve=curve,
            by_size=by_size,
            trial=trial,
        )

    @staticmethod
    def _exact_milliseconds(sweep: Sweep, whole: Recipe) -> float:
        return sweep.time(1) * whole.n_items / sweep.recipe.n_items

    def _cheapest_safe(self, sweep: Sweep, growth: Growth) -> tuple[int, Trial, float]:
        """Returns the least breadth whose bound reaches the target, or else the best; its trial; and that
        bound.
        """
        criterion = self.criterion
        breadths = [each for each in sweep.recipe.breadths if each <= max(sweep.pilot)]

        @cache
        def bound(at: int) -> float:
            return float(criterion.bounds([sweep.trial(breadths[at]).in_query_order()])[0]) * growth.ceiling

        # Where even the pilot's best is too little, the cheapest breadth that comes near it stands for the
        # index.
        wanted = criterion.target / max(growth.ceiling, ROUNDING)
        start = sweep.breadth_for(wanted)
        guess = start or sweep.breadth_for(max(sweep.pilot.values()) - 0.005) or breadths[-1]
        at = first = min(bisect_left(breadths, guess), len(breadths) - 1)
        while start and not criterion.passes(bound(at)) and at < len(breadths) - 1:
            at += 1
        while criterion.passes(bound(at)) and 0 < at <= first and criterion.passes(bound(at - 1)):
            at -= 1
        return breadths[at], sweep.trial(breadths[at]), bound(at)


def _sizes(n_items: int, for_items: int, k: int) -> tuple[list[int], list[int]]:
    """Returns the sizes of the samples on which all kinds are built, and of those for the finalists."""
    screening = n_items if n_items <= 2 * _SCREENING_ITEMS else max(_SCREENING_ITEMS, n_items // 30)
    smallest = max(_SMALLEST_SAMPLE, 4 * k)
    steps = [_STEP**2, _STEP] if screening == n_items else [_STEP]
    nested = [screening // step for step in steps if screening // step >= smallest]
    if not nested and screening >= 4 * k:
        nested = [screening // 2]
    first = [*(nested if for_items > screening else []), screening]
    if screening == n_items:
        return first, []
    return first, [*[n_items // _STEP] * (for_items > n_items and n_items // _STEP > 2 * screening), n_items]


def _label(recipe: Recipe) -> str:
    build = ", ".join(f"{name}={value}" for name, value in recipe.build.items())
    return f"{recipe.name} ({build})" if build else recipe.name
