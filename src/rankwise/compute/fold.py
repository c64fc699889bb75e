"""The one loop: each block of lists is fetched once, handed to every reducer, and dropped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from rankwise.compute.executor import Executor
from rankwise.compute.lists import Lists
from rankwise.compute.source import BYTES_AN_ENTRY, Block, Rankings, Request, TiesDoNotFit
from rankwise.data.arrays import Ints
from rankwise.errors import InputError
from rankwise.render.progress import Advance, progress


class Reducer(Protocol):
    """Keeps a few numbers from each block. It runs in any thread or worker, so it has no state."""

    @property
    def depth(self) -> int | None:
        """How far down it looks; None for whole lists. It may be handed deeper lists."""

    def reduce(self, block: Block) -> Any: ...

    def combine(self, parts: Sequence[Any]) -> Any:
        """From what `reduce` returned, in query order. Where blocks ended must not matter."""


@dataclass(frozen=True)
class _Job:
    rankings: Rankings
    reducers: Sequence[Reducer]

    def reduce(self, block: Block) -> list[Any]:
        return [reducer.reduce(block) for reducer in self.reducers]


def fold(
    rankings: Rankings,
    reducers: Sequence[Reducer],
    executor: Executor,
    *,
    queries: Ints | None = None,
    cut_ties: bool = False,
) -> list[Any]:
    """Each reducer's combined result over the given queries (codes), or all."""
    queries = np.arange(len(rankings.query_ids)) if queries is None else queries
    depths = [reducer.depth for reducer in reducers]
    depth = None if None in depths else max(filter(None, depths))
    executor.check_paths(rankings.paths)
    executor = executor.with_room(rankings.least_memory(depth))
    groups, shards = rankings.plan(queries, depth, executor.resources)
    requests = [Request(group, depth, cut_ties, executor.resources.memory_a_worker) for group in groups]
    job = _Job(rankings, reducers)
    parts: list[list[Any]] = []
    with progress("Ranking", len(queries)) as advance:
        if shards:
            for request in requests:
                parts += _reduce_by_shard(job, request, shards, executor, advance)
        else:
            for request, reduced in zip(requests, executor.map(_reduce, job, requests), strict=True):
                parts += reduced
                advance(len(request.queries))
    return [reducer.combine([part[index] for part in parts]) for index, reducer in enumerate(reducers)]


def _reduce(job: _Job, request: Request) -> list[list[Any]]:
    try:
        return [job.reduce(block) for block in job.rankings.fetch(request)]
    except TiesDoNotFit as error:
        smaller = list(_fewer_queries(request, error))
    return [part for piece in smaller for part in _reduce(job, piece)]


def _fetch_shard(job: _Job, request: Request) -> Block:
    (block,) = job.rankings.fetch(request)
    return block


def _reduce_by_shard(
    job: _Job, request: Request, shards: Sequence[range], executor: Executor, advance: Advance
) -> list[list[Any]]:
    done = 0.0
    try:
        best: Sequence[Lists] = ()
        for block in executor.map(_fetch_shard, job, [replace(request, shard=shard) for shard in shards]):
            best = _merged(best, block.lists, request, job.rankings) if best else block.lists
            done += len(request.queries) / len(shards)
            advance(len(request.queries) / len(shards))
        return [job.reduce(job.rankings.finish(Block(request.queries, tuple(best)), request))]
    except TiesDoNotFit as error:
        advance(-done)
        smaller = list(_fewer_queries(request, error))
    return [part for piece in smaller for part in _reduce_by_shard(job, piece, shards, executor, advance)]


def _merged(
    best: Sequence[Lists], more: Sequence[Lists], request: Request, rankings: Rankings
) -> list[Lists]:
    merged = [
        Lists.merged(pair).top(candidate.reach or request.depth, request.cut_ties)
        for candidate, *pair in zip(rankings.candidates, best, more, strict=True)
    ]
    sizes = [
        len(lists.codes) - len(lists) * (candidate.reach or request.depth or 0)
        for candidate, lists in zip(rankings.candidates, merged, strict=True)
    ]
    if sum(sizes) * BYTES_AN_ENTRY > request.memory_for_ties:
        raise TiesDoNotFit(rankings.names[int(np.argmax(sizes))])
    return merged


def _fewer_queries(request: Request, error: TiesDoNotFit) -> Iterator[Request]:
    if len(request.queries) == 1:
        raise InputError(
            f"Under {error}, so many items tie across rank {request.depth} that one query's list does not "
            "fit in memory. Use --cut-ties to keep exactly k items, or raise --memory."
        ) from None
    for queries in np.array_split(request.queries, min(8, len(request.queries))):
        yield replace(request, queries=queries)
