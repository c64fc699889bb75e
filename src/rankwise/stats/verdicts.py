"""The two axes on which a candidate is held against the baseline, and which candidate to take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rankwise.data.candidate import Candidate
from rankwise.wording import counted

# A mean of exact fractions can miss a threshold that it equals on paper by a few last bits.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Verdict:
    measure: str
    agreement: str | None
    """same, different or undecided; None where there is no degree."""
    quality: str | None
    """better, as_good, worse or undecided; None without ground truth."""
    bytes: int | None


@dataclass(frozen=True)
class Recommendation:
    measure: str | None
    """None when nothing but a random order is left to take."""
    reason: str
    """Whole sentences, to follow "Take NAME."."""


NOTHING_TO_TAKE = Recommendation(None, "A random order is never recommended, and there is nothing else.")


def agreement_verdict(low: float, high: float, threshold: float) -> str | None:
    """From the interval of the degree with the baseline."""
    if math.isnan(low) or math.isnan(high):
        return None
    if low >= threshold - ROUNDING:
        return "same"
    return "different" if high < threshold - ROUNDING else "undecided"


def cheapest(candidates: Sequence[Candidate], among: Sequence[int]) -> int:
    """The one of `among` with the fewest bytes a vector; of equals, the first in `among`."""
    return min(among, key=lambda index: candidates[index].cost.order)


def saving(chosen: Candidate, other: Candidate) -> str:
    """ "384 bytes a vector instead of 1,536"."""
    instead = f" instead of {other.cost.bytes:,}" if other.cost.bytes else ""
    originals = " (the original vectors are kept too, for rescoring)" if chosen.cost.rescored else ""
    return f"{counted(chosen.cost.bytes or 0, 'byte')} a vector{instead}{originals}"


def recommend_by_agreement(
    candidates: Sequence[Candidate], verdicts: Sequence[Verdict], baseline: int
) -> Recommendation:
    """The cheapest candidate that is the same as the one at index `baseline`."""
    same = [baseline, *(index for index, verdict in enumerate(verdicts) if verdict.agreement == "same")]
    eligible = [index for index in same if not candidates[index].is_random]
    if not eligible:
        return Recommendation(
            None, "The baseline is a random order, so agreeing with it means nothing. Name another baseline."
        )
    chosen, base = candidates[cheapest(candidates, eligible)], candidates[baseline]
    if chosen is base:
        reason = "It is the baseline" + (
            ", and nothing cheaper gives the same results" if base.cost.bytes else ""
        )
    else:
        reason = f"It gives the same results as {base.name} with {saving(chosen, base)}"
    return Recommendation(chosen.name, f"{reason}. Without ground truth there is no evidence on quality.")
