"""`rw.compare`."""

from collections.abc import Sequence
from typing import Any, Literal

from rankwise.analyses.comparison import compare as analysis
from rankwise.analyses.comparison.result import Comparison
from rankwise.options import (
    AgreementOptions,
    CandidateOptions,
    DegreeOptions,
    ExecutionOptions,
    MetricOptions,
    QueryOptions,
    ReadingOptions,
    TextOptions,
    TruthOptions,
)
from rankwise.rankers.inputs import Inputs


def compare(
    data: Any = None,
    measures: Any = None,
    *,
    preset: str | None = None,
    queries: Any = None,
    n_queries: int | str | None = None,
    k: int | str | Sequence[int | str] | None = None,
    threshold: float = 0.9,
    baseline: Any = None,
    p: float = 0.5,
    p_missing: float = 1.0,
    cut_ties: bool = False,
    sample_items: int | None = None,
    runs: Any = None,
    scores: Any = None,
    rbo_p: float | None = None,
    ids: Any = None,
    query_ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    texts: Any = None,
    query_texts: Any = None,
    qrels: Any = None,
    truth: Any = None,
    truth_k: int = 10,
    labels: Any = None,
    query_labels: Any = None,
    metrics: str | Sequence[str] | None = None,
    ties: str | None = None,
    min_grade: float = 1,
    margin: float | None = None,
    per_query: bool = False,
    curves: bool | Literal["auto"] = False,
    at_precision: float | None = None,
    at_recall: float | None = None,
    at_fpr: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    client: Any = None,
) -> Comparison:
    """Which measures give the same search results on these vectors, why, and which to take.

    Args:
        data: Vectors, one a row: an array, a data frame, a file or a folder. A list or a dict of several
            holds the same items under several models.
        measures: Specs such as "cosine@int8", or functions; a dict names them. Default: the common preset;
            beside runs or matrices, `truth` or cosine.
        preset: common, classic, compression, histogram or sets. `measures` are added to it.
        queries: Query vectors, one set for each model. Without them, items are drawn as queries.
        n_queries: How many items to draw, or "all". Default: 200.
        k: One depth or several, where "all" is whole lists. Default: 10, and "all" if all have such lists.
        threshold: The degree from which two measures count as the same.
        baseline: What the others are held against. Default: the first, or cosine in a preset.
        p: The penalty for a pair that is tied in one list only.
        p_missing: The penalty for a pair of which one list holds neither item.
        cut_ties: Cut lists at exactly k, earlier rows first, instead of keeping a tie across rank k whole.
        sample_items: Estimate whole-list degrees from so many items. A top k stays exact.
        runs: Beside `data` or alone: run files, nested dicts or matrices of row numbers, in a list or in a
            dict by name.
        scores: Likewise, queries × items matrices, larger first, in a list or in a dict by name.
        rbo_p: Gives rank-biased overlap too, with this persistence. Default: 0.9 for runs, else none.
        ids, query_ids: A file or a sequence. Default: the id column, or row numbers from 0.
        column, id_column: Where a table holds its vectors and its ids, if that is not plain.
        features: For a folder of images: color, pixels or hog.
        texts, query_texts: What the report shows for each id: a file, a sequence or a dict.
        qrels, truth, truth_k, labels, query_labels, metrics, ties, min_grade, margin, per_query, curves,
            at_precision, at_recall, at_fpr: Ground truth, as for `evaluate`, whose result is then included.
        seed: Makes every random draw repeatable.
        threads: Default: all cores.
        memory: Working memory, such as "512MB". Default: "2GB".
        scheduler, client: Run on a Dask cluster, by its address or through a `distributed.Client`.
    """
    inputs = Inputs(
        data,
        CandidateOptions(measures, preset, runs, scores, baseline),
        QueryOptions(queries, n_queries, ids, query_ids),
        ReadingOptions(column, id_column, features),
        TruthOptions(qrels, truth, truth_k, labels, query_labels, min_grade),
        ExecutionOptions(seed, threads, memory, scheduler),
        TextOptions(texts, query_texts),
    )
    grading = MetricOptions(metrics, ties, margin, per_query, curves, at_precision, at_recall, at_fpr)
    degree = DegreeOptions(k, p, p_missing, sample_items, rbo_p)
    return analysis.compare(inputs, AgreementOptions(threshold, cut_ties), degree, grading, client)
