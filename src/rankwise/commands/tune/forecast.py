"""From one index's sweeps on nested samples to what it will need on a larger collection.

A larger collection shifts the curve of recall against breadth to the right, by about a power of its size.
Lossy codes also lower its ceiling, by about a fixed amount for each doubling.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.commands.tune.trials import Sweep
from rankwise.engines.builders.builder import Recipe
from rankwise.experiment.criterion import ROUNDING

MOST_GROWTH = 100
# The power itself rises with the size. These margins come from back-tests on a tenth of real collections.
_MARGIN_OF_POWER = 1.1
_LEAST_POWER_OF_LISTS = 0.12
# Samples can hide a graph's growth: while a cluster is smaller than the search, more items cost nothing.
_LEAST_POWER_OF_GRAPH = 0.5
_MOST_POWER = 0.8
_MARGIN_OF_CEILING = 1.25
_HIGHEST_LEVEL = 0.99
_POWERS_OF_BUILD_TIME = 1.1, 1.4


@dataclass(frozen=True)
class Growth:
    """What changes from the largest sample to the whole collection."""

    breadth: float = 1.0
    """The factor on the breadth that gives the same share of the ceiling."""
    ceiling: float = 1.0
    """The factor on the recall at any breadth."""


def growth_of(sweeps: Sequence[Sweep], n_items: int, target: float) -> Growth:
    """Returns the growth to `n_items`, from sweeps of one index on ascending samples."""
    *smaller, largest = sweeps
    ratio = n_items / largest.recipe.n_items
    if ratio == 1 or largest.recipe.is_exact:
        return Growth()
    spans = [math.log(largest.recipe.n_items / each.recipe.n_items) for each in smaller]
    losses = [(each.ceiling - largest.ceiling) / span for each, span in zip(smaller, spans, strict=True)]
    lost = _MARGIN_OF_CEILING * max([0, *losses]) * math.log(ratio)
    ceiling = max(0.0, 1 - lost / max(largest.ceiling, ROUNDING))
    share = min(target / max(ceiling * largest.ceiling, ROUNDING), _HIGHEST_LEVEL)
    powers = [
        math.log(shift) / span
        for each, span in zip(smaller, spans, strict=True)
        if (shift := _shift(each, largest, share))
    ]
    least = _LEAST_POWER_OF_LISTS if largest.recipe.n_lists and powers else _LEAST_POWER_OF_GRAPH
    power = np.clip(_MARGIN_OF_POWER * max(powers, default=0), least, _MOST_POWER)
    return Growth(float(ratio**power), ceiling)


def _shift(small: Sweep, large: Sweep, share: float) -> float | None:
    """Returns how many times the breadth the larger sample needs for this share of its ceiling, if both reach
    it.
    """
    # The small sample may exceed that share at its least breadth, where nothing shows how much less would do.
    at_least = next(iter(small.pilot.values())) / max(small.ceiling, ROUNDING)
    share = min(max(share, at_least), _HIGHEST_LEVEL + 0.005)
    before, after = (each.breadth_for(share * each.ceiling) for each in (small, large))
    return after / before if before and after else None


def milliseconds_at(sweep: Sweep, whole: Recipe, breadth: float) -> float:
    """Returns the time of a query on the whole collection, from the sample's times against work."""
    if whole.n_items == sweep.recipe.n_items and breadth in sweep.times:
        return sweep.times[round(breadth)]
    (least, first), (most, last) = min(sweep.times.items()), max(sweep.times.items())
    low, high = sweep.recipe.work(least), sweep.recipe.work(most)
    # What a query costs whatever its work, such as a round trip.
    overhead = (
        float(np.clip(first - low * (last - first) / (high - low), 0, 0.9 * min(first, last)))
        if high > low
        else 0.0
    )
    return overhead + (last - overhead) * whole.work(breadth) / high


def bytes_at(recipe: Recipe, measured: int, whole: Recipe) -> int:
    if whole.n_items == recipe.n_items:
        return measured
    return round(whole.fixed_bytes + max(0, measured - recipe.fixed_bytes) * whole.n_items / recipe.n_items)


def build_seconds_at(seconds: Mapping[int, float], n_items: int) -> float:
    """Returns the time of a build on so many items, from those on the samples, by their sizes."""
    *smaller, largest = sorted(seconds)
    power = (
        math.log(seconds[largest] / seconds[smaller[-1]]) / math.log(largest / smaller[-1]) if smaller else 1
    )
    return float(seconds[largest] * (n_items / largest) ** np.clip(power, *_POWERS_OF_BUILD_TIME))
