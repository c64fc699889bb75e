"""Results that are ranked already: runs, as search systems write them, and matrices of scores."""

from pathlib import Path

import numpy as np

from rankwise.compute.lists import Lists, Request
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate, Cost
from rankwise.data.rows import Rows
from rankwise.systems.system import System


class RunSystem(System):
    """A query that the run lacks has an empty list."""

    answered: Array

    def __init__(
        self,
        name: str,
        lists: Lists,
        aliases: tuple[Path, ...] = (),
        lists_every_item: bool = False,
        query_ms: float | None = None,
    ) -> None:
        self.candidate = Candidate(
            name,
            Cost(query_ms=query_ms),
            whole_lists=False,
            lists_every_item=lists_every_item,
            tie_rule="trec",
        )
        self._lists = lists
        self.aliases = aliases
        self.answered = lists.lengths > 0

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        return self._lists.select(request.queries).top(request.depth, request.cut_ties)

    def longest_list(self, depth: int | None) -> int:
        return int(self._lists.lengths.max())


class MatrixSystem(System):
    """Where items stand in for queries, it has a row for every item."""

    def __init__(
        self, name: str, matrix: Rows, query_items: Ints | None, aliases: tuple[Path, ...] = ()
    ) -> None:
        self.candidate = Candidate(name)
        self.aliases = aliases
        self.paths = matrix.paths
        self._matrix = matrix
        self._query_items = query_items

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        if self._query_items is None:
            lists = _top(self._matrix.floats(request.queries), request.depth)
        else:
            own = self._query_items[request.queries]
            lists = _top(self._matrix.floats(own), request.depth and request.depth + 1)
            lists = lists.where(lists.codes != own[lists.owners])
        return lists.top(request.depth, request.cut_ties)

    def longest_list(self, depth: int | None) -> int:
        # A row is read whole at any depth.
        return self._matrix.dim


def _top(scores: Floats, depth: int | None) -> Lists:
    n_queries, n_items = scores.shape
    if depth is not None and 8 * depth < n_items:
        kth = np.partition(scores, -depth, axis=1)[:, -depth]
        owners, codes = np.nonzero(scores >= kth[:, None])
        return Lists.from_entries(n_queries, owners, codes, scores[owners, codes])
    order = np.argsort(-scores, axis=1)
    offsets = np.arange(n_queries + 1, dtype=np.int64) * n_items
    return Lists(offsets, order.astype(np.int32).ravel(), np.take_along_axis(scores, order, axis=1).ravel())
