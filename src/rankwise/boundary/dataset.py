"""Opens the dataset: from vectors where there are any, else from score matrices, else from what runs name."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from rankwise.boundary.corpora import Corpora, embed_corpora, read_corpora
from rankwise.boundary.inputs import Inputs
from rankwise.boundary.vectors import read_models
from rankwise.checks import count_or_all
from rankwise.compute.executor import Executor
from rankwise.data.arrays import Ints
from rankwise.data.collection import Collection, Corpus
from rankwise.data.ids import Ids
from rankwise.data.pairs import RowNumbers, some_of
from rankwise.data.rows import Rows, Subset, draw_rows
from rankwise.dataset.dataset import Dataset, Model
from rankwise.dataset.readers.collections import read_collection
from rankwise.dataset.readers.labels import in_order_of, labelled_ids, read_ids, read_labels
from rankwise.dataset.readers.texts.corpora import one_source, read_corpus
from rankwise.dataset.readers.texts.tables import HoldsVectors
from rankwise.errors import InputError, Note
from rankwise.measures.profile import profile
from rankwise.options import TextOptions
from rankwise.wording import as_option, counted, flag_of, listed

if TYPE_CHECKING:
    from rankwise.encoders.embedding import Encoder

_DEFAULT_QUERIES = 200
_FEWEST_TO_TELL = 10


def open_dataset(inputs: Inputs, executor: Executor) -> Dataset:
    """Returns the items and the queries, read and checked, and embedded if there is a model."""
    if corpora := inputs.data is not None and read_corpora(inputs):
        return dataset_of_corpora(inputs, executor, corpora, encoders_of(inputs))
    return dataset_without_corpora(inputs, executor)


def encoders_of(inputs: Inputs) -> dict[str, "Encoder"]:
    from rankwise.encoders.embedding import open_encoders

    inputs.measures  # noqa: B018  A wrong spec is refused before the long work.
    return {} if inputs.models.model is None else open_encoders(inputs.models, inputs.execution.threads)


def dataset_without_corpora(inputs: Inputs, executor: Executor) -> Dataset:
    """Returns the dataset of vectors, or else of score matrices, or else of what the runs name."""
    if inputs.data is not None:
        if inputs.golden_set and inputs.queries.queries is None:
            raise InputError(
                "The golden set's questions are texts, but DATA holds vectors. Give the questions' vectors "
                f"with {as_option('queries')}, or texts as DATA with {as_option('model')} or "
                f"{as_option('bm25', True)}."
            )
        return _from_vectors(inputs, executor, *read_models(inputs))
    if not inputs.has_ready_results:
        raise InputError(
            f"There is nothing to rank. Give vectors or texts (DATA), {as_option('runs')} or "
            f"{as_option('scores')}."
        )
    _refuse_options_for_vectors(inputs)
    dataset = _from_matrices(inputs) if inputs.matrix_sources else _from_runs(inputs)
    truth = inputs.truth
    notes = list(dataset.notes)
    labels = query_labels = None
    if truth.labels is not None:
        labels = read_labels(truth.labels, dataset.item_ids, notes=notes)
        query_labels = None if dataset.query_items is None else labels[dataset.query_items]
    if truth.query_labels is not None:
        query_labels = read_labels(truth.query_labels, dataset.query_ids, "query labels", notes)
    texts = (
        replace(inputs.texts, query_texts=dataset.texts.query_texts)
        if dataset.texts.query_texts
        else inputs.texts
    )
    return replace(dataset, texts=texts, labels=labels, query_labels=query_labels, notes=tuple(notes))


def _refuse_options_for_vectors(inputs: Inputs) -> None:
    candidates = inputs.candidates
    queries = vars(inputs.queries)
    given = {"measures": candidates.measures, "preset": candidates.preset, **queries, **vars(inputs.reading)}
    if inputs.models.model is not None:
        raise InputError(f"{flag_of('model')} has nothing to embed. Give texts or images as DATA.")
    allowed = (
        ["ignore_identical_ids", "ids", "query_ids"]
        if inputs.matrix_sources
        else ["ignore_identical_ids", "queries"]
    )
    allowed += ["query_ids", "column", "id_column"] if inputs.queries.queries is not None else []
    for name, value in {**given, "sample_items": inputs.sample_items}.items():
        if value is not None and name not in allowed:
            raise InputError(
                f"{flag_of(name)} is for vectors, and does not apply to results that are ranked already."
            )


def _from_matrices(inputs: Inputs) -> Dataset:
    first = next(iter(inputs.matrices.values()))
    options = inputs.queries
    item_ids = Ids(first.rows.dim)
    query_ids = first.ids
    notes: list[Note] = []
    if options.ids is not None:
        item_ids = read_ids(options.ids, len(item_ids), notes)
    if options.query_ids is not None:
        query_ids = read_ids(options.query_ids, len(query_ids), notes, "queries")
    own = None
    may_be_items = query_ids.are_row_numbers or query_ids.texts() == item_ids.texts()
    if may_be_items and any(_is_against_itself(each.rows) for each in inputs.matrices.values()):
        own = np.arange(len(item_ids))
        query_ids = item_ids
        message = "The scores are of a collection against itself, so each query's own item is left out."
        notes.append(Note("own_items", message))
    return Dataset(
        item_ids=item_ids,
        query_ids=query_ids,
        collection_size=len(item_ids),
        query_items=own,
        notes=tuple(notes),
    )


def _is_against_itself(matrix: Rows) -> bool:
    """Whether a sample of it is symmetric. Scores of two values, such as 0 and 1, may be so by chance."""
    if matrix.n != matrix.dim or matrix.n < _FEWEST_TO_TELL:
        return False
    rows = draw_rows(matrix.n, 30, seed=0)
    square = matrix.floats(rows)[:, rows]
    upper, lower = (each[np.triu_indices(len(rows), 1)] for each in (square, square.T))
    return bool(len(np.unique(upper)) > 2 and np.allclose(upper, lower, rtol=1e-4, atol=1e-6))


def _from_runs(inputs: Inputs) -> Dataset:
    """Returns the runs' queries, and the items that the labels name. `with_items_of_runs` adds any others."""
    queries = _given_queries(inputs)
    of_runs = [run.query_keys.as_ids().locate(Ids([]), 0)[1].texts() for run in inputs.runs.values()]
    # Resampling follows the queries' order, which must not follow the order in which runs were given.
    in_order = of_runs[:1] if inputs.is_series else sorted(of_runs, key=lambda ids: (-len(ids), ids))
    query_ids = queries.ids if queries else Ids(list(dict.fromkeys(chain.from_iterable(in_order))))
    if not len(query_ids):
        raise InputError(
            f"A running system needs queries to answer. Give {as_option('queries')}, or a golden set as "
            f"{as_option('qrels')}."
        )
    truth = inputs.truth
    item_ids = Ids([]) if truth.labels is None else labelled_ids(truth.labels)
    own = None
    if truth.labels is not None and truth.query_labels is None:
        own = item_ids.codes(query_ids.texts())
        if unlabelled := query_ids.texts(np.flatnonzero(own < 0)):
            raise InputError(
                f"The labels lack the query {listed(unlabelled, 3)} that the runs name. Give "
                f"{as_option('query_labels')}."
            )
    return Dataset(
        item_ids=item_ids,
        query_ids=query_ids,
        collection_size=None,
        query_items=own,
        has_fixed_queries=queries is not None or inputs.is_series,
        texts=TextOptions(query_texts=queries if isinstance(queries, Corpus) else None),
        queries=queries if isinstance(queries, Collection) else None,
        notes=queries.notes if queries else (),
    )


def _given_queries(inputs: Inputs) -> Corpus | Collection | None:
    """Returns the queries that come with runs alone: texts or vectors, or the questions of a golden set."""
    if inputs.queries.queries is None:
        return inputs.golden_set.questions if inputs.golden_set and inputs.live_sources else None
    source = one_source(inputs.queries.queries, "queries")
    reading = inputs.reading
    options: dict[str, Any] = {
        "column": reading.column,
        "id_column": reading.id_column,
        "ids": inputs.queries.query_ids,
    }
    try:
        return read_corpus(source, role="queries", may_hold_vectors=False, **options)
    except HoldsVectors:
        return read_collection(source, role="queries", **options)


def dataset_of_corpora(
    inputs: Inputs, executor: Executor, corpora: Corpora, encoders: dict[str, "Encoder"]
) -> Dataset:
    """Returns the dataset of texts or images, embedded by each encoder. It empties `encoders`."""
    if len(corpora.items) < 2:
        hint = f" Cut it into chunks with {as_option('chunk', 1000)}." if corpora.items.texts else ""
        raise InputError(f"{corpora.items.source} has only one row. An order needs at least two items.{hint}")
    if not encoders:
        return dataset_of_texts(inputs, corpora)
    collections, asked = embed_corpora(corpora, inputs, encoders)
    dataset = dataset_of_embeddings(inputs, executor, collections, asked, corpora.items.texts)
    models = [f"{name}: {each.description}" for name, each in collections.items()]
    return _with_corpora(dataset, inputs, corpora, models)


def dataset_of_embeddings(
    inputs: Inputs,
    executor: Executor,
    collections: Mapping[str, Collection],
    asked: Sequence[Collection],
    texts: Sequence[str] = (),
) -> Dataset:
    dataset = _from_vectors(inputs, executor, collections, asked, texts)
    models = tuple(
        replace(model, own_measure=each.measure, query_ms=each.encoding_ms)
        for model, each in zip(dataset.models, asked or collections.values(), strict=True)
    )
    return replace(dataset, models=models)


def dataset_of_texts(inputs: Inputs, corpora: Corpora) -> Dataset:
    """Returns the dataset without vectors."""
    items = corpora.items
    queries = corpora.queries
    if inputs.models.model is None:
        _refuse_without_model(inputs, items)
    own = None if queries else _rows_as_queries(inputs, items.ids, items.texts)
    dataset = Dataset(
        item_ids=items.ids,
        query_ids=queries.ids if queries else items.ids.take(np.asarray(own)),
        collection_size=len(items),
        query_items=own,
        labels=items.labels,
        query_labels=queries.labels if queries else None if items.labels is None else items.labels[own],
        notes=tuple(_query_notes(inputs, own, len(items))),
    )
    return _with_corpora(dataset, inputs, corpora, [])


def _with_corpora(dataset: Dataset, inputs: Inputs, corpora: Corpora, models: Sequence[str]) -> Dataset:
    drawn = [] if corpora.queries else [f"{dataset.n_queries:,} of them as queries"]
    return replace(
        dataset,
        texts=corpora.texts(inputs.texts),
        qrels=corpora.qrels,
        description="; ".join([*corpora.descriptions, *drawn, *models]),
        notes=(*corpora.notes, *dataset.notes),
    )


def _refuse_without_model(inputs: Inputs, items: Corpus) -> None:
    if inputs.measures or inputs.candidates.preset is not None:
        raise InputError(
            f"Measures need vectors, and {items.source} holds none. Give {as_option('model', 'NAME')}."
        )
    if not (inputs.text_search.bm25 or inputs.has_ready_results):
        raise InputError(
            f"There is nothing to search {items.source} with. Give {as_option('model', 'NAME')} or "
            f"{as_option('bm25', True)}."
        )


def _from_vectors(
    inputs: Inputs,
    executor: Executor,
    collections: Mapping[str, Collection],
    asked: Sequence[Collection],
    texts: Sequence[str] = (),
) -> Dataset:
    first = next(iter(collections.values()))
    own = None if asked else _rows_as_queries(inputs, first.ids, texts)
    # This pass also refuses a NaN, before any long work.
    profiles = [profile(_to_profile(each.rows, inputs), executor) for each in collections.values()]
    labels = next((each.labels for each in collections.values() if each.labels is not None), None)
    read = [*collections.values(), *asked]
    return Dataset(
        item_ids=first.ids,
        query_ids=asked[0].ids if own is None else first.ids.take(own),
        collection_size=first.rows.n,
        query_items=own,
        labels=labels,
        query_labels=asked[0].labels if asked else None if labels is None else labels[own],
        texts=TextOptions(
            in_order_of(inputs.data, inputs.texts.texts),
            in_order_of(inputs.queries.queries, inputs.texts.query_texts),
        ),
        models=tuple(
            Model(name, each.rows, asked[at].rows if own is None else _subset(each.rows, own), own)
            for at, (name, each) in enumerate(collections.items())
        ),
        items=first,
        default_measure=first.measure or "cosine",
        queries=asked[0] if asked else None,
        profile=profiles[0],
        description=_description(read, own),
        notes=(*(note for each in read for note in each.notes), *_query_notes(inputs, own, first.rows.n)),
    )


def _rows_as_queries(inputs: Inputs, item_ids: Ids, texts: Sequence[str]) -> Ints:
    """The rows that serve as queries, ascending: those that the runs answer, or else a draw."""
    n_queries = inputs.queries.n_queries
    n_items = len(item_ids)
    if not inputs.runs:
        wanted = _DEFAULT_QUERIES if n_queries is None else count_or_all(n_queries, "n_queries")
        # An empty text, as a scan has, asks nothing. Candidates would differ on it for no reason.
        filled = np.flatnonzero([bool(text) and not text.isspace() for text in texts])
        if 0 < len(filled) < n_items:
            return filled[draw_rows(len(filled), wanted or len(filled), inputs.seed)]
        return draw_rows(n_items, wanted or n_items, inputs.seed)
    answered = []
    for run in inputs.runs.values():
        rows, _ = run.query_keys.locate(item_ids, n_items)
        if isinstance(run.query_keys, RowNumbers) and len(rows) != n_items:
            fault = f"has {counted(len(rows), 'row')} of results, not one for each of the {n_items:,} items"
        elif 2 * np.count_nonzero(rows < n_items) <= len(rows):
            fault = f"has queries such as {some_of(run.query_keys)}, which are not ids of items"
        else:
            answered.append(rows[rows < n_items])
            continue
        raise InputError(f"{run.source} {fault}. Give the queries' vectors with {as_option('queries')}.")
    own = np.unique(np.concatenate(answered))
    return own[draw_rows(len(own), count_or_all(n_queries, "n_queries") or len(own), inputs.seed)]


def _subset(rows: Rows, chosen: Ints) -> Rows:
    return rows if len(chosen) == rows.n else Subset(rows, chosen)


def _to_profile(rows: Rows, inputs: Inputs) -> Rows:
    size = inputs.sample_items
    return rows if size is None or size >= rows.n else Subset(rows, draw_rows(rows.n, size, inputs.seed))


def _query_notes(inputs: Inputs, own: Ints | None, n_items: int) -> Iterator[Note]:
    if own is None:
        if inputs.queries.n_queries not in (None, "all"):
            yield Note(
                "n_queries_ignored",
                f"All the given queries are used; {as_option('n_queries')} only draws items.",
            )
    elif inputs.runs:
        yield Note(
            "sampled_queries",
            "The runs' queries were taken to be the items with the same ids. If they are other vectors, "
            f"give those with {as_option('queries')}.",
        )
    else:
        which = "All items" if len(own) == n_items else f"{counted(len(own), 'item')} drawn at random"
        yield Note(
            "sampled_queries",
            f"{which} stand in for queries. Real queries can differ from items, as short questions do from "
            f"documents, and then give other results. Pass them with {as_option('queries')} if you have "
            "them.",
        )


def _description(read: Sequence[Collection], own: Ints | None) -> str:
    parts = [
        each.description if each.name in ("items", "queries") else f"{each.name}: {each.description}"
        for each in read
    ]
    return "; ".join(parts if own is None else [*parts, f"{len(own):,} of the items as queries"])
