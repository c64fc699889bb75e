from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rankwise as rw
from rankwise.analyses.clustering.options import ClusteringOptions
from rankwise.cli.options import READING, Labels, Output, ReadingFlags, Seed, Threads
from rankwise.cli.output import deliver
from rankwise.options import ReadingOptions


def clusters(
    data: str | None = None,
    /,
    *,
    labels: Labels = None,
    assignments: list[Path] | None = None,
    options: Annotated[ClusteringOptions, Parameter(name="*")] = ClusteringOptions(),
    ids: Annotated[str | None, Parameter(group=READING)] = None,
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
