"""Judgments that were pooled from one candidate's results, and so count another's new finds as wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.compute.lists import Block
from rankwise.data.arrays import Floats, Ints
from rankwise.experiment.quality.hits import Hits
from rankwise.experiment.quality.judgments import Judgments
from rankwise.experiment.verdicts import ROUNDING

DEEPEST = 100
"""Judgments are seldom pooled from deeper lists."""
_LEAST_JUDGED = 0.95
_LEAST_NOT_RELEVANT = 0.1
_LEAST_GAP = 0.1
# A tie across the cutoff may hold most of the collection.
_MOST_UNJUDGED = 1000


def counts_by_depth(hits: Hits, depth: int) -> Floats:
    """The results, the judged ones and the relevant ones in each top 1 to `depth`, summed over the queries.

    The shape is 3 × `depth`. A tie's judged items are spread evenly over its ranks.
    """
    near = np.flatnonzero(hits.above < depth)
    starts = hits.above[near]
    sizes = hits.sizes[near]

    def by_rank(per_tie: Ints) -> Floats:
        shares = per_tie[near] / sizes
        ends = np.minimum(starts + sizes, depth)
        return np.cumsum(np.bincount(starts, shares, depth + 1) - np.bincount(ends, shares, depth + 1))

    results = len(hits.lengths) - np.cumsum(np.bincount(np.minimum(hits.lengths, depth), minlength=depth + 1))
    return np.cumsum([results, by_rank(hits.graded), by_rank(hits.relevant)], axis=1)[:, :depth]


@dataclass(frozen=True)
class Gap:
    """A candidate whose top `depth` is less judged than that of the `pooled` one, with both shares."""

    candidate: int
    share: float
    pooled: int
    pooled_share: float
    depth: int


def find_gaps(counts: Floats, among: Sequence[int]) -> list[Gap]:
    """Each under-judged candidate's widest gap, the widest first. `counts` stacks `counts_by_depth`."""
    results, judged, relevant = counts[list(among)].transpose(1, 0, 2)
    shares = judged / np.maximum(results, 1)
    looks_pooled = shares >= _LEAST_JUDGED - ROUNDING
    looks_pooled &= judged - relevant >= _LEAST_NOT_RELEVANT * judged - ROUNDING
    pooled = np.where(looks_pooled, shares, 0.0)
    gaps = []
    for row, candidate in enumerate(among):
        widths = np.where(results[row] > 0, pooled.max(axis=0) - shares[row], 0.0)
        at = int(widths.argmax())
        if widths[at] >= _LEAST_GAP - ROUNDING:
            source = int(pooled[:, at].argmax())
            gaps.append(Gap(candidate, shares[row, at], among[source], shares[source, at], at + 1))
    return sorted(gaps, key=lambda gap: gap.share - gap.pooled_share)


@dataclass(frozen=True)
class UnjudgedResults:
    """The reducer that gives the queries and the items of a candidate's results that have no judgment."""

    judgments: Judgments
    candidate: int
    depth: int
    cut_ties: bool

    def reduce(self, block: Block) -> Ints:
        lists = block.lists[self.candidate].top(self.depth, self.cut_ties).top(_MOST_UNJUDGED, cut_ties=True)
        judged, _ = self.judgments.find(block.queries, lists)
        return np.delete([block.queries[lists.owners], lists.codes], judged, axis=1)

    def combine(self, parts: Sequence[Ints]) -> Ints:
        return np.hstack(parts)
