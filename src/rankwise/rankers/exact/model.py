"""One collection with its queries, under fitted measures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rankwise.compute.lists import Lists
from rankwise.data.arrays import Ints
from rankwise.data.rows import Rows
from rankwise.measures.scoring import Fitted, Scoring, Vectors


@dataclass(frozen=True)
class Model:
    items: Rows
    queries: Rows
    measures: tuple[Fitted, ...]

    @property
    def bytes_a_row(self) -> int:
        """Of a row in float64, in every form that the measures ask for."""
        spaces = {space for fitted in self.measures for space in fitted.space.chain()}
        return 8 * sum(space.dim for space in spaces)

    @property
    def n_bases(self) -> int:
        return len({fitted.base_key for fitted in self.measures})

    def query_vectors(self, queries: Ints) -> Vectors:
        return Vectors.of(self.queries, queries, are_queries=True)

    def rescored(self, by: Fitted, queries: Ints, lists: Lists, memory: int) -> Lists:
        """The same items, ordered by another measure on the original vectors."""
        scores = np.empty(len(lists.codes))
        # Entries are visited in the order of the file, so that it is read once however it is stored.
        for entries in _in_batches(np.argsort(lists.codes), max(1, memory // (32 * self.items.dim))):
            entries = np.sort(entries)
            asked, starts = np.unique(lists.owners[entries], return_index=True)
            query_vectors = self.query_vectors(queries[asked])
            item_vectors = Vectors.of(self.items, lists.codes[entries])
            for at, (start, stop) in enumerate(zip(starts, [*starts[1:], len(entries)], strict=True)):
                scoring = Scoring(query_vectors.part(at, at + 1), item_vectors.part(start, stop))
                scores[entries[start:stop]] = scoring.closeness(by)[0]
        return Lists.from_entries(len(lists), lists.owners, lists.codes, scores)


def _in_batches(values: Ints, size: int) -> Iterator[Ints]:
    return (values[start : start + size] for start in range(0, len(values), size))
