"""From objective scores beside opinions to the result of `perceive`."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.checks import as_list, whole_number
from rankwise.compute.discordance import degree_of_scores
from rankwise.data.arrays import Array, Floats
from rankwise.errors import InputError, Note
from rankwise.options import settings_of
from rankwise.outputs import check_output
from rankwise.perception.model import FEWEST_POINTS, fit_curve
from rankwise.perception.prediction.cross_validation import (
    CrossValidation,
    cross_validate,
    obstacle_to_fitting,
)
from rankwise.perception.prediction.result import PerceiveResult, Predictor, strongest_first
from rankwise.perception.quality.pair_scores import SCORES
from rankwise.perception.readers.score_tables import LEARNED, ScoreTable, read_scores
from rankwise.perception.statistics import (
    ROUNDING,
    PredictionAccuracy,
    accuracy_of,
    pearson,
    ranks,
    rmse,
    spearman,
    spearman_p_value,
)
from rankwise.storage import PathLike
from rankwise.wording import as_option, counted, listed

_UNKNOWN = PredictionAccuracy(spearman=math.nan, pearson=math.nan, rmse=math.nan, degree=math.nan)
_FEW_STIMULI = 30
_FEW_GROUPS = 10
_MOST_GAPS = 0.2
"""A score with a larger share of gaps would cost the fitted measure too many rows."""


class NothingToSave(InputError):
    """No measure could be fitted for `out`. The single scores' figures still stand."""

    result: PerceiveResult


def analyse_scores(
    table: object,
    ratings: object,
    opinion: str | None,
    group: str | None,
    by: str | None,
    columns: object,
    out: PathLike | None,
    seed: int,
) -> PerceiveResult:
    seed = whole_number(seed, "seed", least=0)
    sources = [table] if ratings is None else [table, ratings]
    # A data frame's columns may be numbers.
    opinion, group, by = (None if name is None else str(name) for name in (opinion, group, by))
    score_columns = [str(name) for name in as_list(columns)]
    if out is not None:
        check_output(out, data=sources)
    scores = read_scores(sources, opinion, group, by, score_columns)
    roles = {
        "opinion": scores.opinion,
        "group": scores.group,
        "by": scores.by,
        "columns": list(scores.scores),
    }
    settings = settings_of(table=table, ratings=ratings) | roles | settings_of(out=out, seed=seed)
    result = _analyse(scores, seed, settings)
    if out is not None:
        if result._validation is None:
            error = NothingToSave(f"There is no measure to save in {out}: {result._obstacle}.")
            error.result = result
            raise error
        model = result._validation.model
        replace(model, columns=_named_as_in_quality(model.columns)).save(out)
    return result


def _named_as_in_quality(columns: tuple[str, ...]) -> tuple[str, ...]:
    """The columns as `quality` names them ("MS-SSIM" is "ms_ssim"), so that it can apply the model."""
    ours = {name.replace("_", ""): name for name in SCORES}
    spelled = tuple(ours.get(re.sub(r"[\W_]", "", name.lower()), name) for name in columns)
    return spelled if len(set(spelled)) == len(columns) else columns


def _analyse(table: ScoreTable, seed: int, settings: Mapping[str, Any]) -> PerceiveResult:
    gaps = {name: np.isnan(values) for name, values in table.scores.items()}
    most_gaps = max(_MOST_GAPS, min(missing.mean() for missing in gaps.values()))
    inputs = [name for name, missing in gaps.items() if missing.mean() <= most_gaps]
    whole = ~np.any([gaps[name] for name in inputs], axis=0)
    scores = {name: table.scores[name][whole] for name in inputs}
    opinions = table.opinions[whole]
    groups = np.arange(len(opinions)) if table.groups is None else np.array(table.groups, object)[whole]
    codes = np.unique(groups, return_inverse=True)[1]
    obstacle = obstacle_to_fitting(codes, seed)
    validation = None if obstacle else cross_validate(scores, opinions, codes, seed)
    singles = tuple(_predictor(name, values, table.opinions) for name, values in table.scores.items())
    best = strongest_first([one for one in singles if one.name in inputs])[0]
    return PerceiveResult(
        settings=settings,
        notes=(*table.notes, *_notes_on_values(table, inputs), *_notes_on_validation(table, validation)),
        _table=table,
        _singles=singles,
        _p_value=min(1.0, len(inputs) * spearman_p_value(best.values, best.opinions, seed)),
        _obstacle=obstacle,
        by_type=list(_by_type(table, singles, validation, whole)),
        _inputs=tuple(inputs),
        _validation=validation,
    )


def _by_type(
    table: ScoreTable, singles: Sequence[Predictor], validation: CrossValidation | None, whole: Array
) -> Iterator[dict[str, Any]]:
    """The figures of each score within each type. `whole` marks the rows that `validation` covers."""
    signs = {one.name: one.sign for one in singles}
    types = np.array(table.types or (), object)
    for kind in dict.fromkeys(table.types or ()):
        rows = types == kind
        for name, values in table.scores.items():
            known = rows & ~np.isnan(values)
            pair = values[known], table.opinions[known]
            accuracy = _predictor(name, *pair).accuracy if _can_correlate(*pair) else _UNKNOWN
            yield _row(kind, name, accuracy, int(known.sum()), signs[name])
        if validation:
            pair = validation.predicted[rows[whole]], validation.opinions[rows[whole]]
            accuracy = accuracy_of(*pair) if _can_correlate(*pair) else _UNKNOWN
            yield _row(kind, LEARNED, accuracy, len(pair[0]), 1)


def _row(kind: str, name: str, accuracy: PredictionAccuracy, n: int, sign: int) -> dict[str, Any]:
    """Returns a score's row for one type. `sign` is that of its correlation over all types."""
    is_reversed = sign * accuracy.spearman < -ROUNDING
    return {"type": kind, "name": name, **vars(accuracy), "n": n, "reversed": is_reversed}


def _can_correlate(values: Floats, opinions: Floats) -> bool:
    return len(values) > 2 and values.min() < values.max() and opinions.min() < opinions.max()


def _predictor(name: str, values: Floats, opinions: Floats) -> Predictor:
    known = ~np.isnan(values)
    values = values[known]
    opinions = opinions[known]
    order = spearman(values, opinions)
    # As with a distance, a score that falls as opinion rises is negated first.
    degree = degree_of_scores(ranks(-values if order < 0 else values), ranks(opinions))
    accuracy = PredictionAccuracy(spearman=order, pearson=math.nan, rmse=math.nan, degree=degree)
    curve = fit_curve(values, opinions) if len(values) >= FEWEST_POINTS else None
    if curve:
        predicted = curve.at(values)
        accuracy = replace(accuracy, pearson=pearson(predicted, opinions), rmse=rmse(predicted, opinions))
    return Predictor(name=name, values=values, opinions=opinions, accuracy=accuracy, curve=curve)


def _notes_on_values(table: ScoreTable, inputs: list[str]) -> Iterator[Note]:
    n_rows = len(table.opinions)
    if n_rows < _FEW_STIMULI:
        yield Note(
            "few_stimuli",
            f"With {n_rows} stimuli, correlations are rough, and a curve with four parameters flatters "
            f"Pearson and RMSE. Below {FEWEST_POINTS} no curve is fitted.",
        )
    if infinite := _tally(table, np.isinf):
        yield Note(
            "infinite_scores",
            f"Some scores are infinite: {infinite}. They rank beyond all others, at the end of their curve.",
        )
    if missing := _tally(table, np.isnan):
        unused = [name for name in table.scores if name not in inputs]
        yield Note(
            "missing_scores",
            f"Some scores are missing: {missing}. Each score is judged on the rows that it has, and the "
            "fitted measure on the rows that have all its scores."
            + (f" It does without {listed(unused)}." if unused else ""),
        )


def _tally(table: ScoreTable, test: np.ufunc) -> str:
    counts = {name: int(test(values).sum()) for name, values in table.scores.items()}
    return listed([f"{name} in {counted(count, 'row')}" for name, count in counts.items() if count])


def _notes_on_validation(table: ScoreTable, validation: CrossValidation | None) -> Iterator[Note]:
    if validation and table.group is None:
        yield Note(
            "ungrouped",
            f"Without {as_option('group')}, rows were held out at random. Versions of one source then fall "
            "on both sides, so the fitted measure can learn the sources themselves, and look better than "
            "it will on new content. Give "
            f"{as_option('group', '')}{repr(table.likely_group) if table.likely_group else 'COLUMN'}.",
        )
    elif validation and validation.n_groups < _FEW_GROUPS:
        yield Note(
            "few_groups",
            f"With {validation.n_groups} groups, only a large and steady gain can be told from chance.",
        )
