"""Runs any systems side by side: the exact ones in one shared pass, and the others on that pass's queries."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rankwise.compute.executor import Executor, Resources
from rankwise.compute.fold import ListKeeper, fold
from rankwise.compute.lists import BYTES_AN_ENTRY, Block, Lists, Request
from rankwise.data.arrays import Ints
from rankwise.dataset.dataset import Dataset
from rankwise.systems.exact.scan import Depths, Found, Scan
from rankwise.systems.system import ExactSearch, System

_ENTRIES_A_BLOCK = 1 << 20


class Plan:
    """The source of blocks for `compute.fold`. A system that several others wrap is run once."""

    def __init__(self, systems: Sequence[System], n_queries: int, dropped: Ints | None = None) -> None:
        """`dropped` holds an item for each query, or -1, that is taken out of all its lists."""
        self._systems = systems
        self.n_queries = n_queries
        self._dropped = dropped
        self._all = list(dict.fromkeys(_inputs_first(systems)))
        self.paths = tuple(dict.fromkeys(path for system in self._all for path in system.paths))
        searches = [system.exact for system in self._all if system.exact]
        self._scan = Scan(searches) if searches else None

    def longest_list(self, depth: int | None) -> int:
        """About how many entries the longest list of a block holds."""
        return max(system.longest_list(depth) for system in self._systems)

    def least_memory(self, depth: int | None) -> int:
        """The bytes that one query needs, where they can be many."""
        return self._scan.least_memory(self._scan_depths(depth)) if self._scan else 0

    def split(self, queries: Ints, depth: int | None, resources: Resources) -> tuple[list[Ints], list[range]]:
        """Groups of queries, one for each request, and shards of the items where that pays."""
        if self._scan:
            return self._scan.split(queries, self._scan_depths(depth), resources)
        size = self._queries_a_block(depth, resources.memory_a_worker)
        return np.split(queries, range(size, len(queries), size)), []

    def fetch(self, request: Request) -> Iterator[Block]:
        """Every system's lists for the request's queries, in their order, in one block or several."""
        scanned = self._scan.fetch(request, self._scan_depths(request.depth)) if self._scan else None
        for queries, found in scanned or [(request.queries, {})]:
            yield from self._complete(replace(request, queries=queries), found)

    def fetch_shard(self, request: Request) -> list[Lists]:
        """The exact searches' lists within one shard, for `merge`."""
        assert self._scan
        ((_, found),) = self._scan.fetch(request, self._scan_depths(request.depth))
        return [found[search] for search in self._scan.searches]

    def merge(self, shards: Iterable[list[Lists]], request: Request) -> Iterator[Block]:
        """What `fetch` would give, from what `fetch_shard` gave for every shard."""
        assert self._scan
        return self._complete(request, self._scan.merge(shards, request, self._scan_depths(request.depth)))

    def _complete(self, request: Request, found: Found) -> Iterator[Block]:
        """Yields blocks with every system's lists, given those of the exact searches."""
        depths = self._depths(request.depth)
        n_queries = len(request.queries)
        size = self._queries_a_block(request.depth, request.memory)
        for rows in np.split(np.arange(n_queries), range(size, n_queries, size)):
            lists: dict[System, Lists] = {}
            for system in self._all:
                if system.exact:
                    lists[system] = (
                        found[system.exact].select(rows) if size < n_queries else found[system.exact]
                    )
                else:
                    asked = replace(request, queries=request.queries[rows], depth=depths[system])
                    lists[system] = system.rank(asked, *(lists[inner] for inner, _ in system.inputs))
            queries = request.queries[rows]
            yield Block(queries, tuple(self._without_dropped(lists[each], queries) for each in self._systems))

    def _without_dropped(self, lists: Lists, queries: Ints) -> Lists:
        return (
            lists
            if self._dropped is None
            else lists.where(lists.codes != self._dropped[queries][lists.owners])
        )

    def _queries_a_block(self, depth: int | None, memory: int) -> int:
        """The scan sizes its own work, so only the other systems count."""
        entries = sum(each.longest_list(k) for each, k in self._depths(depth).items() if not each.exact)
        return (
            max(1, min(_ENTRIES_A_BLOCK, memory // BYTES_AN_ENTRY) // entries) if entries else self.n_queries
        )

    def _depths(self, depth: int | None) -> dict[System, int | None]:
        """How deep each system's lists must go: as deep as asked, and as those that wrap it need."""
        depth = depth and depth + (self._dropped is not None)
        uses = [
            *((each, depth) for each in self._systems),
            *(use for each in self._all for use in each.inputs),
        ]
        depths: dict[System, int | None] = {}
        for system, needed in uses:
            depths[system] = _deeper(depths.get(system, 0), needed)
        return depths

    def _scan_depths(self, depth: int | None) -> Depths:
        depths: dict[ExactSearch, int | None] = {}
        for system, needed in self._depths(depth).items():
            if system.exact:
                depths[system.exact] = _deeper(depths.get(system.exact, 0), needed)
        return depths


def _deeper(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None else max(one, other)


def _inputs_first(systems: Iterable[System]) -> Iterator[System]:
    for system in systems:
        yield from _inputs_first(inner for inner, _ in system.inputs)
        yield system


def top_lists(
    system: System,
    dataset: Dataset,
    depth: int | None,
    executor: Executor,
    *,
    queries: Ints | None = None,
    cut_ties: bool = True,
) -> Lists:
    """Returns one system's top results for the given query codes or all, earlier rows first within a tie."""
    keeper = ListKeeper(depth, cut_ties)
    plan = Plan([system], dataset.n_queries, dataset.same_id_items)
    return fold(plan, [keeper], executor, queries=queries, cut_ties=cut_ties)[keeper]
