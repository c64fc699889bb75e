"""Opens the documents, and each set of their chunks that is to be searched: cut here, or the user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rankwise.boundary.corpora import Corpora, embed_corpora, read_corpora
from rankwise.boundary.dataset import (
    dataset_of_corpora,
    dataset_of_embeddings,
    dataset_of_texts,
    dataset_without_corpora,
    encoders_of,
)
from rankwise.boundary.inputs import Inputs
from rankwise.boundary.parents import holds_chunks
from rankwise.compute.executor import Executor
from rankwise.compute.lists import offsets_of
from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.data.rows import ArrayRows
from rankwise.dataset.chunks import Chunking, Searched, split_documents
from rankwise.dataset.dataset import Dataset
from rankwise.encoders.endpoint import key_variables
from rankwise.errors import DEFAULT_CHUNKS, InputError, Note
from rankwise.options import TextOptions
from rankwise.stats.bounds import rounded_up
from rankwise.wording import as_option, flag_of, listed, percent

if TYPE_CHECKING:
    from rankwise.encoders.embedding import Encoder

_DEFAULT = Chunking(1000)
_MOST_UNREAD = 1 / 3


def open_documents(
    inputs: Inputs, executor: Executor, *, may_chunk: bool = True
) -> tuple[Dataset, list[Searched]]:
    """Returns the dataset of documents, and what is searched. `may_chunk` allows the default chunks."""
    key_variables(inputs.models.key)  # A key in place of its variable must reach no report, model or not.
    golden = inputs.golden_set
    if (
        inputs.data is None
        and golden
        and golden.has_corpus
        and (inputs.models.model or inputs.text_search.bm25)
    ):
        inputs = replace(inputs, data=inputs.truth.qrels)
    corpora = None if inputs.data is None else read_corpora(inputs)
    if corpora is None:
        if any(inputs.chunkings):
            raise InputError(
                f"{flag_of('chunk')} cuts texts. Give them as DATA, with {as_option('model')} or "
                f"{as_option('bm25', True)}."
            )
        dataset = dataset_without_corpora(inputs, executor)
        return dataset, [Searched(dataset)]
    encoders = encoders_of(inputs)
    chunkings = inputs.chunkings
    # The user's own chunks are not cut again, and exact neighbours are those of whole texts.
    may_chunk = may_chunk and not (chunkings or inputs.truth.truth or holds_chunks(inputs, corpora.items.ids))
    if may_chunk and (note := _mostly_unread(corpora, encoders)):
        chunkings = [_DEFAULT]
        corpora = replace(corpora, items=replace(corpora.items, notes=(note, *corpora.items.notes)))
    if any(chunkings):
        return _cut(inputs, executor, corpora, chunkings, encoders)
    dataset = dataset_of_corpora(inputs, executor, corpora, encoders)
    return dataset, [Searched(dataset)]


def refuse_several_chunkings(inputs: Inputs, command: str) -> None:
    if len(inputs.chunkings) > 1:
        raise InputError(f"{command} takes one {as_option('chunk')}. `rankwise compare` takes several.")


def _mostly_unread(corpora: Corpora, encoders: Mapping[str, "Encoder"]) -> Note | None:
    """Returns the note that the texts are chunked, if a model would miss too much of them."""
    for name, encoder in encoders.items():
        if corpora.items.texts and (share := encoder.unread_share(corpora.items.texts)) > _MOST_UNREAD:
            return Note(
                DEFAULT_CHUNKS,
                f"The texts were cut into chunks of {_DEFAULT.size:,} characters, since {Path(name).name} "
                f"would leave {percent(share)} of them unread. Choose other sizes with {as_option('chunk')}.",
            )
    return None


def _cut(
    inputs: Inputs,
    executor: Executor,
    corpora: Corpora,
    chunkings: Sequence[Chunking | None],
    encoders: dict[str, "Encoder"],
) -> tuple[Dataset, list[Searched]]:
    if inputs.truth.truth is not None:
        raise InputError(
            f"{flag_of('truth')} is for whole texts. For chunks, write their vectors with `rankwise embed` "
            "and give those as DATA."
        )
    if holds_chunks(inputs, corpora.items.ids):
        raise InputError(
            f"By {as_option('parents')}, DATA holds chunks already. Leave out {as_option('chunk')}."
        )
    documents = dataset_of_texts(inputs, corpora)
    queries = corpora.queries or _openings(corpora.items, documents)
    splits = [split_documents(corpora.items, each) for each in chunkings]
    if small := [each for each, (corpus, _) in zip(chunkings, splits, strict=True) if len(corpus) < 2]:
        raise InputError(
            f"{small[0].name if small[0] else corpora.items.source} gives only one text. An order needs at "
            "least two."
        )
    parts = [Corpora(corpus, queries, None) for corpus, _ in splits]
    if encoders:
        datasets, descriptions, notes = _embedded(inputs, executor, parts, encoders)
    else:
        datasets = [dataset_of_texts(inputs, part) for part in parts]
        descriptions = []
        notes = []
    counts = [
        f"{len(part.items):,} of {each.size:,}" for each, part in zip(chunkings, parts, strict=True) if each
    ]
    description = "; ".join(
        [documents.description, f"chunks: {listed(counts, len(counts))} characters at most", *descriptions]
    )
    return (
        replace(
            documents,
            description=description,
            notes=(*documents.notes, *notes),
            default_measure=datasets[0].default_measure,
        ),
        [
            Searched(dataset, chunks, each)
            for dataset, (_, chunks), each in zip(datasets, splits, chunkings, strict=True)
        ],
    )


def _openings(items: Corpus, documents: Dataset) -> Corpus:
    """Returns the start of each document that stands in for a query. All chunkings get the same queries."""
    drawn = items.take(np.asarray(documents.query_items))
    return replace(drawn, texts=[text[: _DEFAULT.size] for text in drawn.texts], notes=())


def _embedded(
    inputs: Inputs, executor: Executor, parts: Sequence[Corpora], encoders: dict[str, "Encoder"]
) -> tuple[list[Dataset], list[str], list[Note]]:
    """Returns a dataset for each of the parts, a description of each model, and the notes on embedding."""
    counts = [[encoder.count_tokens(part.items.texts) for encoder in encoders.values()] for part in parts]
    # As one corpus, so that each model is loaded once, and a chunk that two chunkings share is embedded once.
    texts = [text for part in parts for text in part.items.texts]
    joined = Corpus(source=parts[0].items.source, ids=Ids(len(texts)), texts=texts)
    collections, asked = embed_corpora(replace(parts[0], items=joined), inputs, encoders)
    edges = offsets_of(np.array([len(part.items) for part in parts])).tolist()
    datasets = []
    for part, (start, stop), tokens in zip(parts, pairwise(edges), counts, strict=True):
        own = {
            name: replace(
                each,
                rows=ArrayRows(each.rows.read(start, stop), each.rows.source),
                ids=part.items.ids,
                labels=part.items.labels,
            )
            for name, each in collections.items()
        }
        dataset = dataset_of_embeddings(inputs, executor, own, asked)
        models = (
            replace(model, n_tokens=rounded_up(count.n_read) if count else None)
            for model, count in zip(dataset.models, tokens, strict=True)
        )
        datasets.append(replace(dataset, models=tuple(models), texts=part.texts(TextOptions())))
    descriptions = [f"{name}: {each.description}" for name, each in collections.items()]
    return datasets, descriptions, list(datasets[0].notes)


def chunks_as_items(documents: Dataset, searched: Searched) -> Dataset:
    """Returns the dataset of the chunks, with the description and the notes of their documents."""
    return replace(searched.dataset, description=documents.description, notes=documents.notes)
