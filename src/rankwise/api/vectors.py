"""Opens collections of vectors, with their queries, under measures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rankwise.api.source import Source, SourceOptions
from rankwise.checks import count_or_all
from rankwise.compute.executor import Executor
from rankwise.data.arrays import Ints
from rankwise.data.collection import Collection
from rankwise.data.rows import Rows, Subset, check_two_items, check_widths, draw_rows
from rankwise.errors import InputError, Note, unknown
from rankwise.io.collections import is_column_name, read_collection
from rankwise.io.naming import named, tell_apart
from rankwise.io.opening import is_path
from rankwise.limits import MAX_MEASURES, refuse_past
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure, parse_measure, parse_measures
from rankwise.measures.presets import preset_specs
from rankwise.measures.profile import profile
from rankwise.rankers.exact.model import Model
from rankwise.rankers.exact.vectors import VectorRankings
from rankwise.wording import counted, listed

_DEFAULT_QUERIES = 200


def open_vectors(options: SourceOptions, executor: Executor) -> Source:
    given = parse_measures(options.measures)
    point_sets = any(measure.takes_point_sets for measure in given)
    collections = _read_items(options, point_sets)
    first = next(iter(collections.values()))
    asked = _read_queries(options, collections, point_sets)
    own = None if asked else _draw_queries(first.rows.n, options)
    measures, notes = _measures(
        options, given, min(each.rows.dim for each in collections.values()), len(collections)
    )
    refuse_past(MAX_MEASURES, len(measures) * len(collections), "measures", "One analysis")
    profiles = [profile(_to_profile(each.rows, options), executor) for each in collections.values()]
    models = [
        Model(
            each.rows,
            asked[at].rows if asked else _drawn(each.rows, own),
            tuple(fit_measures(measures, each.rows, options.seed)),
        )
        for at, each in enumerate(collections.values())
    ]
    names = [
        _name(model, measure, len(collections), len(measures))
        for model in collections
        for measure in measures
    ]
    query_ids = asked[0].ids if own is None else first.ids.take(own)
    labels = next((each.labels for each in collections.values() if each.labels is not None), None)
    read = [*collections.values(), *asked]
    return Source(
        rankings=VectorRankings(models, names, first.ids, query_ids, own),
        baseline=_baseline(options, names, measures),
        subject=_subject(read, own),
        noun="measures" if len(models) == 1 else "models" if len(measures) == 1 else "models and measures",
        items=first,
        queries=asked[0] if asked else None,
        labels=labels,
        query_labels=asked[0].labels if asked else None if labels is None else labels[own],
        measures=tuple(fitted for model in models for fitted in model.measures),
        profile=profiles[0],
        notes=(
            *(note for each in read for note in each.notes),
            *notes,
            *_query_notes(options, own, first.rows.n),
        ),
        settings={"measures": _as_given(options, measures), "preset": None},
    )


def _as_given(options: SourceOptions, measures: Sequence[Measure]) -> list[str] | dict[str, str]:
    """In the form that repeats the run: a name of the user's own is no spec."""
    if not isinstance(options.measures, Mapping):
        return [measure.name for measure in measures]
    specs = {str(name): parse_measure(spec).name for name, spec in options.measures.items()}
    return {measure.name: specs.get(measure.name, measure.name) for measure in measures}


def _read(options: SourceOptions, source: Any, point_sets: bool, **more: Any) -> Collection:
    more |= {"column": options.column, "id_column": options.id_column, "features": options.features}
    return read_collection(source, point_sets=point_sets, threads=options.threads, **more)


def _read_items(options: SourceOptions, point_sets: bool) -> dict[str, Collection]:
    is_one_list_of_sets = (
        point_sets and isinstance(options.data, list | tuple) and not _holds_paths(options.data)
    )
    given = {"items": options.data} if is_one_list_of_sets else named(options.data, "model")
    refuse_past(MAX_MEASURES, len(given), "collections", "One analysis")
    collections = {}
    for name, source in given.items():
        try:
            collections[name] = _read(options, source, point_sets, ids=options.ids, labels=options.labels)
        except InputError as error:
            raise InputError(f"{error}{_likely_slip(str(error), is_first=not collections)}") from None
    tell_apart(list(collections.values()), list(collections))
    for each in collections.values():
        check_two_items(each.rows)
    _check_same_rows(list(collections.values()))
    return collections


def _likely_slip(message: str, *, is_first: bool) -> str:
    """What else a word among the data files may have been meant as."""
    if "'Q0'" in message:
        return " If this is a TREC run, give it with --run."
    if "no such file" in message and not is_first:
        return " If it belongs to an option, repeat the option, as in -m cosine -m l2."
    return ""


def _holds_paths(values: Sequence[object]) -> bool:
    return any(map(is_path, values))


def _read_queries(
    options: SourceOptions, models: Mapping[str, Collection], point_sets: bool
) -> list[Collection]:
    """One for each model, or none if the queries are to be drawn."""
    collections = list(models.values())
    if options.queries is None:
        for name in ("query_ids", "query_labels"):
            if getattr(options, name) is not None:
                raise InputError(
                    f"--{name.replace('_', '-')} needs --queries: drawn queries have their items'."
                )
        asked = [each.queries for each in collections if each.queries]
        asked = asked if len(asked) == len(collections) else []
    else:
        one = point_sets and len(collections) == 1 and not _holds_paths(options.queries)
        sources = [options.queries] if one else _queries_by_model(options, list(models))
        if len(sources) != len(collections):
            raise InputError(
                f"There are {counted(len(collections), 'collection')} but {counted(len(sources), 'set')} of "
                "queries. Give --queries once for each, in the same order."
            )
        labels = options.query_labels
        if labels is None and is_column_name(options.labels):
            labels = options.labels
        asked = [
            _read(options, source, point_sets, role="queries", ids=options.query_ids, labels=labels)
            for source in sources
        ]
    tell_apart(asked, list(models))
    for items, queries in zip(collections, asked, strict=False):
        check_widths(items.rows, queries.rows)
        _check_columns(items, queries)
    _check_same_rows(asked)
    return asked


def _queries_by_model(options: SourceOptions, models: Sequence[str]) -> list[Any]:
    """Two dicts are matched by their names, and anything else by place."""
    given = named(options.queries, "queries")
    if set(given) == set(models) and isinstance(options.queries, Mapping):
        return [given[model] for model in models]
    if len(given) > 1 and isinstance(options.queries, Mapping) and isinstance(options.data, Mapping):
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
                f"{queries.rows.source}. Put the columns in one order, or list them with --column a,b,c."
            )
        if one != other:
            return


def _check_same_rows(collections: Sequence[Collection]) -> None:
    """Models are compared row by row, so their rows must be the same things."""
    for other in collections[1:]:
        first, both = collections[0], f"{collections[0].rows.source} and {other.rows.source}"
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
                f"second. Put the same {what} in the same order, or give them in a file with --{what}."
            )


def _draw_queries(n_items: int, options: SourceOptions) -> Ints:
    wanted = _DEFAULT_QUERIES if options.n_queries is None else count_or_all(options.n_queries, "n_queries")
    if wanted is None or wanted >= n_items:
        return np.arange(n_items)
    return draw_rows(n_items, wanted, options.seed)


def _drawn(rows: Rows, own: Ints | None) -> Rows:
    return rows if own is None or len(own) == rows.n else Subset(rows, own)


def _to_profile(rows: Rows, options: SourceOptions) -> Rows:
    if options.sample_items is None or options.sample_items >= rows.n:
        return rows
    return Subset(rows, draw_rows(rows.n, options.sample_items, options.seed))


def _query_notes(options: SourceOptions, own: Ints | None, n_items: int) -> list[Note]:
    if own is None:
        ignored = Note("n_queries_ignored", "All the given queries are used; --n-queries only draws items.")
        return [] if options.n_queries in (None, "all") else [ignored]
    which = "All items" if len(own) == n_items else f"{counted(len(own), 'item')} drawn at random"
    message = (
        f"{which} stand in for queries. Real queries can differ from items, as short questions do from "
        "documents, and then give other results. Pass them with --queries if you have them."
    )
    return [Note("sampled_queries", message)]


def _measures(
    options: SourceOptions, given: list[Measure], dim: int, n_models: int
) -> tuple[list[Measure], list[Note]]:
    if options.measures is not None and not given:
        raise InputError("measures is empty. Name at least one, or leave it out for the common ones.")
    specs = preset_specs(options.preset, dim, options.depth) if options.preset is not None else []
    if not (specs or given):
        specs = preset_specs("common", dim, options.depth) if n_models == 1 else ["cosine"]
    measures = [*map(parse_measure, specs), *given]
    if n_models == 1 and options.baseline is not None and _find(options.baseline, measures) is None:
        measures.append(parse_measure(options.baseline))
    distinct = list({measure.name: measure for measure in measures}.values())
    names = [measure.name for measure in given]
    repeated = sorted({name for name in names if names.count(name) > 1})
    note = Note(
        "repeated_measure",
        f"Given more than once, perhaps under an alias, and used once: {listed(repeated)}.",
    )
    return distinct, [note] if repeated else []


def _find(wanted: Any, measures: Sequence[Measure]) -> int | None:
    """By name, by function, or by any spelling of its spec."""
    for at, measure in enumerate(measures):
        if wanted in (measure.name, measure.function):
            return at
    name = parse_measure(wanted).name
    return next((at for at, measure in enumerate(measures) if measure.name == name), None)


def _baseline(options: SourceOptions, names: list[str], measures: list[Measure]) -> int:
    if options.baseline is None:
        from_preset = options.preset is not None or options.measures is None
        return (_find("cosine", measures) or 0) if from_preset else 0
    if options.baseline in names:
        return names.index(options.baseline)
    try:
        found = _find(options.baseline, measures)
    except InputError:
        found = None
    if found is None:
        raise unknown("baseline", str(options.baseline), names)
    return found


def _name(model: str, measure: Measure, n_models: int, n_measures: int) -> str:
    return measure.name if n_models == 1 else model if n_measures == 1 else f"{model}:{measure.name}"


def _subject(read: Sequence[Collection], own: Ints | None) -> str:
    parts = [
        each.description if each.name in ("items", "queries") else f"{each.name}: {each.description}"
        for each in read
    ]
    if own is not None:
        parts.append(f"{len(own):,} of the items as queries")
    return "; ".join(parts)
