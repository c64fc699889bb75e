"""`search`: one system's results, held whole or written as a TREC run while they are found."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice, pairwise, repeat
from typing import Any, ClassVar

import numpy as np

from rankwise.compute.fold import ListKeeper
from rankwise.compute.lists import BYTES_AN_ENTRY, Lists
from rankwise.data.arrays import Ints
from rankwise.data.ids import Ids
from rankwise.errors import DEFAULT_CHUNKS, InputError, Note
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.quality.cautions import short_lists, unanswered
from rankwise.outputs import protect_inputs
from rankwise.reports.tables import Table
from rankwise.reports.view import Section, View
from rankwise.results import Result
from rankwise.storage import PathLike, write_text
from rankwise.wording import as_option, counted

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
class RankedResults:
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
        """Yields the run's lines in batches. Scores have enough digits to read back as the same float64."""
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

    found: RankedResults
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
            verdict=[
                f"{counted(total, 'result')} for {queries} under {found.measure}.",
                *(note.message for note in self.notes if note.code == DEFAULT_CHUNKS),
            ],
            subject=self.subject,
            sections=[Section("Results", [table])],
        )


def search(experiment: Experiment, k: int | None, cut_ties: bool) -> SearchResults:
    results = _search(experiment, np.arange(experiment.dataset.n_queries), k, cut_ties)
    return SearchResults(
        found=results,
        subject=experiment.description,
        notes=_notes(experiment, results.tie_counts(k), k),
        settings={"measure": results.measure, "k": k or "all", "cut_ties": cut_ties},
    )


def write_run(
    experiment: Experiment, k: int | None, cut_ties: bool, write: Callable[[str], object]
) -> tuple[Note, ...]:
    """Writes the results a batch of queries at a time, in bounded memory, and returns the notes."""
    dataset = experiment.dataset
    refuse_unfit_ids(dataset.query_ids, dataset.item_ids)
    room = experiment.executor.resources.memory // 4 // BYTES_AN_ENTRY
    # Ties can make lists of any length, so a small first batch shows how long they run.
    size = max(1, room // experiment.plan.longest_list(k if cut_ties else None))
    tie_counts = np.zeros(2, dtype=np.int64)
    start = 0
    while start < dataset.n_queries:
        results = _search(experiment, np.arange(start, min(start + size, dataset.n_queries)), k, cut_ties)
        tie_counts += results.tie_counts(k)
        for lines in results.trec_lines():
            write(lines)
        start += size
        size = max(1, min(64 * size, room // int(results.lists.lengths.mean() + 1)))
    return _notes(experiment, tie_counts, k)


def _search(experiment: Experiment, queries: Ints, k: int | None, cut_ties: bool) -> RankedResults:
    keeper = ListKeeper(k, cut_ties)
    lists = experiment.run(keeper, queries=queries, cut_ties=cut_ties)[keeper]
    return RankedResults(
        experiment.names[0], experiment.dataset.query_ids.take(queries), experiment.dataset.item_ids, lists
    )


def _notes(experiment: Experiment, tie_counts: Ints, k: int | None) -> tuple[Note, ...]:
    short = short_lists(experiment.candidates, k, as_option("k", k or "all"))
    return (*search_notes(tie_counts, k), *short, *unanswered(experiment), *experiment.notes)
