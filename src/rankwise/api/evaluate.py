"""`rankwise.evaluate`."""

from collections.abc import Sequence
from typing import Any, Literal

from rankwise.analyses.comparison import evaluate as analysis
from rankwise.analyses.retrieval.evaluation import Evaluation
from rankwise.options import (
    AgreementOptions,
    CandidateOptions,
    ExecutionOptions,
    MetricOptions,
    QueryOptions,
    ReadingOptions,
    TruthOptions,
)
from rankwise.rankers.inputs import Inputs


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

    Give any of `data`, `runs` and `scores`, and one of `qrels`, `truth` and `labels`.

    Args:
        data: Vectors: an array, a data frame or a path. A list or dict of them is the same items under
            several models.
        measures: Specs such as "cosine@int8", or functions. Default: l1, l2, dot and cosine; beside runs
            or matrices, `truth` or cosine.
        preset: A named set of measures: common, classic, compression, histogram or sets.
        baseline: What the others are held against. Default: the first given, or a preset's cosine.
        runs: Ready rankings: a run file, {query: {item: score}}, {query: [items]}, a data frame or a matrix
            of row numbers; or a list of those, or a dict of them by name.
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
            runs alone, else "mean".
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
    inputs = Inputs(
        data,
        CandidateOptions(measures, preset, runs, scores, baseline),
        QueryOptions(queries, n_queries, ids, query_ids),
        ReadingOptions(column, id_column, features),
        TruthOptions(qrels, truth, truth_k, labels, query_labels, min_grade),
        ExecutionOptions(seed, threads, memory, scheduler),
    )
    grading = MetricOptions(metrics, ties, margin, per_query, curves, at_precision, at_recall, at_fpr)
    return analysis.evaluate(inputs, AgreementOptions(threshold, cut_ties), grading, client)
