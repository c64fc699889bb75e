"""From objective scores beside opinions to the result of `perceive`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.compute.discordance import degree_of_scores
from rankwise.data.arrays import Floats
from rankwise.errors import Note
from rankwise.perception.accuracy import Accuracy, pearson, ranks, rmse, spearman
from rankwise.perception.held_out import Trial, run_trial
from rankwise.perception.logistic import FEWEST_POINTS, fit_curve
from rankwise.perception.model import fit_opinion_model
from rankwise.perception.perceive_result import PerceiveResult, Single
from rankwise.perception.readers.score_tables import ScoreTable
from rankwise.wording import counted, listed

_FEW_STIMULI = 30
_FEW_GROUPS = 10
_MOST_GAPS = 0.2
"""A score with a larger share of gaps would cost the fitted measure too many rows."""


def analyse_scores(table: ScoreTable, seed: int, settings: Mapping[str, Any]) -> PerceiveResult:
    gaps = {name: np.isnan(values) for name, values in table.scores.items()}
    most_gaps = max(_MOST_GAPS, min(missing.mean() for missing in gaps.values()))
    inputs = [name for name, missing in gaps.items() if missing.mean() <= most_gaps]
    whole = ~np.any([gaps[name] for name in inputs], axis=0)
    scores, opinions = {name: table.scores[name][whole] for name in inputs}, table.opinions[whole]
    groups = np.arange(len(opinions)) if table.groups is None else table.groups[whole]
    trial = run_trial(scores, opinions, np.unique(groups, return_inverse=True)[1], seed)
    return PerceiveResult(
        settings=settings,
        notes=(*table.notes, *_notes_on_values(table, inputs), *_notes_on_trial(table, trial)),
        _table=table,
        _singles=tuple(_single(name, values, table.opinions) for name, values in table.scores.items()),
        _inputs=tuple(inputs),
        _trial=trial,
        _model=fit_opinion_model(scores, opinions) if trial else None,
    )


def _single(name: str, values: Floats, opinions: Floats) -> Single:
    known = ~np.isnan(values)
    values, opinions = values[known], opinions[known]
    order = spearman(values, opinions)
    # As with a distance, a score that falls as opinion rises is negated first.
    degree = degree_of_scores(ranks(-values if order < 0 else values), ranks(opinions))
    accuracy = Accuracy(spearman=order, pearson=math.nan, rmse=math.nan, degree=degree)
    curve = fit_curve(values, opinions) if len(values) >= FEWEST_POINTS else None
    if curve:
        predicted = curve.at(values)
        accuracy = replace(accuracy, pearson=pearson(predicted, opinions), rmse=rmse(predicted, opinions))
    return Single(name=name, values=values, opinions=opinions, accuracy=accuracy, curve=curve)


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


def _notes_on_trial(table: ScoreTable, trial: Trial | None) -> Iterator[Note]:
    if trial and table.group is None:
        yield Note(
            "ungrouped",
            "Without --group, rows were held out at random. Versions of one source then fall on both sides, "
            "so the fitted measure can learn the sources themselves, and look better than it will on new "
            f"content. Give --group {table.likely_group or 'the column that names the source of each row'}.",
        )
    elif trial and trial.n_groups < _FEW_GROUPS:
        yield Note(
            "few_groups",
            f"With {trial.n_groups} groups, only a large and steady gain can be told from chance.",
        )
