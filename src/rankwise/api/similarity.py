"""The public functions on similarity measures."""

from collections.abc import Sequence
from typing import Any, Literal

from rankwise.boundary.inputs import Inputs
from rankwise.boundary.similarity import compare_candidates, compare_digits, evaluate_candidates, search_all
from rankwise.commands.compare.result import Comparison
from rankwise.commands.embed import Embeddings, embed_corpus
from rankwise.commands.evaluate.result import Evaluation
from rankwise.commands.explain.explaining import explain_measures
from rankwise.commands.explain.pair import PairExplanation
from rankwise.commands.explain.single import MeasureExplanation
from rankwise.commands.search import SearchResults
from rankwise.measures.measure import MeasureLike
from rankwise.options import (
    SEARCH_MEASURE,
    AgreementOptions,
    CandidateOptions,
    ChunkOptions,
    DegreeOptions,
    ExecutionOptions,
    MetricOptions,
    ModelOptions,
    QueryOptions,
    ReadingOptions,
    TextOptions,
    TextSearchOptions,
    TruthOptions,
)
from rankwise.storage import PathLike


def demo(*, n_queries: int | str | None = None, seed: int = 0) -> Comparison:
    """Compares the classic measures on scikit-learn's 1,797 handwritten digits, with their labels."""
    return compare_digits(n_queries, seed)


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
    cutoff: float | None = None,
    ids: Any = None,
    query_ids: Any = None,
    ignore_identical_ids: bool = False,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    texts: Any = None,
    query_texts: Any = None,
    model: Any = None,
    query_prompt: str | Sequence[str | None] | None = None,
    document_prompt: str | Sequence[str | None] | None = None,
    trust_remote_code: bool = False,
    cache: Any = None,
    key: Any = None,
    max_tokens: int = 5_000_000,
    bm25: bool = False,
    hybrid: bool = False,
    rerank: Any = None,
    rerank_depth: int = 50,
    language: str = "english",
    chunk: int | str | Sequence[int | str] | None = None,
    parents: Any = None,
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
    """Which measure or model to take, and which give the same search results.

    Args:
        data: Vectors, one a row: an array, a data frame, a file, a folder or a store's address; or texts or
            images. A list or a dict of several holds the same items under several models.
        measures: Specs such as "cosine@int8", or functions; a dict names them. Default: the common preset;
            beside runs or matrices, `truth` or cosine.
        preset: common, classic, compression, histogram or sets. `measures` are added to it.
        queries: Query vectors, one set for each model. Without them, items are drawn as queries.
        n_queries: How many items to draw, or "all". Default: 200.
        k: One depth or several, where "all" is whole lists. Default: 10, and "all" if all have such lists.
        threshold: The degree from which two candidates count as the same.
        baseline: What the others are held against. Default: the first, or cosine in a preset.
        p: The penalty for a pair that is tied in one list only.
        p_missing: The penalty for a pair of which one list holds neither item.
        cut_ties: Cut lists at exactly k, earlier rows first, instead of keeping a tie across rank k whole.
        sample_items: Estimate whole-list degrees from so many items. A top k stays exact.
        runs: Beside `data` or alone: run files, nested dicts or matrices of row numbers, in a list or in a
            dict by name. A running system is the TOML file of an endpoint, or a function (query, k) -> ids.
        scores: Likewise, queries × items matrices, larger first, in a list or in a dict by name.
        rbo_p: Gives rank-biased overlap too, with this persistence. Default: 0.9 for runs, else none.
        cutoff: The baseline's score threshold, to be matched under each of the other candidates.
        ids, query_ids: A file or a sequence. Default: the id column, or row numbers from 0.
        ignore_identical_ids: Drop a result whose id is its query's, as BEIR does.
        column, id_column: Where a table holds its vectors and its ids, if that is not plain.
        features: For a folder of images: color, pixels or hog.
        texts, query_texts: Beside vectors, the texts for the report and for BM25: a file, a sequence or a
            dict by id.
        model: Embeds `data` and `queries`, which are then texts or images. It is a name on the Hugging Face
            hub, a folder, "openai:NAME", "http://host/v1#NAME", or a function from a list of texts to
            vectors; or a list or a dict of those.
        query_prompt, document_prompt: What goes before each text, for all models or in a list for each.
            Default: the model's own.
        trust_remote_code: Let a model run code from its own repository.
        cache: The folder that keeps vectors between runs. Default: RANKWISE_CACHE, or the user's cache.
        key: "HOST=VARIABLE", the environment variable that holds a host's key; or a list or a dict of those.
        max_tokens: Refuse a job that would send hosted models more tokens than this.
        bm25, hybrid: Add keyword search, and each search by vectors fused with it.
        rerank, rerank_depth: Add each candidate with so many of its results ordered again by a cross-encoder,
            or by a function from a list of (query, text) to scores.
        language: Of BM25's stemming and stop words, or "none".
        chunk: Cuts the documents into chunks of so many characters: a size, "SIZE:OVERLAP" or "none"; or a
            list of those. Default: 1,000 if a model would miss over a third of the text.
        parents: If the items are your own chunks, their documents: a column, a file or a dict from chunk to
            document, or the separator at whose last occurrence an id is cut.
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
        QueryOptions(queries, n_queries, ids, query_ids, ignore_identical_ids),
        ReadingOptions(column, id_column, features),
        TruthOptions(qrels, truth, truth_k, labels, query_labels, min_grade),
        ExecutionOptions(seed, threads, memory, scheduler),
        TextOptions(texts, query_texts),
        models=ModelOptions(model, query_prompt, document_prompt, trust_remote_code, cache, key, max_tokens),
        text_search=TextSearchOptions(bm25, hybrid, rerank, rerank_depth, language),
        chunks=ChunkOptions(chunk, parents),
    )
    grading = MetricOptions(metrics, ties, margin, per_query, curves, at_precision, at_recall, at_fpr)
    degree = DegreeOptions(k, p, p_missing, sample_items, rbo_p, cutoff)
    return compare_candidates(inputs, AgreementOptions(threshold, cut_ties), degree, grading, client)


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
    ignore_identical_ids: bool = False,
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
    texts: Any = None,
    query_texts: Any = None,
    model: Any = None,
    query_prompt: str | Sequence[str | None] | None = None,
    document_prompt: str | Sequence[str | None] | None = None,
    trust_remote_code: bool = False,
    cache: Any = None,
    key: Any = None,
    max_tokens: int = 5_000_000,
    bm25: bool = False,
    hybrid: bool = False,
    rerank: Any = None,
    rerank_depth: int = 50,
    language: str = "english",
    chunk: int | str | Sequence[int | str] | None = None,
    parents: Any = None,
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
        ignore_identical_ids: Drop a result whose id is its query's, as BEIR does.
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
        texts, query_texts, model, query_prompt, document_prompt, trust_remote_code, cache, bm25, hybrid,
            rerank, rerank_depth, language, chunk, parents: For texts and images, as in `compare`.
        key, max_tokens: For hosted models, as in `compare`.
        seed: Makes every random draw repeatable.
        threads, memory: What the job may use. Default: all cores, and "2GB".
        scheduler, client: A Dask scheduler's address, or a client, to run on a cluster.
    """
    inputs = Inputs(
        data,
        CandidateOptions(measures, preset, runs, scores, baseline),
        QueryOptions(queries, n_queries, ids, query_ids, ignore_identical_ids),
        ReadingOptions(column, id_column, features),
        TruthOptions(qrels, truth, truth_k, labels, query_labels, min_grade),
        ExecutionOptions(seed, threads, memory, scheduler),
        texts=TextOptions(texts, query_texts),
        models=ModelOptions(model, query_prompt, document_prompt, trust_remote_code, cache, key, max_tokens),
        text_search=TextSearchOptions(bm25, hybrid, rerank, rerank_depth, language),
        chunks=ChunkOptions(chunk, parents),
    )
    grading = MetricOptions(metrics, ties, margin, per_query, curves, at_precision, at_recall, at_fpr)
    return evaluate_candidates(inputs, AgreementOptions(threshold, cut_ties), grading, client)


def search(
    data: Any = None,
    measure: Any = SEARCH_MEASURE,
    *,
    runs: Any = None,
    k: int | str = 10,
    cut_ties: bool = False,
    queries: Any = None,
    n_queries: int | str | None = None,
    ids: Any = None,
    query_ids: Any = None,
    ignore_identical_ids: bool = False,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    texts: Any = None,
    query_texts: Any = None,
    model: Any = None,
    query_prompt: str | Sequence[str | None] | None = None,
    document_prompt: str | Sequence[str | None] | None = None,
    trust_remote_code: bool = False,
    cache: Any = None,
    key: Any = None,
    max_tokens: int = 5_000_000,
    bm25: bool = False,
    hybrid: bool = False,
    rerank: Any = None,
    rerank_depth: int = 50,
    language: str = "english",
    chunk: int | str | Sequence[int | str] | None = None,
    parents: Any = None,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    client: Any = None,
) -> SearchResults:
    """Each query's exact nearest items, as `result.run` or, with `result.to_trec(path)`, a TREC run.

    Args:
        data: Vectors: an array, a data frame or a path.
        measure: A spec such as "l2@pca(32)", or a function.
        runs: A running system whose results to save: the TOML file of an endpoint, or a function (query, k)
            -> ids.
        k: How many results for each query, or "all". A tie across rank k is kept whole.
        cut_ties: Keep exactly k, earlier rows first.
        queries: Query vectors. Without them, items are drawn as queries and left out of their own lists.
        n_queries: How many items to draw, or "all". Default: 200.
        ids, query_ids: A file or a sequence of ids. Default: the id column, or row numbers from 0.
        ignore_identical_ids: Drop a result whose id is its query's, as BEIR does.
        column, id_column: The columns that hold the vectors and the ids.
        features: For a folder of images: "color", "pixels" or "hog".
        texts, query_texts, model, query_prompt, document_prompt, trust_remote_code, cache, bm25, hybrid,
            rerank, rerank_depth, language, chunk, parents: For texts and images, as in `compare`.
        key, max_tokens: For hosted models, as in `compare`.
        seed: Makes every random draw repeatable.
        threads, memory: What the job may use. Default: all cores, and "2GB".
        scheduler, client: A Dask scheduler's address, or a client, to run on a cluster.
    """
    inputs = Inputs(
        data,
        CandidateOptions(measure, runs=runs),
        QueryOptions(queries, n_queries, ids, query_ids, ignore_identical_ids),
        ReadingOptions(column, id_column, features),
        execution=ExecutionOptions(seed, threads, memory, scheduler),
        texts=TextOptions(texts, query_texts),
        models=ModelOptions(model, query_prompt, document_prompt, trust_remote_code, cache, key, max_tokens),
        text_search=TextSearchOptions(bm25, hybrid, rerank, rerank_depth, language),
        chunks=ChunkOptions(chunk, parents),
    )
    return search_all(inputs, k, cut_ties, client)


def explain(
    first: MeasureLike,
    second: MeasureLike | None = None,
    *,
    data: Any = None,
    queries: Any = None,
    at: float | None = None,
    k: int = 10,
    ids: Any = None,
    query_ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    features: str | None = None,
    seed: int = 0,
) -> MeasureExplanation | PairExplanation:
    """Says whether two measures give the same order and why, or what kind of measure one is.

    Args:
        first, second: Specs such as "cosine" or "l2@unit", or functions.
        data: Vectors, as an array, a data frame or a path. With them the answer says whether a condition
            holds there, and gives real items as counterexamples. A function is tested on them.
        queries: Query vectors. Without them, items are drawn as queries.
        at: A score threshold under the first measure, to be given in the second's terms.
        k: How many of each measure's best items the pictures mark.
        ids, query_ids: A file or a sequence of ids, to name real counterexamples by.
        column, id_column: The columns of a table that hold the vectors and the ids.
        features: For a folder of images: "color", "pixels" or "hog".
        seed: For the sample of the data, and for `random`.
    """
    query = QueryOptions(queries, ids=ids, query_ids=query_ids)
    reading = ReadingOptions(column, id_column, features)
    return explain_measures(first, second, data, at, k, query, reading, seed)


def embed(
    data: Any,
    model: Any,
    *,
    out: PathLike | None = None,
    role: str = "items",
    chunk: int | str | None = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    trust_remote_code: bool = False,
    cache: PathLike | None = None,
    key: Any = None,
    max_tokens: int = 5_000_000,
    ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    threads: int | None = None,
) -> Embeddings:
    """A model's vectors for texts or images, as `result.vectors` and `result.ids`.

    Args:
        data: Texts, as a file, a folder, a table, a list or a dict by id; or a folder of images.
        model: A name on the Hugging Face hub, a folder, "openai:NAME", "http://host/v1#NAME", or a function
            from a list of texts to vectors.
        out: A .parquet file to write; or an .npy, with its ids beside it in NAME.ids.txt.
        role: "items" or "queries", which decides the prompt.
        chunk: Embeds chunks of so many characters, a size or "SIZE:OVERLAP", under ids such as "a.md#0-398".
        query_prompt, document_prompt: What goes before each text, in place of the model's own prompt.
        trust_remote_code: Let the model run code from its own repository.
        cache: The folder that keeps vectors between runs. Default: RANKWISE_CACHE, or the user's cache.
        key: "HOST=VARIABLE", the environment variable that holds a host's key; or a list or a dict of those.
        max_tokens: Refuse a job that would send hosted models more tokens than this.
        ids: A file or a sequence of ids. Default: the id column, or row numbers from 0.
        column, id_column: The columns that hold the texts and the ids.
        threads: Default: all cores.
    """
    options = ModelOptions(model, query_prompt, document_prompt, trust_remote_code, cache, key, max_tokens)
    return embed_corpus(
        data,
        options,
        out=out,
        role=role,
        chunk=chunk,
        ids=ids,
        column=column,
        id_column=id_column,
        threads=threads,
    )
