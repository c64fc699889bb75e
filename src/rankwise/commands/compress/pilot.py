"""Estimates a form's recall on the whole collection from a small part of it, and a few of the queries.

A uniform sample alone would flatter every form, since recall falls as a collection grows. So the part holds
each query's nearest items, which stand for themselves, and a sample of the rest, each standing for many.
The weights of the items that a form puts before a true neighbour add up to about its rank among all items.
The estimate is too high for a poor form, whose rivals the sample often misses, and for a small product
quantiser, which is trained on the part. Neither can lose a winner.
"""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.commands.compress.trials import Bench
from rankwise.data.arrays import Floats
from rankwise.data.rows import Subset, draw_rows
from rankwise.dataset.dataset import Dataset

_TRUE_NEIGHBOURS = 2_000
_QUERIES = 50, 500
_FEWEST_RIVALS = 10
"""The items just past rank k, which take most of the places that a good form gets wrong."""
_ITEMS_A_SAMPLED_ONE = 16
_SMALLEST_SAMPLE = 1_000


@dataclass(frozen=True, eq=False)
class Estimate:
    """The arrays hold the recall of each of the pilot's queries."""

    bytes: int
    alone: Floats
    at_best: Floats
    """At the deepest rescoring."""

    def recalls(self, rescoring: bool) -> Floats:
        return self.at_best if rescoring else self.alone

    def recall(self, rescoring: bool) -> float:
        return float(self.recalls(rescoring).mean())


class Pilot:
    def __init__(self, whole: Bench) -> None:
        dataset = whole.dataset
        k = whole.k
        seed = whole.seed
        queries = draw_rows(dataset.n_queries, int(np.clip(_TRUE_NEIGHBOURS // k, *_QUERIES)), seed)
        near = np.unique(whole.nearest(k + max(k, _FEWEST_RIVALS), queries).codes)
        rest = np.setdiff1d(np.arange(dataset.n_items), near, assume_unique=True)
        size = max(_SMALLEST_SAMPLE, len(rest) // _ITEMS_A_SAMPLED_ONE)
        sample = np.random.default_rng([seed, 2]).choice(rest, min(size, len(rest)), replace=False)
        rows = np.union1d(near, sample)
        self._weights = np.where(np.isin(rows, near), 1, len(rest) / max(1, len(sample)))
        model = dataset.models[0]
        dropped = None
        if (left_out := dataset.excluded_items) is not None:
            dropped = np.where(np.isin(left_out, rows), np.searchsorted(rows, left_out), -1)[queries]
        items = Subset(model.items, rows)
        asked = Subset(model.queries, queries)
        self._bench = whole.on(
            Dataset(
                item_ids=dataset.item_ids.take(rows),
                query_ids=dataset.query_ids.take(queries),
                collection_size=len(rows),
                same_id_items=dropped,
                models=(replace(model, items=items, queries=asked, query_items=None),),
            )
        )

    def estimate(self, spec: str, rescored: int) -> Estimate:
        """`rescored` is 0 for none."""
        bench = self._bench
        k = self._bench.k
        system, _, lists = bench.shortlists(spec, max(k, rescored))
        weights = self._weights[lists.codes]
        is_hit = bench.is_hit(lists)
        before = np.cumsum(weights) - weights
        before -= before[lists.offsets[lists.owners]]

        def recall(depth: int) -> Floats:
            # Rescoring puts every true neighbour of the shortlist first.
            hits = np.bincount(lists.owners, is_hit * np.clip(depth - before, 0, weights), len(lists))
            shares: Floats = np.minimum(hits / bench.n_wanted, 1)
            return shares

        return Estimate(system.candidate.cost.bytes or 0, recall(k), recall(max(k, rescored)))
