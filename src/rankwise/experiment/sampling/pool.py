"""The pool: every candidate's top 10, with what each result adds to sdcg@10, in the order of asking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.compute.lists import Block, Lists, tie_edges
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.data.ids import Ids, pair_hash
from rankwise.dataset.dataset import Dataset
from rankwise.experiment.criterion import ROUNDING
from rankwise.experiment.relevance.judgments import discounts, pair_keys
from rankwise.experiment.relevance.metrics import parse_metric
from rankwise.limits import MAX_POOL, refuse_past

DEPTH = 10
SDCG = parse_metric(f"sdcg@{DEPTH}")
_DISCOUNTS = discounts(np.arange(1, DEPTH + 1)) / discounts(np.arange(1, DEPTH + 1)).sum()


@dataclass(frozen=True, eq=False)
class Pool:
    """Pairs of a query and an item. The first `size` matter, since the candidates weigh them differently.

    They come in descending priority, the spread of their weights over a uniform draw. The first n are then a
    sample in which a pair's chance is its spread over the next priority, or 1 (priority sampling).
    """

    queries: Ints
    items: Ints
    query_ids: Sequence[str]
    item_ids: Sequence[str]
    weights: Floats
    """Pairs × candidates: the pair's share of sdcg@10 if it has the top grade."""
    priorities: Floats
    size: int

    @classmethod
    def of(cls, dataset: Dataset, lists: Sequence[Lists], ties: str, seed: int) -> "Pool":
        """Returns the pairs of a query and an item in any candidate's top 10, in the order to judge them.

        `lists` hold each candidate's results for all queries, with any tie across rank 10 whole.
        """
        entries = [_weighted(each.top(DEPTH), dataset.item_ids, ties) for each in lists]
        keys = np.unique(np.concatenate([keys for keys, _ in entries]))
        refuse_past(MAX_POOL, len(keys), "pairs of a query and a result", "A pool")
        weights = np.zeros((len(keys), len(lists)))
        for candidate, (own, values) in enumerate(entries):
            weights[np.searchsorted(keys, own), candidate] = values
        queries = keys >> 32
        items = keys & 0xFFFFFFFF
        query_ids = dataset.query_ids.texts(queries)
        item_ids = dataset.item_ids.texts(items)
        # From the ids alone, so that a pair keeps its draw when a candidate is added or changed.
        hashes = (
            int(pair_hash(query, item, str(seed)), 16) >> 12
            for query, item in zip(query_ids, item_ids, strict=True)
        )
        uniform = (np.fromiter(hashes, np.float64, len(keys)) + 0.5) / 2**52
        spread = np.ptp(weights, axis=1)
        priorities = np.where(spread > ROUNDING, spread / uniform, 0)
        order = np.argsort(-priorities, kind="stable")
        return cls(
            queries[order],
            items[order],
            [query_ids[at] for at in order],
            [item_ids[at] for at in order],
            weights[order],
            priorities[order],
            int(np.count_nonzero(priorities)),
        )

    def threshold(self, n: int) -> float:
        """Returns the priority that a pair must beat to be among the first n; 0 if those are all."""
        return float(self.priorities[n]) if n < self.size else 0.0

    def chances(self, n: int) -> Floats:
        """Returns the chance that each of the first n pairs had to be among them."""
        spread = np.ptp(self.weights[:n], axis=1)
        chances: Floats = spread / np.maximum(spread, self.threshold(n))
        return chances


def tie_rule_of(candidates: Sequence[Candidate]) -> str:
    """Returns the default. One rule holds for all, so that the same lists get the same grade."""
    rules = {candidate.tie_rule for candidate in candidates}
    return rules.pop() if len(rules) == 1 else "mean"


def _weighted(lists: Lists, item_ids: Ids, ties: str) -> tuple[Ints, Floats]:
    """Returns the key and the weight of each entry that has one.

    Tied items share theirs, but under "trec".
    """
    codes = lists.codes
    ranks = np.arange(len(codes)) - lists.offsets[lists.owners]
    weights = np.append(_DISCOUNTS, 0)[np.minimum(ranks, DEPTH)]
    edges = tie_edges(lists)
    sizes = np.diff(edges)
    if ties == "trec":
        codes = codes.copy()
        for start, size in zip(edges[:-1][sizes > 1].tolist(), sizes[sizes > 1].tolist(), strict=True):
            tied = codes[start : start + size]
            tied[:] = [
                code
                for _, code in sorted(zip(item_ids.texts(tied), tied.tolist(), strict=True), reverse=True)
            ]
    elif len(codes):
        weights = np.repeat(np.add.reduceat(weights, edges[:-1]) / sizes, sizes)
    return pair_keys(lists.owners, codes)[weights > 0], weights[weights > 0]


@dataclass(frozen=True)
class WholeTops:
    """The reducer that keeps every candidate's top 10, with any tie across it whole."""

    depth: int = DEPTH

    def reduce(self, block: Block) -> list[Lists]:
        return [each.top(self.depth) for each in block.lists]

    def combine(self, parts: Sequence[list[Lists]]) -> tuple[Lists, ...]:
        return tuple(map(Lists.concatenated, zip(*parts, strict=True)))
