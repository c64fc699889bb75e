"""What one score threshold would return over all queries, and the thresholds that reach a wanted rate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.compute.lists import Lists, offsets_of, spans, tie_edges, ties_around
from rankwise.data.arrays import Floats, Ints
from rankwise.experiment.quality.hits import Hits

_STEPS = 200


@dataclass(frozen=True)
class ScoreBins:
    """Neighbouring ranks in bins, each taken to have one score. A bin never ends inside a tie."""

    scores: Floats
    sizes: Ints
    relevant: Ints


def kept_ranks(longest: int, kept: int) -> Ints | None:
    """At most `kept` ranks: the first ones, then ever further apart, so counts err by a small share."""
    return None if longest <= kept else np.unique(np.geomspace(1, longest, kept).round().astype(np.int64))


def bins_of(lists: Lists, hits: Hits, ranks: Ints | None) -> ScoreBins:
    if ranks is None:
        edges = tie_edges(lists)
    else:
        counts = np.searchsorted(ranks, lists.lengths)
        entries = np.repeat(lists.offsets[:-1], counts) + ranks[spans(np.zeros_like(counts), counts)]
        is_edge = np.zeros(len(lists.scores) + 1, dtype=bool)
        is_edge[np.concatenate([lists.offsets, *ties_around(lists, entries)])] = True
        edges = np.flatnonzero(is_edge)
    homes = np.searchsorted(edges, lists.offsets[hits.owners] + hits.above, side="right") - 1
    return ScoreBins(
        lists.scores[(edges[:-1] + edges[1:]) // 2],
        np.diff(edges).astype(np.int32),
        np.bincount(homes, hits.relevant, len(edges) - 1).astype(np.int32),
    )


@dataclass(frozen=True)
class OperatingPoint:
    """The threshold and its rates are NaN where none reaches what was wanted."""

    measure: str
    target: str
    """precision, recall or fpr."""
    wanted: float
    keep: str
    """Which scores to return: >= for a similarity, <= for a distance."""
    threshold: float
    precision: float
    recall: float
    fpr: float


@dataclass(frozen=True, eq=False)
class Pooled:
    """One point for each threshold, from the strictest on."""

    threshold: Floats
    """In the measure's own terms: the least similarity, or the greatest distance, that is returned."""
    precision: Floats
    recall: Floats
    fpr: Floats

    def take(self, points: Ints) -> "Pooled":
        return Pooled(*(values[points] for values in vars(self).values()))

    def thinned(self) -> "Pooled":
        """The points at which recall or the false-positive rate first reaches each of some even steps."""
        if len(self.threshold) <= 2 * _STEPS:
            return self
        rates = (np.nan_to_num(self.recall), np.nan_to_num(self.fpr))
        points = [np.searchsorted(rate, np.linspace(0, rate[-1], _STEPS + 1)) for rate in rates]
        return self.take(np.unique(np.concatenate([*points, [len(self.threshold) - 1]])))

    def reaching(self, target: str, wanted: float) -> dict[str, float]:
        """The strictest threshold with the wanted recall, or with the most recall at a precision or fpr."""
        rate = getattr(self, target)
        allowed = np.flatnonzero(rate <= wanted if target == "fpr" else rate >= wanted)
        if not len(allowed):
            return dict.fromkeys(vars(self), np.nan)
        point = allowed[0 if target == "recall" else self.recall[allowed].argmax()]
        return {name: float(values[point]) for name, values in vars(self).items()}


def pool(parts: Sequence[ScoreBins], n_relevant: int, n_irrelevant: int, larger_is_closer: bool) -> Pooled:
    """A rate over a count of 0 is NaN."""
    scores = np.concatenate([part.scores for part in parts])
    order = np.argsort(-scores)
    ordered = scores[order]
    stops = np.flatnonzero(ordered != np.append(ordered[1:], -np.inf)) + 1
    returned = offsets_of(np.concatenate([part.sizes for part in parts])[order])[stops]
    found = offsets_of(np.concatenate([part.relevant for part in parts])[order])[stops]
    thresholds = ordered[stops - 1]
    return Pooled(
        threshold=(thresholds if larger_is_closer else -thresholds) + 0.0,
        precision=found / returned,
        recall=found / (n_relevant or np.nan),
        fpr=(returned - found) / (n_irrelevant or np.nan),
    )
