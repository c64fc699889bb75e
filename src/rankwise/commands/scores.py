"""The scores themselves, as a matrix."""

from typing import Any

from rankwise.checks import whole_number
from rankwise.data.arrays import Floats
from rankwise.data.rows import check_widths
from rankwise.dataset.readers.collections import read_collection
from rankwise.measures.fitting import fit_measures, score_matrix
from rankwise.measures.measure import MeasureLike, parse_measure


def scores(measure: MeasureLike, queries: Any, items: Any, *, seed: int = 0) -> Floats:
    """A measure's textbook values in float64, as queries × items. For a distance, smaller is closer.

    Args:
        measure: A spec such as "l2" or "cosine@int8", or a function.
        queries, items: Arrays, data frames or paths. Steps are fitted on the items.
        seed: For `random`, and for the sample behind a kernel's default sigma.
    """
    parsed = parse_measure(measure)
    query_rows = read_collection(queries, role="queries", point_sets=parsed.takes_point_sets).rows
    rows = read_collection(items, point_sets=parsed.takes_point_sets).rows
    check_widths(rows, query_rows)
    (fitted,) = fit_measures([parsed], rows, whole_number(seed, "seed", least=0))
    return score_matrix(fitted, query_rows, rows)
