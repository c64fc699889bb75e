"""The user's own chunks: finds their documents by --parents, in the data and in runs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.boundary.runs import sorted_lists
from rankwise.boundary.text_search import all_texts
from rankwise.data.arrays import Array, Ints
from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.data.pairs import IdColumn, ScoredPairs
from rankwise.dataset.chunks import Chunks, Searched, join_chunks, spans_in_ids
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.collections import read_collection
from rankwise.dataset.readers.labels import is_column_name, read_chunk_documents
from rankwise.dataset.readers.naming import named
from rankwise.dataset.readers.texts.corpora import one_source, read_corpus
from rankwise.dataset.readers.texts.tables import HoldsVectors
from rankwise.errors import InputError
from rankwise.experiment.relevance.judgments import pair_keys
from rankwise.options import TextOptions
from rankwise.systems.run import RunSystem
from rankwise.systems.system import ChunkSearch
from rankwise.wording import counted, flag_of

Parents = Callable[[Sequence[str]], list[str]]
"""From ids to those of their documents. An id that is no chunk's stays as it is."""


def _is_separator(given: object) -> bool:
    return isinstance(given, str) and not Path(given).is_file() and not any(map(str.isalnum, given))


def holds_chunks(inputs: Inputs, ids: Ids) -> bool:
    """Returns whether, by --parents, the items with these ids are chunks."""
    given = inputs.chunks.parents
    if given is None or (is_column_name(given) and not _is_separator(given)):
        return given is not None
    return read_parents(inputs, ids)(names := ids.texts()) != names


def read_parents(inputs: Inputs, ids: Ids | None) -> Parents:
    """Returns the rule that --parents gives. `ids` are those of DATA, if there is any."""
    given = inputs.chunks.parents
    if given == "":
        raise InputError(f"{flag_of('parents')} is empty. Give a column, a file, or a separator such as '#'.")
    if _is_separator(given) or (ids is None and is_column_name(given)):
        return lambda names: [name.rpartition(given)[0] or name for name in names]
    if is_column_name(given):
        assert ids is not None
        if ids.are_row_numbers or not any(given in name for name in ids.texts(np.arange(min(len(ids), 100)))):
            by_chunk = dict(zip(ids.texts(), _column(inputs, given).tolist(), strict=True))
        else:  # A separator with letters, such as "_chunk_".
            return lambda names: [name.rpartition(given)[0] or name for name in names]
    else:
        by_chunk = read_chunk_documents(given, ids)
    return lambda names: [by_chunk.get(name, name) for name in names]


def _column(inputs: Inputs, name: str) -> Array:
    options: dict[str, Any] = {
        "column": inputs.reading.column,
        "id_column": inputs.reading.id_column,
        "labels": name,
    }
    if inputs.models.model is not None or (inputs.text_search.is_asked and inputs.texts.texts is None):
        with suppress(HoldsVectors):
            return np.asarray(read_corpus(one_source(inputs.data, "items"), **options).labels)
    return np.asarray(read_collection(next(iter(named(inputs.data, "items").values())), **options).labels)


def with_own_chunks(
    inputs: Inputs, dataset: Dataset, searched: list[Searched], parents: Parents
) -> tuple[Dataset, list[Searched]]:
    """Returns the documents of a dataset of chunks, and those chunks. Documents stay as they are."""
    ids = dataset.item_ids.texts()
    names = parents(ids)
    if names == ids or not dataset.has_collection:
        return dataset, searched
    codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
    chunks = Chunks(np.array([codes[name] for name in names]), spans_in_ids(ids))
    document_ids = Ids(list(codes))
    corpus = None
    has_evidence = bool(inputs.golden_set and inputs.golden_set.evidence)
    if (source := dataset.texts.texts) is not None and (has_evidence or isinstance(source, Corpus)):
        texts, chunks = join_chunks(all_texts(source, dataset.item_ids, "items", []), chunks)
        corpus = Corpus(source="the chunks' documents", ids=document_ids, texts=texts)
    first_chunks = np.unique(chunks.documents, return_index=True)[1]
    own = dataset.query_items
    query_texts = dataset.texts.query_texts
    if own is not None and isinstance(source, Corpus):
        query_texts = source.take(own)
    documents = Dataset(
        item_ids=document_ids,
        query_ids=dataset.query_ids,
        collection_size=len(codes),
        # A chunk that stands in for a query must not find its own document.
        same_id_items=None if own is None else chunks.documents[own],
        query_groups=dataset.query_sample.groups,
        has_pieced_texts=chunks.are_spans_guessed,
        labels=None if dataset.labels is None else dataset.labels[first_chunks],
        query_labels=dataset.query_labels,
        texts=TextOptions(corpus, query_texts),
        qrels=dataset.qrels,
        default_measure=dataset.default_measure,
        description=f"{dataset.description}; the items are chunks of {counted(len(codes), 'document')}",
        notes=dataset.notes,
    )
    return documents, [Searched(dataset, chunks)]


@dataclass(frozen=True, eq=False)
class ChunkRun:
    """A run of chunks, and the same as a run of documents."""

    given: ScoredPairs
    chunk_of_entry: Ints
    chunk_ids: Ids
    document_ids: list[str]
    """Of each chunk."""

    @classmethod
    def of(cls, run: ScoredPairs, data: Dataset, parents: Parents) -> "ChunkRun":
        """Returns the run with each chunk's document. A matrix of results counts the rows of `data`."""
        if data.has_collection:
            codes, ids = run.items.locate(data.item_ids, data.n_items)
        else:
            codes, ids = run.items.as_ids().locate(Ids([]), 0)
        used, codes = np.unique(codes, return_inverse=True)
        return cls(run, codes, ids.take(used), parents(ids.texts(used)))

    @property
    def has_chunks(self) -> bool:
        return self.document_ids != self.chunk_ids.texts()

    def of_documents(self) -> ScoredPairs:
        """Returns the run in which each document has its best chunk's score."""
        run = self.given
        numbers: dict[str, int] = {}
        documents = np.array([numbers.setdefault(name, len(numbers)) for name in self.document_ids])
        best_first = np.argsort(-run.values, kind="stable")
        pairs = pair_keys(run.queries, documents[self.chunk_of_entry])[best_first]
        kept = np.sort(best_first[np.unique(pairs, return_index=True)[1]])
        items = IdColumn.of_texts(self.document_ids).where(self.chunk_of_entry[kept])
        return replace(run, queries=run.queries[kept], items=items, values=run.values[kept])

    def search(self, documents: Dataset, in_data: Searched) -> ChunkSearch:
        """Returns the run's own lists, with where their chunks lie as far as the ids or the data tell."""
        ids = self.chunk_ids.texts()
        spans = spans_in_ids(ids)
        if in_data.chunks and in_data.chunks.spans is not None and in_data.chunking is None:
            rows = in_data.dataset.item_ids.codes(ids)
            spans = (
                in_data.chunks.spans[rows]
                if (rows >= 0).all()
                else None
                if documents.has_pieced_texts
                else spans
            )
        queries = documents.find_queries(self.given.query_keys)[0][self.given.queries]
        lists = sorted_lists(documents.n_queries, queries, self.chunk_of_entry, self.given.values)
        return ChunkSearch(
            RunSystem("chunks", lists), Chunks(documents.item_ids.codes(self.document_ids), spans)
        )
