"""The public function that audits an index."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from rankwise.boundary.audit import audit_store
from rankwise.boundary.compress import compress_vectors
from rankwise.boundary.inputs import Inputs
from rankwise.boundary.tune import tune_vectors
from rankwise.commands.audit.result import AuditResult
from rankwise.commands.compress.result import Compression
from rankwise.commands.tune.result import Tuning
from rankwise.measures.measure import MeasureLike
from rankwise.options import (
    AuditOptions,
    ChunkOptions,
    CompressionOptions,
    ExecutionOptions,
    ModelOptions,
    QueryOptions,
    ReadingOptions,
    TextOptions,
    TruthOptions,
    TuningOptions,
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
    each: str | None = None,
    text_column: str | None = None,
    model: Any = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    trust_remote_code: bool = False,
    cache: Any = None,
    key: Any = None,
    max_tokens: int = 5_000_000,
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
        queries: The queries' vectors, or with `model` their texts. Without them, items stand in, which
            flatters an index.
        where: A filter in the store's own language, or several. Each is audited beside the unfiltered case.
        k: How many results the application asks for.
        target: The recall to reach.
        settings: The search settings that the application uses, such as {"hnsw.ef_search": 100}.
        measure: The measure that you mean. Default: the index's, or cosine for a function.
        each: A column such as a tenant's. A small, a middling and a large one of its values become filters.
        text_column: The store's column that holds the texts.
        model: The model that filled the store. It embeds the queries, and checks a sample of the stored
            texts.
        query_prompt, document_prompt, trust_remote_code, cache, key, max_tokens: As in `compare`.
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
        models=ModelOptions(model, query_prompt, document_prompt, trust_remote_code, cache, key, max_tokens),
    )
    return audit_store(store, AuditOptions(where, k, target, settings, measure, each, text_column), inputs)


def compress(
    data: Any,
    *,
    engine: str = "faiss",
    measure: str | None = None,
    k: int = 10,
    target: float = 0.95,
    max_rescore: int = 100,
    queries: Any = None,
    n_queries: int | str | None = None,
    ids: Any = None,
    query_ids: Any = None,
    ignore_identical_ids: bool = False,
    qrels: Any = None,
    labels: Any = None,
    query_labels: Any = None,
    margin: float | None = None,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    model: Any = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    trust_remote_code: bool = False,
    cache: Any = None,
    chunk: int | str | None = None,
    key: Any = None,
    max_tokens: int = 5_000_000,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
) -> Compression:
    """The smallest form of these vectors that is safe in an engine, with the code that sets it up.

    Args:
        data: Vectors: an array, a data frame or a path.
        engine: "faiss", "qdrant" or "pgvector".
        measure: "cosine", "dot" or "l2". Default: cosine, unless the file names its own.
        k: How many results your application asks for.
        target: The share of the exact results that a safe form is shown to find.
        max_rescore: The most items that may be rescored for a query; 0 for none.
        queries: Query vectors. Without them, items are drawn as queries.
        n_queries: How many items to draw, or "all". Default: 1,000.
        ids, query_ids: A file or a sequence of ids. Default: the id column, or row numbers from 0.
        ignore_identical_ids: Drop a result whose id is its query's, as BEIR does.
        qrels, labels, query_labels: Ground truth, as for `evaluate`. A form is then safe when its nDCG is
            as good as exact search's, whatever its recall.
        margin: The loss of nDCG that still counts as good. Default: 0.01, or 3% of exact search's if less.
        column, id_column: The columns that hold the vectors and the ids.
        features: For a folder of images: "color", "pixels" or "hog".
        model, query_prompt, document_prompt, trust_remote_code, cache: For texts or images, as in `compare`.
        chunk: Compresses the vectors of chunks of so many characters: a size or "SIZE:OVERLAP".
        key, max_tokens: For hosted models, as in `compare`.
        seed: Makes every random draw repeatable.
        threads, memory: What the job may use, beside one form of all items. Default: all cores, and "2GB".
    """
    inputs = Inputs(
        data,
        queries=QueryOptions(queries, n_queries, ids, query_ids, ignore_identical_ids),
        reading=ReadingOptions(column, id_column, features),
        truth=TruthOptions(qrels=qrels, labels=labels, query_labels=query_labels),
        execution=ExecutionOptions(seed, threads, memory),
        chunks=ChunkOptions(chunk),
        models=ModelOptions(model, query_prompt, document_prompt, trust_remote_code, cache, key, max_tokens),
    )
    return compress_vectors(inputs, CompressionOptions(engine, measure, k, target, max_rescore, margin))


def tune(
    data: Any,
    *,
    engine: str = "faiss",
    measure: str | None = None,
    queries: Any = None,
    k: int = 10,
    target: float = 0.95,
    items: int | str | None = None,
    max_memory: str | int | None = None,
    minutes: float = 10,
    scratch: str | None = None,
    n_queries: int | str | None = None,
    column: str | None = None,
    id_column: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
) -> Tuning:
    """The fastest index that reaches a recall within a memory, with the code that builds it.

    Args:
        data: Vectors: an array, a data frame, a path or a store's address.
        engine: "faiss", "pgvector", "qdrant" or "lancedb".
        measure: "cosine", "dot" or "l2". Default: cosine, unless the file names its own.
        queries: Query vectors. Without them, items stand in, which flatters an index.
        k: How many results your application asks for.
        target: The share of the exact results that the index must be shown to find.
        items: The size of your real collection, of which `data` is a sample. The figures are then forecasts.
        max_memory: The most that the index may take, such as "8GB".
        minutes: How long to try.
        scratch: For pgvector: the address of a PostgreSQL in which to build, on temporary tables.
        n_queries: How many items to draw as queries, or "all". Default: 1,000.
        column, id_column: The columns that hold the vectors and the ids.
        seed: Makes every random draw repeatable.
        threads, memory: What the job may use, beside one index. Default: all cores, and "2GB".
    """
    inputs = Inputs(
        data,
        queries=QueryOptions(queries, n_queries),
        reading=ReadingOptions(column, id_column),
        execution=ExecutionOptions(seed, threads, memory),
    )
    return tune_vectors(
        inputs, TuningOptions(engine, measure, k, target, items, max_memory, minutes, scratch)
    )
