"""What a search found, and its form as a TREC run."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice, pairwise, repeat
from typing import Any, ClassVar

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.checks import count_or_all
from rankwise.compute.executor import Executor
from rankwise.compute.fold import ListKeeper, fold
from rankwise.compute.lists import BYTES_AN_ENTRY, Lists
from rankwise.compute.placement import open_executor
from rankwise.data.arrays import Ints
from rankwise.data.ids import Ids
from rankwise.errors import InputError, Note
from rankwise.experiment.experiment import open_experiment
from rankwise.experiment.quality.cautions import short_lists
from rankwise.options import SEARCH_MEASURE, CandidateOptions, settings_of
from rankwise.outputs import protect_inputs
from rankwise.reports.view import Section, Table, View
from rankwise.results import Result
from rankwise.storage import PathLike, write_text
from rankwise.wording import as_option, counted, listed

_AT_ONCE = 1 << 16
_BREAKS_A_LINE = r"[\s\x00-\x1f\x7f-\x9f]"
# A query id that starts with # makes its line a comment, and the item id -1 reads as absent.
_UNFIT = {"query": re.compile(rf"{_BREAKS_A_LINE}|^#|^$"), "item": re.compile(rf"{_BREAKS_A_LINE}|^-1$|^$")}


def refuse_unfit_ids(query_ids: Ids, item_ids: Ids) -> None:
    for what, ids in (("query", query_ids), ("item", item_ids)):
        for first in range(0, 0 if ids.are_row_numbers else len(ids), _AT_ONCE):
            texts = ids.texts(np.arange(first, min(first + _AT_ONCE, len(ids))))
            for unfit in filter(_UNFIT[what].search, texts):
                raise InputError(
                    f"The {what} id {unfit!r} cannot stand in a TREC run, where white space ends a field, "
                    f"# starts a comment and -1 means absent. Give other ids with {as_option('ids')} or "
                    f"{as_option('query_ids')}, or use --json."
                )


@dataclass(frozen=True, eq=False)
class Found:
    """Some queries' results."""

    measure: str
    query_ids: Ids
    item_ids: Ids
    lists: Lists

    def each(self) -> Iterator[tuple[str, list[str], list[float]]]:
        for query, (start, stop) in zip(self.query_ids.texts(), pairwise(self.lists.offsets), strict=True):
            items = self.item_ids.texts(self.lists.codes[start:stop])
            yield query, items, self.lists.scores[start:stop].tolist()

    def rows(self) -> Iterator[tuple[str, int, str, float]]:
        for query, items, scores in self.each():
            yield from zip(repeat(query), count(1), items, scores)

    def trec_lines(self) -> Iterator[str]:
        """Many at a time. A score has all the digits that it takes to read back the same float64."""
        tag = re.sub(_BREAKS_A_LINE, "_", self.measure)
        lines = (f"{query} Q0 {item} {rank} {score!r} {tag}\n" for query, rank, item, score in self.rows())
        return iter(lambda: "".join(islice(lines, _AT_ONCE)), "")

    def tie_counts(self, k: int | None) -> Ints:
        """How many lists run past rank k, and how many neighbouring scores would tie in float32."""
        scores = self.lists.scores
        owners = self.lists.owners
        with np.errstate(over="ignore"):
            coarse = scores.astype(np.float32)
        flattened = (coarse[1:] == coarse[:-1]) & (scores[1:] != scores[:-1]) & (owners[1:] == owners[:-1])
        return np.array([(self.lists.lengths > k).sum() if k else 0, flattened.sum()])


def search_notes(tie_counts: Ints, k: int | None) -> Iterator[Note]:
    longer, flattened = tie_counts.tolist()
    if longer:
        yield Note(
            "boundary_ties",
            f"A tie across rank {k} is kept whole, so {counted(longer, 'query has', 'queries have')} "
            f"more than {k} results. {as_option('cut_ties', True)} keeps exactly {k}.",
        )
    if flattened:
        yield Note(
            "close_scores",
            f"In {counted(flattened, 'place')}, two scores differ by less than float32 holds. A tool that "
            "reads scores as float32, as pytrec_eval does, will take them for a tie.",
        )


_ROWS_AT_A_GLANCE = 20


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SearchResults(Result):
    kind: ClassVar[str] = "search"

    found: Found
    subject: str

    @property
    def run(self) -> dict[str, dict[str, float]]:
        """{query: {item: score}}, best first. Larger is better, so a distance is negated."""
        return {query: dict(zip(items, scores, strict=True)) for query, items, scores in self.found.each()}

    def to_trec(self, path: PathLike) -> None:
        """Writes the run as trec_eval reads it."""
        refuse_unfit_ids(self.found.query_ids, self.found.item_ids)
        protect_inputs([path], self._input_paths())
        write_text(path, "".join(self.found.trec_lines()))

    def _fields(self) -> dict[str, Any]:
        results = [
            {"query": query, "ids": items, "scores": scores} for query, items, scores in self.found.each()
        ]
        return {"measure": self.found.measure, "n_queries": len(results), "results": results}

    def _view(self, full: bool) -> View:
        found = self.found
        total = len(self.found.lists.codes)
        rows = list(islice(found.rows(), None if full else _ROWS_AT_A_GLANCE))
        table = Table(
            name="results",
            title="Results" if len(rows) == total else f"The first {len(rows)} results",
            columns=["query", "rank", "id", "score"],
            rows=rows,
            formats={"score": ".7g"},
            caption="Larger is better, so a distance is negated.",
        )
        queries = counted(len(found.query_ids), "query")
        return View(
            title="Search",
            verdict=[f"{counted(total, 'exact result')} for {queries} under {found.measure}."],
            subject=self.subject,
            sections=[Section("Results", [table])],
        )


def search_all(inputs: Inputs, k: int | str, cut_ties: bool, client: Any = None) -> SearchResults:
    with open_executor(inputs.execution, client) as executor:
        job = _Search(inputs, ListKeeper(count_or_all(k, "k"), cut_ties), executor)
        found = job.find(np.arange(job.dataset.n_queries))
    settings = settings_of(inputs.queries, inputs.reading, data=inputs.data, seed=inputs.seed)
    settings |= settings_of(inputs.texts, inputs.models, inputs.text_search)
    return SearchResults(
        found=found,
        subject=job.experiment.description,
        notes=job.notes(found.tie_counts(job.keeper.depth)),
        settings={**settings, "measure": found.measure, "k": job.keeper.depth or "all", "cut_ties": cut_ties},
    )


def stream_search(
    inputs: Inputs, k: int | str, cut_ties: bool, write: Callable[[str], object]
) -> tuple[str, tuple[Note, ...]]:
    """Writes the run as it is found, in bounded memory, and gives what was read and the notes."""
    with open_executor(inputs.execution) as executor:
        job = _Search(inputs, ListKeeper(count_or_all(k, "k"), cut_ties), executor)
        refuse_unfit_ids(job.dataset.query_ids, job.dataset.item_ids)
        tie_counts = np.zeros(2, dtype=np.int64)
        for found in job.in_batches():
            tie_counts += found.tie_counts(job.keeper.depth)
            for lines in found.trec_lines():
                write(lines)
    return job.experiment.description, job.notes(tie_counts)


class _Search:
    def __init__(self, inputs: Inputs, keeper: ListKeeper, executor: Executor) -> None:
        inputs = replace(inputs, wraps_in_place=True)
        has_no_vectors = inputs.text_search.bm25 and inputs.texts.texts is None
        if inputs.candidates.measures is SEARCH_MEASURE and (inputs.models.model or has_no_vectors):
            inputs = replace(inputs, candidates=CandidateOptions())
        self.experiment = open_experiment(inputs, executor)
        self.keeper = keeper
        self._executor = executor
        self.dataset = self.experiment.dataset
        if len(self.experiment.systems) > 1:
            for_bm25 = (
                " For bm25 alone, give the texts in place of the vectors." if inputs.text_search.bm25 else ""
            )
            raise InputError(
                "A run holds one collection's results under one measure, but there are "
                f"{listed(self.experiment.names)}. Search once for each.{for_bm25}"
            )

    def find(self, queries: Ints) -> Found:
        plan = self.experiment.plan
        dataset = self.dataset
        (lists,) = fold(plan, [self.keeper], self._executor, queries=queries, cut_ties=self.keeper.cut_ties)
        return Found(self.experiment.names[0], dataset.query_ids.take(queries), dataset.item_ids, lists)

    def in_batches(self) -> Iterator[Found]:
        """Ties can make lists of any length, so a small first batch shows how long they run."""
        room = self._executor.resources.memory // 4 // BYTES_AN_ENTRY
        n_queries = self.dataset.n_queries
        longest = self.experiment.plan.longest_list(self.keeper.depth if self.keeper.cut_ties else None)
        start = 0
        size = max(1, room // longest)
        while start < n_queries:
            found = self.find(np.arange(start, min(start + size, n_queries)))
            yield found
            start = start + size
            size = max(1, min(64 * size, room // int(found.lists.lengths.mean() + 1)))

    def notes(self, tie_counts: Ints) -> tuple[Note, ...]:
        depth = self.keeper.depth
        short = short_lists(self.experiment.candidates, depth, f"{as_option('k', '')}{depth or 'all'}")
        return (*search_notes(tie_counts, depth), *short, *self.experiment.notes)
