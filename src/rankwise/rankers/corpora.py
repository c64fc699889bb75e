"""DATA that is texts or images: reads it with its queries, and embeds both under each model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.collection import Collection
from rankwise.data.corpus import Corpus
from rankwise.data.ids import Ids
from rankwise.data.rows import ArrayRows, check_widths
from rankwise.encoders.embedding import Embedded, given_prompts, open_encoders
from rankwise.errors import InputError, Note
from rankwise.io.collections import is_column_name
from rankwise.io.corpora import beir_folder, one_source, read_corpus
from rankwise.io.runs.trec import read_qrels
from rankwise.io.text_tables import HoldsVectors
from rankwise.io.texts import read_texts
from rankwise.options import TextOptions
from rankwise.rankers.dataset import Dataset
from rankwise.rankers.inputs import Inputs
from rankwise.wording import counted, flag_of, listed


@dataclass(frozen=True)
class Corpora:
    items: Corpus
    queries: Corpus | None
    """None if items are to stand in for them."""
    qrels: Path | None
    """The judgments that came with them."""

    @property
    def descriptions(self) -> list[str]:
        return [describe(self.items), *([describe(self.queries, "queries")] if self.queries else [])]

    @property
    def notes(self) -> tuple[Note, ...]:
        return *self.items.notes, *(self.queries.notes if self.queries else ())

    def texts(self, given: TextOptions) -> TextOptions:
        """What the report shows, and BM25 and rerankers read."""
        own = [corpus if corpus and corpus.texts else None for corpus in (self.items, self.queries)]
        return TextOptions(
            *(a if a is not None else b for a, b in zip(vars(given).values(), own, strict=True))
        )


def describe(corpus: Corpus, role: str = "items") -> str:
    count = counted(len(corpus), "image" if corpus.images else "text")
    return ", ".join(
        [counted(len(corpus), "query", "queries") if role == "queries" else count, *corpus.remarks]
    )


def read_corpora(inputs: Inputs) -> Corpora | None:
    """None if DATA is vectors."""
    has_models, given = inputs.models.model is not None, inputs.queries
    if not has_models:
        for name in ("query_prompt", "document_prompt"):
            if getattr(inputs.models, name) is not None:
                raise InputError(f"{flag_of(name)} needs --model.")
        if not inputs.text_search.is_asked or inputs.texts.texts is not None:
            return None
    elif inputs.reading.features is not None:
        raise InputError("--features and --model are two ways to turn images into vectors. Give one of them.")
    data = one_source(inputs.data, "items")
    try:
        items = _read(inputs, data, "items", given.ids, inputs.truth.labels)
    except HoldsVectors as error:
        if has_models:
            raise InputError(f"--model embeds texts or images, but {error}.") from None
        return None
    if len(items) < 2:
        raise InputError(f"{items.source} has only one row. An order needs at least two items.")
    beir = beir_folder(data)
    source = one_source(given.queries, "queries") if given.queries is not None else beir and beir.queries
    if source is None:
        for flag, value in (("--query-ids", given.query_ids), ("--query-labels", inputs.truth.query_labels)):
            if value is not None:
                raise InputError(f"{flag} needs --queries: drawn queries have their items'.")
        return Corpora(items, None, None)
    queries = _read_queries(inputs, source)
    if not (beir and beir.qrels and given.queries is None):
        return Corpora(items, queries, None)
    # BEIR's file holds the queries of all splits.
    qrels = read_qrels(beir.qrels if inputs.truth.qrels is None else inputs.truth.qrels, inputs.truth.truth_k)
    rows, _ = qrels.query_keys.locate(queries.ids, len(queries))
    if 0 < len(judged := np.unique(rows[rows < len(queries)])) < len(queries):
        queries = replace(queries.take(judged), remarks=(f"the judged ones of {len(queries):,}",))
    return Corpora(items, queries, beir.qrels)


def _read_queries(inputs: Inputs, source: Any) -> Corpus:
    labels = inputs.truth.query_labels
    if labels is None and is_column_name(inputs.truth.labels):
        labels = inputs.truth.labels
    try:
        return _read(inputs, source, "queries", inputs.queries.query_ids, labels)
    except HoldsVectors as error:
        raise InputError(f"The queries must be texts or images, as the items are, but {error}.") from None


def _read(inputs: Inputs, source: Any, role: str, ids: Any, labels: Any) -> Corpus:
    return read_corpus(
        source,
        role=role,
        column=inputs.reading.column,
        id_column=inputs.reading.id_column,
        ids=ids,
        labels=labels,
        threads=inputs.execution.threads,
        beside_vectors=inputs.models.model is not None or role == "queries",
    )


def embed_corpora(corpora: Corpora, inputs: Inputs) -> tuple[dict[str, Collection], list[Collection]]:
    """The items by the models' names, and each model's queries; none if items are to stand in for them."""
    encoders = open_encoders(inputs.models, inputs.execution.threads)
    prompts = zip(
        *(given_prompts(inputs.models, role, len(encoders)) for role in ("items", "queries")), strict=True
    )
    items, asked = {}, []
    for name, (item_prompt, query_prompt) in zip(list(encoders), prompts, strict=True):
        encoder = encoders.pop(name)  # One model is in memory at a time.
        # The queries go first: they are few, so a model that does not fit fails soon.
        queries = corpora.queries and encoder.embed(corpora.queries, "queries", query_prompt)
        embedded = encoder.embed(corpora.items, "items", item_prompt)
        items[name] = _collection(name, corpora.items, "items", embedded)
        if corpora.queries and isinstance(queries, Embedded):
            asked.append(_collection(name, corpora.queries, "queries", queries))
            check_widths(items[name].rows, asked[-1].rows)
        used = {"queries": queries.prompt if isinstance(queries, Embedded) else "", "items": embedded.prompt}
        items[name] = replace(items[name], notes=(*prompt_notes(name, used), *embedded.notes))
    return items, asked


def prompt_notes(model: str, prompts: dict[str, str]) -> Iterator[Note]:
    if used := [f"{prompt!r} before {role}" for role, prompt in prompts.items() if prompt]:
        yield Note(
            "prompts",
            f"{Path(model).name} got {listed(used)}. Set others with --query-prompt and --document-prompt.",
        )


def _collection(name: str, corpus: Corpus, role: str, embedded: Embedded) -> Collection:
    return Collection(
        name,
        ArrayRows(embedded.vectors, f"{name}'s vectors of the {role}"),
        corpus.ids,
        f"{counted(embedded.vectors.shape[1], 'dimension')}, for {embedded.measure}",
        labels=corpus.labels,
        thumbnail=corpus.thumbnail,
        measure=embedded.measure,
        encoding_ms=embedded.milliseconds,
        notes=embedded.notes,
    )


def texts_of(dataset: Dataset, flag: str) -> tuple[list[str], list[str]]:
    """Every item's text and every query's, for the option `flag`."""
    given, own = dataset.texts, dataset.own_items
    if not dataset.has_collection:
        raise InputError(f"{flag} needs the whole collection. Give its texts as DATA.")
    if given.texts is None:
        raise InputError(f"{flag} needs texts. Give them as DATA, or beside vectors with --texts.")
    if given.query_texts is None and own is None:
        raise InputError(f"{flag} needs the queries' texts. Give them with --query-texts.")
    items = _all_texts(given.texts, dataset.item_ids.first(dataset.n_items), "--texts")
    if own is not None:
        if given.query_texts is not None:
            raise InputError("--query-texts needs --queries: drawn queries have their items' texts.")
        return items, [items[row] for row in own]
    return items, _all_texts(given.query_texts, dataset.query_ids, "--query-texts")


def _all_texts(source: Any, ids: Ids, flag: str) -> list[str]:
    if isinstance(source, Corpus):
        return list(source.texts)
    found = read_texts(source, ids, wanted := ids.texts())
    if lacking := [name for name in wanted if name not in found]:
        raise InputError(
            f"{flag} lacks {counted(len(lacking), 'id')}: {listed(lacking, 3)}. Give every text."
        )
    return [found[name] for name in wanted]
