"""The queries on which one candidate and its rivals disagree most, with their lists side by side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rankwise.commands.compare.outcome import Agreement
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.ids import Ids
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.errors import Note
from rankwise.reports.view import Block, Card, SideBySide, Text
from rankwise.wording import counted

_MOST_RIVALS = 8
_MOST_EXAMPLES = 12
_RESULTS_SHOWN = 10
_MOST_RANKS_KEPT = 100


def example_depth(depth: int | None) -> int:
    """How far down an example looks for an item in the other list."""
    return min(depth or _MOST_RANKS_KEPT, _MOST_RANKS_KEPT)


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
        return np.concatenate([codes[:_RESULTS_SHOWN] for codes in self.codes])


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
        """Only the texts of `codes` are kept, so that a corpus of any size will do."""
        if source is None:
            return self
        rows = self.ids.first(self.n_rows)
        notes: list[Note] = []
        texts = read_texts(source, rows, rows.texts(np.unique(codes[codes < self.n_rows])), role, notes)
        return replace(self, texts=texts, notes=tuple(notes))


def captions_for(dataset: Dataset, examples: Sequence[Example]) -> tuple[Captions, Captions]:
    """Of the queries, and of the items."""
    own = dataset.query_items
    asked = np.array([example.query for example in examples], dtype=np.int64)
    shown = np.concatenate([asked[:0] if own is None else own[asked], *(one.shown for one in examples)])
    pictures, query_pictures = (each.thumbnail if each else None for each in (dataset.items, dataset.queries))
    items = Captions(dataset.item_ids, dataset.n_items, dataset.labels, pictures)
    items = items.with_texts(dataset.texts.texts, shown, "items")
    queries = Captions(dataset.query_ids, dataset.n_queries, dataset.query_labels, query_pictures)
    if own is not None:
        queries = replace(queries, thumbnail=pictures, texts=items.texts, thumbnail_rows=own)
    return queries.with_texts(dataset.texts.query_texts, asked, "queries"), items


def rivals_of(found: Agreement, reference: int, first: Sequence[int]) -> list[int]:
    """Those in `first`, and then one of each class that has none yet. All differ from the reference."""
    depth = found.shallowest
    shown = {reference, *first}
    classes = zip(depth.classes, found.representatives(depth), strict=True)
    others = (chosen for members, chosen in classes if shown.isdisjoint(members))
    rivals = (at for at in (*first, *others) if not found.candidates[at].is_random)
    return [at for at in dict.fromkeys(rivals) if depth.degree[reference, at] < 1]


def pick_examples(
    reference: int,
    rivals: Sequence[int],
    degrees: Floats,
    first_results: tuple[Ints, Ints],
    relevant: Callable[[int, Ints], Array] | None,
) -> list[Example]:
    """`degrees` are with the reference at the shallowest depth, as queries × candidates."""
    rivals = rivals[:_MOST_RIVALS]
    examples = []
    for rival in rivals:
        worst = np.argsort(degrees[:, rival], kind="stable")[: min(3, _MOST_EXAMPLES // len(rivals))]
        for query in worst[degrees[worst, rival] < 1].tolist():
            filled = {at: first_results[0][query, at] >= 0 for at in (reference, rival)}
            codes, ranks = ([part[query, at, kept] for at, kept in filled.items()] for part in first_results)
            marks = [relevant(query, each) if relevant else np.zeros(len(each), bool) for each in codes]
            examples.append(
                Example(query, (reference, rival), float(degrees[query, rival]), codes, ranks, marks)
            )
    return examples


def example_blocks(
    found: Agreement, examples: Sequence[Example], n_rivals: int, captions: tuple[Captions, Captions]
) -> list[Block]:
    depth = example_depth(found.shallowest.k)
    left_out = n_rivals - len({one.candidates for one in examples})
    remarks = []
    if depth > _RESULTS_SHOWN:
        remarks.append(f"Each list shows its first {_RESULTS_SHOWN}, and the marks speak of the top {depth}.")
    if left_out:
        remarks.append(
            f"For lack of room, {counted(left_out, 'more class has', 'more classes have')} no example."
        )
    lists = [_side_by_side(found.names, example, depth, *captions) for example in examples]
    return [Text(" ".join(remarks)), *lists] if remarks else [*lists]


def _side_by_side(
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
            for (code, rank), is_relevant in zip(own.items(), relevant[:_RESULTS_SHOWN], strict=False)
        ]
        for candidate, own, other, relevant in zip(
            example.candidates, ranks, ranks[::-1], example.relevant, strict=True
        )
    }
    title = f"{' and '.join(lists)}: degree {example.degree:.2f}"
    return SideBySide(title=title, query=queries.card(example.query), lists=lists)
