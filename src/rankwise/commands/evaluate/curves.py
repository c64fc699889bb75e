"""Precision-recall and ROC curves: by query, averaged, and pooled over one score threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.compute.lists import Block, Lists, offsets_of, spans, tie_edges, ties_around
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.experiment.quality.conclusion import Quality
from rankwise.experiment.relevance.hits import HitFinder, Hits
from rankwise.experiment.relevance.metrics import r_precision

_POOLED_STEPS = 200


@dataclass(frozen=True)
class ScoreBins:
    """Neighbouring ranks in bins, each taken to have one score. A bin never ends inside a tie."""

    scores: Floats
    sizes: Ints
    relevant: Ints


def kept_ranks(longest: int, kept: int) -> Ints | None:
    """Returns at most `kept` ranks, spaced geometrically so that counts err little; None if all fit."""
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
        if len(self.threshold) <= 2 * _POOLED_STEPS:
            return self
        rates = (np.nan_to_num(self.recall), np.nan_to_num(self.fpr))
        points = [np.searchsorted(rate, np.linspace(0, rate[-1], _POOLED_STEPS + 1)) for rate in rates]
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


_STEPS = 100
LEVELS = np.arange(_STEPS + 1) / _STEPS
"""The recalls, and the false-positive rates, at which each query's curves are read."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Curves:
    """One candidate's curves over some queries."""

    candidate: Candidate
    queries: Ints
    precisions: Floats
    """Queries × levels: the best precision at that recall or more."""
    true_positive_rates: Floats | None
    """Queries × levels, NaN for a query without both kinds of item. None unless the lists are whole."""
    break_even: Floats
    """Each query's R-precision, where precision equals recall. NaN if the curves are not traced so deep."""
    bins: Sequence[ScoreBins]
    n_relevant: int
    n_irrelevant: int

    @property
    def precision(self) -> Floats:
        return np.asarray(self.precisions.mean(axis=0))

    @property
    def true_positive_rate(self) -> Floats | None:
        rates = self.true_positive_rates
        return None if rates is None or np.isnan(rates).all() else np.nanmean(rates, axis=0)

    @cached_property
    def pooled(self) -> Pooled:
        n_irrelevant = 0 if self.true_positive_rates is None else self.n_irrelevant
        return pool(self.bins, self.n_relevant, n_irrelevant, self.candidate.larger_is_closer)


@dataclass(frozen=True, kw_only=True, eq=False)
class CurveSet:
    each: Sequence[Curves]
    """In the order of the measures."""
    query_ids: Sequence[str]
    depth: int | None
    pooled_exactly: bool
    wanted: Mapping[str, float]
    """The precision, recall or fpr for which thresholds were asked."""

    @property
    def operating_points(self) -> list[OperatingPoint]:
        return [
            OperatingPoint(
                measure=curves.candidate.name,
                target=target,
                wanted=wanted,
                keep=">=" if curves.candidate.larger_is_closer else "<=",
                **curves.pooled.reaching(target, wanted),
            )
            for target, wanted in self.wanted.items()
            for curves in self.each
        ]


@dataclass(frozen=True, kw_only=True)
class CurveTracer:
    """The reducer that keeps curves for the `chosen` queries."""

    finder: HitFinder
    candidates: Sequence[Candidate]
    chosen: Array
    depth: int | None
    ties: str
    cut_ties: bool
    ranks: Ints | None
    """For pooling long lists: the ranks at which counts are kept. None keeps every rank."""

    def reduce(self, block: Block) -> list[Curves]:
        rows = np.flatnonzero(self.chosen[block.queries])
        if not len(rows):
            return []
        tops = (lists.top(self.depth, self.cut_ties) for lists in block.lists)
        return [
            self._trace(
                candidate, block.queries[rows], lists if len(rows) == len(lists) else lists.select(rows)
            )
            for candidate, lists in zip(self.candidates, tops, strict=True)
        ]

    def combine(self, parts: Sequence[list[Curves]]) -> list[Curves]:
        return [_joined(pieces) for pieces in zip(*filter(None, parts), strict=True)]

    def _trace(self, candidate: Candidate, queries: Ints, lists: Lists) -> Curves:
        hits = self.finder.hits(queries, lists, self.ties).capped
        are_whole = candidate.ranks_every_item and not self.depth
        return Curves(
            candidate=candidate,
            queries=queries,
            precisions=_precisions(hits),
            true_positive_rates=_true_positive_rates(hits) if are_whole else None,
            break_even=np.where(hits.n_relevant > (self.depth or np.inf), np.nan, r_precision(hits)),
            bins=[bins_of(lists, hits, self.ranks)],
            n_relevant=int(hits.n_relevant.sum()),
            n_irrelevant=int(hits.n_irrelevant.sum()),
        )


def _joined(pieces: Sequence[Curves]) -> Curves:
    rates = [piece.true_positive_rates for piece in pieces if piece.true_positive_rates is not None]
    return Curves(
        candidate=pieces[0].candidate,
        queries=np.concatenate([piece.queries for piece in pieces]),
        precisions=np.concatenate([piece.precisions for piece in pieces]),
        true_positive_rates=np.concatenate(rates) if rates else None,
        break_even=np.concatenate([piece.break_even for piece in pieces]),
        bins=[bins for piece in pieces for bins in piece.bins],
        n_relevant=sum(piece.n_relevant for piece in pieces),
        n_irrelevant=sum(piece.n_irrelevant for piece in pieces),
    )


def _precisions(hits: Hits) -> Floats:
    """Returns each query's interpolated precision at the recall LEVELS. No threshold splits a tie."""
    found = hits.relevant_above + hits.relevant
    # In whole numbers, since 3/10 reaches the recall 0.3 whatever float64 makes of the two.
    levels = found * _STEPS // np.maximum(hits.n_relevant, 1)[hits.owners]
    best = np.zeros(len(hits.queries) * len(LEVELS))
    np.maximum.at(best, hits.owners * len(LEVELS) + levels, found / (hits.above + hits.sizes))
    return np.maximum.accumulate(best.reshape(-1, len(LEVELS))[:, ::-1], axis=1)[:, ::-1]


def _true_positive_rates(hits: Hits) -> Floats:
    """The curve is flat between ties, and one straight piece across each."""
    irrelevant_above = hits.above - hits.relevant_above
    false = np.column_stack([irrelevant_above, irrelevant_above + hits.sizes - hits.relevant])
    true = np.column_stack([hits.relevant_above, hits.relevant_above + hits.relevant])
    rates = np.full((len(hits.queries), len(LEVELS)), np.nan)
    for row in np.flatnonzero((hits.n_relevant > 0) & (hits.n_irrelevant > 0)):
        ties = slice(hits.offsets[row], hits.offsets[row + 1])
        wanted = np.arange(_STEPS + 1) * hits.n_irrelevant[row] / _STEPS
        rates[row] = (
            np.interp(wanted, np.append(0, false[ties]), np.append(0, true[ties])) / hits.n_relevant[row]
        )
    return rates


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class QualityAndCurves(Quality):
    """All that an evaluation's tables and charts show."""

    curves: CurveSet
    shows_per_query: bool
