"""The systems that read texts: BM25, its fusion with a search by vectors, and reranking."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.compute.executor import Executor
from rankwise.compute.lists import Lists, Request
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate, Cost
from rankwise.dataset.dataset import Dataset
from rankwise.encoders.cross_encoder import FunctionScorer, PretrainedScorer
from rankwise.errors import InputError, Note, needs_extra, unknown
from rankwise.systems.planner import top_lists
from rankwise.systems.system import System
from rankwise.wording import as_option, flag_of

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


def index_bm25(
    items: Sequence[str], queries: Sequence[str], query_items: Ints | None, language: str
) -> tuple[Bm25System, list[Note]]:
    """Returns Lucene's variant of BM25 over the items' texts, and the notes on it."""
    with needs_extra("bm25", "BM25"):
        import bm25s
        import Stemmer

    language = language.lower()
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

    notes = []
    index = bm25s.BM25(k1=_K1, b=_B, method="lucene")
    words = tokenized(items, as_numbers=True)
    if not words.vocab:
        raise InputError(
            f"BM25 finds no words in the texts. If they are in another column, give {as_option('column')}."
        )
    index.index(words, show_progress=False)
    terms = [index.get_tokens_ids(query) for query in tokenized(queries, as_numbers=False)]
    if stemmer is not None and not stop_words:
        notes.append(Note("no_stop_words", f"BM25 stems {language.title()}, but has no stop words for it."))
    return Bm25System(index, terms, query_items), notes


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


def rerank(
    stages: Sequence[System],
    dataset: Dataset,
    items: Sequence[str],
    queries: Sequence[str],
    scorer: PretrainedScorer | FunctionScorer,
    depth: int,
    executor: Executor,
) -> tuple[list[System], list[Note]]:
    """Returns each of `stages` with its top `depth` ordered again by a cross-encoder, and the notes on it."""
    tops = [top_lists(stage, dataset, depth, executor) for stage in stages]
    for stage, top in zip(stages, tops, strict=True):
        if unknown := dataset.item_ids.texts(top.codes[top.codes >= dataset.n_items][:1]):
            raise InputError(
                f"{flag_of('rerank')} needs the text of {unknown[0]!r}, which only {stage.name} names."
            )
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
    systems: list[System] = []
    for stage, top, pairs in zip(stages, tops, entries, strict=True):
        lists = Lists.from_entries(len(top), top.owners, top.codes, scores[np.searchsorted(distinct, pairs)])
        systems.append(RerankedSystem(stage, lists, depth, _query_ms(stage, milliseconds, dataset)))
    notes = list(outputs.notes)
    if outputs.n_cut:
        some = f"{outputs.n_cut:,} of the {len(distinct):,} pairs of query and text"
        notes.append(Note("cut_texts", f"The reranker reads only the start of {some}, which are too long."))
    return systems, notes


def _query_ms(stage: System, reranking: float | None, dataset: Dataset) -> float | None:
    """Returns the milliseconds of both stages, or None if a model that may be part of them did not run."""
    first = stage.candidate.cost.query_ms
    is_untimed = any(model.own_measure and model.query_ms is None for model in dataset.models)
    if reranking is None or (first is None and is_untimed):
        return None
    return round((first or 0) + reranking, 2)
