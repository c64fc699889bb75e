"""Keyword search by BM25."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np

from rankwise.compute.lists import Lists, Request
from rankwise.data.arrays import Array, Ints
from rankwise.data.candidate import Candidate, Cost
from rankwise.errors import InputError, Note
from rankwise.systems.analyzer import Analyzer
from rankwise.systems.system import System
from rankwise.wording import as_option

_K1 = 1.2
_B = 0.75
_BYTES_PER_POSTING = 8
_CHARACTERS_PER_BLOCK = 2_000_000

QueryTerms = Sequence[tuple[int, float]]
"""For each term of a query, its column in the postings and its weight."""


class Bm25System(System):
    """As in a search engine, a list holds only the items that share a term with the query."""

    def __init__(
        self, postings: Any, queries: Sequence[QueryTerms], query_items: Ints | None, cost: Cost
    ) -> None:
        self._postings = postings
        self._queries = queries
        self._query_items = query_items
        self._n_items: int = postings.shape[0]
        self.candidate = Candidate("bm25", cost, whole_lists=False)

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        lists = [self._matches(query, request.depth) for query in request.queries.tolist()]
        return Lists.concatenated(lists).top(request.depth, request.cut_ties)

    def _matches(self, query: int, depth: int | None) -> Lists:
        postings = self._postings
        scores = np.zeros(self._n_items, np.float32)
        for term, weight in self._queries[query]:
            span = slice(postings.indptr[term], postings.indptr[term + 1])
            np.add.at(scores, postings.indices[span], weight * postings.data[span])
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
    """Returns Lucene's variant of BM25 over the items' texts, and the notes on it.

    Only the postings of the queries' terms are kept. The others are counted, for the index's size.
    """
    from scipy import sparse

    analyzer = Analyzer(language)
    columns: dict[str, int] = defaultdict(count().__next__)
    query_terms = [
        [(columns[term], weight) for word in analyzer.words(query) for term, weight in analyzer.terms(word)]
        for query in queries
    ]
    frequencies, lengths, n_postings = zip(
        *(_term_frequencies(block, analyzer, columns) for block in _blocks(items)), strict=True
    )
    if not sum(n_postings):
        raise InputError(
            f"BM25 finds no words in the texts. If they are in another column, give {as_option('column')}."
        )
    postings = sparse.vstack(frequencies, format="csr")
    del frequencies
    postings = postings.tocsc()
    _score_in_place(postings, np.concatenate(lengths))
    cost = Cost(math.ceil(_BYTES_PER_POSTING * sum(n_postings) / len(items)), disk_bytes=0)
    notes = []
    if analyzer.lacks_stop_words:
        notes.append(Note("no_stop_words", f"BM25 stems {language.title()}, but has no stop words for it."))
    return Bm25System(postings, query_terms, query_items, cost), notes


def _blocks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    first = 0
    size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= _CHARACTERS_PER_BLOCK or end == len(texts):
            yield texts[first:end]
            first = end
            size = 0


def _term_frequencies(
    texts: Sequence[str], analyzer: Analyzer, columns: Mapping[str, int]
) -> tuple[Any, Array, int]:
    """Returns texts × the terms in `columns`, each text's length in words, and the number of all postings."""
    from scipy import sparse

    # Each distinct word is analysed once: (texts × words) @ (words × terms).
    words: dict[str, int] = defaultdict(count().__next__)
    occurrences = array("i")
    text_ends = [0]
    for text in texts:
        occurrences.extend(map(words.__getitem__, analyzer.words(text)))
        text_ends.append(len(occurrences))
    terms = defaultdict(count(len(columns)).__next__, columns)
    term_ids = array("i")
    weights = array("f")
    word_ends = array("i", [0])
    for word in words:
        for term, weight in analyzer.terms(word):
            term_ids.append(terms[term])
            weights.append(weight)
        word_ends.append(len(term_ids))
    ones = np.ones(len(occurrences), np.float32)
    counts = sparse.csr_matrix((ones, occurrences, text_ends), (len(texts), len(words)))
    frequencies = counts @ sparse.csr_matrix((weights, term_ids, word_ends), (len(words), len(terms)))
    lengths = counts @ (np.diff(word_ends) > 0).astype(np.float64)
    return frequencies[:, : len(columns)], lengths, frequencies.nnz


def _score_in_place(postings: Any, lengths: Array) -> None:
    """Replaces each term frequency by what it adds to its item's score."""
    saturation = _K1 * (1 - _B + _B * lengths / lengths.mean())
    for term in np.flatnonzero(np.diff(postings.indptr)):
        span = slice(postings.indptr[term], postings.indptr[term + 1])
        frequency = postings.data[span].astype(np.float64)
        idf = np.float32(math.log(1 + (len(lengths) - len(frequency) + 0.5) / (len(frequency) + 0.5)))
        postings.data[span] = idf * frequency / (frequency + saturation[postings.indices[span]])
