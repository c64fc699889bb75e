"""Accuracy averaged over sets, with an interval that allows for how it was measured."""

from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Floats, Ints
from rankwise.stats.intervals import Z


@dataclass(frozen=True)
class BalancedAccuracy:
    value: float
    low: float
    high: float


def mean_accuracy(credit: Floats, sets: Ints, groups: Ints) -> BalancedAccuracy:
    """The accuracy with every set weighted equally, and Wilson's 95% interval around it.

    Its sample size counts duplicates as one item, and is then halved: in cross-validation two items can
    each decide the other's answer, which up to doubles the variance. A bootstrap of items misses that.
    """
    weights = 1 / np.bincount(sets)[sets] / len(np.unique(sets))
    value = float(np.mean([credit[sets == one].mean() for one in np.unique(sets)]))
    spread = Z**2 * 2 * np.square(np.bincount(groups, weights)).sum()
    centre = (value + spread / 2) / (1 + spread)
    reach = np.sqrt(spread * value * (1 - value) + spread**2 / 4) / (1 + spread)
    return BalancedAccuracy(
        value, float(np.clip(centre - reach, 0, value)), float(np.clip(centre + reach, value, 1))
    )
