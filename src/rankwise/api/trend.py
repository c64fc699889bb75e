"""The public function that follows a system over time."""

from typing import Any

from rankwise.boundary.inputs import Inputs
from rankwise.boundary.trend import trend_of
from rankwise.commands.trend.result import Trend
from rankwise.options import (
    CandidateOptions,
    ChunkOptions,
    ExecutionOptions,
    MetricOptions,
    QueryOptions,
    TextOptions,
    TruthOptions,
)


def trend(
    runs: Any,
    *,
    qrels: Any = None,
    queries: Any = None,
    metric: str | None = None,
    margin: float | None = None,
    min_grade: float = 1,
    parents: Any = None,
    ignore_identical_ids: bool = False,
    texts: Any = None,
    query_texts: Any = None,
    seed: int = 0,
    threads: int | None = None,
) -> Trend:
    """Whether a system's quality has fallen since its first run, at which step, and on which queries.

    Args:
        runs: Runs, oldest first, in a list or in a dict by name; or a folder of them, in natural order. The
            last may be a running system: the TOML file of an endpoint, or a function (query, k) -> ids.
        qrels: Judgments, or a golden set. Without them, it shows how far the results have drifted.
        queries: The queries, as texts or vectors. Default: those of the first run.
        metric: Default: ndcg@10.
        margin, min_grade, parents, ignore_identical_ids, texts, query_texts, seed, threads: As in `evaluate`.
    """
    inputs = Inputs(
        candidates=CandidateOptions(runs=runs),
        queries=QueryOptions(queries, ignore_identical_ids=ignore_identical_ids),
        truth=TruthOptions(qrels, min_grade=min_grade),
        execution=ExecutionOptions(seed, threads),
        texts=TextOptions(texts, query_texts),
        chunks=ChunkOptions(parents=parents),
    )
    return trend_of(inputs, MetricOptions(metric, margin=margin))
