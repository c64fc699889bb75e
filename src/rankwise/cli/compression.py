"""The command on engines' compressed forms."""

from typing import Annotated

from cyclopts import Parameter

import rankwise as rw
from rankwise.cli.options import TRUTH, Memory, ModelFlags, Output, QueryFlags, ReadingFlags, Seed, Threads
from rankwise.cli.output import deliver
from rankwise.options import CompressionOptions, ModelOptions, QueryOptions, ReadingOptions

Truth = Annotated[str | None, Parameter(group=TRUTH)]


def compress(
    data: str,
    /,
    *,
    options: Annotated[CompressionOptions, Parameter(name="*")] = CompressionOptions(),
    queries: QueryFlags = QueryOptions(),
    reading: ReadingFlags = ReadingOptions(),
    models: ModelFlags = ModelOptions(),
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
            qrels=qrels,
            labels=labels,
            query_labels=query_labels,
            seed=seed,
            threads=threads,
            memory=memory,
        ),
    )
