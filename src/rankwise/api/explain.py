"""`rw.explain`."""

from typing import Any

from rankwise.analyses.theory.explaining import Data, TwoMeasures, explain_one
from rankwise.analyses.theory.pair import PairExplanation
from rankwise.analyses.theory.single import MeasureExplanation
from rankwise.checks import number, whole_number
from rankwise.compute.executor import local_executor
from rankwise.data.rows import check_two_items, check_widths
from rankwise.errors import InputError
from rankwise.io.collections import read_collection
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure, MeasureLike, parse_measure
from rankwise.measures.profile import profile
from rankwise.options import described


def explain(
    first: MeasureLike,
    second: MeasureLike | None = None,
    *,
    data: Any = None,
    queries: Any = None,
    at: float | None = None,
    ids: Any = None,
    query_ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    seed: int = 0,
) -> MeasureExplanation | PairExplanation:
    """Says whether two measures give the same order and why, or what kind of measure one is.

    Args:
        first, second: Specs such as "cosine" or "l2@unit", or functions.
        data: Vectors, as an array, a data frame or a path. With them the answer says whether a condition
            holds there, and gives real items as counterexamples. A function is tested on them.
        queries: Query vectors. Without them, items stand in.
        at: A score threshold under the first measure, to be given in the second's terms.
        ids, query_ids: A file or a sequence of ids, to name real counterexamples by.
        column, id_column: The columns of a table that hold the vectors and the ids.
        features: For a folder of images: "color", "pixels" or "hog".
        seed: For the sample of the data, and for `random`.
    """
    measures = [_explainable(spec) for spec in ([first] if second is None else [first, second])]
    seed, at = whole_number(seed, "seed", least=0), None if at is None else number(at, "at")
    if at is not None and second is None:
        raise InputError("--at translates a threshold from one measure to another. Name the second too.")
    reading = {"column": column, "id_column": id_column, "features": features}
    of_data = {"queries": queries, "ids": ids, "query_ids": query_ids, **reading}
    for name, value in of_data.items():
        if data is None and value is not None:
            raise InputError(f"--{name.replace('_', '-')} needs --data.")
    if queries is None and query_ids is not None:
        raise InputError("--query-ids needs --queries: drawn queries have their items'.")
    opened = None if data is None else _open(measures, data, queries, ids, query_ids, reading, seed)
    settings = {
        **dict(zip(("first", "second"), (measure.name for measure in measures), strict=False)),
        **{name: described(value) for name, value in {"data": data, **of_data}.items()},
        "at": at,
        "seed": seed,
    }
    if second is None:
        return explain_one(measures[0], opened, seed, settings)
    return TwoMeasures(measures[0], measures[1], opened, seed).explain(at, settings)


def _explainable(spec: MeasureLike) -> Measure:
    measure = parse_measure(spec)
    if measure.rescore:
        raise InputError(
            f"{measure.name} gives a short list, not a score for two items. Explain its stages one by one, "
            "or measure it with `rankwise compare`."
        )
    return measure


def _open(
    measures: list[Measure],
    data: Any,
    queries: Any,
    ids: Any,
    query_ids: Any,
    reading: dict[str, Any],
    seed: int,
) -> Data:
    point_sets = any(measure.takes_point_sets for measure in measures)
    items = read_collection(data, ids=ids, point_sets=point_sets, **reading)
    check_two_items(items.rows)
    asked = items.queries
    if queries is not None:
        asked = read_collection(queries, role="queries", ids=query_ids, point_sets=point_sets, **reading)
        check_widths(items.rows, asked.rows)
    # The pass refuses a NaN wherever it lies, which a sample could miss.
    profile(items.rows, local_executor())
    return Data(items, asked, fit_measures(measures, items.rows, seed))
