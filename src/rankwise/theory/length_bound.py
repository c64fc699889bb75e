"""A lower bound on a measure's degree with cosine, from the items' shortest and longest length.

dot, l2 and npoly rise with the cosine, and otherwise depend only on lengths. So an item's score lies in an
interval that its cosine sets, and two items can swap or tie only if their intervals meet. The share of such
pairs bounds the discordance of whole lists.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.data.arrays import Floats
from rankwise.measures import bases
from rankwise.measures.pairs import lengths_of
from rankwise.measures.scoring import Fitted
from rankwise.theory.evidence import is_constant
from rankwise.theory.proofs import Quantity

_WIDEST_RATIO = 1_000.0
_HALVINGS = 14
_ROUNDING = 1e-12


def differs_by_length(fitted: Fitted, cosine: Fitted) -> bool:
    """Whether `cosine` has cosine's order, and only the items' lengths can make `fitted` differ."""
    for one in (fitted, cosine):
        # A link that folds or underflows makes swaps and ties of its own.
        if one.measure.row is None or one.row.median_sigma or one.row.folds_at(one.values) is not None:
            return False
    offset = fitted.values.get("offset") or 1.0
    family = Quantity(bases.DOT), Quantity(bases.SQUARED_L2), Quantity(bases.COSINE, offset)
    return (
        Quantity.of(cosine.measure) == Quantity(bases.COSINE, 0.0) and Quantity.of(fitted.measure) in family
    )


@dataclass(frozen=True, kw_only=True)
class LengthBound:
    degree: float
    """The least that whole lists of the sample can have."""
    ratio: float
    """Of the longest item to the shortest."""
    threshold: float
    ratio_allowed: float | None
    """The largest ratio, about the same geometric middle, that keeps the bound at the threshold."""

    def sentence(self, name: str, cosine: str) -> str:
        least = np.floor(self.degree * 1000) / 1000
        spread = f"The longest item is {self.ratio:.4g} times the shortest"
        follows = (
            f"so {name} and {cosine} have a degree of at least {least:g} on a sample's whole lists"
            if least > 0
            else "which allows any degree"
        )
        text = f"{spread}, {follows}."
        if self.ratio_allowed is None or least >= self.threshold:
            return text
        return (
            f"{text} Within {self.ratio_allowed:.4g} times, a degree of {self.threshold:g} would be certain."
        )


@dataclass(frozen=True, eq=False)
class Directions:
    """The cosines between sampled queries and items, with the queries' lengths."""

    query_lengths: Floats
    cosines: Sequence[Floats]
    """For each query, in rising order."""

    @classmethod
    def of(cls, queries: Floats, cosines: Floats) -> "Directions":
        """The directions from a queries × items matrix of cosines, in which NaN leaves a pair out."""
        return cls(lengths_of(queries), [np.sort(row[~np.isnan(row)]) for row in cosines])

    def without_the_query(self) -> "Directions":
        """These directions without each query's cosine of 1 with itself."""
        return replace(self, cosines=[row[:-1] if row[-1] > 1 - _ROUNDING else row for row in self.cosines])

    def bound(self, fitted: Fitted, lengths: Floats, threshold: float) -> LengthBound | None:
        """The least degree that the `lengths` allow. None without a pair, or for equal or extreme lengths."""
        both = np.append(lengths, self.query_lengths)
        if (
            is_constant(lengths)
            or not 1e-50 < both.min() <= both.max() < 1e50
            or min(map(len, self.cosines)) < 2
        ):
            return None
        shortest = float(lengths.min())
        longest = float(lengths.max())
        middle = np.sqrt(shortest * longest)

        def holds(spread: float) -> bool:
            root = np.sqrt(1 + spread)
            return self.least_degree(fitted, middle / root, middle * root) >= threshold

        refused = _WIDEST_RATIO - 1
        allowed = refused if holds(refused) else 1e-6
        is_reachable = holds(allowed)
        for _ in range(_HALVINGS if allowed < refused else 0):
            between = float(np.sqrt(allowed * refused))
            allowed, refused = (between, refused) if holds(between) else (allowed, between)
        return LengthBound(
            degree=self.least_degree(fitted, shortest, longest),
            ratio=longest / shortest,
            threshold=threshold,
            ratio_allowed=1 + allowed if is_reachable else None,
        )

    def least_degree(self, fitted: Fitted, shortest: float, longest: float) -> float:
        shares = []
        for length, cosines in zip(self.query_lengths, self.cosines, strict=True):
            along = length * cosines
            # l2 and npoly peak where the item's length is the query's projection on it; dot has no peak.
            tried = [_closeness(fitted, along, r) for r in (shortest, longest, along.clip(shortest, longest))]
            low = np.min(tried, axis=0)
            high = np.maximum.accumulate(np.max(tried, axis=0))
            surely_below = np.searchsorted(high, low - _ROUNDING * np.abs(high).max())
            shares.append(surely_below.sum() / (len(along) * (len(along) - 1) / 2))
        return float(np.mean(shares))


def _closeness(fitted: Fitted, along: Floats, length: Floats | float) -> Floats:
    """A score in the measure's order for items of this `length`. `along` is the query's length × cosine."""
    if fitted.row.base is bases.DOT:
        return along * length
    if fitted.row.base is bases.SQUARED_L2:
        return (2 * along - length) * length
    offset: float = fitted.values["offset"]
    return (along * length + offset) / np.sqrt(length * length + offset)
