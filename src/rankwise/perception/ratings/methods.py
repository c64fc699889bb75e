"""The four ways from raw ratings to opinion scores.

An observer's repeats of a stimulus are averaged first. They are not independent opinions, so counting each
would narrow the intervals, and give more say to whoever saw a stimulus more often.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rankwise.data.arrays import Floats, Ints
from rankwise.perception.readers.ratings import Panel
from rankwise.perception.statistics import ROUNDING, mean_by

_MOST_ROUNDS = 2_000
_REVERSED_CORRELATION = -0.5

Flags = NDArray[np.bool_]


class Votes:
    """Each observer's mean rating of each stimulus that they rated."""

    def __init__(self, panel: Panel) -> None:
        self.n_stimuli = len(panel.stimuli)
        self.n_observers = len(panel.observers)
        pairs, self.of_rating = np.unique(
            panel.observer * self.n_stimuli + panel.stimulus, return_inverse=True
        )
        self.observer, self.stimulus = np.divmod(pairs, self.n_stimuli)
        self.score = mean_by(self.of_rating, panel.score, len(pairs))
        self._scatter = mean_by(self.of_rating, (panel.score - self.score[self.of_rating]) ** 2, len(pairs))
        self.means = self.by_stimulus(self.score)

    def by_stimulus(self, values: Floats, weights: Floats | None = None) -> Floats:
        return mean_by(self.stimulus, values, self.n_stimuli, weights)

    def weights_without(self, observers: Flags | None) -> Floats | None:
        return None if observers is None else (~observers[self.observer]).astype(np.float64)

    def bias(self, scores: Floats) -> Floats:
        """Each observer's mean difference from the stimuli's scores."""
        return mean_by(self.observer, self.score - scores[self.stimulus], self.n_observers)

    def inconsistency(self, scores: Floats, bias: Floats) -> Floats:
        """Each observer's standard deviation around score plus bias, repeats included."""
        residuals = self.score - scores[self.stimulus] - bias[self.observer]
        deviation = np.sqrt(mean_by(self.observer, residuals**2 + self._scatter, self.n_observers))
        return np.where(deviation < ROUNDING, 0.0, deviation)


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """One method's scores of the stimuli, and its figures for the observers."""

    score: Floats
    deviation: Floats
    counted: Ints
    """The observers behind each score."""
    bias: Floats
    inconsistency: Floats
    floor: float = 0.0
    converged: bool = True


def plain_mean(votes: Votes, left_out: Flags | None = None) -> Estimate:
    """The mean over observers (`mos`), or over those not `left_out` (`bt500`)."""
    weights = votes.weights_without(left_out)
    bias = votes.bias(votes.means)
    return _estimate(votes, votes.score, weights, bias, votes.inconsistency(votes.means, bias))


def bias_removed(votes: Votes, left_out: Flags | None = None) -> Estimate:
    """The mean once each observer's bias is subtracted (`p913`), over those not `left_out`."""
    weights = votes.weights_without(left_out)
    bias = votes.bias(votes.means)
    unbiased = votes.score - bias[votes.observer]
    return _estimate(votes, unbiased, weights, bias, votes.inconsistency(votes.by_stimulus(unbiased), bias))


def consistency_weighted(votes: Votes) -> Estimate:
    """The mean without bias, each observer weighing 1/inconsistency² (`p910`).

    Inconsistencies have a floor, or one observer of a small panel would end with all the weight.
    """
    start = bias_removed(votes)
    floor = float(np.median(start.inconsistency)) / 2
    scores = votes.means
    bias = start.bias
    converged = False
    for _ in range(_MOST_ROUNDS):
        inconsistency = np.maximum(votes.inconsistency(scores, bias), floor)
        weights = (inconsistency**-2)[votes.observer] if floor else None
        unbiased = votes.score - bias[votes.observer]
        previous = scores
        scores = votes.by_stimulus(unbiased, weights)
        bias = votes.bias(scores)
        if converged := bool(np.abs(scores - previous).max() < ROUNDING):
            break
    # The last round's own scores: taking off the new biases would put them a round ahead of the observers.
    shift = bias.mean()
    estimate = _estimate(votes, unbiased + shift, weights, bias - shift, inconsistency)
    return replace(estimate, floor=floor, converged=converged)


def screen(panel: Panel) -> Flags:
    """A mask of the observers whom BT.500 rejects: they stray far from the panel, often, on both sides."""

    def mean(values: Floats) -> Floats:
        return mean_by(panel.stimulus, values, len(panel.stimuli))[panel.stimulus]

    def count(flags: Flags) -> Ints:
        return np.bincount(panel.observer[flags], minlength=len(panel.observers))

    offsets = panel.score - mean(panel.score)
    variance = mean(offsets**2)
    n = np.bincount(panel.stimulus)[panel.stimulus]
    disputed = variance > ROUNDING**2
    with np.errstate(invalid="ignore", divide="ignore"):
        normal = np.abs(mean(offsets**4) / variance**2 - 3) <= 1 + ROUNDING
        reach = np.where(normal, 2, np.sqrt(20)) * np.sqrt(variance * n / (n - 1))
    far = disputed & (np.abs(offsets) >= reach * (1 - ROUNDING))
    above = count(far & (offsets > 0))
    below = count(far & (offsets < 0))
    often = 20 * (above + below) > np.bincount(panel.observer)
    on_both_sides = 10 * np.abs(above - below) < 3 * (above + below)
    erratic: Flags = often & on_both_sides
    return erratic


def screen_without_bias(panel: Panel, votes: Votes) -> Flags:
    return screen(replace(panel, score=panel.score - votes.bias(votes.means)[panel.observer]))


def reversed_observers(votes: Votes) -> Flags:
    """A mask of the observers whose votes fall as the panel's rise, which the screening can miss.

    The panel's mean includes their own vote: among three, the mean of the other two would be flat for both
    sound observers.
    """

    def mean(values: Floats) -> Floats:
        return mean_by(votes.observer, values, votes.n_observers)

    own, panel = (
        values - mean(values)[votes.observer] for values in (votes.score, votes.means[votes.stimulus])
    )
    spread = np.sqrt(mean(own**2) * mean(panel**2))
    opposed: Flags = (spread > ROUNDING) & (mean(own * panel) < _REVERSED_CORRELATION * spread)
    return opposed & (np.bincount(votes.observer) > 2) & (votes.n_observers > 2)


def _estimate(
    votes: Votes, values: Floats, weights: Floats | None, bias: Floats, inconsistency: Floats
) -> Estimate:
    score = votes.by_stimulus(values, weights)
    counting = votes.stimulus if weights is None else votes.stimulus[weights > 0]
    counted = np.bincount(counting, minlength=votes.n_stimuli)
    variance = votes.by_stimulus((values - score[votes.stimulus]) ** 2, weights)
    deviation = np.sqrt(variance * counted / np.where(counted > 1, counted - 1, np.nan))
    return Estimate(score=score, deviation=deviation, counted=counted, bias=bias, inconsistency=inconsistency)
