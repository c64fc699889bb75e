"""A user's own search function, which stands for any engine that has no file here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from rankwise.addresses import Address
from rankwise.data.arrays import Array
from rankwise.engines.store import Batch, IndexInfo, Search, Settings, Store, StoreOptions
from rankwise.errors import InputError
from rankwise.wording import as_option


class FunctionStore(Store):
    engine = "function"

    def __init__(self, function: Callable[[Array, int], Iterable[object]], options: StoreOptions) -> None:
        super().__init__(Address("the search function", self.engine, "", None), options)
        self._function = function
        self.open()

    def open(self) -> None:
        self.name = getattr(self._function, "__name__", "search")
        advice = "A function has no settings to sweep: change those of its engine, and audit again."
        self.index = IndexInfo(self.options.measure or "cosine", "search function", rebuild_advice=advice)

    def batches(self) -> Iterator[Batch]:
        raise InputError(
            f"To audit {self.address.shown}, the vectors that it searches are needed. Give them with "
            f"{as_option('data')}."
        )

    def count(self) -> int:
        return 0

    def ids(self) -> Iterable[object]:
        return ()

    def adopt_unit_length(self, sample: Array, vectors_of: Callable[[Sequence[str]], Array | None]) -> bool:
        return False

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        # FAISS and its like fill a short list up with -1.
        return lambda query: [each for each in self._function(query, k) if str(each) != "-1"]

    @contextmanager
    def asking(self, what: str) -> Iterator[None]:
        """An error in the user's own code keeps its traceback."""
        yield


class EndpointStore(FunctionStore):
    """A function that asks a search endpoint."""

    engine = "endpoint"

    def __init__(
        self, name: str, function: Callable[[Array, int], Iterable[object]], options: StoreOptions
    ) -> None:
        super().__init__(function, options)
        self.name = name
        self.address = Address(name, self.engine, "", None)
        advice = f"Change the search settings in {name}, or those of its engine, and audit again."
        self.index = replace(self.index, description="search endpoint", rebuild_advice=advice)
