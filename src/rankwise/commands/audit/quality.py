"""Whether what an index loses reaches the quality of the answers."""

from dataclasses import dataclass

from rankwise.boundary.inputs import Inputs
from rankwise.commands.audit.outcome import Case
from rankwise.compute.executor import Executor
from rankwise.compute.fold import fold
from rankwise.dataset.dataset import Dataset
from rankwise.errors import Note
from rankwise.experiment.advice import doubts_among
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.quality.grading import prepare_grading
from rankwise.experiment.verdicts import DegreeVerdict
from rankwise.options import MetricOptions
from rankwise.systems.run import RunSystem


@dataclass(frozen=True)
class Quality:
    """One kind of search against the judgments. The first is exact search."""

    search: str
    metric: str
    mean: float
    bound: float
    """The worst that the difference from exact search may be."""
    verdict: str


def grade_quality(
    case: Case, dataset: Dataset, inputs: Inputs, k: int, executor: Executor
) -> tuple[tuple[Quality, ...], tuple[Note, ...]]:
    lists = {"exact": case.current.graded.exact, "current": case.current.graded.found}
    if case.chosen and case.chosen is not case.current:
        lists["recommended"] = case.chosen.graded.found
    experiment = Experiment(dataset, [RunSystem(name, each) for name, each in lists.items()])
    metric = f"ndcg@{k}"
    grading = prepare_grading(experiment, inputs, MetricOptions(metrics=[metric]), executor, cut_ties=True)
    assert grading
    results = fold(experiment.plan, grading.reducers, executor, queries=grading.queries, cut_ties=True)
    graded = grading.finish(
        results, lambda reference: [DegreeVerdict()] * len(lists), lambda one, other: False, []
    )
    rows = zip(lists, graded.metrics[metric].mean.tolist(), graded.standings.differences, strict=True)
    # By judgments that do not fit the vectors, any index is as good as exact search, or better.
    in_doubt = bool(doubts_among(graded.notes))
    qualities = (
        Quality(name, metric, mean, gap.bound, "undecided" if in_doubt and name != "exact" else gap.quality)
        for name, mean, gap in rows
    )
    return tuple(qualities), graded.notes
