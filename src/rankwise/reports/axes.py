"""An axis: its range and its ticks."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from rankwise.data.arrays import Floats

_PADDING = 0.04
_CHARACTERS_ACROSS_A_PHONE = 46


@dataclass(frozen=True)
class Axis:
    start: float
    """The value at the left or at the bottom. It may be the larger."""
    end: float
    ticks: Mapping[float, str]
    title: str = ""
    log: bool = False

    def fraction(self, values: ArrayLike) -> Floats:
        """From 0 at the start to 1 at the end. NaN for what has no place on the axis."""
        start, end = positions([self.start, self.end], self.log)
        return np.asarray((positions(values, self.log) - start) / (end - start))

    def uncrowded(self) -> "Axis":
        """The axis without ticks whose labels would overlap on a narrow screen. The last tick stays."""
        kept, taken_from = {}, math.inf
        for value, label in sorted(self.ticks.items(), reverse=True):
            centre, half = self.fraction(value) * _CHARACTERS_ACROSS_A_PHONE, (len(label) + 1) / 2
            if centre + half <= taken_from:
                kept[value], taken_from = label, float(centre - half)
        return replace(self, ticks=dict(reversed(kept.items())))


def axis_over(
    parts: Iterable[ArrayLike | None],
    title: str,
    *,
    log: bool = False,
    ticks: Mapping[float, str] | None = None,
    steps: int = 5,
) -> Axis:
    """An axis that holds every finite value of `parts`, with at most about `steps` steps between ticks."""
    values = np.concatenate([[], *(positions(part, log).ravel() for part in parts if part is not None)])
    values = values[~np.isnan(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if math.isclose(low, high):
        spread = abs(low) / 10 or 0.5
        low, high = low - spread, high + spread
    low, high = low - _PADDING * (high - low), high + _PADDING * (high - low)
    if log:
        low, high = 10**low, 10**high
    if ticks is None:
        ticks = {tick: number_label(tick) for tick in _round_values(low, high, log, steps)}
    return Axis(low, high, {tick: label for tick, label in ticks.items() if low <= tick <= high}, title, log)


def positions(values: Any, log: bool = False) -> Floats:
    """The values or their logarithms, with NaN for what has no place on an axis."""
    with np.errstate(all="ignore"):
        scaled = np.log10(np.asarray(values, dtype=float)) if log else np.asarray(values, dtype=float)
    return np.where(np.isfinite(scaled), scaled, np.nan)


def _round_values(low: float, high: float, log: bool, steps: int) -> list[float]:
    if log and high / low > 8:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        return [
            digit * 10.0**power for power in powers for digit in ((1,) if high / low > 300 else (1, 2, 5))
        ]
    locator = MaxNLocator(steps + 1, steps=[1, 2, 5, 10])
    return [float(tick) for tick in locator.tick_values(low, high)]


def number_label(value: float, digits: int = 10) -> str:
    return format(value, f"z,.{digits}g").replace("-", "−")
