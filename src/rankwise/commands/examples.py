"""Example queries for a report, and the texts and pictures by which a reader knows their results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.data.ids import Ids
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.errors import Note
from rankwise.reports.view import Card, SideBySide

RESULTS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Example:
    query: int
    candidates: tuple[int, int]
    degree: float
    codes: Sequence[Ints]
    """Each candidate's list, as far as it was kept; `ranks` and `relevant` go with them."""
    ranks: Sequence[Ints]
    relevant: Sequence[Array]

    @property
    def shown(self) -> Ints:
        return np.concatenate([codes[:RESULTS_SHOWN] for codes in self.codes])


@dataclass(frozen=True)
class Captions:
    """The id, text, label and picture by which a reader knows each item, or each query."""

    ids: Ids
    n_rows: int
    """Codes from here on are of items that only runs name, which have no label or picture."""
    labels: Array | None
    thumbnail: Callable[[int], Array] | None
    texts: Mapping[str, str] = field(default_factory=dict)
    thumbnail_rows: Ints | None = None
    """For queries drawn from the items: the row that has each one's picture."""
    notes: tuple[Note, ...] = ()

    def card(self, code: int, *, moved: int = 0, missing: bool = False, relevant: bool = False) -> Card:
        (name,) = self.ids.texts(np.array([code]))
        is_known = code < self.n_rows
        row = code if self.thumbnail_rows is None else int(self.thumbnail_rows[code])
        label = f"[{self.labels[code]}]" if is_known and self.labels is not None else ""
        picture = self.thumbnail(row) if is_known and self.thumbnail else None
        text = self.texts.get(name) or label
        return Card(label=name, text=text, picture=picture, moved=moved, missing=missing, relevant=relevant)

    def with_texts(self, source: object, codes: Ints, role: str) -> "Captions":
        """Returns these captions with the texts of `codes` alone, so that a corpus of any size will do."""
        if source is None:
            return self
        rows = self.ids.first(self.n_rows)
        notes: list[Note] = []
        texts = read_texts(source, rows, rows.texts(np.unique(codes[codes < self.n_rows])), role, notes)
        return replace(self, texts=texts, notes=tuple(notes))


def captions_for(dataset: Dataset, examples: Sequence[Example]) -> tuple[Captions, Captions]:
    """Returns the captions of the examples' queries, and those of their results."""
    asked = np.array([example.query for example in examples], dtype=np.int64)
    return captions_of(dataset, asked, np.concatenate([asked[:0], *(one.shown for one in examples)]))


def captions_of(dataset: Dataset, asked: Ints, shown: Ints) -> tuple[Captions, Captions]:
    """Returns the captions of the queries and of the items, with the texts of these codes."""
    own = dataset.query_items
    shown = shown if own is None else np.append(shown, own[asked])
    pictures, query_pictures = (each.thumbnail if each else None for each in (dataset.items, dataset.queries))
    items = Captions(dataset.item_ids, dataset.n_items, dataset.labels, pictures)
    items = items.with_texts(dataset.texts.texts, shown, "items")
    queries = Captions(dataset.query_ids, dataset.n_queries, dataset.query_labels, query_pictures)
    if own is not None:
        queries = replace(queries, thumbnail=pictures, texts=items.texts, thumbnail_rows=own)
    return queries.with_texts(dataset.texts.query_texts, asked, "queries"), items


def query_captions(dataset: Dataset, asked: Ints) -> Captions:
    """Returns the captions of the queries alone, with the texts of these codes."""
    if dataset.query_items is not None:
        return captions_of(dataset, asked, asked[:0])[0]
    captions = Captions(dataset.query_ids, dataset.n_queries, None, None)
    return captions.with_texts(dataset.texts.query_texts, asked, "queries")


def side_by_side(
    names: Sequence[str], example: Example, depth: int, queries: Captions, items: Captions
) -> SideBySide:
    ranks = [
        dict(zip(*(part.tolist() for part in each), strict=True))
        for each in zip(example.codes, example.ranks, strict=True)
    ]
    lists = {
        names[candidate]: [
            items.card(
                code,
                moved=other.get(code, rank) - rank,
                # A list of twice the depth was cut within a tie, whose rest may hold the item.
                missing=code not in other and len(other) < 2 * depth,
                relevant=bool(is_relevant),
            )
            for (code, rank), is_relevant in zip(own.items(), relevant[:RESULTS_SHOWN], strict=False)
        ]
        for candidate, own, other, relevant in zip(
            example.candidates, ranks, ranks[::-1], example.relevant, strict=True
        )
    }
    title = f"{' and '.join(lists)}: degree {example.degree:.2f}"
    return SideBySide(title=title, query=queries.card(example.query), lists=lists)
