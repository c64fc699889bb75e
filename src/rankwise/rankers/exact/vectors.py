"""Vectors under measures as a source of rankings, and how that work is split."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from threading import Lock, local
from typing import Any

import numpy as np

from rankwise.compute.executor import Resources
from rankwise.compute.source import BYTES_AN_ENTRY, Block, Candidate, Rankings, Request
from rankwise.data.arrays import Floats, Ints
from rankwise.data.ids import Ids
from rankwise.data.rows import Subset
from rankwise.errors import InputError
from rankwise.measures import bases
from rankwise.measures.fitting import blocks_of
from rankwise.measures.scoring import Fitted, Vectors
from rankwise.rankers.exact.model import Model
from rankwise.rankers.exact.screen import can_screen
from rankwise.rankers.exact.top_lists import top_lists
from rankwise.rankers.exact.whole_lists import batches, whole_lists

_MOST_QUERIES_FOR_TOP = 1024
_MOST_QUERIES_FOR_WHOLE = 64
_ITEMS_A_BLOCK = 500
# Coordinates compared in one task: a second or two, which keeps progress smooth and Ctrl-C prompt.
_WORK_A_TASK = 5e10
# A tiny budget makes blocks small; it should not rule out a small job.
_LEAST_MEMORY = 64 << 20


class VectorRankings(Rankings):
    """The models describe the same items and the same queries."""

    def __init__(
        self,
        models: Sequence[Model],
        names: Sequence[str],
        item_ids: Ids,
        query_ids: Ids,
        own_items: Ints | None,
    ) -> None:
        self.models, self.item_ids, self.query_ids, self.own_items = models, item_ids, query_ids, own_items
        self._measures = [(model, fitted) for model in models for fitted in model.measures]
        self.candidates = tuple(
            self._candidate(name, fitted) for name, (_, fitted) in zip(names, self._measures, strict=True)
        )
        self.notes = tuple(dict.fromkeys(note for _, fitted in self._measures for note in fitted.notes))
        self.paths = tuple(path for model in models for path in (*model.items.paths, *model.queries.paths))
        self._kept_blocks: dict[int, list[Vectors]] = {}
        self._lock, self._of_thread = Lock(), local()

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorRankings, (self.models, self.names, self.item_ids, self.query_ids, self.own_items)

    def _candidate(self, name: str, fitted: Fitted) -> Candidate:
        cut_short = fitted.reach is not None and fitted.reach < len(self.item_ids) - (
            self.own_items is not None
        )
        return Candidate(
            name,
            larger_is_closer=(fitted.rescore_by or fitted).row.larger_is_closer,
            truncated=cut_short,
            reach=fitted.reach,
            bytes=None if self.models[0].items.are_point_sets else fitted.bytes,
            is_random=fitted.row.base is bases.RANDOM,
        )

    def sampled(self, size: int, seed: int) -> "VectorRankings":
        """Over a uniform sample of the items, under the measures as they were fitted on all."""
        spare = self.own_items is not None
        drawn = np.random.default_rng([seed, 1]).choice(len(self.item_ids), size + spare, replace=False)
        rows, own = np.sort(drawn), None
        if self.own_items is not None:
            # Each query leaves out one item: its own if that was drawn, else the spare one.
            own = np.searchsorted(rows, np.where(np.isin(self.own_items, rows), self.own_items, drawn[-1]))
        models = [replace(model, items=Subset(model.items, rows)) for model in self.models]
        sample = VectorRankings(models, self.names, self.item_ids.take(rows), self.query_ids, own)
        sample.candidates = self.candidates
        return sample

    def plan(self, queries: Ints, depth: int | None, resources: Resources) -> tuple[list[Ints], list[range]]:
        n, memory, workers = len(self.item_ids), resources.memory_a_worker, resources.workers
        if self._ranks_all(depth):
            size = min(self._queries_for_whole_lists(resources), math.ceil(len(queries) / workers))
            return np.split(queries, range(size, len(queries), size)), []
        entries = 4 * sum(fitted.reach or depth or 0 for _, fitted in self._measures)
        bytes_a_query = entries * BYTES_AN_ENTRY + 2 * sum(model.bytes_a_row for model in self.models)
        size = max(1, min(_MOST_QUERIES_FOR_TOP, len(queries), memory // 2 // bytes_a_query))
        groups = np.array_split(queries, math.ceil(len(queries) / size))
        n_shards = math.ceil(n * max(size, 64) * self._work_a_pair() / _WORK_A_TASK)
        if n_shards == 1 and not resources.remote and (len(groups) >= 2 * workers or workers == 1):
            return groups, []
        n_shards = min(n, math.ceil(n_shards / workers) * workers)
        return groups, [
            range(n * shard // n_shards, n * (shard + 1) // n_shards) for shard in range(n_shards)
        ]

    def _ranks_all(self, depth: int | None) -> bool:
        return depth is None or depth >= len(self.item_ids)

    def _work_a_pair(self) -> float:
        """Roughly, in coordinates of a float32 matrix product."""
        return sum(
            (fitted.space.dim + 32) * (0.4 if can_screen(fitted) else fitted.row.base.cost)
            for _, fitted in self._measures
        )

    def least_memory(self, depth: int | None) -> int:
        """For whole lists: every base's values, order and positions, and every measure's scores."""
        an_item = 28 * self._n_bases() + 8 * len(self._measures) + 32
        return len(self.item_ids) * an_item if self._ranks_all(depth) else 0

    def _n_bases(self) -> int:
        return sum(model.n_bases for model in self.models)

    def _queries_for_whole_lists(self, resources: Resources) -> int:
        n, least, memory = len(self.item_ids), self.least_memory(None), resources.memory_a_worker
        if least > max(memory, _LEAST_MEMORY):
            needed = math.ceil(least * resources.memory / memory / 1e8) / 10
            raise InputError(
                f"Whole lists of {n:,} items under these measures need --memory {needed:g}GB. Or ask for a "
                "top k alone (-k 10, or metrics such as ndcg@10), or estimate whole-list degrees with "
                "--sample-items 20000."
            )
        fitting = 1 + max(0, memory - least) // (8 * n * self._n_bases())
        size = int(min(_MOST_QUERIES_FOR_WHOLE, fitting, max(8, _WORK_A_TASK / n / self._work_a_pair())))
        # The kernels score eight queries for the price of one.
        return size - size % 8 or size

    def fetch(self, request: Request) -> Iterator[Block]:
        queries = request.queries
        own = None if self.own_items is None else self.own_items[queries]
        if self._ranks_all(request.depth):
            each = [
                whole_lists(
                    model, queries, own, self._blocks(model, request), self._room(model, len(queries))
                )
                for model in self.models
            ]
            for batch, *parts in zip(batches(len(queries), len(self.item_ids)), *each, strict=True):
                yield self.finish(
                    Block(queries[batch], tuple(lists for part in parts for lists in part)), request
                )
            return
        assert request.depth
        share = 1 / len(self.models)
        parts = [top_lists(model, request, request.depth, own, share) for model in self.models]
        block = Block(queries, tuple(lists for part in parts for lists in part))
        yield block if request.shard else self.finish(block, request)

    def finish(self, block: Block, request: Request) -> Block:
        finished = [
            model.rescored(
                fitted.rescore_by, block.queries, lists.top(fitted.reach, request.cut_ties), request.memory
            )
            if fitted.rescore_by
            else lists
            for (model, fitted), lists in zip(self._measures, block.lists, strict=True)
        ]
        return Block(block.queries, tuple(finished))

    def _room(self, model: Model, n_queries: int) -> Floats:
        """Each thread keeps its own, since fresh pages cost as much as filling them."""
        rooms: dict[str, Floats] = vars(self._of_thread)
        key = str(id(model))
        if key not in rooms or rooms[key].shape[1] < n_queries:
            rooms[key] = np.empty((model.n_bases, n_queries, model.items.n))
        return rooms[key][:, :n_queries]

    def _blocks(self, model: Model, request: Request) -> Iterable[Vectors]:
        """Kept from one request to the next, with their steps applied, if all models' fit in memory."""
        size = max(16, min(_ITEMS_A_BLOCK, request.memory // 4 // model.bytes_a_row))
        if len(self.item_ids) * sum(other.bytes_a_row for other in self.models) > request.memory:
            return blocks_of(model.items, size)
        with self._lock:
            if id(model) not in self._kept_blocks:
                self._kept_blocks[id(model)] = list(blocks_of(model.items, size))
        return self._kept_blocks[id(model)]
