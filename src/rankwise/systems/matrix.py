"""Score matrices: a row for each query, a column for each item, larger is better."""

import numpy as np

from rankwise.boundary.inputs import Inputs, paths_of
from rankwise.compute.lists import Lists
from rankwise.compute.request import Request
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.data.rows import Rows
from rankwise.dataset.dataset import Dataset
from rankwise.errors import InputError
from rankwise.systems.system import System, SystemGroup
from rankwise.wording import as_option, counted


class MatrixSystem(System):
    """Where items stand in for queries, it has a row for every item."""

    def __init__(self, name: str, matrix: Rows, query_items: Ints | None, source: object = None) -> None:
        self.candidate, self.aliases, self.paths = Candidate(name), paths_of(source), matrix.paths
        self._matrix, self._query_items = matrix, query_items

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


def open_matrices(dataset: Dataset, inputs: Inputs) -> SystemGroup:
    systems = []
    shape = dataset.n_queries if dataset.query_items is None else dataset.n_items, dataset.n_items
    for name, table in inputs.matrices.items():
        if (table.rows.n, table.rows.dim) != shape:
            hint = (
                ""
                if dataset.query_items is None
                else f" Give the queries' vectors with {as_option('queries')}."
            )
            raise InputError(
                f"{table.rows.source} is {table.rows.n:,} × {table.rows.dim:,}, but a row for each query and "
                f"a column for each item make {shape[0]:,} × {shape[1]:,}.{hint}"
            )
        systems.append(MatrixSystem(name, table.rows, dataset.query_items, inputs.matrix_sources[name]))
    notes = [note for table in inputs.matrices.values() for note in table.notes]
    return SystemGroup(
        systems, "score matrices", counted(len(systems), "score matrix", "score matrices"), notes
    )


def _top(scores: Floats, depth: int | None) -> Lists:
    n_queries, n_items = scores.shape
    if depth is not None and 8 * depth < n_items:
        kth = np.partition(scores, -depth, axis=1)[:, -depth]
        owners, codes = np.nonzero(scores >= kth[:, None])
        return Lists.from_entries(n_queries, owners, codes, scores[owners, codes])
    order = np.argsort(-scores, axis=1)
    offsets = np.arange(n_queries + 1, dtype=np.int64) * n_items
    return Lists(offsets, order.astype(np.int32).ravel(), np.take_along_axis(scores, order, axis=1).ravel())
