"""The options as the user gave them, unchecked. Nothing below this package sees them."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.checks import as_list, whole_number
from rankwise.compute.executor import local_executor
from rankwise.data.collection import Collection
from rankwise.data.pairs import ScoredPairs
from rankwise.dataset.chunks import Chunking
from rankwise.dataset.golden_set import GoldenSet
from rankwise.dataset.judgment_file import is_judgment_file
from rankwise.dataset.readers.collections import read_collection
from rankwise.dataset.readers.labels import is_column_name
from rankwise.dataset.readers.naming import distinct_names, named, tell_apart
from rankwise.dataset.readers.opening import format_of, is_compressed, is_path
from rankwise.dataset.readers.runs.reading import read_run
from rankwise.errors import InputError, Note
from rankwise.limits import MAX_MEASURES, MAX_TREND_RUNS, refuse_past
from rankwise.measures.measure import Measure, parse_measures
from rankwise.options import (
    CandidateOptions,
    ChunkOptions,
    ExecutionOptions,
    ModelOptions,
    QueryOptions,
    ReadingOptions,
    TextOptions,
    TextSearchOptions,
    TruthOptions,
)
from rankwise.systems.system import System
from rankwise.wording import as_option, flag_of

_SMALL_FILE_BYTES = 1 << 24
_MOST_READERS = 4


@dataclass(frozen=True)
class Inputs:
    data: Any = None
    candidates: CandidateOptions = field(default_factory=CandidateOptions)
    queries: QueryOptions = field(default_factory=QueryOptions)
    reading: ReadingOptions = field(default_factory=ReadingOptions)
    truth: TruthOptions = field(default_factory=TruthOptions)
    execution: ExecutionOptions = field(default_factory=ExecutionOptions)
    texts: TextOptions = field(default_factory=TextOptions)
    models: ModelOptions = field(default_factory=ModelOptions)
    text_search: TextSearchOptions = field(default_factory=TextSearchOptions)
    chunks: ChunkOptions = field(default_factory=ChunkOptions)
    sample_items: int | None = None
    depth: int = 10
    """The smallest finite depth, which sizes the rescored list of the compression preset, and a hybrid."""
    deepest: int | None = 10
    """How many results of a list any figure looks at; None for all."""
    is_series: bool = False
    """Whether the runs are one system's over time. They may be many, and the first gives the queries."""
    shows_texts: bool = False
    """Whether DATA beside runs may be their texts, for a judge to read."""
    wraps_in_place: bool = False
    """A hybrid or a reranker takes the place of what it wraps, since only one run is wanted."""

    @property
    def seed(self) -> int:
        return whole_number(self.execution.seed, "seed", least=0)

    @property
    def has_ready_results(self) -> bool:
        return self.candidates.runs is not None or self.candidates.scores is not None

    @property
    def has_rivals(self) -> bool:
        """Whether there are candidates other than the measures."""
        return self.has_ready_results or self.text_search.is_asked or len(self.chunkings) > 1

    @cached_property
    def chunkings(self) -> list[Chunking | None]:
        """Returns the distinct chunkings that were asked for. None stands for whole documents."""
        refuse_past(MAX_MEASURES, len(given := as_list(self.chunks.chunk)), "chunkings", "One analysis")
        return list(dict.fromkeys(map(Chunking.parse, given)))

    @cached_property
    def golden_set(self) -> GoldenSet | None:
        if self.truth.qrels is None or is_judgment_file(self.truth.qrels):
            return None
        from rankwise.dataset.readers.golden_sets import read_golden_set

        return read_golden_set(self.truth.qrels)

    @property
    def query_labels(self) -> Any:
        """Returns the queries' labels as given, or else the column that labels the items."""
        given = self.truth.query_labels
        of_items = self.truth.labels
        return of_items if given is None and is_column_name(of_items) else given

    def refuse_options_for_given_queries(self) -> None:
        """For when items stand in for the queries."""
        for what, value in (("ids", self.queries.query_ids), ("labels", self.truth.query_labels)):
            if value is not None:
                raise InputError(
                    f"{flag_of(f'query_{what}')} needs {as_option('queries')}: drawn queries have their "
                    f"items' {what}."
                )

    @cached_property
    def measures(self) -> list[Measure]:
        """Returns the measures that were named one by one, without those of a preset."""
        return parse_measures(self.candidates.measures)

    @cached_property
    def run_sources(self) -> dict[str, Any]:
        """Returns the runs by name, whether one was given, a list or a dict."""
        runs = self.candidates.runs
        if isinstance(runs, Mapping) and any(map(_is_run, runs.values())):
            sources = {str(name): run for name, run in runs.items()}
        else:
            given = as_list(runs)
            own_names = (getattr(each, "__name__", "") for each in given)
            spelled = [
                name if name.isidentifier() else each for name, each in zip(own_names, given, strict=True)
            ]
            sources = dict(zip(distinct_names(spelled, "run"), given, strict=True))
        if runs is not None and not sources:
            raise InputError("runs is empty. Give at least one run.")
        refuse_past(self.most_candidates, len(sources), "runs", "One analysis")
        return sources

    @property
    def most_candidates(self) -> int:
        return MAX_TREND_RUNS if self.is_series else MAX_MEASURES

    @cached_property
    def live_sources(self) -> dict[str, Any]:
        """The runs that are running systems: files of endpoints, and functions."""
        return {name: each for name, each in self.run_sources.items() if callable(each) or is_endpoint(each)}

    @cached_property
    def runs(self) -> dict[str, ScoredPairs]:
        """The saved ones. Of a series, only as much is kept as any figure looks at."""
        depth = self.deepest if self.is_series and self.chunks.parents is None else None
        saved = {name: each for name, each in self.run_sources.items() if name not in self.live_sources}

        def read(name: str) -> ScoredPairs:
            return read_run(saved[name], name).top(depth)

        # Reading takes several times a file's size, and not every format's library is thread-safe.
        if len(saved) < 3 or not all(map(_is_small_text_file, saved.values())):
            return {name: read(name) for name in saved}
        threads = local_executor(self.execution.threads).resources.workers
        with ThreadPoolExecutor(min(threads, _MOST_READERS)) as pool:
            return dict(zip(saved, pool.map(read, saved), strict=True))

    @cached_property
    def matrix_sources(self) -> dict[str, Any]:
        sources = {} if self.candidates.scores is None else named(self.candidates.scores, "scores")
        refuse_past(MAX_MEASURES, len(sources), "score matrices", "scores")
        return sources

    @cached_property
    def matrices(self) -> dict[str, Collection]:
        tables = {name: read_collection(each, role="scores") for name, each in self.matrix_sources.items()}
        tell_apart(list(tables.values()), list(tables))
        return tables


def _is_small_text_file(source: Any) -> bool:
    with suppress(OSError, InputError):  # The reader says what is wrong.
        if is_path(source) and (path := Path(source)).is_file():
            is_small = path.stat().st_size <= _SMALL_FILE_BYTES and not is_compressed(path)
            return is_small and format_of(path) == "text"
    return False


def is_endpoint(source: object) -> bool:
    return is_path(source) and str(source).lower().endswith(".toml")


def _is_run(value: object) -> bool:
    """Returns whether this is a whole run, and not one query's results."""
    if isinstance(value, Mapping):
        return isinstance(next(iter(value.values()), None), Mapping | list | tuple | np.ndarray)
    return is_path(value) or callable(value) or getattr(value, "ndim", 0) == 2 or hasattr(value, "columns")


@dataclass(frozen=True)
class SystemGroup:
    """The systems that one option asks for."""

    systems: Sequence[System] = ()
    noun: str = "candidates"
    """What they are, in the plural."""
    description: str = ""
    notes: Sequence[Note] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Options whose values in force differ from those given."""
