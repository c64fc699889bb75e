"""Asks an index with one set of search settings, a growing share of the queries at a time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankwise.commands.audit.outcome import Trial
from rankwise.commands.audit.truth import Graded, Truth
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Floats, Ints
from rankwise.dataset.dataset import Dataset
from rankwise.engines.store import Bypass, Search, Settings, Store
from rankwise.errors import InputError
from rankwise.reports.progress import progress
from rankwise.stats.bounds import deviation, lower_bound, rough_bound
from rankwise.systems.index import IdLookup, IndexSystem
from rankwise.wording import as_option, listed

PILOT = 50
"""The fewest queries on which settings are given up."""
_QUERIES_TO_TIME = 10
_QUERIES_A_STEP = 50
_DOUBT = 2.5
"""Standard errors by which the queries so far may understate the recall of all."""


@dataclass
class _Answers:
    """The graded lists of the queries so far, in the order of asking."""

    parts: list[Graded]
    seconds: Floats
    n_unknown: int = 0

    @property
    def recall(self) -> Floats:
        return np.concatenate([np.empty(0), *(part.recall for part in self.parts)])

    def extend(self, more: "_Answers") -> None:
        self.parts += more.parts
        self.seconds = np.concatenate([self.seconds, more.seconds])
        self.n_unknown += more.n_unknown


class Asker:
    """What all trials of one audit share."""

    def __init__(self, store: Store, dataset: Dataset, k: int, seed: int, has_data: bool) -> None:
        self.store = store
        self.dataset = dataset
        self.k = k
        self.seed = seed
        self.has_data = has_data
        """Whether the vectors came from the user, and not from the store."""
        self.lookup = IdLookup(dataset.item_ids)
        # An item that stands in for a query finds itself, which does not count.
        self.asked_for = k + (dataset.query_items is not None)
        # Shuffled, since a file's first queries are often alike.
        self.order = np.random.default_rng(seed).permutation(dataset.n_queries)
        self.unknown_ids: set[str] = set()

    def ask(self, search: Search, truth: Truth, asked: Ints) -> _Answers:
        index = IndexSystem(self.store.name, self.dataset, search, self.k, self.lookup)
        parts = []
        with progress("Asking the index", len(asked)) as advance:
            for queries in _steps(asked):
                parts.append(index.rank(replace(truth.request, queries=queries)))
                advance(len(queries))
        found = Lists.concatenated(parts)
        if self.has_data and index.unknown and not len(found.codes):
            known = self.dataset.item_ids.texts(np.arange(2))
            raise InputError(
                f"The search returns ids such as {listed(index.unknown[:2])}, but the vectors have ids such "
                f"as {listed(known)}. Give the vectors' ids with {as_option('ids')}."
            )
        self.unknown_ids.update(index.unknown)
        return _Answers([truth.grade(found, asked)], index.seconds[asked], len(index.unknown))

    def bypasses(self, asked: Ints, settings: Settings, where: str | None) -> set[Bypass | None]:
        blocks = map(self.dataset.models[0].queries.take, _steps(asked))
        return {
            one for block in blocks for one in self.store.bypasses(block, self.asked_for, settings, where)
        }


def _steps(queries: Ints) -> list[Ints]:
    return np.split(queries, range(_QUERIES_A_STEP, len(queries), _QUERIES_A_STEP))


class OpenTrial:
    """Every trial asks the queries in the same order, so any two can be compared on their first ones.

    Where the planner skips the index, each query is also forced through it, and the lower recall counts: an
    application's own query may be planned otherwise.
    """

    def __init__(
        self,
        asker: Asker,
        where: str | None,
        truth: Truth,
        settings: Settings,
        n_tests: int,
        current: "OpenTrial | None" = None,
    ) -> None:
        self._asker = asker
        self._where = where
        self._truth = truth
        self._n_tests = n_tests
        self.settings = settings
        self._current = current
        self._planned = _Answers([], np.empty(0))
        self._forced = _Answers([], np.empty(0))
        self._plans: set[Bypass | None] = set()
        self._was_forced = self._spares_scans = False

    def with_settings(self, settings: Settings) -> "OpenTrial":
        return OpenTrial(self._asker, self._where, self._truth, settings, self._n_tests, self)

    @property
    def _counts_as_planned(self) -> bool:
        """A plan by an index on the filter's column does, unless it is new settings that lead to it."""
        is_by_filter = all(plan and plan.by_filter_index for plan in self._plans)
        return is_by_filter and (self._current is None or self._current._counts_as_planned)

    @property
    def _counted(self) -> _Answers:
        if self._counts_as_planned:
            return self._planned
        if self._spares_scans:
            return self._forced
        return min(self._planned, self._forced, key=lambda answers: answers.recall.sum())

    @property
    def recall(self) -> Floats:
        return self._counted.recall

    @property
    def is_finished(self) -> bool:
        return len(self.recall) == len(self._asker.order)

    @property
    def ms_median(self) -> float:
        return 1000 * float(np.median(self._planned.seconds))

    def ask_more(self) -> None:
        """Enough to time the settings, then a pilot, and then as many again each time."""
        done = len(self.recall)
        self._ask(self._asker.order[done : max(PILOT, 2 * done) if done else _QUERIES_TO_TIME])

    def finish(self) -> None:
        if not self.is_finished:
            self._ask(self._asker.order[len(self.recall) :])

    def _ask(self, queries: Ints) -> None:
        asker = self._asker
        store = self._asker.store
        asked = (asker.asked_for, self.settings, self._where)
        so_far = self._planned.recall
        # Full scans are dear. Once a pilot has shown that they lose nothing, only the index's recall is open.
        self._spares_scans = self._was_forced and len(so_far) >= PILOT and so_far.min() == 1
        with store.asking("search"):
            plans = asker.bypasses(queries, self.settings, self._where)
            self._plans |= plans
            # Where the plan counts, the other figure is only for a note on the current settings.
            is_wanted = self._current is None or not self._counts_as_planned
            must_force = is_wanted and any(plan and plan.can_force for plan in plans)
            if not self._spares_scans:
                self._planned.extend(answers := asker.ask(store.searcher(*asked), self._truth, queries))
            if must_force or self._spares_scans:
                answers = asker.ask(store.forced_searcher(*asked), self._truth, queries)
                self._was_forced = True
        self._forced.extend(answers)

    def reaches(self, target: float) -> bool:
        return self.is_finished and self.result.bound >= target

    def may_yet_reach(self, target: float) -> bool:
        """Whether the other queries are worth asking. A wrong guess costs speed, and never safety."""
        done = len(self.recall)
        n = len(self._asker.order)
        if done == n or done < PILOT:
            return done < n
        doubt = _DOUBT * deviation(self.recall) * (1 / done - 1 / n) ** 0.5
        # Halfway from the mean to its bound, since the formula for that is rough.
        hoped = (self.recall.mean() + rough_bound(np.resize(self.recall, n), 0.0, self._n_tests)) / 2
        return bool(hoped + doubt >= target)

    @cached_property
    def result(self) -> Trial:
        """Once no more queries will be asked."""
        asked = self._asker.order[: len(self.recall)]
        graded = Graded.joined(self._counted.parts, np.argsort(asked))
        lengths = graded.found.lengths
        recall = graded.recall
        distinct = self._asker.dataset.query_sample.take(np.sort(asked)).distinct(recall[:, None])
        # Copies of a query are no further evidence, but the mean counts them and its bound must not pass it.
        bound = min(recall.mean(), lower_bound(distinct, 0.0, self._asker.seed, self._n_tests)[0])
        return Trial(
            self.settings,
            float(recall.mean()),
            float(bound),
            float(graded.degree.mean()),
            short=int(((lengths > 0) & (lengths < graded.exact.lengths)).sum()),
            empty=int((lengths == 0).sum()),
            poor=int((recall <= 0.5).sum()),
            ms_median=self.ms_median,
            ms_p95=1000 * float(np.percentile(self._planned.seconds, 95)),
            n_queries=len(asked),
            graded=graded,
            why_unused=min((plan.reason for plan in self._plans if plan), default=None),
            recall_as_planned=float(self._planned.recall.mean()) if self._was_forced else None,
            recall_by_index=float(self._forced.recall.mean()) if self._was_forced else None,
            is_both_ways=self._was_forced and not self._counts_as_planned,
            can_use_index=any(plan is None or plan.can_force for plan in self._plans),
            n_unknown=self._counted.n_unknown,
        )
