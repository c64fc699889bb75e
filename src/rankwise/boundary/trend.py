"""Checks the options of `trend`, and lists its runs in time order."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rankwise.boundary.experiment import open_experiment
from rankwise.boundary.grading_rules import read_ground_truth
from rankwise.boundary.inputs import Inputs
from rankwise.boundary.sampled_truth import judge_command
from rankwise.boundary.similarity import deepest_of
from rankwise.checks import as_list
from rankwise.commands.trend.result import Trend
from rankwise.commands.trend.strategy import trend
from rankwise.dataset.readers.opening import is_path, short_name
from rankwise.errors import InputError
from rankwise.experiment.relevance.metrics import parse_metrics
from rankwise.options import CandidateOptions, MetricOptions, settings_of
from rankwise.wording import as_option


def trend_of(inputs: Inputs, metrics: MetricOptions) -> Trend:
    if len(parse_metrics(metrics.metrics, ["ndcg@10"])) > 1:
        raise InputError(f"A trend follows one {as_option('metrics')}.")
    given = inputs.candidates.runs
    runs = (
        given
        if isinstance(given, Mapping)
        else [each for source in as_list(given) for each in _runs_in(source)]
    )
    inputs = replace(
        inputs, candidates=CandidateOptions(runs=runs), is_series=True, deepest=deepest_of(metrics, 10)
    )
    names = list(inputs.run_sources)
    if len(names) < 2:
        raise InputError(f"A trend needs at least two runs, oldest first, but there is only {names[0]}.")
    if set(inputs.live_sources) - {names[-1]}:
        raise InputError("A running system gives today's results, so only the last of a trend can be one.")
    with open_experiment(inputs) as experiment:
        ends = [inputs.run_sources[names[0]], inputs.run_sources[names[-1]]]
        command = judge_command(replace(inputs, candidates=CandidateOptions(runs=ends)), experiment.dataset)
        experiment = replace(experiment, judge_command=command, as_given={})
        result = trend(experiment, read_ground_truth(experiment, inputs, metrics, is_needed=False))
    truth = inputs.truth
    settings = settings_of(
        inputs.texts, runs=given, queries=inputs.queries.queries, qrels=truth.qrels, min_grade=truth.min_grade
    )
    settings |= settings_of(
        metric=metrics.metrics,
        margin=metrics.margin,
        parents=inputs.chunks.parents,
        ignore_identical_ids=inputs.queries.ignore_identical_ids,
        seed=inputs.seed,
    )
    return replace(result, settings=settings)


def _runs_in(source: Any) -> list[Any]:
    """Returns a folder's files in natural order, in which 9 comes before 10; and anything else as it is."""
    if not (is_path(source) and os.path.isdir(source)):  # noqa: PTH112
        return [source]
    files = [
        path
        for path in Path(source).iterdir()
        if path.is_file()
        and not path.name.startswith((".", "~$"))
        and path.suffix.lower() not in (".html", ".md", ".toml")
    ]
    if not files:
        raise InputError(f"{source} holds no runs.")
    return sorted(
        files,
        key=lambda path: [
            int(part) if at % 2 else part.casefold()
            for at, part in enumerate(re.split(r"([0-9]+)", short_name(path)))
        ],
    )
