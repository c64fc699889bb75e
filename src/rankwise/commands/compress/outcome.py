"""All that `compress` finds."""

from dataclasses import dataclass

from rankwise.data.candidate import Cost


@dataclass(frozen=True, kw_only=True)
class Graded:
    """A form, alone or at one rescoring depth."""

    name: str
    cost: Cost
    fixed_bytes: int
    recall: float
    bound: float
    degree: float
    safe: bool
    quality: float | None = None
    """With ground truth: its mean of the metric."""
    quality_bound: float | None = None
    """The worst that its difference from exact search may be."""


@dataclass(frozen=True)
class Skipped:
    name: str
    reason: str
    bytes: int | None = None
    """Known if it had a pilot, as are the estimates."""
    estimated_recall: float | None = None
    estimated_recall_rescored: float | None = None
    """At the deepest rescoring."""


@dataclass(frozen=True)
class TrendPoint:
    n_items: int
    recall: float


@dataclass(frozen=True, kw_only=True)
class Answer:
    measure: str | None
    """None when no form is shown to be safe."""
    reason: str
    """Whole sentences, to follow "Take NAME."."""
    code: str | None = None
    memory_bytes: int | None = None
    """For the whole collection, as is `disk_bytes`."""
    disk_bytes: int | None = None
    trend: tuple[TrendPoint, ...] = ()
