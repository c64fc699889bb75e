"""Small collections to search for counterexamples, simplest first, and how to write them."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from rankwise.data.arrays import Array, Floats
from rankwise.data.rows import ArrayRows, PointSets, Rows
from rankwise.errors import InputError
from rankwise.measures import steps
from rankwise.measures.fitting import fit_measures, score_matrix
from rankwise.measures.measure import Measure
from rankwise.storage import load_model, load_numbers

MOST_DIMENSIONS = 2_048
_MOST_VALUES_SHOWN, _MOST_ITEMS_SHOWN = 12, 5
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


def scores_within(
    measures: Sequence[Measure], queries: Array, items: Array, seed: int
) -> list[Floats] | None:
    """Each measure's scores, with `items` as the whole collection. None if one is not defined on them."""
    asked, collection = _rows(queries), _rows(items)
    try:
        return [
            score_matrix(fitted, asked, collection) for fitted in fit_measures(measures, collection, seed)
        ]
    except InputError:
        return None


def complexity(pool: Array) -> Floats:
    """A cost for each row: low for one that is easy to read and is no corner case."""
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
    plane, space = _grid(range(5), 2)[1:], _grid(range(4), 3)[1:]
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
    wide[:, : pool.shape[1] - 1], wide[:, last] = pool[:, :-1], pool[:, -1]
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
