"""`rankwise.evaluate`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from rankwise.analyses.agreement.summary import against_baseline, verdicts_of
from rankwise.analyses.retrieval.evaluation import Evaluation
from rankwise.api.arguments import options_among
from rankwise.api.grading import NO_GROUND_TRUTH, Grading, GradingOptions, prepare_grading
from rankwise.api.reasons import advice_for
from rankwise.api.sources import SourceOptions, open_source
from rankwise.checks import fraction, whole_number
from rankwise.compute.executor import Executor, open_executor
from rankwise.compute.fold import fold
from rankwise.errors import InputError
from rankwise.stats.intervals import bootstrap_interval

_AGREEMENT_DEPTH = 10


def evaluate(
    data: Any = None,
    measures: Any = None,
    *,
    preset: str | None = None,
    baseline: Any = None,
    runs: Any = None,
    scores: Any = None,
    queries: Any = None,
    n_queries: int | str | None = None,
    ids: Any = None,
    query_ids: Any = None,
    qrels: Any = None,
    truth: Any = None,
    truth_k: int = 10,
    labels: Any = None,
    query_labels: Any = None,
    metrics: str | Sequence[str] | None = None,
    ties: str | None = None,
    min_grade: float = 1,
    margin: float | None = None,
    threshold: float = 0.9,
    cut_ties: bool = False,
    per_query: bool = False,
    curves: bool | Literal["auto"] = False,
    at_precision: float | None = None,
    at_recall: float | None = None,
    at_fpr: float | None = None,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    client: Any = None,
) -> Evaluation:
    """Grades rankings against ground truth, and says which measure or system to take.

    Give one of `data`, `runs` and `scores`, and one of `qrels`, `truth` and `labels`.

    Args:
        data: Vectors: an array, a data frame or a path. A list or dict of them is the same items under
            several models.
        measures: Specs such as "cosine@int8", or functions. Default: l1, l2, dot and cosine.
        preset: A named set of measures: common, classic, compression, histogram or sets.
        baseline: What the others are held against. Default: the first given, or a preset's cosine.
        runs: Ready rankings: a run file, {query: {item: score}}, {query: [items]}, a data frame or a matrix
            of neighbours; or a list of those, or a dict of them by name.
        scores: A matrix of queries × items, larger is better; or a list of them, or a dict by name.
        queries: Query vectors, one set for each model. Without them, items are drawn as queries.
        n_queries: How many items to draw, or "all". Default: 200.
        ids, query_ids: A file or a sequence of ids. Default: the id column, or row numbers from 0.
        qrels: Judgments: a TREC or BEIR file, {query: {item: grade}}, {query: [items]}, a data frame, or a
            matrix of exact neighbours.
        truth: A measure whose nearest items are the relevant ones.
        truth_k: How many exact neighbours are relevant.
        labels, query_labels: Classes, as a file, a column's name, a sequence or a dict by id. The items of
            a query's class are relevant.
        metrics: Names such as "ndcg@10", "ap" or trec_eval's "P_10". The first decides the verdicts.
            Default: ndcg@10, p@10, r@10 and rr@10.
        ties: "mean" over all orders of tied items, "trec" (by id), "best" or "worst". Default: "trec" for
            runs, else "mean".
        min_grade: The lowest grade that is relevant.
        margin: The loss that still counts as good. Default: 0.01, or 3% of the baseline's mean if less.
        threshold: The degree with the baseline's top 10 from which results count as the same.
        cut_ties: Cut a list at exactly a metric's cutoff, earlier rows first.
        per_query: Put every query's values in the tables and in `to_dict()`.
        curves: True ranks whole lists for precision-recall and ROC curves, and puts them in `to_dict()`;
            "auto" ranks them only on a modest collection.
        at_precision, at_recall, at_fpr: Find the score threshold that reaches this rate over all queries.
        column, id_column: The columns that hold the vectors and the ids.
        features: For a folder of images: "color", "pixels" or "hog".
        seed: Makes every random draw repeatable.
        threads, memory: What the job may use. Default: all cores, and "2GB".
        scheduler, client: A Dask scheduler's address, or a client, to run on a cluster.
    """
    given = locals()
    threshold, seed = fraction(threshold, "threshold"), whole_number(seed, "seed", least=0)
    options = options_among(GradingOptions, given)
    with open_executor(threads, memory, scheduler, client) as executor:
        source = open_source(options_among(SourceOptions, given), executor)
        grading = prepare_grading(source, options, executor, seed=seed, cut_ties=cut_ties)
        if grading is None:
            raise InputError(NO_GROUND_TRUTH)
        result = _graded(grading, executor, threshold, cut_ties)
    # What a run lacks is told by the grading, which knows which queries count.
    notes = [note for note in source.notes if note.code != "missing_queries"]
    settings = {**source.settings, **result.settings, "threshold": threshold, "cut_ties": cut_ties}
    del settings["sample_items"]
    advice = advice_for(source, result.recommendation)
    return replace(result, notes=(*result.notes, *notes), settings=settings, _advice=advice)


def _graded(grading: Grading, executor: Executor, threshold: float, cut_ties: bool) -> Evaluation:
    rankings, baseline = grading.source.rankings, grading.source.baseline
    if len(rankings.candidates) == 1:
        results = fold(rankings, grading.reducers, executor, queries=grading.queries, cut_ties=cut_ties)
        return grading.finish(results, [None])
    reducers = [against_baseline(rankings, baseline, [_AGREEMENT_DEPTH], cut_ties), *grading.reducers]
    degrees, *results = fold(rankings, reducers, executor, queries=grading.queries, cut_ties=cut_ties)
    return grading.finish(
        results, verdicts_of(*bootstrap_interval(degrees[:, 0, 0], grading.seed), threshold)
    )
