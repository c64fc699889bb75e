"""Hybrid search: a search by vectors and BM25, fused by reciprocal ranks."""

from dataclasses import replace

import numpy as np

from rankwise.compute.lists import Lists, Request
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.dataset.dataset import Dataset
from rankwise.systems.system import System

_DEPTH = 100


_RANK_OFFSET = 60


class HybridSystem(System):
    """An item scores the sum of 1/(60 + rank) over the top 100 of each. Earlier rows lead within a tie."""

    def __init__(self, by_vectors: System, by_words: System, dataset: Dataset, depth: int) -> None:
        """`depth` is how many results are needed. Past 100, so many of each search are fused."""
        self._depth = max(_DEPTH, depth)
        self._dataset = dataset
        cost = by_vectors.candidate.cost
        both = cost.bytes and cost.bytes + (by_words.candidate.cost.bytes or 0)
        dropped = dataset.same_id_items
        is_whole = by_vectors.candidate.whole_lists and dataset.list_length <= self._depth
        self.candidate = Candidate(
            f"hybrid({by_vectors.name})",
            replace(cost, bytes=both),
            whole_lists=is_whole,
            max_depth=None if is_whole else 2 * self._depth,
        )
        self.inputs = tuple((each, self._depth + (dropped is not None)) for each in (by_vectors, by_words))
        self._dropped = dropped

    def deepened(self, depth: int) -> System:
        (by_vectors, _), (by_words, _) = self.inputs
        return self if depth <= self._depth else HybridSystem(by_vectors, by_words, self._dataset, depth)

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        parts = [self._shares(lists, request.queries) for lists in inputs]
        pairs, places = np.unique(np.concatenate([pairs for pairs, _ in parts]), return_inverse=True)
        scores = np.bincount(places, np.concatenate([shares for _, shares in parts])).astype(np.float64)
        return Lists.from_entries(len(request.queries), pairs >> 32, pairs & 0xFFFFFFFF, scores)

    def _shares(self, lists: Lists, queries: Ints) -> tuple[Ints, Floats]:
        """Returns each entry's list and item as one number, and the score that its rank adds."""
        lists = lists.top(self._depth + 1)
        if self._dropped is not None:  # The query itself must not push the others down.
            lists = lists.where(lists.codes != self._dropped[queries][lists.owners])
        lists = lists.top(self._depth, cut_ties=True)
        codes = lists.codes[np.lexsort((lists.codes, -lists.scores, lists.owners))]
        ranks = 1 + np.arange(len(codes)) - lists.offsets[lists.owners]
        return lists.owners.astype(np.int64) << 32 | codes, 1 / (_RANK_OFFSET + ranks)

    def longest_list(self, depth: int | None) -> int:
        return 2 * self._depth
