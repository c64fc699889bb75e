"""The exact answers under one filter, and how much of them an index's lists hold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rankwise.analyses.agreement.reducers import Degrees
from rankwise.compute.executor import Executor
from rankwise.compute.fold import ListKeeper, fold
from rankwise.compute.lists import Lists
from rankwise.compute.request import Block, Request
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.data.rows import Rows
from rankwise.measures import bases
from rankwise.rankers.exact.ranker import ExactRanker
from rankwise.rankers.planner import Plan
from rankwise.rankers.rescore import RescoringRanker

_FLOAT32_EPSILON = 2.0**-23


class _Selection(Rows):
    """The rows that a filter lets through, which stay where they are."""

    def __init__(self, whole: Rows, rows: Ints) -> None:
        self._whole, self._rows = whole, rows
        self.n, self.dim, self.source, self.paths = len(rows), whole.dim, whole.source, whole.paths

    def read(self, start: int, stop: int) -> Array:
        return self.take(np.arange(start, min(stop, self.n)))

    def take(self, rows: Ints) -> Array:
        return self._whole.take(self._rows[rows])

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, Array]]:
        rows = self._rows[start:stop]
        for first, block in self._whole.blocks(int(rows[0]), int(rows[-1]) + 1) if len(rows) else ():
            low, high = np.searchsorted(rows, [first, first + len(block)])
            yield start + int(low), block[rows[low:high] - first]

    def place(self, row: int) -> str:
        return self._whole.place(self._rows[row])


@dataclass(frozen=True, eq=False)
class Graded:
    """An index's lists, with each query's recall and degree."""

    found: Lists
    exact: Lists
    """With ties, and what float32 cannot tell from ties, broken as the index broke them."""
    recall: Floats
    degree: Floats


class Truth:
    def __init__(self, ranker: ExactRanker, k: int, allowed: Array | None, executor: Executor) -> None:
        """`allowed` says for each item whether the filter lets it through."""
        self._ranker, self._k, self._allowed = ranker, k, allowed
        model = self._model = ranker.exact.model
        self.request = Request(np.arange(model.queries.n), k, True, executor.resources.memory_a_worker)
        rows, own = np.arange(model.items.n) if allowed is None else np.flatnonzero(allowed), model.own_items
        self.n_matching = len(rows)
        items = model.items if allowed is None else _Selection(model.items, rows)
        among = ExactRanker(ranker.name, replace(model, items=items, own_items=None), ranker.exact.fitted)
        keeper = ListKeeper(k + (own is not None), cut_ties=True)
        (lists,) = fold(Plan([among], model.queries.n), [keeper], executor, cut_ties=True)
        lists = Lists(lists.offsets, rows[lists.codes].astype(np.int32), lists.scores)
        self.lists: Lists = (
            lists if own is None else lists.where(lists.codes != own[lists.owners]).top(k, True)
        )

    def grade(self, found: Lists) -> Graded:
        """A result is a hit if its exact score is at least the k-th exact score."""
        exact, n_queries = self.lists, len(self.lists)
        passing = found if self._allowed is None else found.where(self._allowed[found.codes])
        scores = self._scores(passing)
        scores = scores + self._rounding(passing, scores)
        is_hit = scores >= exact.scores[exact.offsets[1:] - 1][passing.owners]
        hits = Lists(passing.offsets, passing.codes, scores).where(is_hit)
        missed = exact.where(~np.isin(self._keys(exact), self._keys(hits)))
        # The sort is stable, so tied hits stay in the index's order.
        merged = Lists.merged([hits, missed])
        ranks = np.arange(len(merged.codes)) - merged.offsets[merged.owners]
        fair = Lists(merged.offsets, merged.codes, -ranks.astype(np.float64))
        fair = fair.where(ranks < exact.lengths[merged.owners])
        pair, n = [Candidate(name, whole_lists=False) for name in ("exact", "index")], self._model.items.n
        degrees = Degrees(candidates=pair, n_items=n, n_codes=n, depths=[self._k], pairs=[(0, 1)])
        degree = degrees.reduce(Block(np.arange(n_queries), (fair, found)))[:, 0, 0, 0]
        return Graded(found, fair, np.minimum(hits.lengths / exact.lengths, 1), degree)

    def _keys(self, lists: Lists) -> Ints:
        return lists.owners.astype(np.int64) * self._model.items.n + lists.codes

    def _scores(self, lists: Lists) -> Floats:
        """The exact score of each entry."""
        ranker = self._ranker
        rescoring = RescoringRanker(ranker.name, ranker, self._k, ranker, ranker.exact.fitted.measure)
        # A small budget, since each query's few items are scored by themselves anyway.
        scored = rescoring.rank(replace(self.request, memory=min(self.request.memory, 1 << 26)), lists)
        scores = np.empty(len(lists.codes))
        scores[np.argsort(self._keys(lists))] = scored.scores[np.argsort(self._keys(scored))]
        return scores

    def _rounding(self, lists: Lists, scores: Floats) -> Floats:
        """What a float32 sum of d terms may be off by: about √d roundings of the terms' size."""
        base, size = self._ranker.exact.fitted.row.base, np.abs(scores)
        if base is bases.COSINE:
            size = np.maximum(size, 1)
        elif base is bases.DOT:  # Its terms may cancel, so the query's best score gives their size.
            size = np.maximum(size, np.abs(self.lists.scores[self.lists.offsets[:-1]])[lists.owners])
        rounding: Floats = _FLOAT32_EPSILON * self._model.items.dim**0.5 * size
        return rounding
