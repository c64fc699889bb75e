"""Checks the options of `audit`, opens the store, and reads its vectors."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any

from rankwise.addresses import NOT_UNDERSTOOD, is_address
from rankwise.boundary.dataset import open_dataset
from rankwise.boundary.ground_truth import find_ground_truth
from rankwise.boundary.inputs import Inputs, is_endpoint
from rankwise.boundary.live_runs import open_endpoint
from rankwise.boundary.tune import tune_command
from rankwise.checks import as_list, fraction, whole_number
from rankwise.commands.audit.causes import Embedder
from rankwise.commands.audit.result import AuditResult
from rankwise.commands.audit.strategy import AuditRules, audit
from rankwise.commands.embed import prompt_notes
from rankwise.compute.executor import Executor, local_executor
from rankwise.data.arrays import Array
from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.data.rows import draw_rows
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.opening import is_path, reading, split_key
from rankwise.dataset.readers.texts.corpora import one_source, read_corpus
from rankwise.dataset.readers.texts.tables import HoldsVectors
from rankwise.encoders.embedding import check_hosted, given_prompts, models_by_name, open_encoders
from rankwise.encoders.endpoint import key_variables
from rankwise.encoders.outputs import Embedded
from rankwise.engines.function import EndpointStore, FunctionStore
from rankwise.engines.snapshot import open_store, read_store_ids
from rankwise.engines.store import Settings, Store, StoreOptions
from rankwise.errors import InputError, Note, unknown
from rankwise.experiment.experiment import Experiment
from rankwise.limits import MAX_AUDIT_RESULTS, refuse_past
from rankwise.measures.measure import parse_measure, refuse_rescoring
from rankwise.options import AuditOptions, ModelOptions, ReadingOptions, described, settings_of
from rankwise.systems.index import IndexSystem, SearchSettings
from rankwise.systems.live_index import LiveIndex
from rankwise.wording import as_code, as_option, counted, flag_of

_DRAWN_QUERIES = 1000
_SAMPLED_ITEMS = 20


def audit_store(source: Any, options: AuditOptions, inputs: Inputs) -> AuditResult:
    asked_k = whole_number(options.k, "k")
    target = fraction(options.target, "target")
    meant = None if options.measure is None else parse_measure(options.measure)
    if meant:
        refuse_rescoring(meant)
    executor = local_executor(inputs.execution.threads, inputs.execution.memory)
    chosen = StoreOptions(
        inputs.reading.column, inputs.reading.id_column, meant.name if meant else None, options.text_column
    )
    _check_files(inputs)
    key_variables(inputs.models.key)
    embedder, embedded, model_notes = _with_model(inputs)
    with _opened(source, chosen) as store:
        settings = _settings(store, options.settings)
        filters = _checked_filters(store, [*as_list(options.where), *_filters_for_each(store, options.each)])
        dataset = _dataset(store, embedded, executor)
        length_notes = [] if inputs.data is None else _adopt_unit_length(store, dataset, inputs.seed)
        k = min(asked_k, max(1, dataset.list_length))
        refuse_past(MAX_AUDIT_RESULTS, dataset.n_queries * k, "results", "An audit")
        index = LiveIndex(store, dataset, has_own_vectors=inputs.data is None)
        system = IndexSystem(store.name, index, k, SearchSettings(settings))
        truth = None
        if inputs.truth.qrels is not None:
            truth = find_ground_truth(dataset, inputs.truth, executor, inputs.seed)
        measure = meant or parse_measure(store.index.measure)
        rules = AuditRules(
            measure=measure,
            is_measure_meant=meant is not None,
            filters=filters,
            target=target,
            embedder=embedder,
            tune_command=tune_command(store.engine, source, inputs, measure.name, k, target),
        )
        result = audit(Experiment(dataset, [system], executor, inputs.seed), rules, truth)
    given = settings_of(inputs.queries, inputs.texts, data=inputs.data, qrels=inputs.truth.qrels)
    given |= settings_of(column=chosen.column, id_column=chosen.id_column, seed=inputs.seed)
    given |= settings_of(inputs.models, text_column=options.text_column)
    given.pop("ignore_identical_ids", None)  # The one option for queries that an audit does not take.
    changed = {name: value for name, value in settings.items() if value != store.defaults[name]}
    lowered = Note(
        "k_lowered", f"A search can find only {counted(k, 'item')}, so k is that and not {asked_k:,}."
    )
    return replace(
        result,
        notes=(*result.notes, *model_notes, *length_notes, *[lowered] * (k < asked_k)),
        as_given={} if meant else {"measure": None},
        settings={
            "store": described(source),
            **settings_of(where=filters or None, k=asked_k, target=target, measure=measure.name),
            "settings": changed or None,
            **given,
        },
    )


def _with_model(inputs: Inputs) -> tuple[Embedder | None, Inputs, list[Note]]:
    """Returns the model, the inputs with any queries in words embedded by it, and the notes on that."""
    if inputs.models.model is None:
        return None, inputs, []
    (name, encoder), *others = open_encoders(inputs.models, inputs.execution.threads).items()
    if others:
        raise InputError(f"A store holds one model's vectors. Give one {as_option('model')}.")
    (item_prompt,), (query_prompt,) = (given_prompts(inputs.models, role, 1) for role in ("items", "queries"))

    def embed(corpus: Corpus, role: str, prompt: str | None) -> Embedded:
        check_hosted([encoder], {role: corpus}, inputs.models)
        return encoder.embed(corpus, role, prompt)

    def embed_items(texts: Sequence[str]) -> Array:
        return embed(
            Corpus(source="the stored texts", ids=Ids(len(texts)), texts=texts), "items", item_prompt
        ).vectors

    given = inputs.queries
    questions = inputs.golden_set.questions if inputs.golden_set and given.queries is None else None
    with suppress(HoldsVectors):
        if given.queries is not None:
            questions = read_corpus(
                one_source(given.queries, "queries"),
                role="queries",
                ids=given.query_ids,
                may_hold_vectors=False,
            )
    notes = []
    if questions:
        asked = embed(questions, "queries", query_prompt)
        notes = [*questions.notes, *prompt_notes(name, {"queries": asked.prompt}), *asked.notes]
        ids = None if questions.ids.are_row_numbers else questions.ids.texts()
        inputs = replace(
            inputs,
            queries=replace(given, queries=asked.vectors, query_ids=ids),
            texts=replace(inputs.texts, query_texts=questions),
        )
    embedder = Embedder(name, embed_items, _embedding_code(inputs.models, item_prompt))
    return embedder, replace(inputs, models=ModelOptions()), notes


def _embedding_code(options: ModelOptions, prompt: str | None) -> str:
    """Returns Python that sets `vectors` to the items' vectors of `texts`, as this audit makes them."""
    (model,) = models_by_name(options.model, as_option("model")).values()
    arguments = [repr(str(described(model))) if isinstance(model, str | Path) else "model"]
    arguments += [f"document_prompt={prompt!r}"] * (prompt is not None)
    arguments += ["trust_remote_code=True"] * options.trust_remote_code
    arguments += [f"key={options.key!r}"] * bool(options.key)
    return f"import rankwise\nvectors = rankwise.embed(texts, {', '.join(arguments)}).vectors"


def _adopt_unit_length(store: Store, dataset: Dataset, seed: int) -> list[Note]:
    """Returns a note if the store holds `--data` normalised, and is therefore searched by cosine."""
    items = dataset.models[0].items

    def vectors_of(ids: Sequence[str]) -> Array | None:
        codes = dataset.item_ids.codes(ids)
        return items.floats(codes) if (codes >= 0).all() else None

    with store.asking("search"):
        if not store.adopt_unit_length(items.floats(draw_rows(items.n, _SAMPLED_ITEMS, seed)), vectors_of):
            return []
    message = f"The index holds the vectors of {flag_of('data')} normalised, so it searches by cosine."
    return [Note("normalised_in_store", message)]


def _filters_for_each(store: Store, column: str | None) -> list[str]:
    """Returns the filters for a small, a middling and the largest value of the column, by their rows."""
    if column is None:
        return []
    with store.asking(f"count the values of {column!r} in"):
        counts = {value: count for value, count in store.value_counts(column).items() if value is not None}
        # One row is too few to audit.
        values = sorted(
            (value for value in counts if counts[value] > 1), key=lambda value: (counts[value], str(value))
        )
        if not values:
            raise InputError(
                f"No value of {column!r} has two rows. Give {as_option('each')} a column such as a tenant's."
            )
        return [store.filter_for(column, values[at]) for at in (0, len(values) // 2, -1)]


def _check_files(inputs: Inputs) -> None:
    """A misspelt name should not cost the server a read of the whole table."""
    asked = inputs.queries
    for source in filter(
        is_path, [asked.queries, asked.query_ids, inputs.truth.qrels, *vars(inputs.texts).values()]
    ):
        if not is_address(source):
            with reading(source):
                split_key(source)[0].stat()


@contextmanager
def _opened(source: Any, options: StoreOptions) -> Iterator[Store]:
    if callable(source):
        yield FunctionStore(source, options)
    elif is_endpoint(source):
        endpoint = open_endpoint(source)
        if "query" in endpoint.needs:
            raise InputError(
                f"An audit holds a search by {{vector}} against exact search, but {source} takes {{query}}. "
                f"To hold it against a model, give it to `rankwise compare` as {as_option('runs')}."
            )
        with endpoint.connected() as search:
            numbers = count(1)

            def ask(vector: Array, k: int) -> list[str]:
                return search(f"number {next(numbers)}", None, vector, k)[0]

            yield EndpointStore(endpoint.name, ask, options)
    elif is_address(source):
        with open_store(source, options) as store:
            yield store
    else:
        raise InputError(NOT_UNDERSTOOD)


def _settings(store: Store, given: Any) -> Settings:
    """Returns the store's search settings, overridden by those that the application uses."""
    settings = dict(store.defaults)
    pairs = given.items() if isinstance(given, Mapping) else map(_name_and_value, as_list(given))
    for name, value in pairs:
        if name not in settings:
            if not settings:
                raise InputError(
                    f"{store.address.shown} has no setting that one query can vary, so not {name!r}."
                )
            raise unknown("search setting", str(name), settings)
        default = store.defaults[name]
        if isinstance(default, int) or (default is None and not isinstance(value, bool | float | None)):
            # For this one, 0 lifts the limit.
            value = whole_number(value, f"The setting {name}", least=int(name != "maximum_nprobes"))
        settings[name] = value
    with store.asking("apply the settings to"):  # A value out of range shows before the table is read.
        store.searcher(1, settings, None)
    return settings


def _name_and_value(text: object) -> tuple[str, object]:
    name, _, value = (part.strip() for part in str(text).partition("="))
    if not value:
        raise InputError(f"Write a setting as NAME=VALUE, such as hnsw.ef_search=100, not {text!r}.")
    for number in (int, float):
        with suppress(ValueError):
            return name, number(value)
    return name, {"true": True, "false": False}.get(value.lower(), value.strip("'"))


def _checked_filters(store: Store, given: Any) -> list[str]:
    """Returns the filters as text. Each is tried now, so that a mistake shows before the table is read."""
    texts = (json.dumps(each) if isinstance(each, Mapping) else str(each) for each in as_list(given))
    filters = list(dict.fromkeys(texts))
    for where in filters:
        with store.asking(f"apply the filter {as_code(where)} to"):
            if not list(islice(store.matching(where), 1)):
                raise InputError(
                    f"The filter {as_code(where)} lets no row through, so there is nothing to find."
                )
    return filters


def _dataset(store: Store, inputs: Inputs, executor: Executor) -> Dataset:
    queries = inputs.queries
    if queries.queries is None and queries.n_queries is None:
        queries = replace(queries, n_queries=_DRAWN_QUERIES)
    # Columns are the store's, and only a function's data can have them instead.
    columns = inputs.reading if isinstance(store, FunctionStore) else ReadingOptions()
    data = store if inputs.data is None else inputs.data
    dataset = open_dataset(replace(inputs, data=data, queries=queries, reading=columns), executor)
    if data is not store and dataset.item_ids.are_row_numbers and (ids := read_store_ids(store)):
        if len(ids) != dataset.n_items:
            raise InputError(
                f"{flag_of('data')} has {dataset.n_items:,} vectors, but {store.address.shown} has "
                f"{len(ids):,}. Give the same vectors in the order of their ids, or give their ids with "
                f"{as_option('ids')}."
            )
        query_ids = dataset.query_ids if dataset.query_items is None else ids.take(dataset.query_items)
        return replace(dataset, item_ids=ids, query_ids=query_ids)
    return dataset
