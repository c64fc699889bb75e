"""The result of `search`."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar

from rankwise.commands.search.found import Found, refuse_unfit_ids
from rankwise.outputs import protect_inputs
from rankwise.reports.view import Section, Table, View
from rankwise.results import Result
from rankwise.storage import PathLike, write_text
from rankwise.wording import counted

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
        found, total = self.found, len(self.found.lists.codes)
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
