"""One sparse interface over qrels, class labels and exact neighbours."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rankwise.compute.lists import Lists, spans
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.ids import Ids
from rankwise.errors import Note
from rankwise.experiment.relevance.evidence import Evidence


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
    n_judged_irrelevant: Ints
    """Not needed, and not always set, where the judgments are exhaustive."""
    has_tied_neighbours = False
    """Whether more items count as hits than are relevant, because they tie with the last relevant one."""
    gain: Floats
    """The sum of the grades within the collection."""
    top_grade: float = 1
    min_grade: float
    exhaustive: bool
    """Whether an item that `find` passes over is known to be irrelevant, rather than unjudged."""

    @abstractmethod
    def find(self, queries: Ints, lists: Lists) -> tuple[Ints, Floats]:
        """The entries that have a grade, in their order, and those grades."""

    @abstractmethod
    def ideal_gain(self, queries: Ints, k: int | None) -> Floats:
        """The discounted gain of the best list that there could be."""

    def from_grade(self, min_grade: float) -> "Judgments":
        """The same judgments, with another lowest relevant grade."""
        return self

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
        most_relevant: Ints | int | None = None,
    ) -> None:
        """`n_unknown` codes after the collection's are those of items that only runs name.

        `most_relevant` is for neighbours with their ties: so many count, and any of a tie will do.
        """
        n_queries, n_items = shape
        self._shape = shape
        self._items = items
        self.exhaustive = exhaustive
        self._outside = (items < 0) | (items >= n_items)
        self.judged = np.bincount(queries, minlength=n_queries) > 0
        self._entries = (queries, grades)
        self.top_grade = float(grades.max(initial=0)) or 1
        self._count_from(min_grade)
        self._ideal = Lists.from_entries(
            n_queries, queries[grades > 0], items[grades > 0], grades[grades > 0]
        )
        # As in trec_eval, a negative grade means that the item was not judged.
        inside = np.flatnonzero((items >= 0) & (grades >= 0))
        gains = (grades * ~self._outside)[inside]
        self.gain = np.bincount(queries[inside], gains, n_queries).astype(np.float64)
        keys = pair_keys(queries[inside], items[inside])
        order = np.argsort(keys)
        self._keys = np.append(keys[order], np.iinfo(np.int64).max)
        self._grades = grades[inside[order]]
        self._has_a_grade = np.zeros(n_items + n_unknown, dtype=bool)
        self._has_a_grade[items[inside]] = True
        if most_relevant is not None and (self.n_relevant > most_relevant).any():
            self.has_tied_neighbours = True
            self.n_relevant = np.minimum(self.n_relevant, most_relevant)
            self.gain = (self.n_relevant - self.n_outside).astype(np.float64)

    def from_grade(self, min_grade: float) -> "Grades":
        other = copy(self)
        other._count_from(min_grade)
        return other

    def with_relevant(self, queries: Ints, items: Ints) -> "Grades":
        """These judgments, with the top grade for further pairs."""
        known_queries, grades = self._entries
        top_grade = max(grades.max(), self.min_grade)
        return Grades(
            self._shape,
            np.append(known_queries, queries),
            np.append(self._items, items),
            np.append(grades, np.full(len(items), top_grade)),
            min_grade=self.min_grade,
            n_unknown=len(self._has_a_grade) - self._shape[1],
        )

    def _count_from(self, min_grade: float) -> None:
        (queries, grades) = self._entries
        self.min_grade = min_grade
        self.n_relevant, self.n_outside, self.n_judged_irrelevant = (
            np.bincount(queries[which], minlength=len(self.judged))
            for which in (
                grades >= min_grade,
                (grades >= min_grade) & self._outside,
                (grades >= 0) & (grades < min_grade),
            )
        )

    def find(self, queries: Ints, lists: Lists) -> tuple[Ints, Floats]:
        entries, places = self._look_up(queries, lists)
        return entries, self._grades[places]

    def _look_up(self, queries: Ints, lists: Lists) -> tuple[Ints, Ints]:
        """Returns the entries that have a grade, and the place of each among the sorted pairs."""
        entries = np.flatnonzero(self._has_a_grade[lists.codes])
        owners = np.repeat(queries, np.diff(np.searchsorted(entries, lists.offsets)))
        keys = pair_keys(owners, lists.codes[entries])
        places = np.searchsorted(self._keys, keys)
        found = self._keys[places] == keys
        return entries[found], places[found]

    def ideal_gain(self, queries: Ints, k: int | None) -> Floats:
        lengths = (self.n_relevant if self.has_tied_neighbours else self._ideal.lengths)[queries]
        lengths = lengths if k is None else np.minimum(lengths, k)
        grades = self._ideal.scores[spans(self._ideal.offsets[queries], lengths)]
        gains = grades * discounts(spans(np.ones_like(lengths), lengths))
        owners = np.repeat(np.arange(len(queries)), lengths)
        return np.bincount(owners, gains, len(queries)).astype(np.float64)


def pair_keys(queries: Ints, items: Ints) -> Ints:
    """Returns one number for each pair of a query and an item."""
    return queries.astype(np.int64) << 32 | items


class Classes(Judgments):
    """An item is relevant to the queries that have its label."""

    min_grade = 1
    exhaustive = True

    def __init__(self, item_labels: Array, query_labels: Array, query_items: Ints | None) -> None:
        names, codes = np.unique(np.concatenate([item_labels, query_labels]), return_inverse=True)
        small = codes.astype(np.min_scalar_type(len(names)))
        self._items = small[: len(item_labels)]
        self._queries = small[len(item_labels) :]
        self.n_classes = len(names)
        self.judged = np.ones(len(query_labels), dtype=bool)
        self.n_relevant = np.bincount(self._items, minlength=len(names))[self._queries]
        if query_items is not None:
            self.n_relevant -= self._items[query_items] == self._queries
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


@dataclass(frozen=True)
class GroundTruth:
    judgments: Judgments
    query_ids: Ids
    """The dataset's queries, and then the judged ones that no run answers."""
    description: str
    notes: tuple[Note, ...] = ()
    n_exact: int | None = None
    """For exact neighbours: how many."""
    shifted: Mapping[str, Judgments] = field(default_factory=dict)
    """The judgments as they would be if ids counted from 1, by the options that would say so."""
    measure: str | None = None
    """The measure, if it comes from a search of the dataset's own vectors and not from a file."""
    evidence: Evidence | None = None
    covers: Literal["all", "differences", "sample"] = "all"
    """Of the results: a file of `judge` may hold only those on which the candidates differ, or some of them.
    """
