"""A search of chunks as a search of their documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.compute.executor import Executor, local_executor
from rankwise.compute.fold import fold
from rankwise.compute.lists import Block, Lists, Request, continued
from rankwise.data.arrays import Ints
from rankwise.dataset.chunks import Chunks
from rankwise.dataset.dataset import Dataset
from rankwise.errors import InputError
from rankwise.systems.planner import Plan
from rankwise.systems.system import ChunkSearch, System
from rankwise.wording import as_option, flag_of

# A fixed series of depths, so that no list depends on how many documents were asked for.
_FIRST_DEPTH = 100
_GROWTH = 4


class DocumentSystem(System):
    """A document ranks where its best chunk does. The search goes as deep as it takes to fill the lists."""

    of_chunks: ChunkSearch

    def __init__(self, system: System, chunks: Chunks, documents: Dataset, threads: int | None) -> None:
        self.of_chunks = ChunkSearch(system, chunks)
        self.measure = system.measure
        self.aliases = (system.name, *system.aliases)
        self.paths = Plan([system], documents.n_queries).paths
        self._n_queries = documents.n_queries
        self._query_items = documents.query_items
        self._n_searchable = len(np.unique(chunks.documents))
        self._threads = threads
        can_deepen = system.deepened(len(chunks.documents)) is not system
        self.candidate = replace(
            system.candidate,
            cost=replace(system.candidate.cost, n_vectors=len(chunks.documents)),
            whole_lists=system.candidate.whole_lists and self._n_searchable == documents.n_items,
            has_order=documents.n_items > 1,
            max_depth=None if can_deepen else system.candidate.max_depth,
        )

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        # A query's own document is dropped at the end, so one more is needed.
        needed = request.depth and request.depth + (self._query_items is not None)
        executor = local_executor(self._threads, max(request.memory, request.memory_for_ties))
        chunks = self.of_chunks.chunks
        lists = Lists.empty(len(request.queries))
        pending = np.arange(len(request.queries))
        depth = _FIRST_DEPTH
        while len(pending):
            # A hybrid gives up to twice its depth.
            reducer = _BestChunks(chunks, 2 * depth, needed)
            plan = Plan([self.of_chunks.system.deepened(depth)], self._n_queries)
            deeper, n_chunks = fold(plan, [reducer], executor, queries=request.queries[pending])[reducer]
            lists = continued(
                lists, Lists.from_entries(len(lists), pending[deeper.owners], deeper.codes, deeper.scores)
            )
            is_short = lists.lengths[pending] < min(needed or self._n_searchable, self._n_searchable)
            pending = pending[is_short & (n_chunks >= depth) & (n_chunks < len(chunks.documents))]
            depth *= _GROWTH
        if self._query_items is not None:
            lists = lists.where(lists.codes != self._query_items[request.queries][lists.owners])
        return lists

    def longest_list(self, depth: int | None) -> int:
        return min(depth or self._n_searchable, self._n_searchable)

    def on_sample(self, sample: Dataset) -> System:
        raise InputError(f"{flag_of('sample_items')} is for whole texts. Give {as_option('chunk', 'none')}.")


@dataclass(frozen=True)
class _BestChunks:
    """The reducer that gives the top documents of each list of chunks, and how many chunks it held."""

    chunks: Chunks
    depth: int
    n_documents: int | None

    def reduce(self, block: Block) -> tuple[Lists, Ints]:
        lists = block.lists[0].top(self.depth)
        return self.chunks.to_documents(lists).top(self.n_documents), lists.lengths

    def combine(self, parts: Sequence[tuple[Lists, Ints]]) -> tuple[Lists, Ints]:
        return Lists.concatenated([lists for lists, _ in parts]), np.concatenate(
            [counts for _, counts in parts]
        )


def best_chunks(
    search: ChunkSearch, wanted: Ints, n_queries: int, executor: Executor
) -> Iterator[tuple[int, int]]:
    """Yields the query and its best chunk in the document, for each wanted `query << 32 | document`."""
    depth = _FIRST_DEPTH
    while len(wanted):
        queries = np.unique(wanted >> 32)
        reducer = _FirstOfEachDocument(search.chunks, 2 * depth, wanted)
        keys, codes = fold(
            Plan([search.system.deepened(depth)], n_queries), [reducer], executor, queries=queries
        )[reducer]
        yield from zip((keys >> 32).tolist(), codes.tolist(), strict=True)
        wanted = np.setdiff1d(wanted, keys) if depth < len(search.chunks.documents) else wanted[:0]
        depth *= _GROWTH


@dataclass(frozen=True)
class _FirstOfEachDocument:
    chunks: Chunks
    depth: int
    wanted: Ints

    def reduce(self, block: Block) -> Ints:
        lists = block.lists[0].top(self.depth)
        pairs = block.queries[lists.owners].astype(np.int64) << 32 | self.chunks.documents[lists.codes]
        keys, firsts = np.unique(pairs, return_index=True)
        return np.array([keys, lists.codes[firsts]])[:, np.isin(keys, self.wanted)]

    def combine(self, parts: Sequence[Ints]) -> Ints:
        return np.hstack(parts)
