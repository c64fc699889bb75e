"""The exact answers under each filter, and how much of them an index's lists hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from rankwise.compute.executor import Executor
from rankwise.compute.fold import ListKeeper, fold
from rankwise.compute.lists import Block, Lists, Request
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.data.rows import Subset
from rankwise.engines.store import Store
from rankwise.experiment.agreement.reducers import Degrees
from rankwise.measures import bases
from rankwise.reports.progress import progress
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.index import IdLookup
from rankwise.systems.planner import Plan
from rankwise.systems.rescore import RescoredSystem

_FLOAT32_EPSILON = 2.0**-23
_MOST_BYTES_A_CHUNK = 1 << 27
_LEAST_ROWS_A_CHUNK = 256
_IDS_AT_ONCE = 50_000

Question = tuple[ExactSystem, Array | None]
"""A measure, and for each item whether a filter lets it through."""


@dataclass(frozen=True, eq=False)
class Graded:
    """An index's lists, with each query's recall and degree."""

    found: Lists
    exact: Lists
    """With ties, and what float32 cannot tell from ties, broken as the index broke them."""
    recall: Floats
    degree: Floats

    @classmethod
    def joined(cls, parts: Sequence["Graded"], order: Ints) -> "Graded":
        """The parts' queries end to end, and then in the given order."""
        return cls(
            Lists.concatenated([part.found for part in parts]).select(order),
            Lists.concatenated([part.exact for part in parts]).select(order),
            np.concatenate([part.recall for part in parts])[order],
            np.concatenate([part.degree for part in parts])[order],
        )


def allowed_by(where: str, store: Store, lookup: IdLookup, n_items: int) -> Array:
    """For each item, whether the filter lets it through."""
    allowed = np.zeros(n_items, bool)
    with store.asking(f"apply the filter {where!r} to"):
        ids = map(str, store.matching(where))
        while some := list(islice(ids, _IDS_AT_ONCE)):
            codes = lookup.codes(some)
            allowed[codes[codes >= 0]] = True
    return allowed


def find_truths(questions: Sequence[Question], k: int, executor: Executor) -> list["Truth"]:
    """Reads the items once. Each chunk of them is searched for all queries and questions, and dropped."""
    model = questions[0][0].exact.model
    items = model.items
    own = model.query_items
    depth = k + (own is not None)
    room = min(_MOST_BYTES_A_CHUNK, executor.resources.memory // 8)
    size = max(_LEAST_ROWS_A_CHUNK, room // (4 * items.dim))
    best: list[list[Lists]] = [[] for _ in questions]
    with progress("Finding the exact answers", items.n) as advance:
        for first in range(0, items.n, size):
            rows = np.arange(first, min(first + size, items.n))
            chunk = Subset(items, rows)
            for kept, (system, allowed) in zip(best, questions, strict=True):
                passing = np.arange(chunk.n) if allowed is None else np.flatnonzero(allowed[rows])
                if len(passing):
                    lists = _top(
                        system, chunk if allowed is None else Subset(chunk, passing), depth, executor
                    )
                    lists = replace(lists, codes=rows[passing[lists.codes]].astype(np.int32))
                    kept[:] = [Lists.merged([*kept, lists]).top(depth, cut_ties=True)]
            advance(chunk.n)
            del chunk
    found = (lists if own is None else lists.where(lists.codes != own[lists.owners]) for (lists,) in best)
    memory = executor.resources.memory_a_worker
    return [
        Truth(question, lists.top(k, cut_ties=True), k, memory)
        for question, lists in zip(questions, found, strict=True)
    ]


def _top(system: ExactSystem, items: Subset, depth: int, executor: Executor) -> Lists:
    model = replace(system.exact.model, items=items, query_items=None)
    plan = Plan([ExactSystem(system.name, model, system.exact.fitted)], model.queries.n)
    lists: Lists = fold(plan, [ListKeeper(depth, cut_ties=True)], executor, cut_ties=True)[0]
    return lists


class Truth:
    def __init__(self, question: Question, lists: Lists, k: int, memory: int) -> None:
        (self._ranker, self.allowed) = question
        self.lists = lists
        self._k = k
        self._model = self._ranker.exact.model
        self.n_matching = self._model.items.n if self.allowed is None else int(self.allowed.sum())
        # A small budget, since each query's few items are scored by themselves anyway.
        self.request = Request(np.arange(len(lists)), k, True, min(memory, 1 << 26))

    def grade(self, found: Lists, queries: Ints) -> Graded:
        """A result is a hit if its exact score is at least the k-th exact score."""
        exact = self.lists.select(queries)
        passing = found if self.allowed is None else found.where(self.allowed[found.codes])
        scores = self._scores(passing, queries)
        scores = scores + self._rounding(scores, exact.scores[exact.offsets[:-1]][passing.owners])
        is_hit = scores >= exact.scores[exact.offsets[1:] - 1][passing.owners]
        hits = Lists(passing.offsets, passing.codes, scores).where(is_hit)
        missed = exact.where(~np.isin(self._keys(exact), self._keys(hits)))
        # The sort is stable, so tied hits stay in the index's order.
        merged = Lists.merged([hits, missed])
        ranks = np.arange(len(merged.codes)) - merged.offsets[merged.owners]
        fair = Lists(merged.offsets, merged.codes, -ranks.astype(np.float64))
        fair = fair.where(ranks < exact.lengths[merged.owners])
        pair = [Candidate(name, whole_lists=False) for name in ("exact", "index")]
        n = self._model.items.n
        degrees = Degrees(candidates=pair, n_items=n, n_codes=n, depths=[self._k], pairs=[(0, 1)])
        degree = degrees.reduce(Block(queries, (fair, found)))[:, 0, 0, 0]
        return Graded(found, fair, np.minimum(hits.lengths / exact.lengths, 1), degree)

    def _keys(self, lists: Lists) -> Ints:
        return lists.owners.astype(np.int64) * self._model.items.n + lists.codes

    def _scores(self, lists: Lists, queries: Ints) -> Floats:
        """The exact score of each entry."""
        system = self._ranker
        rescoring = RescoredSystem(system.name, system, self._k, system, system.exact.fitted.measure)
        scored = rescoring.rank(replace(self.request, queries=queries), lists)
        scores = np.empty(len(lists.codes))
        scores[np.argsort(self._keys(lists))] = scored.scores[np.argsort(self._keys(scored))]
        return scores

    def _rounding(self, scores: Floats, best: Floats) -> Floats:
        """What a float32 sum of d terms may be off by: about √d roundings of the terms' size."""
        base = self._ranker.exact.fitted.row.base
        size = np.abs(scores)
        if base is bases.COSINE:
            size = np.maximum(size, 1)
        elif base is bases.DOT:  # Its terms may cancel, so the query's best score gives their size.
            size = np.maximum(size, np.abs(best))
        rounding: Floats = _FLOAT32_EPSILON * self._model.items.dim**0.5 * size
        return rounding
