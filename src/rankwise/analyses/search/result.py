"""The result of `search`, and its form as a TREC run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice, pairwise, repeat
from typing import Any, ClassVar

import numpy as np

from rankwise.compute.lists import Lists
from rankwise.data.arrays import Ints
from rankwise.data.ids import Ids
from rankwise.errors import InputError, Note
from rankwise.render.view import Section, Table, View
from rankwise.results import Result
from rankwise.storage import PathLike, write_text
from rankwise.wording import counted

_AT_ONCE = 1 << 16
_ROWS_AT_A_GLANCE = 20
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
                    "# starts a comment and -1 means absent. Give other ids with --ids or --query-ids, "
                    "or use --json."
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
            yield (
                query,
                self.item_ids.texts(self.lists.codes[start:stop]),
                self.lists.scores[start:stop].tolist(),
            )

    def rows(self) -> Iterator[tuple[str, int, str, float]]:
        for query, items, scores in self.each():
            yield from zip(repeat(query), count(1), items, scores)

    def trec_lines(self) -> Iterator[str]:
        """Many at a time. A score has all the digits that it takes to read back the same float64."""
        tag = re.sub(_BREAKS_A_LINE, "_", self.measure)
        lines = (f"{query} Q0 {item} {rank} {score!r} {tag}\n" for query, rank, item, score in self.rows())
        return iter(lambda: "".join(islice(lines, _AT_ONCE)), "")

    def cautions(self, k: int | None) -> Ints:
        """How many lists run past rank k, and how many steps in score float32 would flatten."""
        scores, owners = self.lists.scores, self.lists.owners
        with np.errstate(over="ignore"):
            coarse = scores.astype(np.float32)
        flattened = (coarse[1:] == coarse[:-1]) & (scores[1:] != scores[:-1]) & (owners[1:] == owners[:-1])
        return np.array([(self.lists.lengths > k).sum() if k else 0, flattened.sum()])


def search_notes(cautions: Ints, k: int | None) -> Iterator[Note]:
    longer, flattened = cautions.tolist()
    if longer:
        yield Note(
            "boundary_ties",
            f"A tie across rank {k} is kept whole, so {counted(longer, 'query has', 'queries have')} "
            f"more than {k} results. --cut-ties keeps exactly {k}.",
        )
    if flattened:
        yield Note(
            "close_scores",
            f"In {counted(flattened, 'place')}, two scores differ by less than float32 holds. A tool that "
            "reads scores as float32, as pytrec_eval does, will take them for a tie.",
        )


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
        write_text(path, "".join(self.found.trec_lines()))

    def _fields(self) -> dict[str, Any]:
        results = [
            {"query": query, "ids": items, "scores": scores} for query, items, scores in self.found.each()
        ]
        return {"measure": self.found.measure, "n_queries": len(results), "results": results}

    def _view(self, full: bool) -> View:
        found, total = self.found, len(self.found.lists.codes)
        rows = [
            row for row, _ in zip(found.rows(), range(total if full else _ROWS_AT_A_GLANCE), strict=False)
        ]
        table = Table(
            name="results",
            title="Results" if len(rows) == total else f"The first {len(rows)} results",
            columns=["query", "rank", "id", "score"],
            rows=rows,
            formats={"score": ".7g"},
            caption="Larger is better, so a distance is negated.",
        )
        queries = counted(len(found.query_ids), "query", "queries")
        return View(
            title="Search",
            verdict=[f"{counted(total, 'exact result')} for {queries} under {found.measure}."],
            subject=self.subject,
            sections=[Section("Results", [table])],
        )
