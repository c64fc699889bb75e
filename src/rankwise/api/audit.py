"""The public function that audits an index."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from rankwise.boundary.inputs import Inputs
from rankwise.commands.audit.analysis import audit_store
from rankwise.commands.audit.result import AuditResult
from rankwise.measures.measure import MeasureLike
from rankwise.options import (
    AuditOptions,
    ExecutionOptions,
    QueryOptions,
    ReadingOptions,
    TextOptions,
    TruthOptions,
)


def audit(
    store: str | Callable[[Any, int], Iterable[Any]],
    *,
    queries: Any = None,
    where: str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None = None,
    k: int = 10,
    target: float = 0.95,
    settings: Mapping[str, Any] | Sequence[str] | None = None,
    measure: MeasureLike | None = None,
    data: Any = None,
    qrels: Any = None,
    n_queries: int | str | None = None,
    ids: Any = None,
    query_ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    texts: Any = None,
    query_texts: Any = None,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
) -> AuditResult:
    """How much of the exact top k an index finds, and the fastest search settings that reach a target.

    Args:
        store: An address, such as "postgresql://user@host/db#docs" or "faiss:docs.index". Or, with `data`,
            a function from a query's vector and k to the ids of its results.
        queries: The queries' vectors. Without them, items stand in, which flatters an index.
        where: A filter in the store's own language, or several. Each is audited beside the unfiltered case.
        k: How many results the application asks for.
        target: The recall to reach.
        settings: The search settings that the application uses, such as {"hnsw.ef_search": 100}.
        measure: The measure that you mean. Default: the index's, or cosine for a function.
        data: The original vectors in the order of their ids, where the index keeps none or only codes.
        qrels: Judgments, to tell whether the loss reaches the quality of the answers.
        n_queries: How many items to draw as queries, or "all". Default: 1,000.
        ids: The ids of the rows of `data`, as a file or a sequence.
        query_ids: The queries' ids, as a file or a sequence.
        column: The store's column that holds the vectors.
        id_column: The store's column that holds the ids.
        texts: The items' texts for the report. Default: those that the store keeps.
        query_texts: The same for the queries.
        seed: Makes every random draw repeatable.
        threads: Threads for the exact search. Default: all cores.
        memory: Working memory, such as "512MB". Default: 2GB.
    """
    inputs = Inputs(
        data,
        queries=QueryOptions(queries=queries, n_queries=n_queries, ids=ids, query_ids=query_ids),
        reading=ReadingOptions(column, id_column),
        truth=TruthOptions(qrels=qrels),
        execution=ExecutionOptions(seed, threads, memory),
        texts=TextOptions(texts, query_texts),
    )
    return audit_store(store, AuditOptions(where, k, target, settings, measure), inputs)
