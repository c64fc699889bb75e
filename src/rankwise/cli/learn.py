from functools import partial
from typing import Annotated

from cyclopts import Parameter

import rankwise as rw
from rankwise.analyses.learning.options import LearningOptions
from rankwise.cli.options import READING, TRUTH, Labels, Memory, Out, Output, ReadingFlags, Seed, Threads
from rankwise.cli.output import deliver
from rankwise.options import ReadingOptions


def learn(
    data: str,
    /,
    *,
    labels: Labels = None,
    out: Out = None,
    options: Annotated[LearningOptions, Parameter(name="*")] = LearningOptions(),
    metrics: Annotated[list[str] | None, Parameter(group=TRUTH)] = None,
    n_queries: Annotated[str, Parameter(group=READING)] = "1000",
    ids: Annotated[str | None, Parameter(group=READING)] = None,
    reading: ReadingFlags = ReadingOptions(),
    output: Output | None = None,
    seed: Seed = 0,
    threads: Threads = None,
    memory: Memory = None,
) -> None:
    """Learn a measure from class labels, and test it against the standard ones.

    Example: `rankwise learn items.npy --labels labels.txt --out model.npz --dims 32`

    Args:
        data: Vectors, or a folder of images.
        out: Save the matrix W here, as an .npz, for the measure learned(path="FILE").
        metrics: As for `rankwise evaluate`. Repeat it for several: the first decides the verdicts.
            Default: ap, ndcg@10, p@1.
        n_queries: How many held-out items to draw as queries, or 'all'.
        ids: A file with the items' ids, one a line. Default: the id column, or row numbers from 0.
    """
    learning = partial(rw.learn, data, labels=labels, ids=ids, out=out, metrics=metrics, n_queries=n_queries)
    groups = vars(options) | vars(reading)
    deliver(output, lambda: learning(seed=seed, threads=threads, memory=memory, **groups), out)
