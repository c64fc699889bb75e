"""The one loop: each block of lists is fetched once, handed to every reducer, and dropped."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from rankwise.compute.executor import Executor, Resources
from rankwise.compute.lists import Block, Lists, Request, TiesDoNotFit
from rankwise.data.arrays import Ints
from rankwise.errors import InputError
from rankwise.reports.progress import Advance, progress
from rankwise.wording import as_option

Combined = TypeVar("Combined", covariant=True)


class Reducer(Protocol[Combined]):
    """Keeps a few numbers from each block. It runs in any thread or worker, so it has no state."""

    @property
    def depth(self) -> int | None:
        """How far down it looks; None for whole lists. It may be handed deeper lists."""

    def reduce(self, block: Block) -> Any: ...

    def combine(self, parts: Sequence[Any]) -> Combined:
        """Returns the result from the outputs of `reduce`, in query order. Block sizes must not matter."""


class Reduced:
    """The results of a fold. `reduced[reducer]` is what that reducer's `combine` returned."""

    def __init__(self, results: Iterable[tuple[Reducer[Any], Any]]) -> None:
        self._results = list(results)

    def __getitem__(self, reducer: Reducer[Combined]) -> Combined:
        return cast(Combined, next(result for each, result in self._results if each is reducer))


@dataclass(frozen=True)
class ListKeeper:
    """The reducer that keeps the first candidate's lists, with earlier rows first within a tie."""

    depth: int | None
    cut_ties: bool

    def reduce(self, block: Block) -> Lists:
        lists = block.lists[0].top(self.depth, self.cut_ties)
        order = np.lexsort((lists.codes, -lists.scores, lists.owners))
        return Lists(lists.offsets, lists.codes[order], lists.scores[order] + 0.0)

    def combine(self, parts: Sequence[Lists]) -> Lists:
        return Lists.concatenated(parts)


class ListSource(Protocol):
    """What the loop needs of a plan. `systems.planner.Plan` explains each."""

    n_queries: int
    paths: tuple[Path, ...]

    def least_memory(self, depth: int | None) -> int: ...

    def split(
        self, queries: Ints, depth: int | None, resources: Resources
    ) -> tuple[list[Ints], list[range]]: ...

    def fetch(self, request: Request) -> Iterator[Block]: ...

    def fetch_shard(self, request: Request) -> list[Lists]: ...

    def merge(self, shards: Iterable[list[Lists]], request: Request) -> Iterator[Block]: ...


@dataclass(frozen=True)
class _Job:
    source: ListSource
    reducers: Sequence[Reducer[Any]]

    def reduce(self, blocks: Iterable[Block]) -> list[list[Any]]:
        return [[reducer.reduce(block) for reducer in self.reducers] for block in blocks]


def fold(
    source: ListSource,
    reducers: Sequence[Reducer[Any]],
    executor: Executor,
    *,
    queries: Ints | None = None,
    cut_ties: bool = False,
) -> Reduced:
    """Returns each reducer's result over the lists of the given query codes, or of all queries."""
    queries = np.arange(source.n_queries) if queries is None else queries
    depths = [reducer.depth for reducer in reducers]
    depth = None if None in depths else max(filter(None, depths))
    executor.check_paths(source.paths)
    executor = executor.with_room(source.least_memory(depth))
    groups, shards = source.split(queries, depth, executor.resources)
    requests = [Request(group, depth, cut_ties, executor.resources.memory_a_worker) for group in groups]
    job = _Job(source, reducers)
    parts: list[list[Any]] = []
    with progress("Ranking", len(queries)) as advance:
        if shards:
            for request in requests:
                parts += _reduce_by_shard(job, request, shards, executor, advance)
        else:
            for request, reduced in zip(requests, executor.map(_reduce, job, requests), strict=True):
                parts += reduced
                advance(len(request.queries))
    return Reduced((each, each.combine([part[at] for part in parts])) for at, each in enumerate(reducers))


def _reduce(job: _Job, request: Request) -> list[list[Any]]:
    try:
        return job.reduce(job.source.fetch(request))
    except TiesDoNotFit as error:
        smaller = list(_fewer_queries(request, error))
    return [part for piece in smaller for part in _reduce(job, piece)]


def _fetch_shard(job: _Job, request: Request) -> list[Lists]:
    return job.source.fetch_shard(request)


def _reduce_by_shard(
    job: _Job, request: Request, shards: Sequence[range], executor: Executor, advance: Advance
) -> list[list[Any]]:
    done = 0.0

    def fetched() -> Iterator[list[Lists]]:
        nonlocal done
        for lists in executor.map(_fetch_shard, job, [replace(request, shard=shard) for shard in shards]):
            yield lists
            done += len(request.queries) / len(shards)
            advance(len(request.queries) / len(shards))

    try:
        return job.reduce(job.source.merge(fetched(), request))
    except TiesDoNotFit as error:
        advance(-done)
        smaller = list(_fewer_queries(request, error))
    return [part for piece in smaller for part in _reduce_by_shard(job, piece, shards, executor, advance)]


def _fewer_queries(request: Request, error: TiesDoNotFit) -> Iterator[Request]:
    if len(request.queries) == 1:
        raise InputError(
            f"Under {error}, so many items tie across rank {request.depth} that one query's list does not "
            f"fit in memory. Use {as_option('cut_ties', True)} to keep exactly k items, or raise "
            f"{as_option('memory')}."
        ) from None
    for queries in np.array_split(request.queries, min(8, len(request.queries))):
        yield replace(request, queries=queries)
