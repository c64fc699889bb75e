"""Asks an index with one set of search settings, a growing share of the queries at a time."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from rankwise.analyses.audit.outcome import Trial
from rankwise.analyses.audit.truth import Graded, Truth
from rankwise.compute.lists import Lists
from rankwise.compute.request import Request
from rankwise.data.arrays import Floats, Ints
from rankwise.engines.store import Settings, Store
from rankwise.rankers.dataset import Dataset
from rankwise.rankers.index import IdLookup, IndexRanker
from rankwise.render.progress import progress
from rankwise.stats.bounds import deviation, lower_bound, rough_bound

PILOT = 50
"""The fewest queries on which settings are given up."""
_QUERIES_TO_TIME = 10
_QUERIES_A_STEP = 50
_DOUBT = 2.5
"""Standard errors by which the queries so far may understate the recall of all."""


class Asker:
    """What all trials of one audit share."""

    def __init__(self, store: Store, dataset: Dataset, lookup: IdLookup, k: int, seed: int) -> None:
        self.store, self.dataset, self.k, self.seed, self._lookup = store, dataset, k, seed, lookup
        # An item that stands in for a query finds itself, which does not count.
        self.asked_for = k + (dataset.own_items is not None)
        # Shuffled, since a file's first queries are often alike.
        self.order = np.random.default_rng(seed).permutation(dataset.n_queries)
        self.unknown_ids: set[str] = set()

    def ask(self, request: Request, settings: Settings, where: str | None) -> tuple[Lists, Floats]:
        """The index's lists, and the seconds that each took."""
        store, asked, parts = self.store, request.queries, []
        with store.asking("search"), progress("Asking the index", len(asked)) as advance:
            search = store.searcher(self.asked_for, settings, where)
            index = IndexRanker(store.name, self.dataset, search, self.k, self._lookup)
            for queries in np.split(asked, range(_QUERIES_A_STEP, len(asked), _QUERIES_A_STEP)):
                parts.append(index.rank(replace(request, queries=queries)))
                advance(len(queries))
        self.unknown_ids |= index.unknown
        return Lists.concatenated(parts), index.seconds[asked]

    def why_unused(self, settings: Settings, where: str | None) -> str | None:
        first = self.dataset.models[0].queries.read(0, 1)[0]
        with self.store.asking("search"):
            return self.store.why_unused(first, self.asked_for, settings, where)


class OpenTrial:
    """Every trial asks the queries in the same order, so any two can be compared on their first ones."""

    def __init__(
        self, asker: Asker, where: str | None, truth: Truth, settings: Settings, n_tests: int
    ) -> None:
        self._asker, self._where, self._truth, self._n_tests = asker, where, truth, n_tests
        self.settings, self.recall, self._seconds = settings, np.empty(0), np.empty(0)
        self._parts: list[Graded] = []

    def with_settings(self, settings: Settings) -> "OpenTrial":
        return OpenTrial(self._asker, self._where, self._truth, settings, self._n_tests)

    @property
    def is_finished(self) -> bool:
        return len(self.recall) == len(self._asker.order)

    @property
    def ms_median(self) -> float:
        return 1000 * float(np.median(self._seconds))

    def ask_more(self) -> None:
        """Enough to time the settings, then a pilot, and then as many again each time."""
        done = len(self.recall)
        self._ask(self._asker.order[done : max(PILOT, 2 * done) if done else _QUERIES_TO_TIME])

    def finish(self) -> None:
        if not self.is_finished:
            self._ask(self._asker.order[len(self.recall) :])

    def _ask(self, queries: Ints) -> None:
        request = replace(self._truth.request, queries=queries)
        found, seconds = self._asker.ask(request, self.settings, self._where)
        self._parts.append(self._truth.grade(found, queries))
        self.recall = np.concatenate([self.recall, self._parts[-1].recall])
        self._seconds = np.concatenate([self._seconds, seconds])

    def reaches(self, target: float) -> bool:
        return self.is_finished and self.result.bound >= target

    def may_yet_reach(self, target: float) -> bool:
        """Whether the other queries are worth asking. A wrong guess costs speed, and never safety."""
        done, n = len(self.recall), len(self._asker.order)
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
        graded = Graded.joined(self._parts, np.argsort(asked))
        lengths, recall = graded.found.lengths, graded.recall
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
            ms_p95=1000 * float(np.percentile(self._seconds, 95)),
            n_queries=len(asked),
            graded=graded,
            why_unused=self._asker.why_unused(self.settings, self._where),
        )
