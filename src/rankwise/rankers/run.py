"""Ready result lists, as search systems write them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rankwise.compute.lists import Lists, offsets_of
from rankwise.compute.source import Block, Candidate, Rankings, Request
from rankwise.data.arrays import Floats, Ints
from rankwise.data.ids import Ids
from rankwise.data.pairs import IdColumn, Run
from rankwise.errors import InputError, Note
from rankwise.wording import counted, listed


class RunRankings(Rankings):
    """Over every query and item that some run names. A query that a run lacks has an empty list there."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.candidates = tuple(Candidate(run.name, truncated=True) for run in runs)
        codes, self.item_ids = IdColumn.joined([run.items for run in runs]).coded()
        self.query_ids = Ids(list(dict.fromkeys(text for run in runs for text in run.query_ids)))
        items = np.split(codes, np.cumsum([len(run.values) for run in runs])[:-1])
        self._lists = [
            _sorted(len(self.query_ids), self.query_ids.codes(run.query_ids)[run.queries], codes, run.values)
            for run, codes in zip(runs, items, strict=True)
        ]
        self.answered = np.array([lists.lengths > 0 for lists in self._lists])
        """Whether each run has results for each query."""
        self._refuse_strangers(runs)
        self.notes = (*(note for run in runs for note in run.notes), *self._missing_queries())

    def widen_to(self, collection: Ids, *, queries_are_items: bool) -> None:
        """Makes the items those of a labelled collection, of which the runs name only what they found."""
        codes = _codes_among(collection, self.item_ids, "item").astype(np.int32)
        self._lists = [replace(lists, codes=codes[lists.codes]) for lists in self._lists]
        self.item_ids = collection
        if queries_are_items:
            own = self.own_items = _codes_among(collection, self.query_ids, "query")
            self._lists = [lists.where(lists.codes != own[lists.owners]) for lists in self._lists]

    def fetch(self, request: Request) -> Iterator[Block]:
        chosen = (lists.select(request.queries) for lists in self._lists)
        yield Block(request.queries, tuple(lists.top(request.depth, request.cut_ties) for lists in chosen))

    def longest_list(self, depth: int | None) -> int:
        return max(int(lists.lengths.max()) for lists in self._lists)

    def _refuse_strangers(self, runs: Sequence[Run]) -> None:
        shared = self.answered.sum(axis=0) > 1
        for index, run in enumerate(runs):
            if len(runs) > 1 and not shared[self.answered[index]].any():
                other = runs[index - 1]
                raise InputError(
                    f"{run.source} and {other.source} have no query id in common: the first has "
                    f"{listed(run.query_ids, 3)}, the second {listed(other.query_ids, 3)}. Use the same ids."
                )

    def _missing_queries(self) -> Iterator[Note]:
        for name, answered in zip(self.names, self.answered, strict=True):
            if missing := self.query_ids.texts(np.flatnonzero(~answered)):
                yield Note(
                    "missing_queries",
                    f"{name} has no results for {len(missing):,} of "
                    f"{counted(len(answered), 'query', 'queries')} ({listed(missing)}). "
                    "Its list there counts as empty.",
                )


def _codes_among(collection: Ids, ids: Ids, what: str) -> Ints:
    codes = collection.codes(ids.texts())
    if strangers := ids.texts(np.flatnonzero(codes < 0)):
        mend = "Give --query-labels" if what == "query" else "Give every item's label, with its id"
        raise InputError(f"The labels lack the {what} {listed(strangers, 3)} that the runs name. {mend}.")
    return codes


def _sorted(n_queries: int, queries: Ints, items: Ints, scores: Floats) -> Lists:
    order = np.argsort(queries, kind="stable")
    queries, items, scores = queries[order], items[order], scores[order]
    # Most runs come best first, and need no sort by score.
    if ((scores[1:] > scores[:-1]) & (queries[1:] == queries[:-1])).any():
        return Lists.from_entries(n_queries, queries, items, scores)
    return Lists(offsets_of(np.bincount(queries, minlength=n_queries)), items.astype(np.int32), scores)
