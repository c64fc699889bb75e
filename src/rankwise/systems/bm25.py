"""Keyword search by BM25."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from rankwise.compute.lists import Lists, Request
from rankwise.data.arrays import Ints
from rankwise.data.candidate import Candidate, Cost
from rankwise.errors import InputError, Note, needs_extra, unknown
from rankwise.systems.system import System
from rankwise.wording import as_option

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
