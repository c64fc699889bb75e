"""Estimates a form's recall on the whole collection from a small part of it, and a few of the queries.

A uniform sample alone would flatter every form, since recall falls as a collection grows. So the part holds
each query's nearest items, which stand for themselves, and a sample of the rest, each status for many.
The weights of the items that a form puts before a true neighbour add up to about its rank among all items.
The estimate is too high for a poor form, whose rivals the sample often misses, and for a small product
quantiser, which is trained on the part. Neither can lose a winner.
"""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.commands.compress.trials import FormRunner
from rankwise.data.arrays import Floats
from rankwise.data.rows import Subset, draw_rows
from rankwise.dataset.dataset import Dataset
from rankwise.systems.planner import top_lists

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
    def __init__(self, whole: FormRunner) -> None:
        experiment = whole.experiment
        dataset = experiment.dataset
        k = whole.k
        seed = experiment.seed
        queries = draw_rows(dataset.n_queries, int(np.clip(_TRUE_NEIGHBOURS // k, *_QUERIES)), seed)
        depth = k + max(k, _FEWEST_RIVALS)
        near = np.unique(top_lists(whole.system, dataset, depth, experiment.executor, queries=queries).codes)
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
        part = Dataset(
            item_ids=dataset.item_ids.take(rows),
            query_ids=dataset.query_ids.take(queries),
            collection_size=len(rows),
            same_id_items=dropped,
            models=(replace(model, items=items, queries=asked, query_items=None),),
        )

        self._runner = FormRunner(
            replace(experiment, dataset=part, systems=[whole.system.on_sample(part)]), k
        )

    def estimate(self, spec: str, rescored: int) -> Estimate:
        """Returns the spec's estimated recall, alone and with so many items `rescored` (0 for none)."""
        runner = self._runner
        k = runner.k
        system, lists = runner.shortlists(spec, max(k, rescored))
        weights = self._weights[lists.codes]
        is_hit = np.zeros(len(weights), bool)
        is_hit[runner.exact.find(runner.queries, lists)[0]] = True
        before = np.cumsum(weights) - weights
        before -= before[lists.offsets[lists.owners]]

        def recall(depth: int) -> Floats:
            # Rescoring puts every true neighbour of the shortlist first.
            hits = np.bincount(lists.owners, is_hit * np.clip(depth - before, 0, weights), len(lists))
            shares: Floats = np.minimum(hits / np.maximum(runner.exact.top.lengths, 1), 1)
            return shares

        return Estimate(system.candidate.cost.bytes or 0, recall(k), recall(max(k, rescored)))
