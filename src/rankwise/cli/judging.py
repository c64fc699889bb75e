"""The commands that get ground truth."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import rankwise as rw
from rankwise.cli.options import (
    CandidateFlags,
    ChunkFlags,
    FailIfWorse,
    Memory,
    ModelFlags,
    Output,
    QueryFlags,
    Reading,
    ReadingFlags,
    Seed,
    TextFlags,
    TextSearchFlags,
    Threads,
)
from rankwise.cli.output import deliver, deliver_gated
from rankwise.options import (
    CandidateOptions,
    ChunkOptions,
    ExecutionOptions,
    JudgingOptions,
    ModelOptions,
    QueryOptions,
    QuestionOptions,
    ReadingOptions,
    TextOptions,
    TextSearchOptions,
    TruthOptions,
)


def judge(
    *data: str,
    options: Annotated[JudgingOptions, Parameter(name="*")] = JudgingOptions(),
    candidates: CandidateFlags = CandidateOptions(),
    queries: QueryFlags = QueryOptions(),
    models: ModelFlags = ModelOptions(),
    text_search: TextSearchFlags = TextSearchOptions(),
    chunks: ChunkFlags = ChunkOptions(),
    texts: TextFlags = TextOptions(),
    fail_if_worse: FailIfWorse = False,
    reading: ReadingFlags = ReadingOptions(),
    output: Output | None = None,
    seed: Seed = 0,
    threads: Threads = None,
    memory: Memory = None,
) -> int:
    """Grade the few results that decide which candidate is best, on a page or in a spreadsheet.

    Example: `rankwise judge docs/ --queries queries.jsonl --model NAME --bm25 --out judgments.csv`

    Args:
        data: The items, as for compare. Beside runs, their texts.
    """
    from rankwise.boundary.inputs import Inputs
    from rankwise.boundary.judge import judge_candidates
    from rankwise.experiment.gates import Gates

    execution = ExecutionOptions(seed, threads, memory)
    inputs = Inputs(
        list(data) or None,
        candidates,
        queries,
        reading,
        TruthOptions(),
        execution,
        texts,
        models,
        text_search,
        chunks,
    )
    gates = Gates(fail_if_worse)
    return deliver_gated(
        output,
        lambda: judge_candidates(inputs, options),
        lambda result: gates.tripped(result.gate_evidence()),
        options.out,
    )


def queries(
    data: str,
    /,
    *,
    llm: str,
    out: Path,
    options: Annotated[QuestionOptions, Parameter(name="*")] = QuestionOptions(),
    key: list[str] | None = None,
    max_tokens: int = 5_000_000,
    cache: str | None = None,
    ids: Reading = None,
    column: Reading = None,
    id_column: Reading = None,
    output: Output | None = None,
    seed: Seed = 0,
) -> None:
    """Have a chat model write questions from your documents.

    Example: `rankwise queries docs/ --llm 'http://localhost:11434/v1#llama3.2' --out queries.jsonl`

    Args:
        data: A folder of documents, or a file of texts.
        llm: A chat model: openai:NAME, or http://HOST/v1#NAME for any server with OpenAI's protocol.
        out: The .jsonl file to write. If it exists, its questions are kept and count.
        key: HOST=VARIABLE: the environment variable that holds the key for that host.
        max_tokens: Refuse a job that would send the model more tokens than this.
        cache: The folder that keeps the model's answers. Default: RANKWISE_CACHE, or your user's cache.
        ids: A file with the ids, one a line. Default: the id column, or row numbers from 0.
        column: The column that holds the texts, or several: title,body.
        id_column: The column that holds the ids, or 'none'.
    """
    reading: dict[str, Any] = {"ids": ids, "column": column, "id_column": id_column}
    reading |= {"key": key, "max_tokens": max_tokens}
    deliver(
        output,
        lambda: rw.queries(data, llm, out=out, cache=cache, seed=seed, **reading, **vars(options)),
        out,
    )
