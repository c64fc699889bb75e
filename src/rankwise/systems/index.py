"""An engine's index as a system. One that is built here and one in the user's store are searched alike."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace

from rankwise.compute.lists import Lists, Request, continued
from rankwise.data.arrays import Floats, Ints
from rankwise.data.candidate import Candidate, Cost
from rankwise.dataset.dataset import Model
from rankwise.engines.store import Bypass, Settings
from rankwise.measures.measure import Measure
from rankwise.systems.system import System

# Engines are slow at whole lists, so an index's lists end where a TREC run's do.
_LONGEST_LIST = 1_000


@dataclass(frozen=True)
class SearchSettings:
    """All that may differ between two searches of one index."""

    values: Settings = field(default_factory=dict)
    """Under the engine's own names, such as `efSearch`."""
    where: str | None = None
    """A filter in the engine's own language."""
    force_index: bool = False
    """Whether to use the index even where the engine's planner would scan."""


@dataclass(frozen=True, eq=False)
class Response:
    lists: Lists
    seconds: Floats | None = None
    """What each query took, if they were asked one at a time."""
    n_unknown: Ints | int = 0
    """For each query: how many of its results the dataset lacks. They are not in `lists`."""


class Index(ABC):
    """A model's items in an engine."""

    model: Model
    build_settings: Settings
    """Fixed once it is built."""
    search_settings: Settings
    """Those that a search may vary, with their values unless it does."""
    cost = Cost()
    is_exhaustive = False
    """Whether a search looks at every item, so that a longer list only adds to a shorter one."""

    @abstractmethod
    def search(self, queries: Ints, depth: int, settings: SearchSettings) -> Response:
        """Returns the top `depth` of each query code, without the item that a query stands for."""

    def bypasses(self, queries: Ints, depth: int, settings: SearchSettings) -> set[Bypass | None]:
        """Returns the ways in which the engine plans these queries. None is a plan that uses the index."""
        return {None}

    def close(self) -> None:  # noqa: B027
        """Frees what it holds. It cannot be searched afterwards."""


class IndexSystem(System):
    """An index under one set of search settings."""

    def __init__(
        self, name: str, index: Index, k: int, settings: SearchSettings, spec: Measure | None = None
    ) -> None:
        """`k` is how many results an application asks for. What a graph finds depends on it."""
        self.index = index
        self.settings = replace(settings, values={**index.search_settings, **settings.values})
        self.k = k
        self.measure = spec
        self.aliases = (spec.name,) if spec else ()
        self.paths = (*index.model.items.paths, *index.model.queries.paths)
        is_whole = index.is_exhaustive and index.model.items.n <= _LONGEST_LIST
        self.candidate = Candidate(
            name,
            index.cost,
            larger_is_closer=not (spec and spec.row) or spec.row.larger_is_closer,
            whole_lists=is_whole,
            max_depth=None if is_whole else self._max_depth,
        )

    @property
    def model(self) -> Model:
        return self.index.model

    @property
    def _max_depth(self) -> int:
        return _LONGEST_LIST if self.index.is_exhaustive else max(self.k, _LONGEST_LIST)

    def with_settings(self, settings: SearchSettings) -> "IndexSystem":
        """Returns the same index under other search settings."""
        return IndexSystem(self.name, self.index, self.k, settings, self.measure)

    def search(self, queries: Ints) -> Response:
        """Returns the top k, as the application would get it."""
        return self.index.search(queries, self.k, self.settings)

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        depth = self.longest_list(request.depth)
        if self.index.is_exhaustive:
            return self.index.search(request.queries, depth, self.settings).lists
        top = self.search(request.queries).lists
        if depth <= self.k:
            return top
        # In the deeper search's own order, the first k would flatter the index.
        return continued(top, self.index.search(request.queries, depth, self.settings).lists)

    def longest_list(self, depth: int | None) -> int:
        return min(depth or self._max_depth, self.model.items.n)
