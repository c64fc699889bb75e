"""The command that audits an index."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import rankwise as rw
from rankwise.checks import fraction
from rankwise.cli.options import (
    READING,
    TRUTH,
    Chunk,
    Memory,
    ModelFlags,
    Output,
    QueryFlags,
    Reading,
    ReadingFlags,
    Seed,
    TextFlags,
    Threads,
)
from rankwise.cli.output import deliver, deliver_gated
from rankwise.errors import InputError
from rankwise.options import (
    AuditOptions,
    CompressionOptions,
    ModelOptions,
    QueryOptions,
    ReadingOptions,
    TextOptions,
    TuningOptions,
)

if TYPE_CHECKING:
    from rankwise.commands.audit.result import AuditResult

_Reading = Annotated[str | None, Parameter(group=READING)]


def audit(
    store: str,
    /,
    *,
    queries: str | None = None,
    options: Annotated[AuditOptions, Parameter(name="*")] = AuditOptions(),
    fail_under: float | None = None,
    data: _Reading = None,
    n_queries: _Reading = None,
    ids: _Reading = None,
    query_ids: _Reading = None,
    column: _Reading = None,
    id_column: _Reading = None,
    qrels: Annotated[str | None, Parameter(group=TRUTH)] = None,
    models: ModelFlags = ModelOptions(),
    texts: TextFlags = TextOptions(),
    output: Output | None = None,
    seed: Seed = 0,
    threads: Threads = None,
    memory: Memory = None,
) -> int:
    """Check whether your index returns what exact search would.

    Example: `rankwise audit 'postgresql://me@host/db#docs' --queries q.npy`

    Args:
        store: postgresql://user@host/db#table, faiss:FILE, lancedb:FOLDER#table, or chroma: or qdrant:
            with a folder or a URL and #collection; or, with --data, an endpoint's TOML file.
            It is only read.
        queries: A file of query vectors, or with --model of texts. Without it, items stand in, which
            flatters an index.
        fail_under: Exit with 1 if the current settings' recall is below this, with or without a filter.
            To pass it takes --queries, and a table needs an index; without them the exit code is 2.
        data: The original vectors in the order of their ids, where the index keeps only codes.
        n_queries: How many items to draw as queries, or 'all'. Default: 1000.
        ids: A file with the ids of the rows of --data, one a line.
        query_ids: A file with the queries' ids, one a line.
        column: The store's column that holds the vectors.
        id_column: The store's column that holds the ids. Default: the primary key.
        qrels: Judgments, to tell whether the loss reaches the quality of the answers.
    """
    least = None if fail_under is None else fraction(fail_under, "--fail-under")
    auditing = partial(
        rw.audit, store, queries=queries, n_queries=n_queries, query_ids=query_ids, qrels=qrels
    )
    auditing = partial(auditing, data=data, ids=ids, column=column, id_column=id_column, **vars(models))
    auditing = partial(auditing, seed=seed, threads=threads, memory=memory, **vars(options), **vars(texts))
    refusals: list[InputError] = []

    def gate(result: "AuditResult") -> list[str]:
        try:
            return [] if least is None else result.under(least)
        except InputError as refusal:  # The verdict is still worth reading, so it comes first.
            refusals.append(refusal)
            return []

    code = deliver_gated(output, auditing, gate)
    if refusals:
        raise refusals[0]
    return code


Truth = Annotated[str | None, Parameter(group=TRUTH)]


def compress(
    data: str,
    /,
    *,
    options: Annotated[CompressionOptions, Parameter(name="*")] = CompressionOptions(),
    queries: QueryFlags = QueryOptions(),
    reading: ReadingFlags = ReadingOptions(),
    models: ModelFlags = ModelOptions(),
    chunk: Chunk = None,
    qrels: Truth = None,
    labels: Truth = None,
    query_labels: Truth = None,
    output: Output | None = None,
    seed: Seed = 0,
    threads: Threads = None,
    memory: Memory = None,
) -> None:
    """The smallest form of your vectors that is safe in FAISS, Qdrant or pgvector.

    Example: `rankwise compress docs.npy --queries queries.npy --engine qdrant`

    Args:
        data: A file or a folder of vectors; or of texts or images, with --model.
        qrels: Judgments. With ground truth, a form is safe when its nDCG is as good as exact search's.
        labels: A file or a column of class labels. Items of the query's class are relevant.
        query_labels: The same for --queries.
    """
    deliver(
        output,
        lambda: rw.compress(
            data,
            **vars(options),
            **vars(queries),
            **vars(reading),
            **vars(models),
            chunk=chunk,
            qrels=qrels,
            labels=labels,
            query_labels=query_labels,
            seed=seed,
            threads=threads,
            memory=memory,
        ),
    )


def tune(
    data: str,
    /,
    *,
    queries: str | None = None,
    options: Annotated[TuningOptions, Parameter(name="*")] = TuningOptions(),
    n_queries: Reading = None,
    column: Reading = None,
    id_column: Reading = None,
    output: Output | None = None,
    seed: Seed = 0,
    threads: Threads = None,
    memory: Memory = None,
) -> None:
    """Which index to build, with which settings, for the collection that you will have.

    Example: `rankwise tune sample.npy --queries queries.npy --items 10M --max-memory 8GB`

    Args:
        data: A file of vectors, or a store's address. It is only read.
        queries: A file of query vectors. Without it, items stand in, which flatters an index.
        n_queries: How many items to draw as queries, or 'all'. Default: 1000.
        column: The column that holds the vectors.
        id_column: The column that holds the ids, or 'none'.
    """
    tuning = partial(rw.tune, data, queries=queries, n_queries=n_queries, column=column, id_column=id_column)
    deliver(output, lambda: tuning(seed=seed, threads=threads, memory=memory, **vars(options)))
