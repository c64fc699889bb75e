"""The file of `judge` as ground truth, and the command that would make one."""

import math
import shlex
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.checks import as_list
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.judgment_file import JudgmentFile, is_judgment_file
from rankwise.errors import InputError
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.relevance.judgments import Grades, GroundTruth
from rankwise.options import described
from rankwise.results import strict_json
from rankwise.wording import ON_COMMAND_LINE, counted, flag_of

_PLACEHOLDERS = {"texts": "TEXTS", "query_texts": "QUERY_TEXTS"}


def truth_of_judgment_file(experiment: Experiment, path: Path, ties: str, min_grade: float) -> GroundTruth:
    """Returns the file's grades of the candidates' top 10, and how much of those it covers."""
    from rankwise.commands.judge.pairs import PoolPairs
    from rankwise.commands.judge.strategy import pool_of

    dataset = experiment.dataset
    file = JudgmentFile(path, None)
    pool, _ = pool_of(experiment, ties)
    gains = {
        at: gain for at, gain in PoolPairs(experiment, pool).gains_in(file)[0].items() if not math.isnan(gain)
    }
    if not gains:
        raise InputError(
            f"{path} grades none of these candidates' results. `rankwise judge` asks for the grades."
        )
    graded = np.array(list(gains))
    grades = Grades(
        (dataset.n_queries, dataset.n_items),
        pool.queries[graded],
        pool.items[graded],
        np.array(list(gains.values())) * file.top_grade,
        min_grade=min_grade,
        n_unknown=len(dataset.item_ids) - dataset.n_items,
    )
    grades.top_grade = file.top_grade
    # A query on which all candidates agree has no grade, but it still counts.
    grades.judged = np.ones(dataset.n_queries, bool)
    has_differences = pool.size and np.count_nonzero(graded < pool.size) == pool.size
    covers: Any = "all" if len(graded) == len(pool.items) else "differences" if has_differences else "sample"
    return GroundTruth(
        grades, dataset.query_ids, f"{counted(len(graded), 'judgment')} from {path.name}", covers=covers
    )


def judge_command(inputs: Inputs, dataset: Dataset) -> str:
    """Returns the command, or in Python the call, that judges these candidates."""
    groups = (
        inputs.candidates,
        inputs.queries,
        inputs.reading,
        inputs.models,
        inputs.text_search,
        inputs.chunks,
        inputs.texts,
    )
    options = {
        name: described(value)
        for group in groups
        for (name, value), default in zip(vars(group).items(), vars(type(group)()).values(), strict=True)
        if not (isinstance(value, type(default)) and value == default)
    }
    if dataset.texts.texts is None and not (dataset.items and dataset.items.thumbnail):
        options["texts"] = _PLACEHOLDERS["texts"]
    if dataset.texts.query_texts is None and dataset.query_items is None and "texts" in options:
        options["query_texts"] = _PLACEHOLDERS["query_texts"]
    if inputs.golden_set and inputs.queries.queries is None and inputs.data is not None:
        options["queries"] = described(inputs.truth.qrels)
    options |= {"seed": inputs.seed} if inputs.seed else {}
    options["out"] = (
        described(inputs.truth.qrels) if is_judgment_file(inputs.truth.qrels) else "judgments.csv"
    )
    data = described(inputs.data)
    if not ON_COMMAND_LINE.is_set():
        given = [] if data is None else [repr(strict_json(data))]
        given += [f"{name}={strict_json(value)!r}" for name, value in options.items()]
        return f"rw.judge({', '.join(given)})"
    words = ["rankwise", "judge", *map(str, as_list(data))]
    for name, value in options.items():
        words += (
            [flag_of(name)]
            if value is True
            else [word for each in as_list(value) for word in (flag_of(name), str(each))]
        )
    return shlex.join(words)
