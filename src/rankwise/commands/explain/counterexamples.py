"""A query and two items that two measures order differently. Every one is found by computing it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.rows import ArrayRows, PointSets, Rows
from rankwise.errors import InputError
from rankwise.measures import steps
from rankwise.measures.fitting import fit_measures, score_matrix
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import Fitted
from rankwise.storage import load_model, load_numbers

MOST_DIMENSIONS = 2_048
_MOST_VALUES_SHOWN = 12
_MOST_ITEMS_SHOWN = 5
_POINT_SETS = (
    [(0, 0)],
    [(3, 0)],
    [(0, 0), (2, 0)],
    [(0, 0), (0, 2)],
    [(0, 0), (1, 0)],
    [(0, 0), (4, 0)],
)


def example_pools(measures: Sequence[Measure]) -> Iterator[Array]:
    if any(measure.takes_point_sets for measure in measures):
        yield np.fromiter((np.array(points, dtype=np.float64) for points in _POINT_SETS), dtype=object)
        return
    cuts = [step.values["n"] for measure in measures for step in measure.steps if "n" in step.values]
    exact = next(filter(None, map(_width_of_model, measures)), None)
    width = exact or max(cuts, default=0)
    if width > MOST_DIMENSIONS:
        return
    for pool in _small_pools():
        yield _widened(pool, width, min(cuts, default=0))[:, :exact]
    # Principal components drop something only from data of a higher rank.
    shape = width + 12, exact or width + 2
    yield np.random.default_rng(0).integers(0, 10, shape).astype(np.float64)


def example_scores(
    measures: Sequence[Measure], queries: Array, items: Array, seed: int
) -> list[Floats] | None:
    """Each measure's scores, with `items` as the whole collection. None if one is not defined on them."""
    query_rows = _rows(queries)
    collection = _rows(items)
    try:
        return [
            score_matrix(fitted, query_rows, collection)
            for fitted in fit_measures(measures, collection, seed)
        ]
    except InputError:
        return None


def complexity(pool: Array) -> Floats:
    """A score for each example, lowest for those that are easy to read and are no corner case."""
    if pool.dtype == object:
        return np.array([np.abs(points).sum() + len(points) for points in pool])
    return np.asarray(
        np.abs(pool, dtype=np.float64).sum(axis=1) + (pool < 0).sum(axis=1) + 6 * ~pool.any(axis=1)
    )


def format_item(item: Array) -> str:
    """A vector or a point set, short enough for a sentence."""
    if item.ndim == 2:
        return "{" + ", ".join(map(format_item, item)) + "}"
    words: list[str] = []
    for value, run in itertools.groupby(item.tolist()):
        count = len(list(run))
        words += [f"{count:,} zeros"] if value == 0 and count > 6 else [f"{value:g}"] * count
    shown = words if len(words) <= _MOST_VALUES_SHOWN else [*words[:_MOST_VALUES_SHOWN], "…"]
    return f"[{', '.join(shown)}]"


def describe_collection(collection: Array | None) -> str:
    """A sentence, led by a space, on the collection that an example needs. Empty if it needs none."""
    if collection is None:
        return ""
    if len(collection) > _MOST_ITEMS_SHOWN:
        return f" The collection is one of {len(collection):,} items, which --json lists."
    return f" The collection is {', '.join(map(format_item, collection))}."


def _rows(pool: Array) -> Rows:
    return PointSets(list(pool), "an example") if pool.dtype == object else ArrayRows(pool, "an example")


def _grid(values: Sequence[float], dim: int) -> Floats:
    """Every vector of `dim` of the values. If those start with 0, the first row is the zero vector."""
    return np.array(list(itertools.product(values, repeat=dim)), dtype=np.float64)


def _small_pools() -> Iterator[Floats]:
    plane = _grid(range(5), 2)[1:]
    space = _grid(range(4), 3)[1:]
    yield from (plane, space, _grid((0, 1, -1, 2, -2), 2)[1:], _grid((0, 1), 4)[1:], _grid((0, 1), 6)[1:])
    yield _grid((0, 1), 2)
    # For kernels that are very narrow or very wide, and for steps that round.
    yield from (plane * scale for scale in (1e-2, 1e2, 1e-5, 1e5))
    yield np.concatenate([plane, [[1000, 1000]]])
    yield _grid((1, 2048, 2049, 2050, 2051), 2)
    yield np.random.default_rng(0).integers(-9, 10, (40, 4)).astype(np.float64)


def _widened(pool: Floats, width: int, cut: int) -> Floats:
    """The pool padded with zeros to `width`. Its last column moves to `cut`, where a step drops it."""
    last = max(cut, pool.shape[1] - 1)
    wide = np.zeros((len(pool), max(width, last + 1)))
    wide[:, : pool.shape[1] - 1] = pool[:, :-1]
    wide[:, last] = pool[:, -1]
    return wide


def _width_of_model(measure: Measure) -> int | None:
    """The width that a file in the spec dictates, if any."""
    for step in measure.steps:
        if "n" in step.values:
            return None
        if "path" in step.values:
            return load_numbers(step.values["path"]).size
    if path := measure.values.get("covariance"):
        return len(np.atleast_2d(load_numbers(path)))
    if measure.row is None or measure.row.prepare is not steps.LEARNED:
        return None
    weights = load_model(measure.values["path"], "learn", ("W",))["W"]
    return weights.shape[1] if weights.ndim == 2 else None


# A gap below this share of the scores could be rounding.
_CLEAR = 1e-7
_TRIES = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class Counterexample:
    query: Array
    a: Array
    b: Array
    scores: Floats
    """The measures' own values: a row for each, with a's and b's."""
    collection: Array | None = None
    """What the measures were fitted on, where a and b alone do not show it."""
    ids: tuple[str, str, str] | None = None
    """Of real items: the query's, a's and b's."""


def closeness_of(measures: Sequence[Measure | Fitted], scores: Sequence[Floats]) -> list[Floats]:
    """Each measure's scores, negated for a distance so that larger is closer."""
    paired = zip(measures, scores, strict=True)
    return [values if measure.row and measure.row.larger_is_closer else -values for measure, values in paired]


def disagreements(first: Floats, second: Floats, *, reversals: bool) -> tuple[Ints, Ints, Ints, Ints]:
    """(queries, items a, items b, a's ranks) where two matrices of closeness disagree. NaN is skipped.

    With `reversals` a and b swap; without, only one matrix ties them. Where orders differ they differ
    between neighbours in the first, so only those are looked at.
    """
    order = np.lexsort((-second, -first))
    signs = [_clear_signs(np.take_along_axis(values, order, axis=1)) for values in (first, second)]
    queries, ranks = np.nonzero(signs[0] * signs[1] < 0 if reversals else np.abs(signs[0] - signs[1]) == 1)
    return queries, order[queries, ranks], order[queries, ranks + 1], ranks


def _clear_signs(values: Floats) -> Floats:
    """The sign of each difference along the rows. NaN where it is not 0 but could be rounding error."""
    with np.errstate(all="ignore"):
        gaps = np.diff(values, axis=1)
        size = np.maximum(np.abs(values[:, 1:]), np.abs(values[:, :-1]))
    # Near 0, what cancelled to give a score sets its error, and the row's largest score stands for that.
    floor = 1e-13 * np.fmax.reduce(size, axis=1, keepdims=True, initial=0)
    return np.where((gaps == 0) | (np.abs(gaps) > np.maximum(_CLEAR * size, floor)), np.sign(gaps), np.nan)


def small_counterexample(measures: Sequence[Measure], seed: int = 0) -> Counterexample | None:
    """A small example that the measures order in reverse, or else that only one ties; or None."""
    scored: list[tuple[Array, list[Floats]]] = []
    for pool in example_pools(measures):
        if (scores := example_scores(measures, pool, pool, seed)) is not None:
            scored.append((pool, scores))
            if reversal := _in_pool(measures, pool, scores, seed, reversals=True):
                return reversal
    tied = (_in_pool(measures, pool, scores, seed, reversals=False) for pool, scores in scored)
    return next(filter(None, tied), None)


def _in_pool(
    measures: Sequence[Measure], pool: Array, scores: list[Floats], seed: int, *, reversals: bool
) -> Counterexample | None:
    queries, a, b, _ = disagreements(*closeness_of(measures, scores), reversals=reversals)
    costs = complexity(pool)
    simplest = np.argsort(
        costs[queries] + costs[a] + costs[b] + 3 * ((queries == a) | (queries == b)), kind="stable"
    )
    triples = np.column_stack([queries, a, b])[simplest[:_TRIES]].tolist()
    for query, items in _collections(triples, np.argsort(-costs, kind="stable").tolist()):
        again = example_scores(measures, pool[[query]], pool[items], seed)
        again = again and [values[:, :2] for values in again]
        if again and len(disagreements(*closeness_of(measures, again), reversals=reversals)[0]):
            return Counterexample(
                query=pool[query],
                a=pool[items[0]],
                b=pool[items[1]],
                scores=np.concatenate(again),
                collection=pool[items] if len(items) > 2 else None,
            )
    return None


def _collections(triples: list[list[int]], rows: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Queries with collections to try, smallest first. A fitted measure may need more than two items."""
    for query, a, b in triples:
        yield query, [a, b]
    for query, a, b in triples[:3]:
        yield from ((query, [a, b, row]) for row in rows[:4] if row not in (a, b))
    for query, a, b in triples[:1]:
        yield query, [a, b, *(row for row in rows if row not in (a, b))]
