"""What says where rankings come from, and what comes of opening that."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rankwise.compute.source import Rankings
from rankwise.data.arrays import Array
from rankwise.data.collection import Collection
from rankwise.errors import Note
from rankwise.measures.profile import Profile
from rankwise.measures.scoring import Fitted


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """As `compare` documents them."""

    data: Any = None
    measures: Any = None
    preset: str | None = None
    baseline: Any = None
    runs: Any = None
    scores: Any = None
    queries: Any = None
    n_queries: int | str | None = None
    ids: Any = None
    query_ids: Any = None
    labels: Any = None
    query_labels: Any = None
    column: str | None = None
    id_column: str | None = None
    features: str | None = None
    sample_items: int | None = None
    seed: int = 0
    threads: int | None = None
    depth: int = 10
    """The smallest finite depth, which sizes the rescored list of the compression preset."""


@dataclass(frozen=True, kw_only=True)
class Source:
    rankings: Rankings
    baseline: int
    """Its place among the candidates."""
    subject: str
    """What was read as what."""
    noun: str = "measures"
    """What the candidates are."""
    items: Collection | None = None
    """Of several models, the first. None for runs and score matrices."""
    queries: Collection | None = None
    """None also when the queries are items: see `rankings.own_items`."""
    labels: Array | None = None
    query_labels: Array | None = None
    measures: tuple[Fitted, ...] = ()
    """One for each candidate, for vectors."""
    profile: Profile | None = None
    """Of `items`, or of a sample of them."""
    notes: tuple[Note, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
