"""The texts of all items and queries, which BM25 and rerankers read."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.checks import whole_number
from rankwise.compute.executor import local_executor
from rankwise.compute.fold import ListKeeper, fold
from rankwise.compute.lists import Lists, Request
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate, Cost
from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.encoders.cross_encoder import open_scorer
from rankwise.errors import InputError, Note, needs_extra, unknown
from rankwise.systems.planner import Plan
from rankwise.systems.system import System, SystemGroup
from rankwise.wording import as_option, counted, flag_of, listed


def texts_of(dataset: Dataset, flag: str) -> tuple[list[str], list[str], list[Note]]:
    """Every item's text, every query's, and the notes on reading them. `flag` is the option that asks."""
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


_K1 = 1.2
_B = 0.75
_NO_LANGUAGE = "none"


class Bm25System(System):
    """As in a search engine, a list holds only the items that share a word with the query."""

    def __init__(self, index: Any, query_terms: Sequence[Sequence[int]], query_items: Ints | None) -> None:
        self._index = index
        self._query_terms = query_terms
        self._query_items = query_items
        self._n_items = int(index.scores["num_docs"])
        postings = index.scores["data"].nbytes + index.scores["indices"].nbytes
        cost = Cost(math.ceil(postings / self._n_items), disk_bytes=0)
        self.candidate = Candidate("bm25", cost, whole_lists=False)

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        lists = [self._matches(query, request.depth) for query in request.queries.tolist()]
        return Lists.concatenated(lists).top(request.depth, request.cut_ties)

    def _matches(self, query: int, depth: int | None) -> Lists:
        scores = self._index.get_scores_from_ids(self._query_terms[query])
        if self._query_items is not None:
            scores[self._query_items[query]] = 0
        codes = np.flatnonzero(scores)
        if depth is not None and depth < len(codes):
            codes = codes[scores[codes] >= np.partition(scores[codes], -depth)[-depth]]
        return Lists.from_entries(1, np.zeros_like(codes), codes, scores[codes].astype(np.float64))

    def longest_list(self, depth: int | None) -> int:
        return min(depth or self._n_items, self._n_items)


def open_bm25(dataset: Dataset, inputs: Inputs) -> SystemGroup:
    return index_texts(dataset, inputs, as_option("bm25", True)) if inputs.text_search.bm25 else SystemGroup()


def index_texts(dataset: Dataset, inputs: Inputs, flag: str) -> SystemGroup:
    """BM25 over the dataset's texts, for the option `flag`."""
    with needs_extra("bm25", "BM25"):
        import bm25s
        import Stemmer

    language = str(inputs.text_search.language).lower()
    if language not in (known := [*Stemmer.algorithms(), _NO_LANGUAGE]):
        raise unknown("language", language, known)
    suffix = "EN" if language in ("english", "porter") else language.upper()
    stop_words = getattr(bm25s.stopwords, f"STOPWORDS_{suffix}", ())
    stemmer = None if language == _NO_LANGUAGE else Stemmer.Stemmer(language)

    def tokenized(texts: Sequence[str], as_numbers: bool) -> Any:
        # An accent that is a character of its own would split its word.
        composed = [unicodedata.normalize("NFC", text) for text in texts]
        options = {"stopwords": list(stop_words), "stemmer": stemmer, "show_progress": False}
        return bm25s.tokenize(composed, return_ids=as_numbers, **options)

    items, queries, notes = texts_of(dataset, flag)
    index = bm25s.BM25(k1=_K1, b=_B, method="lucene")
    words = tokenized(items, as_numbers=True)
    if not words.vocab:
        raise InputError(
            f"{flag} finds no words in the texts. If they are in another column, give {as_option('column')}."
        )
    index.index(words, show_progress=False)
    terms = [index.get_tokens_ids(query) for query in tokenized(queries, as_numbers=False)]
    if stemmer is not None and not stop_words:
        notes.append(Note("no_stop_words", f"BM25 stems {language.title()}, but has no stop words for it."))
    return SystemGroup([Bm25System(index, terms, dataset.query_items)], notes=notes)


_DEPTH = 100
_RANK_OFFSET = 60


class HybridSystem(System):
    """An item scores the sum of 1/(60 + rank) over the top 100 of each. Earlier rows lead within a tie."""

    def __init__(self, by_vectors: System, by_words: System, dataset: Dataset) -> None:
        cost = by_vectors.candidate.cost
        both = cost.bytes and cost.bytes + (by_words.candidate.cost.bytes or 0)
        dropped = dataset.same_id_items
        is_whole = by_vectors.candidate.whole_lists and dataset.list_length <= _DEPTH
        self.candidate = Candidate(
            f"hybrid({by_vectors.name})",
            replace(cost, bytes=both),
            whole_lists=is_whole,
            max_depth=None if is_whole else 2 * _DEPTH,
        )
        self.inputs = tuple((each, _DEPTH + (dropped is not None)) for each in (by_vectors, by_words))
        self._dropped = dropped

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        parts = [self._shares(lists, request.queries) for lists in inputs]
        pairs, places = np.unique(np.concatenate([pairs for pairs, _ in parts]), return_inverse=True)
        scores = np.bincount(places, np.concatenate([shares for _, shares in parts])).astype(np.float64)
        return Lists.from_entries(len(request.queries), pairs >> 32, pairs & 0xFFFFFFFF, scores)

    def _shares(self, lists: Lists, queries: Ints) -> tuple[Ints, Floats]:
        """Each entry's list and item in one number, and what its rank adds."""
        lists = lists.top(_DEPTH + 1)
        if self._dropped is not None:  # The query itself must not push the others down.
            lists = lists.where(lists.codes != self._dropped[queries][lists.owners])
        lists = lists.top(_DEPTH, cut_ties=True)
        codes = lists.codes[np.lexsort((lists.codes, -lists.scores, lists.owners))]
        ranks = 1 + np.arange(len(codes)) - lists.offsets[lists.owners]
        return lists.owners.astype(np.int64) << 32 | codes, 1 / (_RANK_OFFSET + ranks)

    def longest_list(self, depth: int | None) -> int:
        return 2 * _DEPTH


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
    keywords = SystemGroup(given) if given else index_texts(dataset, inputs, as_option("hybrid", True))
    systems = [HybridSystem(each, keywords.systems[0], dataset) for each in by_vectors]
    return SystemGroup(systems, notes=keywords.notes)


class RerankedSystem(System):
    """Its lists are made beforehand, so that the model runs once, in one process, and shows its progress."""

    def __init__(self, first_stage: System, lists: Lists, depth: int, query_ms: float | None) -> None:
        cost = replace(first_stage.candidate.cost, reranked=depth, query_ms=query_ms)
        self.candidate = Candidate(f"rerank({first_stage.name})", cost, whole_lists=False, max_depth=depth)
        self._lists = lists
        self._depth = depth

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        return self._lists.select(request.queries).top(request.depth, request.cut_ties)

    def longest_list(self, depth: int | None) -> int:
        return self._depth


def open_rerankers(dataset: Dataset, inputs: Inputs, others: Sequence[System]) -> SystemGroup:
    if inputs.text_search.rerank is None:
        return SystemGroup()
    depth = whole_number(inputs.text_search.rerank_depth, "rerank_depth")
    scorer = open_scorer(inputs.text_search.rerank, inputs.models, inputs.execution.threads)
    items, queries, notes = texts_of(dataset, as_option("rerank"))
    stages = [each for each in others if not each.candidate.is_random]
    tops = [_top(stage, depth, dataset, inputs) for stage in stages]
    # Candidates share many of their results, and each pair is scored once.
    entries = [top.owners.astype(np.int64) << 32 | top.codes for top in tops]
    distinct = np.unique(np.concatenate([np.empty(0, np.int64), *entries]))
    if not len(distinct):
        raise InputError(f"{flag_of('rerank')} has no results to order again.")
    longest = max(tops, key=lambda top: top.lengths.max())
    query = int(longest.lengths.argmax())
    outputs, milliseconds = scorer.score(
        [(queries[pair >> 32], items[pair & 0xFFFFFFFF]) for pair in distinct.tolist()],
        [(queries[query], items[code]) for code in longest.codes[longest.owners == query]],
    )
    scores = outputs.values[:, 0].astype(np.float64)
    systems = []
    for stage, top, pairs in zip(stages, tops, entries, strict=True):
        lists = Lists.from_entries(len(top), top.owners, top.codes, scores[np.searchsorted(distinct, pairs)])
        systems.append(RerankedSystem(stage, lists, depth, _query_ms(stage, milliseconds, dataset, inputs)))
    notes.extend(outputs.notes)
    if outputs.n_cut:
        some = f"{outputs.n_cut:,} of the {len(distinct):,} pairs of query and text"
        notes.append(Note("cut_texts", f"The reranker reads only the start of {some}, which are too long."))
    return SystemGroup(systems, description=f"the top {depth:,} reranked by {scorer.name}", notes=notes)


def _query_ms(stage: System, reranking: float | None, dataset: Dataset, inputs: Inputs) -> float | None:
    """The time of both stages; None if a model that may be part of them did not run."""
    first = stage.candidate.cost.query_ms
    is_untimed = inputs.models.model is not None and any(model.query_ms is None for model in dataset.models)
    if reranking is None or (first is None and is_untimed):
        return None
    return round((first or 0) + reranking, 2)


def _top(stage: System, depth: int, dataset: Dataset, inputs: Inputs) -> Lists:
    plan = Plan([stage], dataset.n_queries, dataset.same_id_items)
    executor = local_executor(inputs.execution.threads, inputs.execution.memory)
    lists: Lists = fold(plan, [ListKeeper(depth, cut_ties=True)], executor, cut_ties=True)[0]
    if unknown := dataset.item_ids.texts(lists.codes[lists.codes >= dataset.n_items][:1]):
        raise InputError(
            f"{flag_of('rerank')} needs the text of {unknown[0]!r}, which only {stage.name} names."
        )
    return lists
