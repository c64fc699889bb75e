"""A bounded sample of real queries and items, scored under some measures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.analyses.theory.counterexamples import Counterexample, disagreements
from rankwise.data.arrays import Floats, Ints
from rankwise.data.collection import Collection
from rankwise.measures.scoring import Fitted, Scoring, Vectors

_USUAL_QUERIES = 200
_MOST_PAIRS = 2_000_000
_MOST_VALUES = 1 << 23
# In the units of a base's cost: a few seconds.
_MOST_WORK = 3e10
_COST_OF_ALIGNING = 50


@dataclass(frozen=True, eq=False)
class Sample:
    measures: Sequence[Fitted]
    queries: Vectors
    items: Vectors
    query_ids: list[str]
    item_ids: list[str]
    scores: list[Floats]
    """For each measure, its own values as queries × items; NaN where the query is the item."""

    @property
    def closeness(self) -> list[Floats]:
        paired = zip(self.measures, self.scores, strict=True)
        return [values if fitted.row.larger_is_closer else -values for fitted, values in paired]

    def counterexample(self) -> Counterexample | None:
        """The clearest of the disagreements nearest the top of a list; a reversal if there is one."""
        for reversals in (True, False):
            queries, a, b, ranks = disagreements(*self.closeness, reversals=reversals)
            if len(ranks):
                gaps = [np.abs(values[queries, a] - values[queries, b]) for values in self.scores]
                best = np.lexsort((-np.minimum(*(gap / (gap.max() or 1) for gap in gaps)), ranks))[0]
                query, both = queries[best], [a[best], b[best]]
                return Counterexample(
                    query=self.queries.raw[query],
                    a=self.items.raw[both[0]],
                    b=self.items.raw[both[1]],
                    scores=np.array([values[query, both] for values in self.scores]),
                    ids=(self.query_ids[query], self.item_ids[both[0]], self.item_ids[both[1]]),
                )
        return None


def sample_pairs(
    measures: Sequence[Fitted], items: Collection, queries: Collection | None, seed: int
) -> Sample:
    """Without `queries`, items stand in for them."""
    pairs, random = _pairs_affordable(measures), np.random.default_rng(seed)
    asking = queries or items
    most_rows = _MOST_VALUES // items.rows.dim
    n_queries = min(asking.rows.n, _USUAL_QUERIES, math.isqrt(pairs))
    found = _draw(random, items.rows.n, min(most_rows, pairs // n_queries))
    asked = _draw(random, asking.rows.n, min(most_rows, pairs // len(found)))
    scoring = Scoring(Vectors.of(asking.rows, asked, are_queries=True), Vectors.of(items.rows, found))
    own = (asked[:, None] == found) & (queries is None)
    scores = [np.where(own, np.nan, scoring.scores(fitted)) for fitted in measures]
    return Sample(
        measures, scoring.queries, scoring.items, asking.ids.texts(asked), items.ids.texts(found), scores
    )


def sample_square(fitted: Fitted, items: Collection, most: int, seed: int) -> Sample:
    """Some items against themselves."""
    size = min(most, math.isqrt(_pairs_affordable([fitted])))
    rows = _draw(np.random.default_rng(seed), items.rows.n, size)
    scoring = Scoring(Vectors.of(items.rows, rows, are_queries=True), Vectors.of(items.rows, rows))
    ids = items.ids.texts(rows)
    return Sample([fitted], scoring.queries, scoring.items, ids, ids, [scoring.scores(fitted)])


def _pairs_affordable(measures: Sequence[Fitted]) -> int:
    work = sum(
        one.row.base.cost * (one.space.dim + 64) * (_COST_OF_ALIGNING if one.values.get("align") else 1)
        for one in measures
    )
    return max(64, min(_MOST_PAIRS, int(_MOST_WORK / work)))


def _draw(random: np.random.Generator, n: int, size: int) -> Ints:
    return np.sort(random.choice(n, min(n, size), replace=False))
