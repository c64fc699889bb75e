"""What all systems of a comparison share: the items and the queries, with their ids, labels and vectors."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.data.collection import Collection, Corpus
from rankwise.data.ids import Ids
from rankwise.data.pairs import Keys
from rankwise.data.rows import Rows, Subset
from rankwise.errors import Note
from rankwise.measures.profile import Profile
from rankwise.measures.scoring import Vectors
from rankwise.options import TextOptions
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.splits import duplicate_groups

_MOST_VALUES_TO_COPY = 1 << 22
_FEWEST_TO_TELL = 10
"""Among fewer rows, ids may lack 0 and reach n by chance."""


@dataclass(frozen=True, eq=False)
class Model:
    """The items and the queries as one embedding model sees them."""

    name: str
    items: Rows
    queries: Rows
    query_items: Ints | None
    """As in `Dataset`."""
    own_measure: str | None = None
    """Set if it embedded the data in this run: the measure that it was made for."""
    query_ms: float | None = None
    n_tokens: int | None = None
    """About how many it read of the items, where chunkings are compared by that."""

    def query_vectors(self, queries: Ints) -> Vectors:
        return Vectors.of(self.queries, queries, are_queries=True)

    def own_of(self, queries: Ints) -> Ints | None:
        return None if self.query_items is None else self.query_items[queries]


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    """An item's code is its row. Items that only runs name get the codes after those."""

    item_ids: Ids
    query_ids: Ids
    collection_size: int | None
    """None if the items and the queries are known only from runs, which do not tell what else there is."""
    query_items: Ints | None = None
    """For queries drawn from the collection: the item that each is, which its lists leave out."""
    same_id_items: Ints | None = None
    """For --ignore-identical-ids: the item that has each query's id, or -1. The planner drops it."""
    has_fixed_queries: bool = False
    """Whether, without a collection, the queries are still known, and not just those that runs answer."""
    query_groups: Ints | None = None
    """A number that identical queries share, where neither `models` nor `texts` tell."""
    has_pieced_texts: bool = False
    """Whether `texts` were pieced together from chunks, so that offsets into the originals do not fit."""
    labels: Array | None = None
    query_labels: Array | None = None
    texts: TextOptions = field(default_factory=TextOptions)
    qrels: Path | None = None
    """Judgments that came with the data."""
    models: tuple[Model, ...] = ()
    items: Collection | None = None
    """The first model's items as they were read, with their pictures and stored neighbours."""
    queries: Collection | None = None
    """The same for its queries, unless they were drawn."""
    profile: Profile | None = None
    """Of `items`, or of a sample of them."""
    default_measure: str = "cosine"
    """The measure that the data was made for, as far as it says."""
    description: str = ""
    """What was read as what."""
    notes: tuple[Note, ...] = ()

    @property
    def has_collection(self) -> bool:
        return self.collection_size is not None

    @property
    def n_items(self) -> int:
        return self.collection_size or len(self.item_ids)

    @property
    def n_queries(self) -> int:
        return len(self.query_ids)

    @property
    def list_length(self) -> int:
        """The items in a whole list."""
        return self.n_items - (self.query_items is not None)

    @property
    def excluded_items(self) -> Ints | None:
        """For each query: the item that none of its lists holds, or -1."""
        return self.same_id_items if self.query_items is None else self.query_items

    @cached_property
    def query_sample(self) -> QuerySample:
        vectors = [model.queries for model in self.models[:1] if not model.queries.are_point_sets]
        groups = duplicate_groups(*vectors) if vectors else np.arange(self.n_queries)
        if self.query_groups is not None:
            groups = self.query_groups
        elif isinstance(asked := self.texts.query_texts, Corpus):
            # A model's rounding can give one text two vectors, and BM25 has none.
            numbers: dict[str, int] = {}
            groups = np.array([numbers.setdefault(text, len(numbers)) for text in asked.texts])
        are_drawn = self.query_items is not None and self.has_collection
        return QuerySample(groups, self.n_queries if are_drawn else None, self.n_items)

    @cached_property
    def duplicate_groups(self) -> Ints | None:
        """For each item: a number that identical vectors share. None if no vector is known to repeat."""
        if not (self.profile and self.profile.n_duplicates):
            return None
        items = self.models[0].items
        if items.compact is None and len(self.profile.norms) == items.n:
            # Only rows of one length can be copies, and most often those are few.
            _, lengths, counts = np.unique(self.profile.norms, return_inverse=True, return_counts=True)
            alike = np.flatnonzero(counts[lengths] > 1)
            if len(alike) <= min(items.n // 2, _MOST_VALUES_TO_COPY // items.dim):
                groups = np.arange(items.n)
                groups[alike] = alike[duplicate_groups(Subset(items, alike))]
                return groups
        return duplicate_groups(items)

    def counts_from_one(self, keys: Keys, *, of_queries: bool = False) -> bool:
        """Whether ids run up to n and lack 0, while the n rows have no ids but their numbers from 0."""
        ids, n = (self.query_ids, self.n_queries) if of_queries else (self.item_ids, self.n_items)
        if n < _FEWEST_TO_TELL or not (self.has_collection and ids.are_row_numbers):
            return False
        return keys.has_id(str(n)) and not (keys.has_id("0") or keys.has_id(str(n + 1)))

    def with_items(self, keys: Keys) -> tuple["Dataset", Ints]:
        """Returns the dataset with a code for each of these items that it lacks, and the items' codes.

        An unknown item needs a code in order to keep its rank in a run's list.
        """
        codes, item_ids = self._as_matchable(keys).locate(self.item_ids, self.n_items)
        return replace(self, item_ids=item_ids), codes

    def find_items(self, keys: Keys) -> Ints:
        """The items' codes, or -1."""
        codes, _ = self._as_matchable(keys).locate(self.item_ids, self.n_items)
        return np.where(codes < len(self.item_ids), codes, -1)

    def find_queries(self, keys: Keys) -> tuple[Ints, list[str]]:
        """The queries' codes or -1, and the ids of those that are not here."""
        if self.query_items is not None and self.has_collection:
            items, ids = keys.locate(self.item_ids, self.n_items)
            places = np.minimum(np.searchsorted(self.query_items, items), self.n_queries - 1)
            found = self.query_items[places] == items
            return np.where(found, places, -1), ids.texts(items[~found])
        codes, ids = self._as_matchable(keys).locate(self.query_ids, self.n_queries)
        found = codes < self.n_queries
        return np.where(found, codes, -1), ids.texts(codes[~found])

    def sampled(self, size: int, seed: int) -> "Dataset":
        """The same queries over a uniform sample of the items."""
        spare = self.query_items is not None
        drawn = np.random.default_rng([seed, 1]).choice(self.n_items, size + spare, replace=False)
        rows = np.sort(drawn)
        own = None
        if self.query_items is not None:
            # Each query leaves out one item: its own if that was drawn, else the spare one.
            own = np.searchsorted(
                rows, np.where(np.isin(self.query_items, rows), self.query_items, drawn[-1])
            )
        return Dataset(
            item_ids=self.item_ids.take(rows),
            query_ids=self.query_ids,
            collection_size=len(rows),
            query_items=own,
            models=tuple(
                replace(each, items=Subset(each.items, rows), query_items=own) for each in self.models
            ),
        )

    def _as_matchable(self, keys: Keys) -> Keys:
        """Returns the keys, with row numbers turned into ids if there is no collection for them to count."""
        return keys if self.has_collection else keys.as_ids()
