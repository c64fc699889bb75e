"""`perceive`: objective scores against people's opinions."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rankwise.checks import as_list, whole_number
from rankwise.errors import InputError
from rankwise.options import described
from rankwise.perception.pair_scores import SCORES
from rankwise.perception.perceive_result import TOO_LITTLE, PerceiveResult
from rankwise.perception.prediction import analyse_scores
from rankwise.perception.readers.score_tables import read_scores
from rankwise.storage import PathLike, check_writable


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
    seed = whole_number(seed, "seed", least=0)
    sources = [table] if ratings is None else [table, ratings]
    asked = [str(name) for name in as_list(columns)]
    if out is not None:
        check_writable(out, sources)
    scores = read_scores(sources, _header(opinion), _header(group), asked)
    settings = {
        "table": described(table),
        "ratings": described(ratings),
        "opinion": scores.opinion,
        "group": scores.group,
        "columns": list(scores.scores),
        "out": described(out),
        "seed": seed,
    }
    result = analyse_scores(scores, seed, settings)
    if out is not None:
        if result._model is None:
            raise InputError(f"There is no measure to save in {out}: {TOO_LITTLE}.")
        replace(result._model, columns=_as_quality_spells(result._model.columns)).save(out)
    return result


def _header(name: object) -> str | None:
    """A data frame's columns may be numbers."""
    return None if name is None else str(name)


def _as_quality_spells(columns: tuple[str, ...]) -> tuple[str, ...]:
    """So that `quality` can apply a measure that was fitted on columns headed "PSNR" and "MS-SSIM"."""
    ours = {name.replace("_", ""): name for name in SCORES}
    spelled = tuple(ours.get(re.sub(r"[\W_]", "", name.lower()), name) for name in columns)
    return spelled if len(set(spelled)) == len(columns) else columns
