"""Precision-recall and ROC curves: by query, averaged, and pooled over one score threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.commands.evaluate.pooled import OperatingPoint, Pooled, ScoreBins, bins_of, pool
from rankwise.compute.lists import Lists
from rankwise.compute.request import Block
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.experiment.quality.formulas import r_precision
from rankwise.experiment.quality.hits import HitFinder, Hits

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
    """No threshold splits a tie, so the curve has a point at the end of each."""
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
