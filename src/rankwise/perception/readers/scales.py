"""The two rating scales of ITU-R BT.500, and their five grades."""

from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Array, Floats, Ints
from rankwise.errors import InputError

GRADES = ("bad", "poor", "fair", "good", "excellent")
IMPAIRMENTS = (
    "very annoying",
    "annoying",
    "slightly annoying",
    "perceptible, but not annoying",
    "imperceptible",
)
"""The same five grades, where an image is judged against its reference."""


@dataclass(frozen=True)
class Scale:
    bottom: int
    top: int
    steps: tuple[float, ...]
    """Where each grade but the lowest begins."""

    @property
    def name(self) -> str:
        return f"{self.bottom}-{self.top}"

    def holds(self, scores: Floats) -> Array:
        return (scores >= self.bottom) & (scores <= self.top)

    def grades(self, scores: Floats) -> Ints:
        """Positions in GRADES. Scores are rounded, so that rounding error never lowers a grade."""
        return np.searchsorted(self.steps, scores.round(9), side="right")


FIVE = Scale(1, 5, (1.5, 2.5, 3.5, 4.5))
HUNDRED = Scale(0, 100, (20, 40, 60, 80))


def parse_scale(text: object) -> Scale:
    """The scale with this name ("1-5") or this top ("5")."""
    for scale in (FIVE, HUNDRED):
        if str(text).replace("–", "-").replace(" ", "") in (scale.name, str(scale.top)):
            return scale
    # No guess at what was meant: ratings from 1 to 10 fit on 0-100, and would all be graded bad.
    raise InputError(
        f"The scale must be {FIVE.name} or {HUNDRED.name}, not {str(text)!r}. Convert ratings on another "
        "scale to one of those."
    )
