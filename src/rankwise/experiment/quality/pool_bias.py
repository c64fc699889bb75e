"""Judgments that were pooled from one candidate's results, and so count another's new finds as wrong."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.compute.lists import Block
from rankwise.data.arrays import Floats, Ints
from rankwise.experiment.criterion import ROUNDING
from rankwise.experiment.recommendation import Recommendation
from rankwise.experiment.relevance.judgments import Judgments
from rankwise.experiment.standings import Standings

DEEPEST = 100
"""Judgments are seldom pooled from deeper lists."""
_LEAST_JUDGED = 0.95
_LEAST_NOT_RELEVANT = 0.1
_LEAST_GAP = 0.1
# A tie across the cutoff may hold most of the collection.
_MOST_UNJUDGED = 1000


@dataclass(frozen=True)
class Gap:
    """A candidate whose top `depth` is less judged than that of the `pooled` one, with both shares."""

    candidate: int
    share: float
    pooled: int
    pooled_share: float
    depth: int


def find_gaps(counts: Floats, among: Sequence[int]) -> list[Gap]:
    """Returns each under-judged candidate's widest gap, widest first, from their `counts_by_depth`."""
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


def allowing_for_unjudged(
    standings: Standings,
    recommendation: Recommendation,
    regraded: Iterable[tuple[Gap, Standings, Recommendation]],
) -> tuple[Standings, bool, list[Gap]]:
    """Withdraws the verdicts that rest on one-sided judgments.

    `regraded` has each gap with the outcome if its candidate's unjudged results were relevant.
    Returns the new standings, whether the recommendation falls too, and the gaps that changed something.
    """
    differences = list(standings.differences)
    deciding = []
    is_void = False
    for gap, standings_then, recommendation_then in regraded:
        withdrawn = _verdicts_that_turn(standings, standings_then, gap.candidate)
        for at in withdrawn:
            differences[at] = replace(differences[at], quality="undecided", queries_needed=None)
        is_against = recommendation.measure not in (None, standings.paired.candidates[gap.candidate].name)
        holds = recommendation_then.measure == recommendation.measure
        holds &= recommendation_then.shown >= recommendation.shown
        turns = is_against and not holds
        # Without an incumbent, verdicts depend on what is listed first. The recommendation must not.
        is_void |= turns or bool(withdrawn and standings.incumbent is not None)
        if turns or withdrawn:
            deciding.append(gap)
    return replace(standings, differences=differences), is_void, deciding


def _verdicts_that_turn(now: Standings, then: Standings, underjudged: int) -> list[int]:
    """Returns the candidates whose verdict goes against the under-judged one `now`, but not `then`."""
    pairs = [
        (one.quality, other.quality) for one, other in zip(now.differences, then.differences, strict=True)
    ]
    if underjudged != now.baseline:
        return [underjudged] if pairs[underjudged][0] == "worse" != pairs[underjudged][1] else []
    return [
        at
        for at, (quality, later) in enumerate(pairs)
        if quality in ("better", "as_good") and later not in (quality, "better")
    ]
