"""The command that follows a system over time."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

import rankwise as rw
from rankwise.cli.options import GATES, Output, Seed, TextFlags, Threads
from rankwise.cli.output import deliver_gated
from rankwise.errors import InputError
from rankwise.options import TextOptions


def trend(
    *runs: str,
    qrels: str | None = None,
    queries: str | None = None,
    metric: str | None = None,
    margin: float | None = None,
    min_grade: float = 1,
    parents: str | None = None,
    ignore_identical_ids: bool = False,
    fail_if_worse: Annotated[bool, Parameter(group=GATES)] = False,
    fail_under: Annotated[float | None, Parameter(group=GATES)] = None,
    texts: TextFlags = TextOptions(),
    output: Output | None = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> int:
    """Whether your search has got worse over time, when, and on which queries.

    Example: `rankwise trend runs/ --qrels qrels.txt --fail-if-worse`

    Args:
        runs: Saved runs, oldest first, or a folder of them. The last may be the TOML file of an endpoint.
        qrels: Judgments, or a golden set. Without them, it shows how far the results have drifted.
        queries: A file of the queries. Default: those of the first run.
        metric: What to grade by. Default: ndcg@10.
        margin: The loss that still counts as good. Default: 0.01, or 3% of the first mean if that is less.
        min_grade: The lowest grade that is relevant.
        parents: If the results are chunks, their documents: a file, or a separator such as '#'.
        ignore_identical_ids: Drop a result whose id is its query's, as BEIR does.
        fail_if_worse: Exit with 1 if the last run is worse than the first, or has an outage.
        fail_under: Exit with 1 if the last run's degree with the first is below this.
    """
    from rankwise.experiment.gates import Gates

    gates = Gates(fail_if_worse, fail_under=fail_under)
    if fail_if_worse and qrels is None:
        raise InputError(
            "--fail-if-worse needs ground truth. Give --qrels, or gate on how far the results have drifted, "
            "with --fail-under 0.9."
        )
    following = partial(
        rw.trend,
        list(runs),
        qrels=qrels,
        queries=queries,
        metric=metric,
        margin=margin,
        min_grade=min_grade,
        parents=parents,
        ignore_identical_ids=ignore_identical_ids,
        seed=seed,
        threads=threads,
        **vars(texts),
    )
    return deliver_gated(output, following, lambda result: gates.tripped(result.gate_evidence()))
