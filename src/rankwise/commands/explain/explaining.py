"""Checks the options of `explain`, and reads its data."""

from typing import Any

from rankwise.checks import number, whole_number
from rankwise.commands.explain.pair import PairExplanation
from rankwise.commands.explain.relation import PairExplainer
from rankwise.commands.explain.sample import FittedData
from rankwise.commands.explain.single import MeasureExplanation, explain_measure
from rankwise.compute.executor import local_executor
from rankwise.data.rows import check_two_items, check_widths, refuse_dense
from rankwise.dataset.readers.arrays.sparse import in_one_space
from rankwise.dataset.readers.collections import read_collection
from rankwise.errors import InputError
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure, MeasureLike, parse_measure
from rankwise.measures.profile import profile
from rankwise.options import QueryOptions, ReadingOptions, settings_of
from rankwise.wording import as_option, flag_of


def explain_measures(
    first: MeasureLike,
    second: MeasureLike | None,
    data: Any,
    at: float | None,
    k: int,
    query: QueryOptions,
    reading: ReadingOptions,
    seed: int,
) -> MeasureExplanation | PairExplanation:
    measures = [_explainable(spec) for spec in ([first] if second is None else [first, second])]
    seed = whole_number(seed, "seed", least=0)
    at = None if at is None else number(at, "at")
    k = whole_number(k, "k")
    if at is not None and second is None:
        raise InputError(
            f"{flag_of('at')} translates a threshold from one measure to another. Name the second too."
        )
    of_data = {"queries": query.queries, "ids": query.ids, "query_ids": query.query_ids, **vars(reading)}
    for name, value in of_data.items():
        if data is None and value is not None:
            raise InputError(f"{flag_of(name)} needs {as_option('data')}.")
    if query.queries is None and query.query_ids is not None:
        raise InputError(
            f"{flag_of('query_ids')} needs {as_option('queries')}: drawn queries have their items'."
        )
    opened = None if data is None else _read(measures, data, query, reading, seed)
    names = dict(zip(("first", "second"), (measure.name for measure in measures), strict=False))
    settings = names | settings_of(data=data, **of_data, at=at, k=k, seed=seed)
    if second is None:
        return explain_measure(measures[0], opened, seed, settings)
    return PairExplainer(measures[0], measures[1], opened, seed).explain(at, k, settings)


def _explainable(spec: MeasureLike) -> Measure:
    measure = parse_measure(spec)
    if measure.rescore or measure.form:
        raise InputError(
            f"{measure.name} gives a short list, not a score for two items. Explain its stages one by one, "
            "or measure it with `rankwise compare`."
        )
    return measure


def _read(
    measures: list[Measure], data: Any, query: QueryOptions, reading: ReadingOptions, seed: int
) -> FittedData:
    point_sets = any(measure.takes_point_sets for measure in measures)
    options = {"point_sets": point_sets, **vars(reading)}
    items = read_collection(data, ids=query.ids, **options)
    check_two_items(items.rows)
    refuse_dense(items.rows.dim, items.rows.source, "explain")
    queries = items.queries
    if query.queries is not None:
        queries = read_collection(query.queries, role="queries", ids=query.query_ids, **options)
        items, queries = in_one_space([items, queries])
        check_widths(items.rows, queries.rows)
    # The pass refuses a NaN wherever it lies, which a sample could miss.
    profile(items.rows, local_executor())
    return FittedData(items, queries, fit_measures(measures, items.rows, seed))
