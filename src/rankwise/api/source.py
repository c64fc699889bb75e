"""What says where rankings come from, and what comes of opening that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rankwise.api.naming import distinct_names
from rankwise.compute.source import Rankings
from rankwise.data.arrays import Array
from rankwise.data.collection import Collection
from rankwise.errors import Note
from rankwise.io.opening import is_path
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


def named(given: Any, stem: str) -> dict[str, Any]:
    """One table of numbers or several, by name: a dict of them, a list of them, or one."""
    if isinstance(given, Mapping) and given and all(map(_is_whole_table, given.values())):
        return {str(name): table for name, table in given.items()}
    several = isinstance(given, list | tuple) and len(given) > 0 and all(map(_is_whole_table, given))
    tables = list(given) if several else [given]
    return dict(zip(distinct_names(tables, stem), tables, strict=True))


def tell_apart(collections: Sequence[Collection], names: Sequence[str]) -> None:
    """Makes messages say which of several arrays they mean. A file has its path for that."""
    for collection, name in zip(collections, names, strict=False):
        if len(names) > 1 and collection.rows.source == f"the {collection.name}":
            collection.rows.source += f" of {name!r}"


def _is_whole_table(value: object) -> bool:
    return is_path(value) or len(getattr(value, "shape", ())) >= 2
