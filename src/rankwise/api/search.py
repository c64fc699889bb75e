"""`rankwise.search`, and the same search as a stream of lines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankwise.analyses.retrieval.cautions import short_lists
from rankwise.analyses.retrieval.search import Found, Keeping, SearchResults, refuse_unfit_ids, search_notes
from rankwise.api.arguments import options_among
from rankwise.api.sources import Source, SourceOptions, open_source
from rankwise.checks import count_or_all
from rankwise.compute.executor import Executor, open_executor
from rankwise.compute.fold import fold
from rankwise.compute.source import BYTES_AN_ENTRY
from rankwise.data.arrays import Ints
from rankwise.errors import InputError, Note


def search(
    data: Any,
    measure: Any = "cosine",
    *,
    k: int | str = 10,
    cut_ties: bool = False,
    queries: Any = None,
    n_queries: int | str | None = None,
    ids: Any = None,
    query_ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    client: Any = None,
) -> SearchResults:
    """Each query's exact nearest items, as `result.run` or, with `result.to_trec(path)`, a TREC run.

    Args:
        data: Vectors: an array, a data frame or a path.
        measure: A spec such as "l2@pca(32)", or a function.
        k: How many results for each query, or "all". A tie across rank k is kept whole.
        cut_ties: Keep exactly k, earlier rows first.
        queries: Query vectors. Without them, items are drawn as queries and left out of their own lists.
        n_queries: How many items to draw, or "all". Default: 200.
        ids, query_ids: A file or a sequence of ids. Default: the id column, or row numbers from 0.
        column, id_column: The columns that hold the vectors and the ids.
        features: For a folder of images: "color", "pixels" or "hog".
        seed: Makes every random draw repeatable.
        threads, memory: What the job may use. Default: all cores, and "2GB".
        scheduler, client: A Dask scheduler's address, or a client, to run on a cluster.
    """
    given = locals()
    with open_executor(threads, memory, scheduler, client) as executor:
        job = _open(given, executor)
        found = job.find(np.arange(len(job.source.rankings.query_ids)))
    settings = {name: value for name, value in job.source.settings.items() if name in given}
    return SearchResults(
        _found=found,
        _subject=job.source.subject,
        notes=job.notes(found.cautions(job.keeping.depth)),
        settings={
            **settings,
            "measure": found.measure,
            "k": job.keeping.depth or "all",
            "cut_ties": cut_ties,
        },
    )


def stream_search(write: Callable[[str], object], **given: Any) -> tuple[Note, ...]:
    """Writes the run as it is found, in bounded memory, and gives the notes. Takes what `search` takes."""
    with open_executor(given.get("threads"), given.get("memory"), given.get("scheduler")) as executor:
        job = _open(given, executor)
        refuse_unfit_ids(job.source.rankings.query_ids, job.source.rankings.item_ids)
        cautions = np.zeros(2, dtype=np.int64)
        for found in job.in_batches():
            cautions += found.cautions(job.keeping.depth)
            for lines in found.trec_lines():
                write(lines)
    return job.notes(cautions)


@dataclass(frozen=True)
class _Job:
    source: Source
    keeping: Keeping
    executor: Executor

    def find(self, queries: Ints) -> Found:
        rankings = self.source.rankings
        (lists,) = fold(
            rankings, [self.keeping], self.executor, queries=queries, cut_ties=self.keeping.cut_ties
        )
        return Found(rankings.names[0], rankings.query_ids.take(queries), rankings.item_ids, lists)

    def in_batches(self) -> Iterator[Found]:
        """Ties can make lists of any length, so a small first batch shows how long they run."""
        rankings = self.source.rankings
        room = self.executor.resources.memory // 4 // BYTES_AN_ENTRY
        longest = rankings.longest_list(self.keeping.depth if self.keeping.cut_ties else None)
        start, size = 0, max(1, room // longest)
        while start < len(rankings.query_ids):
            found = self.find(np.arange(start, min(start + size, len(rankings.query_ids))))
            yield found
            start, size = start + size, max(1, min(64 * size, room // int(found.lists.lengths.mean() + 1)))

    def notes(self, cautions: Ints) -> tuple[Note, ...]:
        depth = self.keeping.depth
        short = short_lists(self.source.rankings.candidates, depth, f"-k {depth or 'all'}")
        return (*search_notes(cautions, depth), *short, *self.source.notes)


def _open(given: dict[str, Any], executor: Executor) -> _Job:
    keeping = Keeping(count_or_all(given["k"], "k"), given["cut_ties"])
    source = open_source(options_among(SourceOptions, {**given, "measures": given["measure"]}), executor)
    if len(source.rankings.candidates) > 1:
        raise InputError("A run holds one collection's results under one measure. Search once for each.")
    return _Job(source, keeping, executor)
