"""What an audit finds, as plain data."""

from dataclasses import dataclass, field
from typing import Any

from rankwise.compute.lists import Lists
from rankwise.engines.store import Settings
from rankwise.experiment.trial import Trial


@dataclass(frozen=True, eq=False)
class Measurement:
    """What one set of search settings finds in one case."""

    settings: Settings
    recall: float
    bound: float
    """What the mean recall reaches, with 95% confidence over all settings that may be tried."""
    degree: float
    short: int
    empty: int
    poor: int
    """Queries with a recall of a half or less."""
    ms_median: float
    ms_p95: float
    n_queries: int
    """Fewer than all, if the settings were given up early."""
    trial: Trial = field(repr=False)
    """Each query's "recall" and "degree", and "n_unknown" for its results that are not among the vectors."""
    lists: Lists = field(repr=False)
    exact: Lists = field(repr=False)
    """The exact top k, with ties broken as `lists` break them."""
    why_unused: str | None = None
    """Set if the engine's planner passed the index by."""
    recall_as_planned: float | None = None
    recall_by_index: float | None = None
    """Both are set where the planner passed by an index that it could be made to use."""
    is_both_ways: bool = False
    """Whether the other numbers are of the lower of those two. The times are always as planned."""
    can_use_index: bool = True

    def to_dict(self) -> dict[str, Any]:
        internal = ("trial", "lists", "exact", "why_unused", "is_both_ways", "can_use_index")
        numbers = {key: value for key, value in vars(self).items() if key not in internal}
        return {**numbers, "index_unused": self.why_unused is not None}


@dataclass(frozen=True)
class Advice:
    settings: Settings | None
    """None if nothing is shown to reach the target, or no index is used."""
    reason: str
    code: str | None


@dataclass(frozen=True, eq=False)
class Case:
    filter: str | None
    n_matching: int
    current: Measurement
    sweep: tuple[Measurement, ...]
    chosen: Measurement | None
    recommendation: Advice

    @property
    def name(self) -> str:
        return self.filter or "no filter"

    def changes(self, trial: Measurement) -> str:
        return changes_between(self.current.settings, trial.settings) or "current"

    def to_dict(self) -> dict[str, Any]:
        return {
            "filter": self.filter,
            "n_matching": self.n_matching,
            "current": self.current.to_dict(),
            "sweep": [trial.to_dict() for trial in self.sweep],
            "recommendation": vars(self.recommendation),
        }


@dataclass(frozen=True)
class SearchQuality:
    """How good one kind of search is by the relevance judgments."""

    search: str
    """exact, current or recommended."""
    metric: str
    mean: float
    bound: float
    """The worst that the difference from exact search may be."""
    verdict: str


def changes_between(before: Settings, after: Settings) -> str:
    return ", ".join(f"{name} = {value}" for name, value in after.items() if value != before[name])
