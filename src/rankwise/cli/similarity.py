"""The commands on similarity measures. Each imports its analysis when it runs, which keeps --help quick."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import rankwise as rw
from rankwise.cli.options import (
    GATES,
    MODELS,
    OUTPUT,
    AgreementFlags,
    CandidateFlags,
    Chunk,
    ChunkFlags,
    DegreeFlags,
    ExecutionFlags,
    FailIfWorse,
    MetricFlags,
    ModelFlags,
    NeedlessSeed,
    Out,
    Output,
    QueryFlags,
    Reading,
    ReadingFlags,
    Require,
    Seed,
    TextFlags,
    TextSearchFlags,
    Threads,
    TruthFlags,
)
from rankwise.cli.output import deliver, deliver_gated, stream, with_report_curves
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


def demo(*, n_queries: str | None = None, output: Output | None = None, seed: Seed = 0) -> None:
    """Run compare on scikit-learn's handwritten digits.

    Example: `rankwise demo --html report.html`

    Args:
        n_queries: How many digits to draw as queries, or 'all'. Default: 200.
    """
    deliver(output, lambda: rw.demo(n_queries=n_queries, seed=seed))


def compare(
    *data: str,
    candidates: CandidateFlags = CandidateOptions(),
    degree: DegreeFlags = DegreeOptions(),
    agreement: AgreementFlags = AgreementOptions(),
    fail_under: Annotated[float | None, Parameter(group=GATES)] = None,
    queries: QueryFlags = QueryOptions(),
    reading: ReadingFlags = ReadingOptions(),
    truth: TruthFlags = TruthOptions(),
    metrics: MetricFlags = MetricOptions(),
    fail_if_worse: FailIfWorse = False,
    require: Require = None,
    output: Output | None = None,
    models: ModelFlags = ModelOptions(),
    text_search: TextSearchFlags = TextSearchOptions(),
    chunks: ChunkFlags = ChunkOptions(),
    texts: TextFlags = TextOptions(),
    execution: ExecutionFlags = ExecutionOptions(),
) -> int:
    """Which measure or model to take, and which give the same results.

    Example: `rankwise compare docs.npy --queries queries.npy -m cosine -m dot`

    Or: `rankwise compare docs/ --qrels questions.csv --model NAME --bm25 --chunk 400 --chunk 1000`

    Args:
        data: The items: a file or a folder of vectors, texts or images, or a store's address as for audit.
            Several files are the same items under several models.
        fail_under: Exit with 1 if a candidate's degree with the baseline, at the smallest -k, is below this.
    """
    from rankwise.boundary.inputs import Inputs
    from rankwise.boundary.similarity import compare_candidates
    from rankwise.experiment.gates import Gates

    inputs = Inputs(
        list(data) or None, candidates, queries, reading, truth, execution, texts, models, text_search, chunks
    )
    gates = Gates(fail_if_worse, require, fail_under)
    metrics = gates.with_required(with_report_curves(metrics, output))
    return deliver_gated(
        output,
        lambda: compare_candidates(inputs, agreement, degree, metrics),
        lambda result: gates.tripped(result.gate_evidence()),
    )


def evaluate(
    *data: str,
    candidates: CandidateFlags = CandidateOptions(),
    agreement: AgreementFlags = AgreementOptions(),
    truth: TruthFlags = TruthOptions(),
    metrics: MetricFlags = MetricOptions(),
    fail_if_worse: FailIfWorse = False,
    require: Require = None,
    queries: QueryFlags = QueryOptions(),
    reading: ReadingFlags = ReadingOptions(),
    output: Output | None = None,
    models: ModelFlags = ModelOptions(),
    text_search: TextSearchFlags = TextSearchOptions(),
    chunks: ChunkFlags = ChunkOptions(),
    texts: TextFlags = TextOptions(),
    execution: ExecutionFlags = ExecutionOptions(),
) -> int:
    """Grade measures, models or runs against ground truth, and say which to take.

    Example: `rankwise evaluate docs.npy --labels labels.txt -m cosine -m l2`

    Or: `rankwise evaluate docs.npy --queries queries.npy --truth cosine --run index.run`

    Args:
        data: The items: a file or a folder of vectors, texts or images, or a store's address as for audit.
            Several files are the same items under several models.
    """
    from rankwise.boundary.inputs import Inputs
    from rankwise.boundary.similarity import evaluate_candidates
    from rankwise.experiment.gates import Gates

    inputs = Inputs(
        list(data) or None, candidates, queries, reading, truth, execution, texts, models, text_search, chunks
    )
    gates = Gates(fail_if_worse, require)
    metrics = gates.with_required(with_report_curves(metrics, output))
    return deliver_gated(
        output,
        lambda: evaluate_candidates(inputs, agreement, metrics),
        lambda result: gates.tripped(result.gate_evidence()),
    )


def search(
    data: str | None = None,
    /,
    *,
    runs: list[str] | None = None,
    measure: str = SEARCH_MEASURE,
    k: str = "10",
    cut_ties: bool = False,
    out: Out = None,
    queries: QueryFlags = QueryOptions(),
    reading: ReadingFlags = ReadingOptions(),
    output: Output | None = None,
    models: ModelFlags = ModelOptions(),
    text_search: TextSearchFlags = TextSearchOptions(),
    chunks: ChunkFlags = ChunkOptions(),
    texts: TextFlags = TextOptions(),
    execution: ExecutionFlags = ExecutionOptions(),
) -> None:
    """Write each query's exact nearest items, or a running system's results, as a TREC run.

    Larger scores come first, so a distance is negated. What was read, and notes, go to standard error.

    Example: `rankwise search docs.npy --queries queries.npy -m cosine -k 100 > cosine.run`

    Args:
        data: The items: a file or a folder of vectors, texts or images, or a store's address as for audit.
        measure: A measure, such as cosine or 'l2@pca(32)'. See `rankwise measures`.
        runs: The TOML file of a search endpoint, whose results to save.
        k: How many results for each query, or 'all'. A tie across rank k is kept whole.
        cut_ties: Keep exactly k, earlier rows first.
        out: Write the run to this file, not to standard output.
    """
    from rankwise.boundary.inputs import Inputs
    from rankwise.boundary.similarity import search_all, stream_search
    from rankwise.outputs import check_output
    from rankwise.results import Result

    inputs = Inputs(
        data,
        CandidateOptions(measure, runs=runs),
        queries,
        reading,
        TruthOptions(),
        execution,
        texts,
        models,
        text_search,
        chunks,
    )
    if out:
        groups = vars(queries) | vars(texts) | vars(models) | vars(text_search) | vars(chunks)
        check_output(out, data=data, runs=runs, measure=measure, **groups)
    if output in (None, Output()):
        stream(out, lambda write: stream_search(inputs, k, cut_ties, write))
        return

    def search_and_write() -> Result:
        result = search_all(inputs, k, cut_ties)
        if out:
            result.to_trec(out)
        return result

    deliver(output, search_and_write, out)


def explain(
    first: str,
    second: str | None = None,
    /,
    *,
    data: str | None = None,
    at: float | None = None,
    k: int = 10,
    queries: Reading = None,
    ids: Reading = None,
    query_ids: Reading = None,
    reading: ReadingFlags = ReadingOptions(),
    seed: Seed = 0,
    output: Output | None = None,
) -> None:
    """Say why two measures give the same order or not, or what kind of measure one is.

    Example: `rankwise explain cosine l2 --at 0.8 --data docs.npy`

    Args:
        first: A measure, such as cosine or 'l2@unit'. See `rankwise measures`.
        second: Another, to hold against the first.
        data: Vectors on which to check a condition and look for real counterexamples.
        at: The first measure's score threshold. Find the matching one for the second.
        k: How many of each measure's best items the pictures mark.
        queries: A file of query vectors. Without it, items are drawn as queries.
        ids: A file with the items' ids, one a line.
        query_ids: A file with the queries' ids, one a line.
    """
    explaining = partial(rw.explain, first, second, data=data, queries=queries, ids=ids, query_ids=query_ids)
    deliver(output, lambda: explaining(at=at, k=k, seed=seed, **vars(reading)))


def measures(*, output: Output | None = None, seed: NeedlessSeed = 0) -> None:
    """List the measures, steps and presets.

    Example: `rankwise measures --format markdown`
    """
    from rankwise.commands.explain.listing import Listing

    deliver(output, lambda: Listing(settings={"seed": seed}))


def embed(
    data: str,
    /,
    *,
    out: Annotated[Path, Parameter(group=OUTPUT)],
    models: ModelFlags = ModelOptions(),
    role: Annotated[
        Literal["items", "documents", "queries"], Parameter(name=["--as", "--role"], group=MODELS)
    ] = "items",
    chunk: Chunk = None,
    ids: Reading = None,
    column: Reading = None,
    id_column: Reading = None,
    output: Output | None = None,
    threads: Threads = None,
    seed: NeedlessSeed = 0,
) -> None:
    """Write a model's vectors for texts or images.

    Example: `rankwise embed docs.jsonl --model intfloat/e5-small-v2 --out docs.parquet`

    Args:
        data: A file or a folder of texts, or a folder of images.
        out: A .parquet file; or an .npy, with its ids beside it in NAME.ids.txt.
        role: Embed them as items or as queries, which decides the prompt.
        ids: A file with the ids, one a line. Default: the id column, or row numbers from 0.
        column: The column that holds the texts, or several: title,body.
        id_column: The column that holds the ids, or 'none'.
    """
    embedding = partial(rw.embed, data, out=out, role=role, ids=ids, column=column, id_column=id_column)
    deliver(output, lambda: embedding(chunk=chunk, threads=threads, **vars(models)), out)
