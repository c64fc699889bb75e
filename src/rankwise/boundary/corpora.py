"""DATA that is texts or images: reads it with its queries, and embeds both under each model."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.data.collection import Collection, Corpus
from rankwise.data.rows import ArrayRows, check_widths
from rankwise.dataset.readers.labels import with_ids_and_labels
from rankwise.dataset.readers.runs.reading import read_qrels
from rankwise.dataset.readers.texts.corpora import beir_folder, one_source, read_corpus
from rankwise.dataset.readers.texts.tables import HoldsVectors
from rankwise.errors import InputError, Note
from rankwise.options import TextOptions
from rankwise.wording import as_option, counted, flag_of

if TYPE_CHECKING:
    from rankwise.encoders.embedding import Encoder
    from rankwise.encoders.outputs import Embedded


@dataclass(frozen=True)
class Corpora:
    items: Corpus
    queries: Corpus | None
    """None if items are to stand in for them."""
    qrels: Path | None
    """The judgments that came with them."""

    @property
    def descriptions(self) -> list[str]:
        return [self.items.describe(), *([self.queries.describe("queries")] if self.queries else [])]

    @property
    def notes(self) -> tuple[Note, ...]:
        return *self.items.notes, *(self.queries.notes if self.queries else ())

    def texts(self, given: TextOptions) -> TextOptions:
        """What the report shows, and BM25 and rerankers read."""
        items, queries = (each if each and each.texts else None for each in (self.items, self.queries))
        return TextOptions(
            items if given.texts is None else given.texts,
            queries if given.query_texts is None else given.query_texts,
        )


def read_corpora(inputs: Inputs) -> Corpora | None:
    """Returns the texts or images of the items and the queries, or None if DATA is vectors."""
    has_models = inputs.models.model is not None
    given = inputs.queries
    if not has_models:
        for name in ("query_prompt", "document_prompt"):
            if getattr(inputs.models, name) is not None:
                raise InputError(f"{flag_of(name)} needs {as_option('model')}.")
        asks_in_words = inputs.golden_set is not None and given.queries is None
        are_for_runs = (
            bool(inputs.shows_texts or inputs.live_sources)
            and inputs.has_ready_results
            and not inputs.measures
        )
        needs_texts = inputs.text_search.is_asked or bool(inputs.chunkings) or asks_in_words or are_for_runs
        if not needs_texts or inputs.texts.texts is not None:
            return None
    elif inputs.reading.features is not None:
        raise InputError(
            f"{flag_of('features')} and {as_option('model')} are two ways to turn images into vectors. Give "
            "one of them."
        )
    data = one_source(inputs.data, "items")
    try:
        items = _read(inputs, data, "items", given.ids, inputs.truth.labels)
    except HoldsVectors as error:
        if has_models:
            raise InputError(f"{flag_of('model')} embeds texts or images, but {error}.") from None
        return None
    beir = beir_folder(data)
    if given.queries is None and inputs.golden_set:
        return Corpora(
            items, with_ids_and_labels(inputs.golden_set.questions, given.query_ids, None, "queries"), None
        )
    source = one_source(given.queries, "queries") if given.queries is not None else beir and beir.queries
    if source is None:
        inputs.refuse_options_for_given_queries()
        return Corpora(items, None, None)
    try:
        queries = _read(inputs, source, "queries", given.query_ids, inputs.query_labels)
    except HoldsVectors as error:
        raise InputError(f"The queries must be texts or images, as the items are, but {error}.") from None
    if not (beir and beir.qrels and given.queries is None):
        return Corpora(items, queries, None)
    # BEIR's file holds the queries of all splits.
    qrels = read_qrels(beir.qrels if inputs.truth.qrels is None else inputs.truth.qrels, inputs.truth.truth_k)
    rows, _ = qrels.query_keys.locate(queries.ids, len(queries))
    if 0 < len(judged := np.unique(rows[rows < len(queries)])) < len(queries):
        queries = replace(queries.take(judged), remarks=(f"the judged ones of {len(queries):,}",))
    return Corpora(items, queries, beir.qrels)


def _read(inputs: Inputs, source: Any, role: str, ids: Any, labels: Any) -> Corpus:
    return read_corpus(
        source,
        role=role,
        column=inputs.reading.column,
        id_column=inputs.reading.id_column,
        ids=ids,
        labels=labels,
        threads=inputs.execution.threads,
        may_hold_vectors=inputs.models.model is not None or role == "queries",
    )


def embed_corpora(
    corpora: Corpora, inputs: Inputs, encoders: dict[str, "Encoder"]
) -> tuple[dict[str, Collection], list[Collection]]:
    """Returns the items' vectors by model, and each model's vectors of any queries. It empties `encoders`."""
    from rankwise.commands.embed import prompt_notes
    from rankwise.encoders.embedding import check_hosted, given_prompts

    by_role = {"items": corpora.items} | ({"queries": corpora.queries} if corpora.queries else {})
    check_hosted(list(encoders.values()), by_role, inputs.models)
    prompts = zip(
        *(given_prompts(inputs.models, role, len(encoders)) for role in ("items", "queries")), strict=True
    )
    items = {}
    asked = []
    for name, (item_prompt, query_prompt) in zip(list(encoders), prompts, strict=True):
        encoder = encoders.pop(name)  # One model is in memory at a time.
        # The queries go first: they are few, so a model that does not fit fails soon.
        queries = encoder.embed(corpora.queries, "queries", query_prompt) if corpora.queries else None
        embedded = encoder.embed(corpora.items, "items", item_prompt)
        items[name] = _collection(name, corpora.items, "items", embedded)
        if corpora.queries and queries:
            asked.append(_collection(name, corpora.queries, "queries", queries))
            check_widths(items[name].rows, asked[-1].rows)
        used = {"queries": queries.prompt if queries else "", "items": embedded.prompt}
        items[name] = replace(items[name], notes=(*prompt_notes(name, used), *embedded.notes))
    return items, asked


def _collection(name: str, corpus: Corpus, role: str, embedded: "Embedded") -> Collection:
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
