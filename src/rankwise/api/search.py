"""`rw.search`."""

from typing import Any

from rankwise.analyses.search import searching
from rankwise.analyses.search.result import SearchResults
from rankwise.options import (
    CandidateOptions,
    ExecutionOptions,
    QueryOptions,
    ReadingOptions,
)
from rankwise.rankers.inputs import Inputs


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
    inputs = Inputs(
        data,
        CandidateOptions(measure),
        QueryOptions(queries, n_queries, ids, query_ids),
        ReadingOptions(column, id_column, features),
        execution=ExecutionOptions(seed, threads, memory, scheduler),
    )
    return searching.search(inputs, k, cut_ties, client)
