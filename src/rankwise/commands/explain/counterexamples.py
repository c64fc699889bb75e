"""A query and two items that two measures order differently. Every one is found by computing it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.commands.explain.examples import complexity, example_pools, scores_within
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import Fitted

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
    """Queries, items a and b, and a's rank, from two matrices of closeness in which NaN leaves a pair out.

    The two are reversed, or else tied under one alone. Where orders differ at all they differ between
    neighbours in the first, so only those are looked at.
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
    """A reversal if one is found, else a tie that only one of the two has."""
    scored: list[tuple[Array, list[Floats]]] = []
    for pool in example_pools(measures):
        if (scores := scores_within(measures, pool, pool, seed)) is not None:
            scored.append((pool, scores))
            if found := _in_pool(measures, pool, scores, seed, reversals=True):
                return found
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
        again = scores_within(measures, pool[[query]], pool[items], seed)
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
