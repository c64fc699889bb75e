"""The queries on which the index does worst, beside their exact answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankwise.commands.audit.outcome import Case
from rankwise.commands.examples import RESULTS_SHOWN, Captions, Example, captions_for
from rankwise.dataset.dataset import Dataset
from rankwise.engines.store import Store
from rankwise.errors import Note
from rankwise.reports.view import Card, SideBySide

_QUERIES_A_CASE = 3


def worst_queries(
    cases: Sequence[Case], dataset: Dataset, store: Store
) -> tuple[tuple[SideBySide, ...], tuple[Note, ...]]:
    """Returns each case's worst queries beside their exact answers, and the notes on reading their texts."""
    picked = [
        (case, _example(case, query))
        for case in cases
        for query in np.argsort(case.current.trial.values["recall"], kind="stable")[:_QUERIES_A_CASE].tolist()
        if case.current.trial.values["recall"][query] < 1
    ]
    if not picked:
        return (), ()
    examples = [example for _, example in picked]
    own = dataset.query_items
    queries, items = captions_for(dataset, examples)
    if dataset.texts.texts is None:
        asked = [] if own is None else [own[[example.query for example in examples]]]
        shown = np.unique(np.concatenate([*asked, *(example.shown for example in examples)]))
        with store.asking("read texts from"):
            items = replace(items, texts=store.texts(dataset.item_ids.texts(shown)))
        queries = queries if own is None else replace(queries, texts=items.texts)
    compared = tuple(
        SideBySide(
            title=f"Recall {case.current.trial.values['recall'][one.query]:.2f}, {case.name}",
            query=queries.card(one.query),
            lists={
                "exact": _cards(one, 0, items),
                "index" if len(one.codes[1]) else "index: no results": _cards(one, 1, items),
            },
        )
        for case, one in picked
    )
    return compared, (*queries.notes, *items.notes)


def _example(case: Case, query: int) -> Example:
    current = case.current
    codes = [lists.select(np.array([query])).codes for lists in (current.exact, current.lists)]
    return Example(query, (0, 1), float(current.trial.values["degree"][query]), codes, ranks=(), relevant=())


def _cards(example: Example, side: int, items: Captions) -> list[Card]:
    other = set(example.codes[1 - side].tolist())
    return [
        items.card(code, missing=code not in other) for code in example.codes[side][:RESULTS_SHOWN].tolist()
    ]
