"""What an audit finds, as plain data."""

from dataclasses import dataclass, field
from typing import Any

from rankwise.analyses.audit.truth import Graded
from rankwise.engines.store import Settings


@dataclass(frozen=True, eq=False)
class Trial:
    """The queries, asked with one set of search settings."""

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
    graded: Graded = field(repr=False)
    why_unused: str | None = None
    """Set if the engine passed the index by."""

    def to_dict(self) -> dict[str, Any]:
        numbers = {key: value for key, value in vars(self).items() if key not in ("graded", "why_unused")}
        return {**numbers, "index_unused": self.why_unused is not None}


@dataclass(frozen=True)
class Advice:
    settings: Settings | None
    """None if nothing reaches the target."""
    reason: str
    code: str | None


@dataclass(frozen=True, eq=False)
class Case:
    filter: str | None
    n_matching: int
    current: Trial
    sweep: tuple[Trial, ...]
    chosen: Trial | None
    recommendation: Advice

    @property
    def name(self) -> str:
        return self.filter or "no filter"

    def changes(self, trial: Trial) -> str:
        return changes_between(self.current.settings, trial.settings) or "current"

    def to_dict(self) -> dict[str, Any]:
        return {
            "filter": self.filter,
            "n_matching": self.n_matching,
            "current": self.current.to_dict(),
            "sweep": [trial.to_dict() for trial in self.sweep],
            "recommendation": vars(self.recommendation),
        }


def changes_between(before: Settings, after: Settings) -> str:
    return ", ".join(f"{name} = {value}" for name, value in after.items() if value != before[name])
