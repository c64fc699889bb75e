"""A bounded sample of real queries and items, scored under some measures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.commands.explain.counterexamples import Counterexample, closeness_of, disagreements
from rankwise.data.arrays import Floats, Ints
from rankwise.data.collection import Collection
from rankwise.errors import Note
from rankwise.measures.scoring import BlockScorer, Fitted, Vectors

_USUAL_QUERIES = 200
_MOST_PAIRS = 2_000_000
_MOST_VALUES = 1 << 23
# In the units of a base's cost: a few seconds.
_MOST_WORK = 3e10
_COST_OF_ALIGNING = 50


@dataclass(frozen=True)
class FittedData:
    """A collection, its queries if it has any, and measures fitted on it."""

    items: Collection
    queries: Collection | None
    fitted: Sequence[Fitted]

    @property
    def subject(self) -> str:
        return "; ".join(one.description for one in (self.items, self.queries) if one)

    @property
    def notes(self) -> tuple[Note, ...]:
        sources = (self.items, self.queries, *self.fitted)
        return tuple(dict.fromkeys(note for source in sources if source for note in source.notes))


@dataclass(frozen=True, eq=False)
class ScoredSample:
    measures: Sequence[Fitted]
    queries: Vectors
    items: Vectors
    query_ids: list[str]
    item_ids: list[str]
    scores: list[Floats]
    """For each measure, its own values as queries × items; NaN where the query is the item."""

    @property
    def closeness(self) -> list[Floats]:
        return closeness_of(self.measures, self.scores)

    def counterexample(self) -> Counterexample | None:
        """The clearest disagreement nearest the top of a list, or None. A reversal goes before a tie."""
        for reversals in (True, False):
            queries, a, b, ranks = disagreements(*self.closeness, reversals=reversals)
            if len(ranks):
                gaps = [np.abs(values[queries, a] - values[queries, b]) for values in self.scores]
                best = np.lexsort((-np.minimum(*(gap / (gap.max() or 1) for gap in gaps)), ranks))[0]
                query = queries[best]
                both = [a[best], b[best]]
                return Counterexample(
                    query=self.queries.raw[query],
                    a=self.items.raw[both[0]],
                    b=self.items.raw[both[1]],
                    scores=np.array([values[query, both] for values in self.scores]),
                    ids=(self.query_ids[query], self.item_ids[both[0]], self.item_ids[both[1]]),
                )
        return None


def sample_pairs(data: FittedData, seed: int) -> ScoredSample:
    """The scores of some queries against some items. Without queries, items stand in for them."""
    measures = data.fitted
    items = data.items
    queries = data.queries
    pairs = _pairs_affordable(measures)
    random = np.random.default_rng(seed)
    query_pool = queries or items
    most_rows = _MOST_VALUES // items.rows.dim
    n_queries = min(query_pool.rows.n, _USUAL_QUERIES, math.isqrt(pairs))
    item_rows = _draw(random, items.rows.n, min(most_rows, pairs // n_queries))
    query_rows = _draw(random, query_pool.rows.n, min(most_rows, pairs // len(item_rows)))
    scoring = BlockScorer(
        Vectors.of(query_pool.rows, query_rows, are_queries=True), Vectors.of(items.rows, item_rows)
    )
    own = (query_rows[:, None] == item_rows) & (queries is None)
    scores = [np.where(own, np.nan, scoring.scores(fitted)) for fitted in measures]
    return ScoredSample(
        measures,
        scoring.queries,
        scoring.items,
        query_pool.ids.texts(query_rows),
        items.ids.texts(item_rows),
        scores,
    )


def sample_square(data: FittedData, most: int, seed: int) -> ScoredSample:
    """The scores of at most `most` items against themselves, under the one measure."""
    (fitted,) = data.fitted
    items = data.items
    size = min(most, math.isqrt(_pairs_affordable([fitted])))
    rows = _draw(np.random.default_rng(seed), items.rows.n, size)
    scoring = BlockScorer(Vectors.of(items.rows, rows, are_queries=True), Vectors.of(items.rows, rows))
    ids = items.ids.texts(rows)
    return ScoredSample([fitted], scoring.queries, scoring.items, ids, ids, [scoring.scores(fitted)])


def _pairs_affordable(measures: Sequence[Fitted]) -> int:
    work = sum(
        one.row.base.cost * (one.space.dim + 64) * (_COST_OF_ALIGNING if one.values.get("align") else 1)
        for one in measures
    )
    return max(64, min(_MOST_PAIRS, int(_MOST_WORK / work)))


def _draw(random: np.random.Generator, n: int, size: int) -> Ints:
    return np.sort(random.choice(n, min(n, size), replace=False))
