"""`explain`: why do two measures give the same order, or not?"""

from typing import Any

from rankwise.analyses.theory.explaining import explain_measures
from rankwise.analyses.theory.pair import PairExplanation
from rankwise.analyses.theory.single import MeasureExplanation
from rankwise.measures.measure import MeasureLike
from rankwise.options import QueryOptions, ReadingOptions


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
    query, reading = (
        QueryOptions(queries, ids=ids, query_ids=query_ids),
        ReadingOptions(column, id_column, features),
    )
    return explain_measures(first, second, data, at, query, reading, seed)
