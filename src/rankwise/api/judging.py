"""The public functions that get ground truth: written queries, and judgments of their results."""

from collections.abc import Callable, Sequence
from typing import Any

from rankwise.boundary.inputs import Inputs
from rankwise.boundary.judge import judge_candidates
from rankwise.boundary.queries import queries_for
from rankwise.commands.judge.result import Judging
from rankwise.commands.queries import WrittenQueries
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
)
from rankwise.storage import PathLike


def judge(
    data: Any = None,
    measures: Any = None,
    *,
    queries: Any = None,
    out: PathLike | None = None,
    assessor: Callable[[Any], Any] | None = None,
    assistant: Any = None,
    top_grade: int = 3,
    budget: int | None = None,
    sheet: int | None = None,
    port: int | None = None,
    assistant_out: PathLike | None = None,
    preset: str | None = None,
    baseline: Any = None,
    runs: Any = None,
    scores: Any = None,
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
) -> Judging:
    """Which candidate is best, from grades of only those results on which the candidates differ most.

    It serves a page for grading until the verdict is reached, unless there is an `assessor` or a `sheet`.
    The data, the queries, the candidates and all other arguments are those of `compare`.

    Args:
        out: The CSV file that keeps the grades. If it exists, judging goes on from what it holds.
        assessor: A function from a pair to its grade, or to None if it cannot tell. A pair has `query_id`,
            `item_id`, `query` and `text`. With it, neither texts nor `out` are needed.
        assistant: A model whose grades save some of the work: a cross-encoder, a hosted chat model, a
            function from a prompt to its answer, or grades in any form that `qrels` takes.
        top_grade: The grade of a perfect result. The lowest is 0.
        budget: Stop once so many pairs are judged, those in `out` included. 0 only reports.
        sheet: Add the next so many pairs to `out`, to be graded in a spreadsheet.
        port: The page's port on 127.0.0.1. Default: a free one.
        assistant_out: Write the assistant's model-labelled grades to this CSV file, as qrels.
    """
    inputs = Inputs(
        data,
        CandidateOptions(measures, preset, runs, scores, baseline),
        QueryOptions(queries, n_queries, ids, query_ids, ignore_identical_ids),
        ReadingOptions(column, id_column, features),
        execution=ExecutionOptions(seed, threads, memory),
        texts=TextOptions(texts, query_texts),
        models=ModelOptions(model, query_prompt, document_prompt, trust_remote_code, cache, key, max_tokens),
        text_search=TextSearchOptions(bm25, hybrid, rerank, rerank_depth, language),
        chunks=ChunkOptions(chunk, parents),
    )
    return judge_candidates(
        inputs, JudgingOptions(out, assistant, top_grade, budget, sheet, port, assistant_out), assessor
    )


def queries(
    data: Any,
    llm: Any,
    *,
    out: PathLike | None = None,
    n_queries: int = 200,
    examples: Any = None,
    about: str | None = None,
    ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    cache: PathLike | None = None,
    key: Any = None,
    max_tokens: int = 5_000_000,
    seed: int = 0,
) -> WrittenQueries:
    """Questions that a chat model writes from passages spread over the documents, as `result.queries`.

    Args:
        data: The documents: a folder, a file of texts, a sequence or a dict by id.
        llm: A chat model as "openai:NAME" or "http://HOST/v1#NAME", or a function from a prompt to its
            answer.
        out: The .jsonl file to write. If it exists, its questions are kept and count.
        n_queries: How many questions to write.
        examples: Real queries of your users, for the model to write alike.
        about: Who searches the collection, and for what, in a sentence.
        ids, column, id_column, cache, key, max_tokens: As in `compare`.
        seed: Picks the passages.
    """
    inputs = Inputs(
        data,
        queries=QueryOptions(ids=ids),
        reading=ReadingOptions(column, id_column),
        execution=ExecutionOptions(seed),
        models=ModelOptions(cache=cache, key=key, max_tokens=max_tokens),
    )
    return queries_for(inputs, llm, out, QuestionOptions(n_queries, examples, about))
