"""The commands on labelled data."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rankwise as rw
from rankwise.cli.options import (
    READING,
    TRUTH,
    Labels,
    Memory,
    Out,
    Output,
    Reading,
    ReadingFlags,
    Seed,
    Threads,
)
from rankwise.cli.output import deliver
from rankwise.options import BiasOptions, ClusteringOptions, LearningOptions, ReadingOptions


def learn(
    data: str,
    /,
    *,
    labels: Labels = None,
    out: Out = None,
    options: Annotated[LearningOptions, Parameter(name="*")] = LearningOptions(),
    metrics: Annotated[list[str] | None, Parameter(group=TRUTH)] = None,
    n_queries: Annotated[str, Parameter(group=READING)] = "1000",
    ids: Reading = None,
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
        out: Save the learned matrix here, as an .npz, for the measure learned(path="FILE").
        metrics: As for `rankwise evaluate`. Repeat it for several: the first decides the verdicts.
            Default: ap, ndcg@10, p@1.
        n_queries: How many held-out items to draw as queries, or 'all'.
        ids: A file with the items' ids, one a line. Default: the id column, or row numbers from 0.
    """
    learning = partial(rw.learn, data, labels=labels, ids=ids, out=out, metrics=metrics, n_queries=n_queries)
    groups = vars(options) | vars(reading)
    deliver(output, lambda: learning(seed=seed, threads=threads, memory=memory, **groups), out)


def clusters(
    data: str | None = None,
    /,
    *,
    labels: Labels = None,
    assignments: list[Path] | None = None,
    options: Annotated[ClusteringOptions, Parameter(name="*")] = ClusteringOptions(),
    ids: Reading = None,
    reading: ReadingFlags = ReadingOptions(),
    output: Output | None = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Count the clicks that labelling would take with the help of a clustering.

    Example: `rankwise clusters faces.npy --labels names.txt -m l2 -m cosine`

    Or: `rankwise clusters --assignments kmeans.csv --labels names.csv`

    Args:
        data: Vectors, or a folder of images, to build a hierarchy of under each measure. Without -m, the
            measures are l1, l2, dot and cosine.
        assignments: In place of data, a file with each item's cluster; -1 is noise. Repeat it for several.
        ids: A file with the items' ids, one a line, for whichever input has none.
    """
    clustering = partial(rw.clusters, data, labels=labels, assignments=assignments, ids=ids)
    deliver(output, lambda: clustering(seed=seed, threads=threads, **vars(options), **vars(reading)))


def bias(
    data: list[str],
    /,
    *,
    labels: Annotated[list[str] | None, Parameter(group=TRUTH)] = None,
    options: Annotated[BiasOptions, Parameter(name="*")] = BiasOptions(),
    ignore_labels: Annotated[bool, Parameter(group=TRUTH)] = False,
    reading: ReadingFlags = ReadingOptions(),
    output: Output | None = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Test whether results on one data set carry over to others.

    Example: `rankwise bias studio.npz street.npz -m cosine --html bias.html`

    Args:
        data: Two or more sets of vectors of one width, or folders of images.
        labels: A file or a column of class labels. Repeat it for each set, in their order, or name one
            column for all. Default: the sets' own labels, such as y in an .npz.
        ignore_labels: Only test whether the sets can be told apart, even if they hold labels.
    """
    testing = partial(rw.bias, data, labels=labels, ignore_labels=ignore_labels)
    deliver(output, lambda: testing(seed=seed, threads=threads, **vars(options), **vars(reading)))
