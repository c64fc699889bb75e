"""The options of the commands, each group declared once.

A field is both a keyword argument and a flag, and its docstring is the flag's help. Values are held as the
user gave them; whoever uses one checks it.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rankwise.addresses import HIDDEN, may_hold_secret, without_secrets

# Python takes arrays, data frames and functions too, where the command line can only give text.
if TYPE_CHECKING:
    One = Any
    Several = Any
    Curves = bool | Literal["auto"]
else:
    One = str | None
    Several = list[str] | None
    Curves = bool


@dataclass(frozen=True)
class CandidateOptions:
    measures: Several = None
    """A measure, such as cosine or 'l2@pca(32)'. Repeat it for several. See `rankwise measures`."""
    preset: str | None = None
    """A set of measures: common (the default), classic, compression, histogram or sets."""
    runs: Several = None
    """A search system's results: a TREC run or a matrix of row numbers; or the TOML file of a search
    endpoint. Repeat it for several."""
    scores: Several = None
    """A queries × items matrix of scores, larger first. Repeat it for several."""
    baseline: One = None
    """The candidate that the others are held against. Default: the first, or cosine in a preset."""


@dataclass(frozen=True)
class ReadingOptions:
    column: str | None = None
    """The column that holds the vectors or the texts, or several: a,b,c or first:last."""
    id_column: str | None = None
    """The column that holds the ids, or 'none'."""
    features: str | None = None
    """The vectors to make of a folder of images: color (the default), pixels or hog."""


@dataclass(frozen=True)
class QueryOptions:
    queries: Several = None
    """The queries: a file of texts, or of vectors for each DATA. Without it, items are drawn as queries."""
    n_queries: One = None
    """How many items to draw as queries, or 'all'. Default: 200, or 1,000 in compress."""
    ids: One = None
    """A file with the items' ids, one a line. Default: the id column, or row numbers from 0."""
    query_ids: One = None
    """A file with the queries' ids, one a line."""
    ignore_identical_ids: bool = False
    """Drop a result whose id is its query's, as BEIR does."""


@dataclass(frozen=True)
class TextOptions:
    texts: One = None
    """Beside vectors, the items' texts, for reports and keyword search: one a line, or JSON Lines."""
    query_texts: One = None
    """Beside vectors, the queries' texts."""


@dataclass(frozen=True)
class ModelOptions:
    model: Several = None
    """A model that embeds texts or images: its name on the Hugging Face hub, a folder, openai:NAME, or a
    'http://localhost:11434/v1#NAME' for a server with OpenAI's protocol. compare and evaluate take
    several."""
    query_prompt: Several = None
    """What goes before each query: once for all models, or once for each. Default: the model's own."""
    document_prompt: Several = None
    """What goes before each item, likewise."""
    trust_remote_code: bool = False
    """Let a model run code from its own repository."""
    cache: One = None
    """The folder that keeps vectors between runs. Default: RANKWISE_CACHE, or your user's cache."""
    key: Several = None
    """HOST=VARIABLE: the environment variable that holds a host's key. OpenAI's is OPENAI_API_KEY."""
    max_tokens: int = 5_000_000
    """Refuse a job that would send hosted models more tokens than this."""


@dataclass(frozen=True)
class TextSearchOptions:
    bm25: bool = False
    """Add keyword search by BM25."""
    hybrid: bool = False
    """Add hybrid search: each search by vectors, fused with BM25 by reciprocal ranks."""
    rerank: One = None
    """Add each candidate with its best results reranked by this cross-encoder."""
    rerank_depth: int = 50
    """How many results the cross-encoder reads."""
    language: str = "english"
    """The language of BM25's stemming and stop words, or 'none'."""

    @property
    def is_asked(self) -> bool:
        return bool(self.bm25 or self.hybrid) or self.rerank is not None


@dataclass(frozen=True)
class ChunkOptions:
    chunk: Several = None
    """Cut the documents into chunks of so many characters: SIZE, SIZE:OVERLAP or 'none'. compare and evaluate
    take several. Default: 1000 if a model would miss over a third of the text."""
    parents: One = None
    """If the items are your own chunks, their documents: a column, a file of chunk and document, or the
    separator at whose last occurrence an id is cut, such as '#'."""


class Default(str):
    """A default value that can be told from the same value given by the user."""


SEARCH_MEASURE = Default("cosine")
"""It gives way to a model's own measure, and to BM25."""


@dataclass(frozen=True)
class AgreementOptions:
    threshold: float = 0.9
    """The degree from which two candidates count as the same."""
    cut_ties: bool = False
    """Cut lists at exactly k, earlier rows first, instead of keeping a tie across rank k whole."""


@dataclass(frozen=True)
class DegreeOptions:
    k: Several = None
    """The depth to compare the lists at: a number, or 'all'. Repeat it for several. Default: 10 and all."""
    p: float = 0.5
    """The degree's penalty for two items that are tied in one list only."""
    p_missing: float = 1.0
    """The degree's penalty for two items that are both missing from one list."""
    sample_items: int | None = None
    """Estimate whole-list degrees from so many items. A top k stays exact."""
    rbo_p: float | None = None
    """Give rank-biased overlap too, with this persistence. Default: 0.9 for runs, else none."""
    cutoff: float | None = None
    """The baseline's score threshold, as in cosine ≥ 0.5. Find the matching one for the others."""


@dataclass(frozen=True)
class TruthOptions:
    qrels: One = None
    """What is relevant: a golden set of questions with their documents or evidence, TREC or BEIR qrels, a
    table, or a matrix of exact neighbours."""
    truth: One = None
    """A measure whose nearest items count as relevant, such as cosine."""
    truth_k: int = 10
    """How many exact neighbours count as relevant."""
    labels: One = None
    """A file or a column of class labels. Items of the query's class are relevant."""
    query_labels: One = None
    """The class labels of --queries."""
    min_grade: float = 1
    """The lowest grade that is relevant."""


@dataclass(frozen=True)
class MetricOptions:
    metrics: Several = None
    """What to grade by, such as ndcg@k, p@k, r@k (recall), rr, ap or auc, also as trec_eval, MTEB or
    ir_measures spell them. Repeat it for several: the first decides. Default: ndcg@10, p@10, r@10, rr@10,
    after evidence@4000 if a golden set has evidence."""
    ties: str | None = None
    """The order of tied items: mean, trec, best or worst. Default: trec for runs alone, else mean."""
    margin: float | None = None
    """The loss in the first metric that still counts as good. Default: 0.01, or 3% of the
    baseline's mean if that is less."""
    per_query: bool = False
    """Give every query's values too."""
    curves: Curves = False
    """Rank whole lists for precision-recall and ROC curves, and put them in the JSON."""
    at_precision: float | None = None
    """Find the score threshold that gives this precision."""
    at_recall: float | None = None
    """Find the score threshold that gives this recall."""
    at_fpr: float | None = None
    """Find the score threshold that keeps the false-positive rate at or below this."""


@dataclass(frozen=True)
class ExecutionOptions:
    seed: int = 0
    """Makes every random draw repeatable."""
    threads: int | None = None
    """Threads to use. Default: all cores."""
    memory: One = None
    """Working memory, such as 512MB. Default: 2GB."""
    scheduler: str | None = None
    """Run on the Dask cluster at this address, such as tcp://host:8786."""


@dataclass(frozen=True)
class LearningOptions:
    dims: int | None = None
    """The dimensions to project to. Default: 32, or the vectors' width if that is less."""
    held_out: float = 0.25
    """The share of each class that is kept from training, to judge on."""
    sample_items: int | None = None
    """Use only this many items, drawn at random."""


@dataclass(frozen=True)
class ClusteringOptions:
    measures: Several = None
    """A measure, such as cosine or 'l2@pca(32)'. Repeat it for several. See `rankwise measures`."""
    preset: str | None = None
    """A set of measures: common, classic, histogram or sets."""
    linkage: str | None = None
    """average, complete, single, weighted, or ward for a Euclidean distance. Default: average."""
    sample_items: int | None = None
    """Use only this many items, drawn at random. Needed past 20,000."""


@dataclass(frozen=True)
class BiasOptions:
    measure: One = None
    """The measure for 1nn, such as cosine or 'l2@pca(32)'. See `rankwise measures`. Default: l2."""
    classifier: str = "1nn"
    """1nn, or linear for logistic regression."""
    sample_items: int | None = None
    """Use only this many items of each set, drawn at random."""


@dataclass(frozen=True)
class AuditOptions:
    where: Several = None
    """A filter in the store's own language, audited beside the unfiltered case. Repeat it for several."""
    k: int = 10
    """How many results your application asks for."""
    target: float = 0.95
    """The recall to reach."""
    settings: Several = None
    """A search setting that your application uses, such as hnsw.ef_search=100. Repeat it for several."""
    measure: One = None
    """The measure that you mean. Default: the index's."""
    each: str | None = None
    """A column such as a tenant's. A small, a middling and a large one of its values become filters."""
    text_column: str | None = None
    """The store's column that holds the texts, which --model checks the vectors against."""


@dataclass(frozen=True)
class CompressionOptions:
    engine: str = "faiss"
    """Whose forms to try: faiss, qdrant or pgvector."""
    measure: str | None = None
    """cosine, dot or l2. Default: cosine, unless the file names its own."""
    k: int = 10
    """How many results your application asks for."""
    target: float = 0.95
    """The share of the exact results that a safe form is shown to find."""
    max_rescore: int = 100
    """The most items that may be rescored for a query; 0 for none."""
    margin: float | None = None
    """With ground truth: the loss of nDCG that still counts as good. Default: 0.01, or 3% if that is less."""


@dataclass(frozen=True)
class TuningOptions:
    engine: str = "faiss"
    """Where to build: faiss, pgvector, qdrant or lancedb."""
    measure: str | None = None
    """cosine, dot or l2. Default: cosine, unless the file names its own."""
    k: int = 10
    """How many results your application asks for."""
    target: float = 0.95
    """The share of the exact results that the index must be shown to find."""
    items: One = None
    """The size of your real collection, of which DATA is a sample, such as 10M."""
    max_memory: One = None
    """The most that the index may take, such as 8GB."""
    minutes: float = 10
    """How long to try. What does not fit in is named."""
    scratch: str | None = None
    """For pgvector: a PostgreSQL in which to build, on temporary tables."""


@dataclass(frozen=True)
class JudgingOptions:
    out: One = None
    """The CSV file that keeps the grades. If it exists, judging goes on from what it holds."""
    assistant: One = None
    """A model whose grades save some of yours: a cross-encoder such as cross-encoder/ms-marco-MiniLM-L6-v2, a
    chat model as openai:NAME or http://HOST/v1#NAME, or a file of its grades."""
    top_grade: int = 3
    """The grade of a perfect result. The lowest is 0."""
    budget: int | None = None
    """Stop once so many pairs are judged, those in --out included. 0 only reports."""
    sheet: int | None = None
    """Serve no page, but add the next N pairs to --out, to be graded in a spreadsheet."""
    port: int | None = None
    """The page's port on 127.0.0.1. Default: a free one."""
    assistant_out: One = None
    """Write the assistant's model-labelled grades to this CSV file, as qrels."""


@dataclass(frozen=True)
class QuestionOptions:
    n_queries: int = 200
    """How many questions to write."""
    examples: One = None
    """Real queries of your users, for the model to write alike: a file of texts."""
    about: str | None = None
    """Who searches the collection, and for what, in a sentence."""


def settings_of(*groups: object, **more: object) -> dict[str, Any]:
    """Returns the options of all groups as one dict for a result's `settings`, without data or secrets."""
    values = {name: value for group in groups for name, value in vars(group).items()} | more
    values.pop("key", None)  # It may hold a key in place of its variable.
    return {name: described(value) for name, value in values.items()}


def described(source: object) -> Any:
    """Returns a path or a plain value without its secrets, and for anything else the name of its type."""
    if isinstance(source, str):
        return without_secrets(source)
    if isinstance(source, Path) and may_hold_secret(str(source)):
        return HIDDEN
    if source is None or isinstance(source, Path | int | float):
        return source
    if isinstance(source, list | tuple) and _is_worth_listing(source):
        return [described(part) for part in source]
    if isinstance(source, dict) and 0 < len(source) <= 100 and any(map(_is_text, source.values())):
        return {str(name): described(part) for name, part in source.items()}
    return f"<{type(source).__name__}>"


def _is_worth_listing(parts: Sequence[Any]) -> bool:
    """Returns whether `settings` lists these values. Files always are, so that no output replaces one."""
    if len(parts) <= 100:
        return any(map(_is_text, parts))
    return all(_is_text(part) and os.path.isfile(part) for part in parts)  # noqa: PTH113


def _is_text(value: object) -> bool:
    return isinstance(value, str | Path)
