"""What the baseline's score threshold becomes under each candidate, over all pairs of query and item.

A first pass counts the baseline's pairs and brackets each matching one. A second holds only the scores
within the brackets, so the result is exact and the pairs are never all in memory.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.compute.lists import Block, Lists
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.errors import InputError
from rankwise.experiment.experiment import Experiment
from rankwise.reports.tables import Table
from rankwise.wording import as_option, counted, listed, listed_with, percent

_EQUIVALENT_FROM = 0.9
_RANK_RATIO = 1.1
_MOST_IN_A_SENTENCE = 3


@dataclass(frozen=True)
class Cutoff:
    measure: str
    threshold: float | None
    """In its own scores. None if its lists hold fewer pairs than the baseline passes."""
    kept: float | None
    """The share of the baseline's pairs that it passes too."""
    passed: int | None = None
    """How many pairs it passes: as near to the baseline's number as ties allow."""
    changed: int | None = None
    """The pairs that only one of the two passes."""
    equivalent: bool = False


@dataclass(frozen=True)
class Cutoffs:
    candidates: Sequence[Candidate]
    baseline: int
    each: Sequence[Cutoff]

    @property
    def sentence(self) -> str:
        own = self.each[self.baseline]
        others = [at for at, one in enumerate(self.candidates) if at != self.baseline and not one.is_random]
        like = [self._rule(at) for at in others if self.each[at].equivalent]
        unlike = [self.each[at].measure for at in others if not self.each[at].equivalent]
        parts = [f"{self._rule(self.baseline)} passes {counted(own.passed or 0, 'pair')} of query and item."]
        if like:
            subject = listed_with(like, "passes", "pass", _MOST_IN_A_SENTENCE)
            parts.append(f"{subject} at least {percent(_EQUIVALENT_FROM)} of those pairs.")
        if unlike:
            parts.append(f"No score threshold is equivalent under {listed(unlike, _MOST_IN_A_SENTENCE)}.")
        return " ".join(parts)

    @property
    def table(self) -> Table:
        short = [one.name for one in self.candidates if not one.ranks_every_item]
        return Table(
            name="cutoffs",
            title=f"Score thresholds that match {self._rule(self.baseline)}",
            columns=["measure", "threshold", "kept", "changed", "equivalent"],
            rows=[
                [one.measure, one.threshold, one.kept, one.changed, "yes" if one.equivalent else "no"]
                for one in self.each
            ],
            formats={"threshold": ".6g", "kept": ".3f"},
            caption="Each passes as many pairs as the baseline's, as far as ties allow. Kept: the share of "
            f"those that it passes too; equivalent from {percent(_EQUIVALENT_FROM)}. Changed: the pairs that "
            "change sides." + (f" Only listed pairs count for {listed(short, 3)}." if short else ""),
        )

    def _rule(self, at: int) -> str:
        sign = "≥" if self.candidates[at].larger_is_closer else "≤"
        return f"{self.each[at].measure} {sign} {self.each[at].threshold:.6g}"


def match_cutoffs(experiment: Experiment, cutoff: float, cut_ties: bool) -> Cutoffs:
    candidates = experiment.candidates
    baseline = experiment.baseline
    signs = [1 if each.larger_is_closer else -1 for each in candidates]
    least = signs[baseline] * cutoff
    ranks = _spaced_ranks(len(experiment.dataset.item_ids))
    sketcher = _Sketcher(baseline, least, ranks)
    wanted, sketches = experiment.run(sketcher, cut_ties=cut_ties)[sketcher]
    if not wanted:
        best = signs[baseline] * sketches[baseline].max()
        raise InputError(
            f"No pair passes {as_option('cutoff', '')}{cutoff:g}: "
            f"the best score under {candidates[baseline].name} is {best:.6g}."
        )
    brackets = [_bracket(sketch, ranks, wanted) for sketch in sketches]
    tallier = _Tallier(baseline, least, brackets)
    tallies = experiment.run(tallier, cut_ties=cut_ties)[tallier]
    each = [
        _matching(one.name, sign, tally, wanted)
        for one, sign, tally in zip(candidates, signs, tallies, strict=True)
    ]
    each[baseline] = Cutoff(candidates[baseline].name, cutoff, 1.0, wanted, 0, equivalent=True)
    return Cutoffs(candidates, baseline, each)


def _spaced_ranks(longest: int) -> Ints:
    """Returns ranks from 1, so close that the last one within any top n is at least n / _RANK_RATIO."""
    ranks = [1]
    while (following := math.floor(ranks[-1] * _RANK_RATIO) + 1) <= longest:
        ranks.append(following)
    return np.array(ranks)


@dataclass(frozen=True)
class _Sketcher:
    """Gives the number of the baseline's pairs, and each candidate's scores as queries × `ranks`."""

    baseline: int
    least: float
    ranks: Ints
    depth = None

    def reduce(self, block: Block) -> tuple[int, list[Floats]]:
        sketches = []
        for lists in block.lists:
            sketch = np.full((len(lists), len(self.ranks)), -np.inf)
            within = self.ranks <= lists.lengths[:, None]
            sketch[within] = lists.scores[(lists.offsets[:-1, None] + self.ranks - 1)[within]]
            sketches.append(sketch)
        return int(np.count_nonzero(block.lists[self.baseline].scores >= self.least)), sketches

    def combine(self, parts: Sequence[tuple[int, list[Floats]]]) -> tuple[int, list[Floats]]:
        counts, sketches = zip(*parts, strict=True)
        return sum(counts), [np.concatenate(each) for each in zip(*sketches, strict=True)]


def _bracket(sketch: Floats, ranks: Ints, wanted: int) -> tuple[float, float]:
    """Two scores between which the `wanted`-th best of all lies."""
    order = np.argsort(-sketch, axis=None)
    surely = np.cumsum(np.diff(ranks, prepend=0)[order % len(ranks)])
    scores = np.append(sketch.ravel()[order], -np.inf)
    low, high = scores[np.searchsorted(surely, [wanted, math.floor(wanted / _RANK_RATIO)])]
    return float(low), float(high)


@dataclass(frozen=True)
class _Tallier:
    """Gives three rows for each candidate: its distinct scores, best first; how many pairs have each; and
    how many of those the baseline passes. Scores above the bracket are merged into the least of them.
    """

    baseline: int
    least: float
    brackets: Sequence[tuple[float, float]]
    depth = None

    def reduce(self, block: Block) -> list[Floats]:
        base = block.lists[self.baseline]
        passing = _pairs(base.where(base.scores >= self.least))
        tallies = []
        for whole, (low, high) in zip(block.lists, self.brackets, strict=True):
            lists = whole.where(whole.scores >= low)
            entries = np.array([lists.scores, np.ones(len(lists.codes)), np.isin(_pairs(lists), passing)])
            tallies.append(_tallied(entries, high))
        return tallies

    def combine(self, parts: Sequence[list[Floats]]) -> list[Floats]:
        by_candidate = zip(zip(*parts, strict=True), self.brackets, strict=True)
        return [_tallied(np.hstack(each), high) for each, (_, high) in by_candidate]


def _pairs(lists: Lists) -> Ints:
    return lists.owners.astype(np.int64) << 32 | lists.codes


def _tallied(entries: Floats, high: float) -> Floats:
    scores, *counts = entries
    scores = np.minimum(scores, scores[scores > high].min(initial=np.inf))
    negated, places = np.unique(-scores, return_inverse=True)
    return np.array([-negated, *(np.bincount(places, each, len(negated)) for each in counts)])


def _matching(name: str, sign: int, tally: Floats, wanted: int) -> Cutoff:
    passed, shared = np.cumsum(tally[1:], axis=1).astype(np.int64)
    if not len(passed) or passed[-1] < wanted:
        return Cutoff(name, None, None)
    at = int(np.abs(passed - wanted).argmin())
    count = int(passed[at])
    both = int(shared[at])
    # A wide tie could keep the baseline's pairs only by passing many others.
    equivalent = both >= _EQUIVALENT_FROM * max(wanted, count)
    return Cutoff(
        name, sign * float(tally[0, at]) + 0.0, both / wanted, count, wanted + count - 2 * both, equivalent
    )
