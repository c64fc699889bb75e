"""Embedding, the cache and maxsim, each beside a peer: python -m benchmarks.models [TEXTS]

It needs the models extra, and Cranfield in RANKWISE_REFERENCE_DATA. TEXTS makes a smaller, unjudged run.
"""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import rankwise as rw
from benchmarks.common import reference_data, report, timed

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def embedding(folder, scratch, n_texts):
    from sentence_transformers import SentenceTransformer

    docs, queries = scratch / "docs.jsonl", folder / "queries.jsonl"
    chosen = [{"id": one["id"], "text": one["text"]} for one in records(folder / "docs.jsonl")[:n_texts]]
    docs.write_text("".join(json.dumps(one) + "\n" for one in chosen))
    texts, cache = [one["text"] for one in chosen], scratch / "cache"
    SentenceTransformer(MODEL).encode(texts[:8])  # Downloads the model, and warms torch up.
    direct, expected = timed(lambda: SentenceTransformer(MODEL).encode(texts))
    ours, result = timed(lambda: rw.embed(docs, MODEL, cache=cache, out=scratch / "docs.parquet"))
    gap = np.abs(result.vectors - expected).max()
    print(
        f"{len(texts):,} texts: encode {direct:.1f} s, embed {ours:.1f} s; they differ by at most {gap:.1g}"
    )
    report("Embedding's time over a direct encode's", ours / direct, at_most=1.1)

    rw.embed(queries, MODEL, cache=cache, role="queries", out=scratch / "queries.parquet")
    files = {"queries": scratch / "queries.parquet", "texts": docs, "query_texts": queries}
    ready, _ = timed(lambda: rw.compare(scratch / "docs.parquet", **files), repeats=5)
    cached, _ = timed(lambda: rw.compare(docs, queries=queries, model=MODEL, cache=cache), repeats=5)
    print(f"compare: from ready vectors {ready:.3f} s, from the cache {cached:.3f} s")
    report("A cached run's time over that of ready vectors", cached / ready, at_most=1.1)

    if n_texts is None:
        asked = {"queries": queries, "qrels": folder / "qrels.txt", "bm25": True, "hybrid": True}
        graded = rw.evaluate(docs, model=MODEL, cache=cache, **asked)
        print(f"ndcg@10: {graded.metrics['ndcg@10'].mean.round(4)}; take {graded.recommendation.measure}")


def numpy_top(queries, items, dtype, batch=64, k=10):
    """One matrix product for all queries' tokens and a batch of items' tokens."""
    asked, scores = np.concatenate(queries, dtype=dtype), []
    for first in range(0, len(items), batch):
        some = items[first : first + batch]
        dots = asked @ np.concatenate(some, dtype=dtype).T
        best = np.maximum.reduceat(dots, np.cumsum([0, *map(len, some[:-1])]), axis=1)
        scores.append(best.reshape(len(queries), -1, len(some)).sum(axis=1))
    return np.argpartition(-np.hstack(scores), k, axis=1)[:, :k]


def late_interaction(n_items):
    random = np.random.default_rng(0)
    queries = list(random.standard_normal((100, 32, 128), np.float32))
    items = [random.standard_normal((n, 128), np.float32) for n in random.integers(40, 121, n_items)]
    ours, found = timed(lambda: rw.search(items, "maxsim", queries=queries), repeats=3)
    print(f"maxsim, 100 queries of 32 tokens on {n_items:,} items of 80, in float64: {ours:.2f} s")
    for dtype in ("float64", "float32"):
        peer, top = timed(lambda dtype=dtype: numpy_top(queries, items, dtype), repeats=3)
        same = np.mean([set(map(str, rows)) == set(found.run[str(at)]) for at, rows in enumerate(top)])
        report(
            f"Its speed over NumPy's in {dtype} ({peer:.2f} s, {same:.0%} the same)", peer / ours, at_least=1
        )


def main():
    n_texts = int(sys.argv[1]) if sys.argv[1:] else None
    late_interaction(n_texts or 3_000)
    if not find_spec("sentence_transformers"):
        print("Skipped: embedding needs the models extra.")
        return
    with TemporaryDirectory() as scratch:
        embedding(reference_data("cranfield"), Path(scratch), n_texts)


if __name__ == "__main__":
    main()
