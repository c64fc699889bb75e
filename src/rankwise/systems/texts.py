"""The texts of all items and queries, which BM25 and rerankers read."""

from typing import Any

from rankwise.data.corpus import Corpus
from rankwise.data.ids import Ids
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.errors import InputError, Note
from rankwise.wording import as_option, counted, flag_of, listed


def texts_of(dataset: Dataset, flag: str) -> tuple[list[str], list[str], list[Note]]:
    """Every item's text, every query's, and the notes on reading them. `flag` is the option that asks."""
    given, own = dataset.texts, dataset.query_items
    if not dataset.has_collection:
        raise InputError(f"{flag} needs the whole collection. Give its texts as DATA.")
    if given.texts is None:
        raise InputError(
            f"{flag} needs texts. Give them as DATA, or beside vectors with {as_option('texts')}."
        )
    if given.query_texts is None and own is None:
        raise InputError(f"{flag} needs the queries' texts. Give them with {as_option('query_texts')}.")
    if given.query_texts is not None and own is not None:
        raise InputError(
            f"{flag_of('query_texts')} needs {as_option('queries')}: drawn queries have their items' texts."
        )
    notes: list[Note] = []
    items = _all_texts(given.texts, dataset.item_ids.first(dataset.n_items), "items", notes)
    if own is not None:
        return items, [items[row] for row in own], notes
    return items, _all_texts(given.query_texts, dataset.query_ids, "queries", notes), notes


def _all_texts(source: Any, ids: Ids, role: str, notes: list[Note]) -> list[str]:
    if isinstance(source, Corpus):
        return list(source.texts)
    found = read_texts(source, ids, wanted := ids.texts(), role, notes, joint=" ")
    if lacking := [name for name in wanted if name not in found]:
        flag = as_option("texts") if role == "items" else as_option("query_texts")
        raise InputError(
            f"{flag} lacks {counted(len(lacking), 'id')}: {listed(lacking, 3)}. Give every text."
        )
    return [found[name] for name in wanted]
