"""`perceive`: objective scores against people's opinions."""

from collections.abc import Sequence

from rankwise.perception.prediction.analysis import analyse_scores
from rankwise.perception.prediction.result import PerceiveResult
from rankwise.storage import PathLike


def perceive(
    table: object,
    ratings: object = None,
    *,
    opinion: str | None = None,
    group: str | None = None,
    columns: str | Sequence[str] | None = None,
    out: PathLike | None = None,
    seed: int = 0,
) -> PerceiveResult:
    """How well each objective score predicts opinion, and whether a measure fitted from them does better.

    Args:
        table: A row for each stimulus with its objective scores, and its opinion unless `ratings` has that: a
            path, a data frame, a dict of columns, a list of dicts, or the result of `quality`.
        ratings: A table of opinion scores, or the result of `ratings`. It is joined to `table` by name,
            whatever the extension.
        opinion: The column of opinion scores. By default mos, opinion, score or dmos, in that order.
        group: The column that names each row's source content. The fitted measure is judged on groups that it
            was not fitted on. Without it rows are held out at random, which can flatter the measure.
        columns: The objective scores. By default, the columns of numbers in `table` but for ids and those
            made from the opinions.
        out: Where to save the fitted measure, for `quality`'s `model`.
        seed: Deals the groups into ten parts, where there are more than ten.
    """
    return analyse_scores(table, ratings, opinion, group, columns, out, seed)
