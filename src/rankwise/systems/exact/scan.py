"""One pass over the items that serves many exact searches, and how that work is split."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from threading import Lock, local
from typing import Any

import numpy as np

from rankwise.compute import kernels
from rankwise.compute.executor import Resources
from rankwise.compute.lists import BYTES_AN_ENTRY, Lists, Request, TiesDoNotFit
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.dataset.dataset import Model
from rankwise.errors import InputError
from rankwise.measures.bases import L1
from rankwise.measures.fitting import blocks_of
from rankwise.measures.scoring import BlockScorer, Fitted, Vectors, bytes_a_row, not_finite
from rankwise.systems.exact.screen import can_screen
from rankwise.systems.exact.top_lists import top_lists
from rankwise.systems.system import ExactSearch
from rankwise.wording import as_option

Depths = Mapping[ExactSearch, int | None]
Found = dict[ExactSearch, Lists]

_MOST_QUERIES_FOR_TOP = 1024
_MOST_QUERIES_FOR_WHOLE = 64
_ITEMS_A_BLOCK = 500
# Coordinates compared in one task: a second or two, which keeps progress smooth and Ctrl-C prompt.
_WORK_A_TASK = 5e10
# A tiny budget makes blocks small; it should not rule out a small job.
_LEAST_MEMORY = 64 << 20
_MOST_WIDENED = 160 << 20


class Scan:
    """Searches over the same items and queries. Each method takes the depth that each of them must reach."""

    def __init__(self, searches: Iterable[ExactSearch]) -> None:
        self.searches = list(dict.fromkeys(searches))
        self._measures: dict[Model, list[Fitted]] = {}
        for search in self.searches:
            self._measures.setdefault(search.model, []).append(search.fitted)
        self._n_items = self.searches[0].model.items.n
        self._n_bases = {model: len({one.base_key for one in each}) for model, each in self._measures.items()}
        self._bytes_a_row = sum(
            bytes_a_row(each, model.items, model.queries) for model, each in self._measures.items()
        )
        self._bytes_a_query = sum(
            bytes_a_row(each, model.queries, model.items) for model, each in self._measures.items()
        )
        self._kept_blocks: dict[Model, list[Vectors]] = {}
        self._lock = Lock()
        self._of_thread = local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Scan, (self.searches,)

    def fetch(self, request: Request, depths: Depths) -> Iterator[tuple[Ints, Found]]:
        """The request's queries with their lists, in one batch or several."""
        queries = request.queries
        top = self._finite(depths)
        if top:
            found: Found = {}
            for model, measures in self._measures.items():
                wanted = {fitted: top[ExactSearch(model, fitted)] for fitted in measures}
                found |= _by_search(model, top_lists(model, wanted, request, 1 / len(self._measures)))
            yield queries, found
            return
        by_model = {
            model: whole_lists(
                model, each, queries, partial(self._blocks, model, request), self._buffer(model, queries)
            )
            for model, each in self._measures.items()
        }
        for batch in batches(len(queries), self._n_items):
            found = {}
            for model, lists in by_model.items():
                found |= _by_search(model, next(lists))
            yield queries[batch], found

    def merge(self, shards: Iterable[list[Lists]], request: Request, depths: Depths) -> Found:
        """The best of the shards' lists, which come in the order of `searches`."""
        best: list[Lists] = []
        wanted = [depths[search] or 0 for search in self.searches]
        for more in shards:
            pairs = zip(wanted, best, more, strict=False)
            best = [Lists.merged(pair).top(depth, request.cut_ties) for depth, *pair in pairs] or more
            surplus = [len(lists.codes) - len(lists) * k for k, lists in zip(wanted, best, strict=True)]
            if sum(surplus) * BYTES_AN_ENTRY > request.memory_for_ties:
                raise TiesDoNotFit(self.searches[int(np.argmax(surplus))].fitted.name)
        return dict(zip(self.searches, best, strict=True))

    def split(self, queries: Ints, depths: Depths, resources: Resources) -> tuple[list[Ints], list[range]]:
        """Groups of queries and, where it pays, shards of items."""
        n = self._n_items
        memory = resources.memory_a_worker
        workers = resources.workers
        if not (top := self._finite(depths)):
            size = min(self._queries_for_whole_lists(depths, resources), math.ceil(len(queries) / workers))
            return np.split(queries, range(size, len(queries), size)), []
        bytes_a_query = 4 * sum(top.values()) * BYTES_AN_ENTRY + 2 * self._bytes_a_query
        size = max(1, min(_MOST_QUERIES_FOR_TOP, len(queries), memory // 2 // bytes_a_query))
        groups = np.array_split(queries, math.ceil(len(queries) / size))
        count = math.ceil(n * max(size, 64) * self._work_a_pair() / _WORK_A_TASK)
        if count == 1 and not resources.remote and (len(groups) >= 2 * workers or workers == 1):
            return groups, []
        count = min(n, math.ceil(count / workers) * workers)
        return groups, [range(n * shard // count, n * (shard + 1) // count) for shard in range(count)]

    def least_memory(self, depths: Depths) -> int:
        """For whole lists: every base's values, order and positions, and every measure's scores."""
        an_item = 28 * sum(self._n_bases.values()) + 8 * len(self.searches) + 32
        return 0 if self._finite(depths) else self._n_items * an_item

    def _finite(self, depths: Depths) -> dict[ExactSearch, int] | None:
        """The depths, unless one of them takes whole lists."""
        top = {search: depth for search, depth in depths.items() if depth and depth < self._n_items}
        return top if len(top) == len(depths) else None

    def _work_a_pair(self) -> float:
        """Returns the rough cost of scoring one pair, in coordinates of a float32 matrix product."""
        measures = [search.fitted for search in self.searches]
        # Measures of one space share a screen's product, but for l1.
        screened = {(one.space, one.row.base is L1): one.width for one in measures if can_screen(one)}
        return sum((width + 32) * 0.4 for width in screened.values()) + sum(
            (one.width + 32) * one.row.base.cost for one in measures if not can_screen(one)
        )

    def _queries_for_whole_lists(self, depths: Depths, resources: Resources) -> int:
        n = self._n_items
        least = self.least_memory(depths)
        memory = resources.memory_a_worker
        if least > max(memory, _LEAST_MEMORY):
            needed = math.ceil(least * resources.memory / memory / 1e8) / 10
            raise InputError(
                f"Whole lists of {n:,} items under these measures need "
                f"{as_option('memory', '')}'{needed:g}GB'. Or ask for a top k alone ({as_option('k', 10)}, "
                "or metrics such as ndcg@10), or estimate whole-list degrees with "
                f"{as_option('sample_items', 20000)}."
            )
        fitting = 1 + max(0, memory - least) // (
            8 * n * sum(self._n_bases.values()) + 2 * self._bytes_a_query
        )
        size = int(min(_MOST_QUERIES_FOR_WHOLE, fitting, max(8, _WORK_A_TASK / n / self._work_a_pair())))
        # The kernels score eight queries for the price of one.
        return size - size % 8 or size

    def _buffer(self, model: Model, queries: Ints) -> Floats:
        """Each thread keeps its own, since fresh pages cost as much as filling them."""
        buffers: dict[str, Floats] = vars(self._of_thread)
        key = str(id(model))
        if key not in buffers or buffers[key].shape[1] < len(queries):
            buffers[key] = np.empty((self._n_bases[model], len(queries), self._n_items))
        return buffers[key][:, : len(queries)]

    def _blocks(self, model: Model, request: Request) -> Iterable[Vectors]:
        """Returns the items in blocks, which are kept between requests if all models' fit in memory."""
        size = max(
            16,
            min(
                _ITEMS_A_BLOCK,
                request.memory // 4 // bytes_a_row(self._measures[model], model.items, model.queries),
            ),
        )
        if self._n_items * self._bytes_a_row > request.memory:
            return blocks_of(model.items, size)
        # Without steps a block is only the items in wider numbers, which is quickly made again.
        has_steps = any(fitted.space.step for fitted in self._measures[model])
        n_kept = self._n_items if has_steps else min(self._n_items, _MOST_WIDENED // self._bytes_a_row + 1)
        with self._lock:
            if model not in self._kept_blocks:
                self._kept_blocks[model] = list(blocks_of(model.items, size, range(n_kept)))
        rest = range(n_kept, self._n_items)
        return chain(self._kept_blocks[model], blocks_of(model.items, size, rest) if rest else [])


def _by_search(model: Model, lists: Mapping[Fitted, Lists]) -> Found:
    return {ExactSearch(model, fitted): each for fitted, each in lists.items()}


# Lists are sorted and reduced a few queries at a time, while they are still in the cache.
_ENTRIES_A_BATCH = 320_000


def batches(n_queries: int, n_items: int) -> list[slice]:
    # An even number, since inversions are counted two queries at a time.
    size = max(1, _ENTRIES_A_BATCH // n_items // 2 * 2)
    return [slice(start, start + size) for start in range(0, n_queries, size)]


def whole_lists(
    model: Model,
    measures: Sequence[Fitted],
    queries: Ints,
    blocks: Callable[[], Iterable[Vectors]],
    buffer: Floats,
) -> Iterator[dict[Fitted, Lists]]:
    """Every measure's lists for each of the `batches`.

    `buffer` is for the values of the measures' bases: bases × queries × items.
    """
    own = model.own_of(queries)
    asked = model.query_vectors(queries)
    scored_as = {each: each for each in measures}
    while (bases := _closeness_of_bases(list(scored_as.values()), asked, blocks(), buffer)) is None:
        scored_as = {each: each.unsquared for each in measures}
        buffer = np.empty((len({each.base_key for each in scored_as.values()}), *buffer.shape[1:]))
    if own is not None:
        for values in bases.values():
            # Just below all others it sorts last, to be dropped, without stretching the sort's grid.
            values[np.arange(len(queries)), own] = np.nextafter(values.min(axis=1), -np.inf)
    for batch in batches(len(queries), model.items.n):
        orders = {key: _sorted(values[batch], drop_last=own is not None) for key, values in bases.items()}
        yield {
            each: _linked(model, used, queries[batch], *orders[used.base_key])
            for each, used in scored_as.items()
        }


def _closeness_of_bases(
    measures: Sequence[Fitted], queries: Vectors, blocks: Iterable[Vectors], buffer: Floats
) -> dict[Hashable, Floats] | None:
    """Returns each base's scores, signed so that larger is closer; None if a squared l2 is out of range."""
    signs = {fitted.base_key: 1 if fitted.row.base.larger_is_closer else -1 for fitted in measures}
    bases = dict(zip(signs, buffer, strict=True))
    for items in blocks:
        scoring = BlockScorer(queries, items, measures)
        if any(fitted.for_pairs(scoring.pairs(fitted)) is not fitted for fitted in measures):
            return None
        # Every measure asks, since each has its own domain to check.
        for key, values in {fitted.base_key: scoring.base(fitted) for fitted in measures}.items():
            np.multiply(values, signs[key], bases[key][:, items.rows[0] : items.rows[-1] + 1])
    return bases


def _sorted(closeness: Floats, drop_last: bool) -> tuple[Array, Floats]:
    """The codes end to end, as all measures on the base will hold them, and the values by row."""
    codes, ordered = kernels.ordering.sort_rows(closeness)
    width = codes.shape[1] - drop_last
    return codes[:, :width].ravel(), np.ascontiguousarray(ordered[:, :width])


def _linked(model: Model, fitted: Fitted, queries: Ints, codes: Array, ordered: Floats) -> Lists:
    scores = ordered
    if fitted.row.link:
        scores = fitted.closeness(ordered if fitted.row.base.larger_is_closer else -ordered)
        # A link may fold, as an even power does, or wobble in its last bit.
        in_order = (scores[:, :-1] >= scores[:, 1:]).all()
        if not np.isfinite(scores[:, [0, -1]] if in_order else scores).all():
            query, at = np.argwhere(~np.isfinite(scores))[0]
            item = codes.reshape(scores.shape)[query, at]
            raise not_finite(
                fitted, scores[query, at], model.queries.place(queries[query]), model.items.place(item)
            )
        if not in_order:
            order, scores = kernels.ordering.sort_rows(scores)
            codes = np.take_along_axis(codes.reshape(order.shape), order, axis=1).ravel()
    return Lists(np.arange(len(scores) + 1) * scores.shape[1], codes, scores.ravel())
