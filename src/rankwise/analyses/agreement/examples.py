"""The queries on which the baseline and each other class disagree most, with their lists side by side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rankwise.analyses.agreement.outcome import Agreement
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.ids import Ids
from rankwise.io.texts import read_texts
from rankwise.rankers.dataset import Dataset
from rankwise.render.view import Card, SideBySide

_MOST_CLASSES = 8
_MOST_EXAMPLES = 12


@dataclass(frozen=True, eq=False)
class Example:
    query: int
    rival: int
    degree: float
    codes: Sequence[Ints]
    """The baseline's first results, then the rival's; `scores` and `relevant` go with them."""
    scores: Sequence[Floats]
    relevant: Sequence[Array]


@dataclass(frozen=True)
class Captions:
    """The id, text, label and picture by which a reader knows each item, or each query."""

    ids: Ids
    n_rows: int
    """Only so many have a label or a picture; the rest are not in the collection."""
    labels: Array | None
    thumbnail: Callable[[int], Array] | None
    texts: Mapping[str, str] = field(default_factory=dict)
    thumbnail_rows: Ints | None = None
    """For queries drawn from the items: the row that has each one's picture."""

    def card(self, code: int, *, moved: int = 0, missing: bool = False, relevant: bool = False) -> Card:
        (name,), is_known = self.ids.texts(np.array([code])), code < self.n_rows
        row = code if self.thumbnail_rows is None else int(self.thumbnail_rows[code])
        label = f"[{self.labels[code]}]" if is_known and self.labels is not None else ""
        picture = self.thumbnail(row) if is_known and self.thumbnail else None
        text = self.texts.get(name) or label
        return Card(label=name, text=text, picture=picture, moved=moved, missing=missing, relevant=relevant)

    def with_texts(self, source: object, codes: Ints) -> "Captions":
        """Only the texts of `codes` are kept, so that a corpus of any size will do."""
        if source is None:
            return self
        rows = self.ids if len(self.ids) == self.n_rows else self.ids.take(np.arange(self.n_rows))
        return replace(
            self, texts=read_texts(source, rows, rows.texts(np.unique(codes[codes < self.n_rows])))
        )


def captions_for(dataset: Dataset, examples: Sequence[Example]) -> tuple[Captions, Captions]:
    """Of the queries, and of the items."""
    own, asked = dataset.own_items, np.array([example.query for example in examples], dtype=np.int64)
    shown = np.concatenate(
        [asked[:0] if own is None else own[asked], *(c for one in examples for c in one.codes)]
    )
    pictures, query_pictures = (each.thumbnail if each else None for each in (dataset.items, dataset.queries))
    items = Captions(dataset.item_ids, dataset.n_items, dataset.labels, pictures)
    items = items.with_texts(dataset.texts.texts, shown)
    queries = Captions(dataset.query_ids, dataset.n_queries, dataset.query_labels, query_pictures)
    if own is not None:
        queries = replace(queries, thumbnail=pictures, texts=items.texts, thumbnail_rows=own)
    return queries.with_texts(dataset.texts.query_texts, asked), items


def pick_examples(
    found: Agreement,
    degrees: Floats,
    first_results: tuple[Ints, Floats],
    relevant: Callable[[int, Ints], Array] | None,
) -> list[Example]:
    """`degrees` are with the baseline at the shallowest depth, as queries × candidates."""
    rivals = [at for at in found.representatives(found.shallowest) if at != found.baseline]
    rivals = [at for at in rivals if not found.candidates[at].is_random][:_MOST_CLASSES]
    examples = []
    for rival in rivals:
        for query in np.argsort(degrees[:, rival], kind="stable")[
            : min(3, _MOST_EXAMPLES // len(rivals))
        ].tolist():
            if degrees[query, rival] < 1:
                filled = {at: first_results[0][query, at] >= 0 for at in (found.baseline, rival)}
                codes = [first_results[0][query, at, kept] for at, kept in filled.items()]
                scores = [first_results[1][query, at, kept] for at, kept in filled.items()]
                marks = [relevant(query, each) if relevant else np.zeros(len(each), bool) for each in codes]
                examples.append(Example(query, rival, float(degrees[query, rival]), codes, scores, marks))
    return examples


def side_by_side(found: Agreement, example: Example, queries: Captions, items: Captions) -> SideBySide:
    # Tied items share a rank, so that none seems to move within its tie.
    ranks = [
        dict(zip(codes.tolist(), np.searchsorted(-scores, -scores).tolist(), strict=True))
        for codes, scores in zip(example.codes, example.scores, strict=True)
    ]
    names = found.names[found.baseline], found.names[example.rival]
    lists = {
        name: [
            items.card(
                code,
                moved=other.get(code, rank) - rank,
                missing=code not in other,
                relevant=bool(is_relevant),
            )
            for (code, rank), is_relevant in zip(own.items(), relevant, strict=True)
        ]
        for name, own, other, relevant in zip(names, ranks, ranks[::-1], example.relevant, strict=True)
    }
    title = f"{names[0]} and {names[1]}: degree {example.degree:.2f}"
    return SideBySide(title=title, query=queries.card(example.query), lists=lists)
