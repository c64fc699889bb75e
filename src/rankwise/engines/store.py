"""The one interface over all vector stores. Nothing in it writes to a store."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from rankwise.addresses import Address
from rankwise.data.arrays import Array
from rankwise.errors import InputError, MissingFile, unknown
from rankwise.wording import as_code, as_option, listed

Settings = Mapping[str, Any]
"""Search settings under the engine's own names. None leaves one to the engine."""
Search = Callable[[Array], Iterable[object]]
"""From a query's vector to the ids of its results, best first."""
Batch = tuple[Sequence[object], Array]

BATCH_ROWS = 2000
CONNECT_SECONDS = 5
TEXT_COLUMNS = (
    "text",
    "content",
    "document",
    "page_content",
    "body",
    "chunk_text",
    "chunk",
    "passage",
    "title",
)


@dataclass(frozen=True)
class StoreOptions:
    """What the user chose within a store."""

    column: str | None = None
    id_column: str | None = None
    measure: str | None = None
    """Picks among several indexes, and is searched by where there is none."""
    text_column: str | None = None


@dataclass(frozen=True)
class IndexInfo:
    measure: str
    """The spec of what the store's searches order by."""
    description: str | None
    """None if there is no approximate index, so that searches are exact."""
    unindexed: int = 0
    """Rows with a vector that the index lacks."""
    unindexed_advice: str = ""
    loses_unindexed: bool = False
    """Whether no search finds those rows."""
    rebuild_advice: str = "Rebuild the index with more links or finer codes."
    """What to change when no search setting is enough."""
    filter_cause: str = ""
    """Why a filter costs results in this engine."""
    filter_advice: str = ""
    """What to change when no search setting is enough under a filter."""
    missing_advice: str = ""
    """How to build an index, if there is none. Empty for a store that is exact by design."""
    build_settings: Settings = field(default_factory=dict)
    """Settings that are stored with the index, and that no query can vary."""


@dataclass(frozen=True)
class IndexFault:
    """Something wrong with an index, which no search setting should paper over."""

    code: str
    evidence: str
    """In numbers, as a sentence."""
    remedy: str
    fix: str
    """Code for the remedy, in the language of `Store.configuration`."""


@dataclass(frozen=True)
class InvertedLists:
    """The lists of an IVF index over all of a store's rows."""

    count: int
    probe: Callable[[Array, Sequence[str]], tuple[int, int]]
    """From a query and some ids to the rows in the query's nearest list, and how many of those ids it has."""
    fix: str
    """Code that trains the lists again."""


@dataclass(frozen=True)
class Bypass:
    """A query plan that does not use the vector index."""

    reason: str
    can_force: bool = True
    """Whether the index could serve the query."""
    by_filter_index: bool = False
    """Whether the rows come from an index on the filter's column."""


class Store(ABC):
    """An open table or collection. Use it in a `with`, which closes it and makes its errors messages."""

    engine: ClassVar[str]
    error_lines = 1
    """How many lines of a client's error say what went wrong."""
    name: str
    index: IndexInfo
    defaults: Settings
    """Every setting that a search takes, with the value in force."""
    remarks: tuple[str, ...] = ()
    """What is read as what: "ids from `id`"."""
    n_without_vector = 0
    """Known once `batches` has run."""
    is_live = False
    """Whether others may change the rows while the store is open."""

    def __init__(self, address: Address, options: StoreOptions) -> None:
        self.address = address
        self.options = options
        self.resources = ExitStack()
        self.defaults = {}
        self._secrets = [address.key or ""]

    @abstractmethod
    def open(self) -> None:
        """Connects, and sets `name`, `index` and `defaults`."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """The ids and vectors of all rows that have a vector, a few thousand at a time."""

    @abstractmethod
    def count(self) -> int:
        """How many rows there are, with a vector or without."""

    def reread(self, ids: Sequence[str]) -> Iterator[Batch]:
        """These rows of a live store as they are now, less those that are gone."""
        raise NotImplementedError

    def ids(self) -> Iterable[object]:
        """Those of `batches`, also where the store cannot give its vectors back."""
        return (each for ids, _ in self.batches() for each in ids)

    def matching(self, where: str) -> Iterable[object]:
        """The ids of the rows that a filter lets through."""
        raise InputError(
            f"{self.address.shown} holds nothing to filter by, so {as_option('where')} does not apply."
        )

    @abstractmethod
    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        """A search as an application would make it. It is valid until the next one is asked for."""

    def forced_searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        """The same search, made to use the index where the engine's planner would not."""
        return self.searcher(k, settings, where)

    def settings_to_try(self, k: int, current: Settings, is_filtered: bool) -> Sequence[Sequence[Settings]]:
        """Series of changes to the current settings, each from cheap to costly."""
        return []

    def bypasses(self, queries: Array, k: int, settings: Settings, where: str | None) -> set[Bypass | None]:
        """How the searches for these queries are planned. None stands for a plan that uses the index."""
        return {None}

    def code(self, k: int, settings: Settings, where: str | None) -> str:
        """What to paste into an application, to search with these settings."""
        return ""

    def configuration(self, k: int, settings: Settings, filters: Sequence[str | None]) -> str:
        """What to paste, for all of an application's searches to have these settings from now on."""
        return "\n".join(dict.fromkeys(self.code(k, settings, where) for where in filters))

    def index_faults(self, queries: Array, *, falls_short: bool) -> list[IndexFault]:
        """Returns what is wrong with the index itself, which a few `queries` may be used to show.

        `falls_short` says that its recall misses the target.
        """
        return []

    def inverted_lists(self) -> InvertedLists | None:
        """Returns the index's lists, if it has any and they can be looked into."""
        return None

    def adopt_unit_length(self, sample: Array, vectors_of: Callable[[Sequence[str]], Array | None]) -> bool:
        """Returns whether the store holds the user's vectors normalised. If so, its measure is now cosine.

        `sample` has some of those vectors, and `vectors_of` gives those of some ids, if it knows them all.
        """
        if self.index.measure not in ("dot", "l2"):
            return False
        ids, stored = next(self.batches(), ((), sample[:0]))
        if not len(ids) or (given := vectors_of(list(map(str, ids)))) is None:
            return False
        if not has_unit_length(stored) or has_unit_length(given):
            return False
        self.index = replace(self.index, measure="cosine")
        return True

    def fix_for(self, cause: str, embedding: str) -> str:
        """Returns code that removes a fault of the data, in the language of `configuration`, or else "".

        The causes are zero_vectors, duplicates, uneven_lengths and stale_vectors. For the last, `embedding`
        is Python code that sets `vectors` to the model's vectors of `texts`.
        """
        return ""

    def value_counts(self, column: str) -> Mapping[Any, int]:
        """Returns how many rows have each value of a column, or of a key of their metadata."""
        raise InputError(
            f"{self.address.shown} holds nothing to filter by, so {as_option('each')} does not apply."
        )

    def filter_for(self, column: str, value: Any) -> str:
        """Returns the filter that lets the rows through that have this one of the `value_counts`."""
        raise NotImplementedError

    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        """The texts that the store keeps beside these rows, if any."""
        return {}

    @contextmanager
    def asking(self, what: str) -> Iterator[None]:
        """Turns a client's error into one message. No client lists all that it may raise."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            reason = " ".join(str(error).strip().splitlines()[: self.error_lines]) or type(error).__name__
            for secret in filter(None, self._secrets):
                reason = reason.replace(secret, "…")
            # Until a server has taken the password, what follows a # may be its tail.
            place = self.address.shown.partition("#")[0] if what == "open" else self.address.shown
            raise InputError(f"Cannot {what} {place}: {reason[:300].rstrip('.')}.") from None

    def key(self, variable: str) -> str | None:
        """The API key in the address, or else in the environment. No message will show it."""
        key = (self.address.key or os.environ.get(variable, "")).strip()
        self._secrets += [key, *key.split()]
        return key or None

    def choose(self, what: str, name: str | None, choices: Sequence[str], how: str) -> str:
        """The named one of the choices, or the only one."""
        if name in choices or (name is None and len(choices) == 1):
            return choices[0] if name is None else name
        if name is not None:
            raise unknown(what, name, choices)
        if not choices:
            raise InputError(f"{self.address.shown} has no {what} that you may read.")
        raise InputError(f"{self.address.shown} has more than one {what}: {listed(choices)}. Name one {how}.")

    def choose_table(self, what: str, choices: Sequence[str]) -> str:
        return self.choose(what, self.address.table, choices, "after a # at the end of the address")

    def refuse_columns(self, *, but_vectors: bool = False) -> None:
        if self.options.id_column or (self.options.column and not but_vectors):
            flag = as_option("id_column") if self.options.id_column else as_option("column")
            raise InputError(f"{self.address.shown} has no columns to choose from with {flag}.")

    def existing(self, marker: str = "") -> Path:
        """The store's file or folder, which must hold `marker`. Clients would create what is missing."""
        path = Path(self.address.location).expanduser()
        if not self.address.location or not path.exists():
            raise MissingFile(f"{self.address.shown}: no such file or folder.")
        if not (path / marker).exists():
            raise InputError(f"{path} is not a folder of {self.engine}: it has no {marker}.")
        return path


def doublings(above: int, most: int, first: int = 1) -> list[int]:
    """first, 2·first, 4·first, … past `above`, ending with `most`."""
    steps = [first << power for power in range(most.bit_length()) if above < first << power < most]
    return [*steps, most] if most > above else []


def has_unit_length(vectors: Array) -> bool:
    """Returns whether nearly all of the vectors that are not zero have a length of about 1."""
    lengths = np.linalg.norm(np.asarray(vectors, np.float64), axis=1)
    return bool(lengths.any() and np.mean(np.abs(lengths[lengths > 0] - 1) < 0.01) >= 0.95)


def single_values(values: Iterable[Any]) -> Iterator[Any]:
    """Yields the texts, whole numbers and truth values, which every engine can filter by equality."""
    return (each for each in values if isinstance(each, str | int))


def json_filter(where: str, example: str) -> Any:
    try:
        if isinstance(parsed := json.loads(where), dict):
            return parsed
    except ValueError:
        pass
    raise InputError(
        f"This engine's filters are JSON objects, such as '{example}'. {as_code(where)} is not one."
    )
