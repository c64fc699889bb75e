"""The one interface over engines in which indexes are built: their usual kinds, a build, and its code."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from rankwise.data.arrays import Array
from rankwise.engines.forms import BuildInput
from rankwise.engines.store import Settings

_STEP = 1.25


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """One kind of index, with its build settings for a collection of `n_items`."""

    kind: str
    """The same at every size."""
    n_items: int
    name: str
    build: Settings = field(default_factory=dict)
    breadth: str | None = None
    """The search setting that buys recall with time, such as efSearch. None if every item is searched."""
    least_breadth: int = 1
    most_breadth: int = 1
    n_lists: int = 0
    """Of an inverted file whose breadth is the lists that it probes."""
    variants: Sequence[Settings] = ({},)
    """Further search settings to try it with, such as depths of rescoring."""
    is_lossy: bool = False
    """Whether its codes cost recall that no breadth wins back."""
    fixed_bytes: int = 0
    """Centroids and codebooks, which do not grow with each item."""

    @property
    def is_exact(self) -> bool:
        return self.breadth is None and not self.is_lossy

    @property
    def breadths(self) -> list[int]:
        """From cheap to costly, each about a quarter more than the last."""
        steps = math.ceil(math.log(self.most_breadth / self.least_breadth, _STEP))
        return sorted(
            {min(self.most_breadth, round(self.least_breadth * _STEP**step)) for step in range(steps + 1)}
        )

    def settings(self, breadth: int, variant: Settings) -> Settings:
        return {self.breadth: breadth, **variant} if self.breadth else variant

    def work(self, breadth: float) -> float:
        """Returns about how many distances a query computes, up to a factor that all sizes share."""
        if self.breadth is None:
            return self.n_items
        if self.n_lists:
            return self.n_lists + breadth * self.n_items / self.n_lists
        # A step in a larger graph meets fewer items that were seen already, or that are in the processor's
        # cache.
        return float(breadth * self.n_items**0.15)


def n_lists_for(n_items: int, factor: float) -> int:
    """Returns `factor` times the root of the number of items, to two digits."""
    return max(2, int(float(f"{factor * n_items**0.5:.2g}")))


@dataclass(frozen=True)
class Workload:
    metric: str
    dim: int
    k: int
    seed: int


class OutOfTime(Exception):
    """The time for tuning is over."""


class Build(ABC):
    """An index that was built."""

    bytes: int
    """All that a search needs in memory."""

    @abstractmethod
    def searcher(self, k: int, settings: Settings) -> Callable[[Array], Sequence[int]]:
        """Returns a search for one query's rows, as an application would make it."""

    def search_all(self, queries: Array, k: int, settings: Settings) -> Iterable[Sequence[int]]:
        """Returns the same rows for many queries, in any way that is faster."""
        return map(self.searcher(k, settings), queries)


class Builder(ABC):
    title: str
    comment = "#"
    """What starts a comment in its code."""
    address: str
    """What `audit` would call the index that its code builds."""
    memory_remark = ""
    """What `bytes` leaves out, as a sentence."""

    @abstractmethod
    def recipes(self, workload: Workload, n_items: int) -> list[Recipe]:
        """Returns the kinds to try, exact search first and then those that are most often the best."""

    @abstractmethod
    def build(self, recipe: Recipe, source: BuildInput, deadline: float) -> AbstractContextManager[Build]:
        """Returns the index, which is removed when the `with` ends. `deadline` is by `time.monotonic`."""

    @abstractmethod
    def code(self, recipe: Recipe, settings: Settings, workload: Workload) -> str:
        """Returns what a user pastes to build this index and search it. It overwrites nothing."""


def bytes_under(folder: Path, pattern: str = "*") -> int:
    return sum(file.stat().st_size for file in folder.rglob(pattern) if file.is_file())
