from functools import partial
from typing import Annotated

from cyclopts import Parameter

import rankwise as rw
from rankwise.cli.options import READING, Output, ReadingFlags, Seed
from rankwise.cli.output import deliver
from rankwise.options import ReadingOptions

File = Annotated[str | None, Parameter(group=READING)]


def explain(
    first: str,
    second: str | None = None,
    /,
    *,
    data: str | None = None,
    at: float | None = None,
    queries: File = None,
    ids: File = None,
    query_ids: File = None,
    reading: ReadingFlags = ReadingOptions(),
    seed: Seed = 0,
    output: Output | None = None,
) -> None:
    """Say why two measures give the same order or not, or what kind of measure one is.

    Example: `rankwise explain cosine l2 --at 0.8 --data vectors.npy`

    Args:
        first: A measure, such as cosine or 'l2@unit'. See `rankwise measures`.
        second: Another, to hold against the first.
        data: Vectors on which to check a condition and look for real counterexamples.
        at: A score threshold under the first measure, to be given in the second's terms.
        queries: A file of query vectors. Without it, items stand in.
        ids: A file with the items' ids, one a line.
        query_ids: A file with the queries' ids, one a line.
    """
    explaining = partial(rw.explain, first, second, data=data, queries=queries, ids=ids, query_ids=query_ids)
    deliver(output, lambda: explaining(at=at, seed=seed, **vars(reading)))
