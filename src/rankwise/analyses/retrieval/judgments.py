"""One sparse interface over qrels, class labels and exact neighbours."""

from abc import ABC, abstractmethod

import numpy as np

from rankwise.compute.lists import Lists, spans
from rankwise.data.arrays import Array, Floats, Ints


def discounts(ranks: Array) -> Floats:
    """nDCG's weight of each rank, counted from 1."""
    weights: Floats = 1 / np.log2(ranks + 1.0)
    return weights


class Judgments(ABC):
    """Arrays are by query code. Codes past the dataset's own are judged queries that nothing answered."""

    judged: Array
    n_relevant: Ints
    n_outside: Ints
    """Relevant items that the collection lacks, which only a run can hold."""
    gain: Floats
    """The sum of the grades within the collection."""
    min_grade: float
    exhaustive: bool
    """Whether an item that `find` passes over is known to be irrelevant, rather than unjudged."""

    @abstractmethod
    def find(self, queries: Ints, lists: Lists) -> tuple[Ints, Floats]:
        """The entries that have a grade, in their order, and those grades."""

    @abstractmethod
    def ideal_gain(self, queries: Ints, k: int | None) -> Floats:
        """The discounted gain of the best list that there could be."""

    def relevant(self, query: int, items: Ints) -> Array:
        lists = Lists(np.array([0, len(items)]), np.asarray(items, dtype=np.int32), np.zeros(len(items)))
        entries, grades = self.find(np.array([query]), lists)
        return np.isin(np.arange(len(items)), entries[grades >= self.min_grade])


class Grades(Judgments):
    """A grade for some pairs. The item code -1 stands for an item outside the collection."""

    def __init__(
        self,
        shape: tuple[int, int],
        queries: Ints,
        items: Ints,
        grades: Floats,
        *,
        min_grade: float = 1,
        exhaustive: bool = False,
        n_unknown: int = 0,
    ) -> None:
        """`n_unknown` codes after the collection's are those of items that only runs name."""
        n_queries, n_items = shape
        outside = (items < 0) | (items >= n_items)
        self.min_grade, self.exhaustive = min_grade, exhaustive
        self.judged = np.bincount(queries, minlength=n_queries) > 0
        self.n_relevant = np.bincount(queries[grades >= min_grade], minlength=n_queries)
        self.n_outside = np.bincount(queries[(grades >= min_grade) & outside], minlength=n_queries)
        self._ideal = Lists.from_entries(
            n_queries, queries[grades > 0], items[grades > 0], grades[grades > 0]
        )
        # As in trec_eval, a negative grade means that the item was not judged.
        inside = np.flatnonzero((items >= 0) & (grades >= 0))
        self.gain = np.bincount(queries[inside], (grades * ~outside)[inside], n_queries).astype(np.float64)
        keys = _keys(queries[inside], items[inside])
        order = np.argsort(keys)
        self._keys = np.append(keys[order], np.iinfo(np.int64).max)
        self._grades = grades[inside[order]]
        self._has_a_grade = np.zeros(n_items + n_unknown, dtype=bool)
        self._has_a_grade[items[inside]] = True

    def find(self, queries: Ints, lists: Lists) -> tuple[Ints, Floats]:
        entries = np.flatnonzero(self._has_a_grade[lists.codes])
        owners = np.repeat(queries, np.diff(np.searchsorted(entries, lists.offsets)))
        keys = _keys(owners, lists.codes[entries])
        places = np.searchsorted(self._keys, keys)
        found = self._keys[places] == keys
        return entries[found], self._grades[places[found]]

    def ideal_gain(self, queries: Ints, k: int | None) -> Floats:
        lengths = self._ideal.lengths[queries]
        lengths = lengths if k is None else np.minimum(lengths, k)
        grades = self._ideal.scores[spans(self._ideal.offsets[queries], lengths)]
        gains = grades * discounts(spans(np.ones_like(lengths), lengths))
        return np.bincount(np.repeat(np.arange(len(queries)), lengths), gains, len(queries)).astype(
            np.float64
        )


def _keys(queries: Ints, items: Ints) -> Ints:
    return queries.astype(np.int64) << 32 | items


class Classes(Judgments):
    """An item is relevant to the queries that have its label."""

    min_grade = 1
    exhaustive = True

    def __init__(self, item_labels: Array, query_labels: Array, own_items: Ints | None) -> None:
        names, codes = np.unique(np.concatenate([item_labels, query_labels]), return_inverse=True)
        small = codes.astype(np.min_scalar_type(len(names)))
        self._items, self._queries = small[: len(item_labels)], small[len(item_labels) :]
        self.n_classes = len(names)
        self.judged = np.ones(len(query_labels), dtype=bool)
        self.n_relevant = np.bincount(self._items, minlength=len(names))[self._queries]
        if own_items is not None:
            self.n_relevant -= self._items[own_items] == self._queries
        self.n_outside = np.zeros_like(self.n_relevant)
        self.gain = self.n_relevant.astype(np.float64)
        # Items that the collection lacks are clipped to this last entry, a class of its own.
        self._items = np.append(self._items, small.dtype.type(len(names)))

    def find(self, queries: Ints, lists: Lists) -> tuple[Ints, Floats]:
        classes = self._items.take(lists.codes, mode="clip")
        entries = np.flatnonzero(classes == np.repeat(self._queries[queries], lists.lengths))
        return entries, np.ones(len(entries))

    def ideal_gain(self, queries: Ints, k: int | None) -> Floats:
        lengths = self.n_relevant[queries] if k is None else np.minimum(self.n_relevant[queries], k)
        gains = np.cumsum(discounts(np.arange(1, lengths.max(initial=0) + 1)))
        return np.concatenate([[0.0], gains])[lengths]
