"""With ground truth: what a form's quality is held against, and whether the ground truth can tell."""

from collections.abc import Iterator

import numpy as np

from rankwise.commands.compress.safety import QualityRule
from rankwise.commands.compress.trials import Bench
from rankwise.compute.lists import Block
from rankwise.data.arrays import Floats, Ints
from rankwise.dataset.dataset import Dataset
from rankwise.errors import InputError, Note
from rankwise.experiment.advice import doubts_among
from rankwise.experiment.quality.cautions import ShiftProbe, chance_and_perfect, too_easy_or_hard
from rankwise.experiment.quality.ground_truth import GroundTruth
from rankwise.experiment.quality.hits import HitFinder
from rankwise.experiment.quality.metrics import parse_metric
from rankwise.experiment.quality.per_query import MetricScorer
from rankwise.experiment.quality.quality import default_margin
from rankwise.stats.resampling import bootstrap_interval


def ndcg_scorer(dataset: Dataset, truth: GroundTruth, k: int) -> MetricScorer:
    finder = HitFinder(truth.judgments, dataset.item_ids, dataset.list_length)
    return MetricScorer(finder, [parse_metric(f"ndcg@{k}")], "mean", cut_ties=True)


def quality_rule(bench: Bench, truth: GroundTruth, margin: float | None) -> QualityRule:
    """Refuses ground truth that does not fit the vectors, by which the poorest form would lose nothing."""
    exact = np.asarray(bench.baseline.quality)
    if not exact.any():
        raise InputError(
            f"Exact search finds nothing relevant in any top {bench.k}, so no loss could be seen. "
            "Check that the ids of the ground truth match those of the vectors."
        )
    judged = np.flatnonzero(truth.judgments.judged[: bench.dataset.n_queries])
    if doubts := doubts_among(list(_cautions(bench, truth, judged, exact))):
        raise InputError(f"{doubts[0].message} Or leave the ground truth out, to judge forms by recall.")
    return QualityRule(
        metric=f"ndcg@{bench.k}",
        baseline=exact,
        sample=bench.dataset.query_sample.take(judged),
        margin=default_margin(exact.mean()) if margin is None else margin,
    )


def _cautions(bench: Bench, truth: GroundTruth, judged: Ints, exact: Floats) -> Iterator[Note]:
    yield from truth.notes
    probe = ShiftProbe(truth.judgments, truth.shifted, 0, bench.k)
    yield from probe.doubts(probe.reduce(Block(np.arange(len(bench.exact_lists)), (bench.exact_lists,))))
    assert bench.scorer
    (metric,) = bench.scorer.metrics
    column = exact[:, None]
    yield from too_easy_or_hard(
        metric,
        column.mean(axis=0),
        bootstrap_interval(column, bench.seed)[0],
        chance_and_perfect(bench.scorer.finder, judged, metric),
        has_collection=True,
        ids_may_mismatch=True,
    )
