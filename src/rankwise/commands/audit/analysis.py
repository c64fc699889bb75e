"""The analysis behind `audit`. It knows engines only as stores."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from rankwise.addresses import NOT_UNDERSTOOD, is_address
from rankwise.boundary.dataset import open_dataset
from rankwise.boundary.inputs import Inputs
from rankwise.checks import as_list, fraction, whole_number
from rankwise.commands.audit import diagnoses
from rankwise.commands.audit.advice import Adviser
from rankwise.commands.audit.changes import check_rows
from rankwise.commands.audit.diagnoses import mixed_vectors
from rankwise.commands.audit.examples import worst_queries
from rankwise.commands.audit.outcome import Advice, Case
from rankwise.commands.audit.quality import grade_quality
from rankwise.commands.audit.result import AuditResult
from rankwise.commands.audit.sweep import Attempt, best_of, sweep
from rankwise.commands.audit.trials import Asker, OpenTrial
from rankwise.commands.audit.truth import Question, Truth, allowed_by, find_truths
from rankwise.compute.executor import Executor, local_executor
from rankwise.data.arrays import Array
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.opening import is_path, reading, split_key
from rankwise.engines.function import FunctionStore
from rankwise.engines.snapshot import open_store, read_store_ids
from rankwise.engines.store import Settings, Store, StoreOptions
from rankwise.errors import InputError, Note, unknown
from rankwise.limits import MAX_AUDIT_RESULTS, refuse_past
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure, parse_measure, refuse_rescoring
from rankwise.options import AuditOptions, ReadingOptions, described, settings_of
from rankwise.systems.exact.system import ExactSystem
from rankwise.wording import as_option, counted, flag_of

_DRAWN_QUERIES = 1000


def audit_store(source: Any, options: AuditOptions, inputs: Inputs) -> AuditResult:
    asked_k = whole_number(options.k, "k")
    target = fraction(options.target, "target")
    meant = None if options.measure is None else parse_measure(options.measure)
    if meant:
        refuse_rescoring(meant)
    executor = local_executor(inputs.execution.threads, inputs.execution.memory)
    wanted = StoreOptions(inputs.reading.column, inputs.reading.id_column, meant.name if meant else None)
    _check_files(inputs)
    with _opened(source, wanted) as store:
        settings = _settings(store, options.settings)
        filters = _checked_filters(store, options.where)
        dataset = _dataset(store, inputs, executor)
        k = min(asked_k, max(1, dataset.n_items - (dataset.query_items is not None)))
        refuse_past(MAX_AUDIT_RESULTS, dataset.n_queries * k, "results", "An audit")
        asker = Asker(store, dataset, k, inputs.seed, has_data=inputs.data is not None)
        built_for = parse_measure(store.index.measure)
        exact = _exact(dataset, meant or built_for, inputs.seed)
        questions: list[Question] = [(exact, None)]
        questions += [(exact, _allowed(asker, where)) for where in filters]
        if exact.name != built_for.name:
            questions.append((_exact(dataset, built_for, inputs.seed), None))
        truths = find_truths(questions, k, executor)
        ceiling = None
        if exact.name != built_for.name:
            perfect = truths.pop()
            ceiling = float(truths[0].grade(perfect.lists, perfect.request.queries).recall.mean())
        asked = list(zip([None, *filters], truths, strict=True))
        cases, recommendation, change_notes = _measure(asker, asked, settings, target, ceiling)
        examples, text_notes = worst_queries(cases, dataset, store)
    has_qrels = inputs.truth.qrels is not None
    quality, quality_notes = grade_quality(cases[0], dataset, inputs, k, executor) if has_qrels else ((), ())
    notes = [
        *diagnoses.index_notes(store.index, exact.name, ceiling),
        *diagnoses.case_notes(cases, k),
        *(change_notes or diagnoses.unknown_ids(asker.unknown_ids)),
        *diagnoses.depth_notes(asked_k, k),
        *mixed_vectors(dataset.models[0].items, inputs.seed),
        *dataset.notes,
        *quality_notes,
        *text_notes,
    ]
    given = settings_of(inputs.queries, inputs.texts, data=inputs.data, qrels=inputs.truth.qrels)
    given |= settings_of(column=wanted.column, id_column=wanted.id_column, seed=inputs.seed)
    given.pop("ignore_identical_ids", None)  # The one option for queries that an audit does not take.
    changed = {name: value for name, value in settings.items() if value != store.defaults[name]}
    return AuditResult(
        engine=store.engine,
        measure=exact.name,
        index=store.index,
        n_items=dataset.n_items,
        n_queries=dataset.n_queries,
        k=k,
        target=target,
        cases=cases,
        recommendation=recommendation,
        faults=diagnoses.faults_among(notes, store.index, ceiling),
        quality=quality,
        examples=examples,
        has_drawn_queries=dataset.query_items is not None,
        subject=f"{dataset.description}; {store.index.description or 'no index'}",
        notes=tuple(notes),
        settings={
            "store": described(source),
            **settings_of(where=filters or None, k=asked_k, target=target, measure=exact.name),
            "settings": changed or None,
            **given,
        },
    )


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
def _opened(source: Any, wanted: StoreOptions) -> Iterator[Store]:
    if callable(source):
        yield FunctionStore(source, wanted)
    elif is_address(source):
        with open_store(source, wanted) as store:
            yield store
    else:
        raise InputError(NOT_UNDERSTOOD)


def _settings(store: Store, given: Any) -> Settings:
    """The store's own settings, with the application's in their place."""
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
            value = whole_number(value, f"The setting {name}")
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
    """Each is tried first, so that a mistake shows before the table is read."""
    texts = (json.dumps(each) if isinstance(each, Mapping) else str(each) for each in as_list(given))
    filters = list(dict.fromkeys(texts))
    for where in filters:
        with store.asking(f"apply the filter {where!r} to"):
            if not list(islice(store.matching(where), 1)):
                raise InputError(f"The filter {where!r} lets no row through, so there is nothing to find.")
    return filters


def _dataset(store: Store, inputs: Inputs, executor: Executor) -> Dataset:
    queries = inputs.queries
    if queries.queries is None and queries.n_queries is None:
        queries = replace(queries, n_queries=_DRAWN_QUERIES)
    # Columns are the store's, and only a function's data can have them instead.
    columns = inputs.reading if isinstance(store, FunctionStore) else ReadingOptions()
    data = store if inputs.data is None else inputs.data
    dataset = open_dataset(replace(inputs, data=data, queries=queries, reading=columns), executor)
    if data is not store and dataset.item_ids.are_row_numbers and len(ids := read_store_ids(store)):
        if len(ids) != dataset.n_items:
            raise InputError(
                f"{flag_of('data')} has {dataset.n_items:,} vectors, but {store.address.shown} has "
                f"{len(ids):,}. Give the same vectors in the order of their ids, or give their ids with "
                f"{as_option('ids')}."
            )
        dataset.item_ids = ids
        dataset.query_ids = (
            dataset.query_ids if dataset.query_items is None else ids.take(dataset.query_items)
        )
    return dataset


def _exact(dataset: Dataset, measure: Measure, seed: int) -> ExactSystem:
    (model,) = dataset.models
    return ExactSystem(measure.name, model, fit_measures([measure], model.items, seed)[0])


def _allowed(asker: Asker, where: str) -> Array:
    allowed = allowed_by(where, asker.store, asker.lookup, asker.dataset.n_items)
    # An item that stands in for a query cannot be its own answer.
    if (count := int(allowed.sum())) <= (asker.dataset.query_items is not None):
        rows = counted(count, "row")
        raise InputError(
            f"The filter {where!r} lets {rows} with a vector through, which is too few to audit."
        )
    return allowed


def _measure(
    asker: Asker,
    asked: Sequence[tuple[str | None, Truth]],
    settings: Settings,
    target: float,
    ceiling: float | None,
) -> tuple[tuple[Case, ...], Advice, list[Note]]:
    """The cases, the recommendation for all of them, and a note if rows changed meanwhile."""
    store = asker.store
    filters = [where for where, _ in asked]
    plain, for_filters = (
        store.settings_to_try(asker.asked_for, settings, is_filtered) if store.index.description else []
        for is_filtered in (False, True)
    )
    # Every setting that may be tried counts, so that no bound gains from when the sweep stops. Cases do not:
    # a recommendation is wrong if one case misses the target, and that case's bound must then be wrong.
    n_tests = 1 + max(sum(map(len, settings_to_try)) for settings_to_try in (plain, for_filters))
    attempt = Attempt([OpenTrial(asker, where, truth, settings, n_tests) for where, truth in asked])
    attempt.finish()
    current = [trial.result for trial in attempt.trials]
    if asker.unknown_ids:  # A refusal should come before the sweep.
        check_rows(asker, asked, current)
    # Row-level security and views filter too, and only their short lists show it.
    is_filtered = len(asked) > 1 or current[0].short + current[0].empty > 0
    tried = sweep(attempt, for_filters if is_filtered else plain, target)
    best = [trial.result for trial in best_of(tried, target).trials]
    notes = check_rows(asker, asked, current, best)
    adviser = Adviser(asker, target, n_tests, ceiling, filters, current, best, has_swept=len(tried) > 1)
    with store.asking("search"):
        cases = tuple(
            Case(
                where,
                truth.n_matching,
                current[at],
                sweep=tuple(each.trials[at].result for each in tried[1:]),
                chosen=best[at] if adviser.reaches(at) else None,
                recommendation=adviser.for_case(at),
            )
            for at, (where, truth) in enumerate(asked)
        )
        return cases, adviser.for_all(), notes
