"""Score matrices: a row for each query, a column for each item, larger is better."""

from collections.abc import Iterator, Mapping

import numpy as np

from rankwise.compute.lists import Lists
from rankwise.compute.source import Block, Candidate, Rankings, Request
from rankwise.data.arrays import Floats
from rankwise.data.ids import Ids
from rankwise.data.rows import Rows
from rankwise.errors import InputError


class MatrixRankings(Rankings):
    def __init__(self, matrices: Mapping[str, Rows], item_ids: Ids, query_ids: Ids) -> None:
        self._matrices = list(matrices.values())
        self.candidates = tuple(Candidate(name) for name in matrices)
        self.query_ids, self.item_ids = query_ids, item_ids
        self.paths = tuple(path for matrix in self._matrices for path in matrix.paths)
        for matrix in self._matrices:
            if (matrix.n, matrix.dim) != (len(self.query_ids), len(self.item_ids)):
                raise InputError(
                    f"{matrix.source} is {matrix.n:,} × {matrix.dim:,}, but a row for each query and a "
                    f"column for each item make {len(self.query_ids):,} × {len(self.item_ids):,}."
                )

    def fetch(self, request: Request) -> Iterator[Block]:
        tops = (_top(matrix.floats(request.queries), request.depth) for matrix in self._matrices)
        yield Block(request.queries, tuple(lists.top(request.depth, request.cut_ties) for lists in tops))

    def longest_list(self, depth: int | None) -> int:
        # A row is read whole at any depth.
        return len(self.item_ids)


def _top(scores: Floats, depth: int | None) -> Lists:
    n_queries, n_items = scores.shape
    if depth is not None and 8 * depth < n_items:
        kth = np.partition(scores, -depth, axis=1)[:, -depth]
        owners, codes = np.nonzero(scores >= kth[:, None])
        return Lists.from_entries(n_queries, owners, codes, scores[owners, codes])
    order = np.argsort(-scores, axis=1)
    offsets = np.arange(n_queries + 1, dtype=np.int64) * n_items
    return Lists(offsets, order.astype(np.int32).ravel(), np.take_along_axis(scores, order, axis=1).ravel())
