from typing import Annotated

from cyclopts import Parameter

import rankwise as rw
from rankwise.cli.options import READING, NeedlessSeed, Output
from rankwise.cli.output import deliver
from rankwise.perception.options import RatingLayout

LayoutFlags = Annotated[RatingLayout, Parameter(name="*", group=READING, consume_multiple=True)]


def ratings(
    files: list[str],
    /,
    *,
    method: str = "mos",
    references: str | None = None,
    layout: LayoutFlags = RatingLayout(),
    output: Output | None = None,
    seed: NeedlessSeed = 0,
) -> None:
    """Turn observers' raw ratings into opinion scores, and check the observers.

    Example: `rankwise ratings answers/*.csv --method p910 --html ratings.html`

    Args:
        files: Tables of ratings. A long one has the columns observer, stimulus and score; a wide one has a
            row for each stimulus or observer. A file with only stimulus and score is one observer's.
        method: mos (the mean), bt500 (without erratic observers), p913 (without each observer's bias) or
            p910 (also weighted by consistency).
        references: For DMOS: a table with each stimulus's name and reference. Default: the ratings' own
            reference column.
    """
    deliver(
        output, lambda: rw.ratings(files, method=method, references=references, seed=seed, **vars(layout))
    )
