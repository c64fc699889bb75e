"""Reads the items and the queries under each embedding model, and checks that they belong together."""

from collections.abc import Mapping, Sequence
from typing import Any

from rankwise.boundary.inputs import Inputs
from rankwise.data.collection import Collection
from rankwise.data.rows import check_two_items, check_widths
from rankwise.dataset.readers.arrays.sparse import in_one_space
from rankwise.dataset.readers.collections import read_collection
from rankwise.dataset.readers.naming import named, tell_apart
from rankwise.dataset.readers.opening import is_path
from rankwise.dataset.readers.texts.columns import MOST_NUMBERS_BESIDE_TEXTS
from rankwise.dataset.readers.texts.corpora import as_prose, is_list_of_texts
from rankwise.errors import InputError, LooksLikeRun, MissingFile
from rankwise.limits import MAX_MEASURES, refuse_past
from rankwise.wording import as_option, counted, listed


def read_models(inputs: Inputs) -> tuple[dict[str, Collection], list[Collection]]:
    """The items by the models' names, and each model's queries; none if items are to stand in for them."""
    collections = _read_items(inputs)
    asked = _read_queries(inputs, collections)
    tell_apart(asked, list(collections))
    for at, name in enumerate(list(collections)[: len(asked)]):
        items, queries = collections[name], asked[at] = in_one_space([collections[name], asked[at]])
        check_widths(items.rows, queries.rows)
        _check_columns(items, queries)
    _check_same_rows(asked)
    return collections, asked


def _read(inputs: Inputs, source: Any, role: str, ids: Any, labels: Any) -> Collection:
    options: dict[str, Any] = {"point_sets": _takes_point_sets(inputs), "threads": inputs.execution.threads}
    return read_collection(source, role=role, ids=ids, labels=labels, **options, **vars(inputs.reading))


def _takes_point_sets(inputs: Inputs) -> bool:
    return any(measure.takes_point_sets for measure in inputs.measures)


def _is_one_list_of_sets(inputs: Inputs, source: object) -> bool:
    return _takes_point_sets(inputs) and isinstance(source, list | tuple) and not any(map(is_path, source))


def _read_items(inputs: Inputs) -> dict[str, Collection]:
    if is_list_of_texts(inputs.data):
        raise InputError(f"The data are texts, not vectors. {_advice_for_texts()}")
    given = (
        {"items": inputs.data} if _is_one_list_of_sets(inputs, inputs.data) else named(inputs.data, "model")
    )
    refuse_past(MAX_MEASURES, len(given), "collections", "One analysis")
    collections: dict[str, Collection] = {}
    for name, source in given.items():
        try:
            collections[name] = _read(inputs, source, "items", inputs.queries.ids, inputs.truth.labels)
        except LooksLikeRun as error:
            raise InputError(f"{error} If this is a TREC run, give it with {as_option('runs')}.") from None
        except MissingFile as error:
            hint = " If it belongs to an option, repeat the option, as in `-m cosine -m l2`."
            raise MissingFile(f"{error}{hint if collections else ''}") from None
        except InputError as error:
            if not (corpus := as_prose(source)):
                raise
            fault = f"{source if is_path(source) else 'The data'} holds texts, not vectors."
            raise InputError(f"{error if corpus.has_numbers else fault} {_advice_for_texts()}") from None
        if inputs.reading.column is None:
            _refuse_numbers_beside_texts(collections[name], source)
    tell_apart(list(collections.values()), list(collections))
    for each in collections.values():
        check_two_items(each.rows)
    _check_same_rows(list(collections.values()))
    return collections


def _refuse_numbers_beside_texts(collection: Collection, source: Any) -> None:
    """A year or a price beside each text is seldom meant as its vector."""
    if 0 < len(collection.dimensions) <= MOST_NUMBERS_BESIDE_TEXTS and as_prose(source):
        raise InputError(
            f"{collection.rows.source} holds texts, and numbers only in {listed(collection.dimensions)}. "
            f"{_advice_for_texts()} If those numbers are the vectors, "
            f"give {as_option('column', '')}'{','.join(collection.dimensions)}'."
        )


def _read_queries(inputs: Inputs, models: Mapping[str, Collection]) -> list[Collection]:
    options = inputs.queries
    if options.queries is None:
        inputs.refuse_options_for_given_queries()
        stored = [each.queries for each in models.values() if each.queries]
        return stored if len(stored) == len(models) else []
    is_one = len(models) == 1 and _is_one_list_of_sets(inputs, options.queries)
    sources = [options.queries] if is_one else _queries_by_model(inputs, list(models))
    if len(sources) != len(models):
        raise InputError(
            f"There are {counted(len(models), 'collection')} but {counted(len(sources), 'set')} of "
            f"queries. Give {as_option('queries')} once for each, in the same order."
        )
    return [_read(inputs, source, "queries", options.query_ids, inputs.query_labels) for source in sources]


def _queries_by_model(inputs: Inputs, models: Sequence[str]) -> list[Any]:
    """Returns each model's queries. Two dicts are matched by name, and anything else by position."""
    given = named(inputs.queries.queries, "queries")
    if isinstance(inputs.queries.queries, Mapping):
        if set(given) == set(models):
            return [given[model] for model in models]
        if len(given) > 1 and isinstance(inputs.data, Mapping):
            raise InputError(
                f"data names the models {listed(models)}, but queries names {listed(list(given))}. "
                "Use the same names in both."
            )
    return list(given.values())


def _check_columns(items: Collection, queries: Collection) -> None:
    """Dimensions are matched by place, so the same names must not stand in other places."""
    for at, (one, other) in enumerate(zip(items.dimensions, queries.dimensions, strict=False)):
        if one != other and (one in queries.dimensions or other in items.dimensions):
            raise InputError(
                f"Dimension {at} is the column {one!r} in {items.rows.source} but {other!r} in "
                f"{queries.rows.source}. Put the columns in one order, or list them with "
                f"{as_option('column', '')}'a,b,c'."
            )
        if one != other:
            return


def _check_same_rows(collections: Sequence[Collection]) -> None:
    """Models are compared row by row, so their rows must be the same things."""
    for other in collections[1:]:
        first = collections[0]
        both = f"{collections[0].rows.source} and {other.rows.source}"
        if other.rows.n != first.rows.n:
            raise InputError(
                f"{both} have {first.rows.n:,} and {other.rows.n:,} rows. Several files must hold the same "
                "items under different models; to read shards as one collection, give their folder."
            )
        if not (first.ids.are_row_numbers and other.ids.are_row_numbers):
            _check_same(both, "ids", first.ids.texts(), other.ids.texts())
        if first.labels is not None and other.labels is not None:
            _check_same(both, "labels", first.labels.tolist(), other.labels.tolist())


def _check_same(both: str, what: str, first: Sequence[str], second: Sequence[str]) -> None:
    for row, (one, two) in enumerate(zip(first, second, strict=True)):
        if one != two:
            raise InputError(
                f"{both} differ in their {what}: row {row} is {one!r} in the first and {two!r} in the "
                f"second. Put the same {what} in the same order, or give them in a file with "
                f"{as_option(what)}."
            )


def _advice_for_texts() -> str:
    return (
        f"Give {as_option('model', 'NAME')} to embed the texts, or "
        f"{as_option('bm25', True)} to search them by keywords."
    )
