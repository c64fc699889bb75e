"""Each query's exact nearest items: the ground truth of recall, in every command."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankwise.compute.executor import Executor
from rankwise.compute.fold import ListKeeper, fold
from rankwise.compute.lists import Block, Lists
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.data.rows import Subset
from rankwise.dataset.dataset import Dataset
from rankwise.experiment.agreement.reducers import Degrees
from rankwise.experiment.relevance.judgments import Grades, pair_keys
from rankwise.measures import bases
from rankwise.reports.progress import progress
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.planner import Plan, top_lists

_FLOAT32_EPSILON = 2.0**-23
# The measures that engines compute in float32. The scores of others may lie closer than its rounding.
_ENGINE_MEASURES = ("cosine", "dot", "l2", "sqeuclidean", "l1", "linf")
# So many items past rank k are kept, which shows for most queries where a tie across it ends.
_EXTRA_DEPTH = 10
_MOST_BYTES_A_CHUNK = 1 << 27
_LEAST_ROWS_A_CHUNK = 256
# Each query's few items are scored by themselves, which gains nothing from more.
_SCORING_MEMORY = 1 << 26


class ExactNeighbours(Grades):
    """A result is a hit if its exact score reaches the k-th best, within float32's rounding. k hits count.

    They are judgments, which any metric takes, and a `Judge` of "recall" and "degree".
    """

    def __init__(
        self,
        system: ExactSystem,
        dataset: Dataset,
        nearest: Lists,
        k: int,
        allowed: Array | None,
        *,
        as_float32: bool,
    ) -> None:
        """`nearest` is each query's exact top, `_EXTRA_DEPTH` deeper than k, among the `allowed` items."""
        self._system = system
        self._as_float32 = as_float32 and system.exact.fitted.row.name in _ENGINE_MEASURES
        self.k = k
        self.allowed = allowed
        self.n_items = dataset.n_items
        self.top = nearest.top(k, cut_ties=True)
        _, top_scores = self.top.first(k)
        self._best = top_scores[:, 0]
        self._kth = top_scores[np.arange(len(nearest)), np.maximum(self.top.lengths - 1, 0)]
        hits = nearest.where(self._with_rounding(nearest.scores, nearest.owners) >= self._kth[nearest.owners])
        # Where all that were kept are hits, the tie may go on, and other results must be scored to tell.
        self._has_long_tie = hits.lengths >= k + _EXTRA_DEPTH
        super().__init__(
            (dataset.n_queries, dataset.n_items),
            hits.owners,
            hits.codes,
            np.ones(len(hits.codes)),
            exhaustive=True,
            n_unknown=len(dataset.item_ids) - dataset.n_items,
            most_relevant=k,
        )
        self._hit_scores = hits.scores[np.argsort(pair_keys(hits.owners, hits.codes))]

    def find(self, queries: Ints, lists: Lists) -> tuple[Ints, Floats]:
        entries, _ = self._hits(queries, lists)
        return entries, np.ones(len(entries))

    def grade(self, queries: Ints, lists: Lists) -> dict[str, Floats]:
        """Returns the recall of each list of k or fewer, and its degree with the exact top k."""
        exact = self.top_matching(queries, lists)
        pair = [Candidate(name, whole_lists=False) for name in ("exact", "found")]
        degrees = Degrees(
            candidates=pair, n_items=self.n_items, n_codes=self.n_items, depths=[self.k], pairs=[(0, 1)]
        )
        return {
            "recall": self.recall(queries, lists),
            "degree": degrees.reduce(Block(queries, (exact, lists)))[:, 0, 0, 0],
        }

    def recall(self, queries: Ints, lists: Lists) -> Floats:
        """Returns the recall of each list of k or fewer."""
        n_hits = np.bincount(lists.owners[self._hits(queries, lists)[0]], minlength=len(queries))
        recalls: Floats = np.minimum(n_hits / np.maximum(self.top.lengths[queries], 1), 1)
        return recalls

    def scores_of(self, queries: Ints, lists: Lists) -> Floats:
        """Returns the exact score of each entry."""
        return self._system.score(queries, lists, _SCORING_MEMORY)

    def top_matching(self, queries: Ints, lists: Lists) -> Lists:
        """Returns the exact top k of these queries, with every tie broken as `lists` break it."""
        entries, scores = self._hits(queries, lists)
        owners = lists.owners[entries]
        scores = self._with_rounding(scores, queries[owners])
        hits = Lists.from_entries(len(lists), owners, lists.codes[entries], scores)
        top = self.top.select(queries)
        missed = top.where(~np.isin(pair_keys(top.owners, top.codes), pair_keys(hits.owners, hits.codes)))
        # The sorts are stable, so tied hits stay in the order of `lists`.
        merged = Lists.merged([hits, missed])
        ranks = np.arange(len(merged.codes)) - merged.offsets[merged.owners]
        untied = Lists(merged.offsets, merged.codes, -ranks.astype(np.float64))
        return untied.where(ranks < top.lengths[merged.owners])

    def _hits(self, queries: Ints, lists: Lists) -> tuple[Ints, Floats]:
        """Returns the entries of `lists` that are hits, in ascending order, and their exact scores."""
        entries, places = self._look_up(queries, lists)
        scores = self._hit_scores[places]
        if not self._has_long_tie[queries].any():
            return entries, scores
        is_open = self._has_long_tie[queries][lists.owners] & (lists.codes < self.n_items)
        if self.allowed is not None:
            is_open &= self.allowed[lists.codes]
        is_open[entries] = False
        others = lists.where(is_open)
        other_queries = queries[others.owners]
        other_scores = self._system.score(queries, others, _SCORING_MEMORY)
        is_hit = self._with_rounding(other_scores, other_queries) >= self._kth[other_queries]
        entries = np.append(entries, np.flatnonzero(is_open)[is_hit])
        order = np.argsort(entries)
        return entries[order], np.append(scores, other_scores[is_hit])[order]

    def _with_rounding(self, scores: Floats, queries: Ints) -> Floats:
        """Returns the scores plus what a float32 sum of d terms may be off by: √d roundings of their size."""
        if not self._as_float32:
            return scores
        exact = self._system.exact
        size = np.abs(scores)
        if exact.fitted.row.base is bases.COSINE:
            size = np.maximum(size, 1)
        elif exact.fitted.row.base is bases.DOT:  # Its terms may cancel, so the best score gives their size.
            size = np.maximum(size, np.abs(self._best[queries]))
        rounded: Floats = scores + _FLOAT32_EPSILON * exact.model.items.dim**0.5 * size
        return rounded


def exact_neighbours(
    system: ExactSystem,
    dataset: Dataset,
    k: int,
    executor: Executor,
    filters: Sequence[Array] = (),
    *,
    as_float32: bool = True,
) -> list[ExactNeighbours]:
    """Returns the k nearest among all items, and then among those that each filter's mask lets through.

    `as_float32` says that the vectors are of float32 or less, or that an engine holds them so.
    """
    k = min(k, dataset.n_items)
    depth = k + _EXTRA_DEPTH
    masks = [None, *filters]
    nearest = (
        _top_under_each(system, masks, depth, executor)
        if filters
        else [top_lists(system, dataset, depth, executor)]
    )
    return [
        ExactNeighbours(system, dataset, lists, k, mask, as_float32=as_float32)
        for lists, mask in zip(nearest, masks, strict=True)
    ]


def _top_under_each(
    system: ExactSystem, masks: Sequence[Array | None], depth: int, executor: Executor
) -> list[Lists]:
    """Returns the exact top lists under each mask, from one pass over the items."""
    model = system.exact.model
    items = model.items
    own = model.query_items
    keeper = ListKeeper(depth + (own is not None), cut_ties=True)
    room = min(_MOST_BYTES_A_CHUNK, executor.resources.memory // 8)
    size = max(_LEAST_ROWS_A_CHUNK, room // (4 * items.dim))

    def top_of(part: Subset, rows: Ints) -> Lists:
        within = ExactSystem(system.name, replace(model, items=part, query_items=None), system.exact.fitted)
        lists = fold(Plan([within], model.queries.n), [keeper], executor, cut_ties=True)[keeper]
        return replace(lists, codes=rows[lists.codes].astype(np.int32))

    best: list[list[Lists]] = [[] for _ in masks]
    with progress("Finding the exact answers", items.n) as advance:
        for first in range(0, items.n, size):
            rows = np.arange(first, min(first + size, items.n))
            chunk = Subset(items, rows)
            for kept, mask in zip(best, masks, strict=True):
                passing = np.arange(chunk.n) if mask is None else np.flatnonzero(mask[rows])
                if len(passing):
                    lists = top_of(chunk if mask is None else Subset(chunk, passing), rows[passing])
                    kept[:] = [Lists.merged([*kept, lists]).top(keeper.depth, cut_ties=True)]
            advance(chunk.n)
            del chunk
    others = (lists if own is None else lists.where(lists.codes != own[lists.owners]) for (lists,) in best)
    return [lists.top(depth, cut_ties=True) for lists in others]
