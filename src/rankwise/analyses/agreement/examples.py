"""The queries on which the baseline and each other class disagree most, with their lists side by side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rankwise.analyses.agreement.outcome import Agreement
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.ids import Ids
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
class Faces:
    """How a reader knows the items, or the queries."""

    ids: Ids
    labels: Array | None = None
    thumbnail: Callable[[int], Array] | None = None
    texts: Mapping[str, str] = field(default_factory=dict)

    def card(self, code: int, *, moved: int = 0, missing: bool = False, relevant: bool = False) -> Card:
        (name,) = self.ids.texts(np.array([code]))
        return Card(
            label=name,
            text=self.texts.get(name) or ("" if self.labels is None else f"[{self.labels[code]}]"),
            picture=self.thumbnail(code) if self.thumbnail else None,
            moved=moved,
            missing=missing,
            relevant=relevant,
        )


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


def side_by_side(found: Agreement, example: Example, queries: Faces, items: Faces) -> SideBySide:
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
