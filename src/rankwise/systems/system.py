"""The one interface over all sources of result lists."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from rankwise.compute.lists import Lists, Request
from rankwise.data.arrays import Array
from rankwise.data.candidate import Candidate
from rankwise.dataset.chunks import Chunks
from rankwise.dataset.dataset import Dataset, Model
from rankwise.errors import InputError
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import Fitted
from rankwise.wording import flag_of


@dataclass(frozen=True)
class ExactSearch:
    """All of a model's items, ordered by a measure."""

    model: Model
    fitted: Fitted


@dataclass(frozen=True)
class ChunkSearch:
    """The search of chunks behind a system's lists of documents."""

    system: "System"
    chunks: Chunks


class System(ABC):
    """Gives result lists for a block of queries. It is used from several threads, and is pickled for Dask."""

    candidate: Candidate
    aliases: tuple[object, ...] = ()
    """What else `baseline` may call it: a spec, a function or a path."""
    inputs: tuple[tuple["System", int], ...] = ()
    """The systems that it wraps, each with the depth that it needs of their lists."""
    exact: ExactSearch | None = None
    """Set if its lists are those of an exact search. The planner runs all such searches in one pass."""
    of_chunks: ChunkSearch | None = None
    """Set if it ranks each document by its best chunk."""
    measure: Measure | None = None
    """The spec that asks for it, from which follows the advice on search engines."""
    answered: Array | None = None
    """Whether it has results for each query, if it is known beforehand that it may lack some."""
    paths: tuple[Path, ...] = ()
    """Files that `rank` reads."""

    @property
    def name(self) -> str:
        return self.candidate.name

    @property
    def model(self) -> Model | None:
        """The vectors that it searches, or that its first stage does."""
        if self.exact:
            return self.exact.model
        return self.inputs[0][0].model if self.inputs else None

    @abstractmethod
    def rank(self, request: Request, *inputs: Lists) -> Lists:
        """Returns the lists of the request's queries, in their order, without a query's own item.

        They may run deeper than asked, but never split a tie unless the request cuts ties.
        `inputs` are the wrapped systems' lists for the same queries.
        """

    def deepened(self, depth: int) -> "System":
        """Returns a system like it whose lists reach this depth, if its own end sooner by its choice."""
        return self

    def renamed(self, name: str) -> Self:
        """Returns a copy under another name."""
        other = copy(self)
        other.candidate = replace(self.candidate, name=name)
        return other

    @abstractmethod
    def longest_list(self, depth: int | None) -> int:
        """Returns about how many entries `rank` holds for one query."""

    def on_sample(self, sample: Dataset) -> "System":
        """Returns the same system over a sample of the items."""
        raise InputError(f"{flag_of('sample_items')} is for vectors, and {self.name} is ranked already.")
