"""Makes the systems that --bm25, --hybrid and --rerank ask for."""

from collections.abc import Sequence
from typing import Any

from rankwise.boundary.inputs import Inputs, SystemGroup
from rankwise.checks import whole_number
from rankwise.compute.executor import local_executor
from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.errors import InputError, Note
from rankwise.systems.bm25 import Bm25System, index_bm25
from rankwise.systems.hybrid import HybridSystem
from rankwise.systems.rerank import rerank
from rankwise.systems.system import System
from rankwise.wording import as_option, counted, flag_of, listed


def open_bm25(dataset: Dataset, inputs: Inputs) -> SystemGroup:
    return _bm25(dataset, inputs, as_option("bm25", True)) if inputs.text_search.bm25 else SystemGroup()


def open_hybrids(dataset: Dataset, inputs: Inputs, others: Sequence[System]) -> SystemGroup:
    if not inputs.text_search.hybrid:
        return SystemGroup()
    by_vectors = [each for each in others if each.measure and not each.candidate.is_random]
    if not by_vectors:
        raise InputError(
            f"{as_option('hybrid', True)} joins a search by vectors with BM25. Give {as_option('model')}, "
            f"or vectors with {as_option('texts')}."
        )
    given = [each for each in others if isinstance(each, Bm25System)]
    keywords = SystemGroup(given) if given else _bm25(dataset, inputs, as_option("hybrid", True))
    systems = [HybridSystem(each, keywords.systems[0], dataset, inputs.depth) for each in by_vectors]
    return SystemGroup(systems, notes=keywords.notes)


def open_rerankers(dataset: Dataset, inputs: Inputs, others: Sequence[System]) -> SystemGroup:
    if inputs.text_search.rerank is None:
        return SystemGroup()
    from rankwise.encoders.cross_encoder import open_scorer

    execution = inputs.execution
    depth = whole_number(inputs.text_search.rerank_depth, "rerank_depth")
    scorer = open_scorer(inputs.text_search.rerank, inputs.models, execution.threads)
    items, queries, text_notes = _texts_of(dataset, as_option("rerank"))
    stages = [each for each in others if not each.candidate.is_random]
    executor = local_executor(execution.threads, execution.memory)
    systems, notes = rerank(stages, dataset, items, queries, scorer, depth, executor)
    description = f"the top {depth:,} reranked by {scorer.name}"
    return SystemGroup(systems, description=description, notes=[*text_notes, *notes])


def _bm25(dataset: Dataset, inputs: Inputs, flag: str) -> SystemGroup:
    items, queries, text_notes = _texts_of(dataset, flag)
    system, notes = index_bm25(items, queries, dataset.query_items, str(inputs.text_search.language))
    return SystemGroup([system], notes=[*text_notes, *notes])


def _texts_of(dataset: Dataset, flag: str) -> tuple[list[str], list[str], list[Note]]:
    """Returns the texts of all items and all queries, and the notes. `flag` is the option that needs them."""
    given = dataset.texts
    own = dataset.query_items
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
    items = all_texts(given.texts, dataset.item_ids.first(dataset.n_items), "items", notes)
    if own is not None:
        return items, [items[row] for row in own], notes
    return items, all_texts(given.query_texts, dataset.query_ids, "queries", notes), notes


def all_texts(source: Any, ids: Ids, role: str, notes: list[Note]) -> list[str]:
    if isinstance(source, Corpus):
        return list(source.texts)
    found = read_texts(source, ids, wanted := ids.texts(), role, notes, joint=" ")
    if lacking := [name for name in wanted if name not in found]:
        flag = as_option("texts") if role == "items" else as_option("query_texts")
        raise InputError(
            f"{flag} lacks {counted(len(lacking), 'id')}: {listed(lacking, 3)}. Give every text."
        )
    return [found[name] for name in wanted]
