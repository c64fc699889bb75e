"""Where whole commands spend their time: python -m benchmarks.overhead [audit] [compress] [tune] [cached]

Each command runs in a process of its own, whose stacks are sampled. What is neither the engine's work nor the
exact search is ours, with imports and printing. `audit` in pgvector needs RANKWISE_TEST_POSTGRES.
"""

import os
import subprocess
import sys
import time
import traceback
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ENGINE = ("/faiss/", "/psycopg/")


def kind_of(frames):
    """What the process is doing, given the frames of all its threads."""
    codes = [frame.f_code for frame in frames]
    if any(code.co_name == "<module>" and "site-packages" in code.co_filename for code in codes):
        return "ours"
    if any(part in code.co_filename for code in codes for part in ENGINE):
        return "engine"
    # That includes the exact scores of a shortlist that is rescored.
    is_exact = any(
        "/systems/exact/" in code.co_filename or code.co_name == "exact_neighbours" for code in codes
    )
    return "exact search" if is_exact else "ours"


def run_sampled(arguments):
    """Runs the command, and prints its seconds by kind to stderr."""
    seconds = Counter()

    def sample():
        last = time.perf_counter()
        while True:
            time.sleep(0.005)
            stacks = map(traceback.walk_stack, sys._current_frames().values())
            kind = kind_of([frame for stack in stacks for frame, _ in stack])
            now = time.perf_counter()
            seconds[kind] += now - last
            last = now

    # A waiting sampler gets its turn only when another thread lets go, which favours the engine's calls.
    sys.setswitchinterval(0.0002)
    Thread(target=sample, daemon=True).start()
    from rankwise.__main__ import main

    sys.argv = ["rankwise", *arguments]
    try:
        main()
    finally:
        print(*(seconds[kind] for kind in ("engine", "exact search", "ours")), file=sys.stderr)


def profile(what, *arguments):
    from benchmarks.common import report

    command = [sys.executable, "-m", "benchmarks.overhead", "--sampled", *map(str, arguments)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    engine, exact, ours = map(float, printed.split()[-3:])
    print(f"{what}: the engine {engine:.1f} s, exact search {exact:.1f} s, the rest {ours:.1f} s")
    report("  the rest's share", ours / (engine + exact + ours), at_most=0.2)


def audit(folder, scratch):
    import faiss

    from benchmarks.common import wordnet

    items, _ = wordnet()
    faiss.normalize_L2(items)
    index = faiss.index_factory(items.shape[1], "HNSW16", faiss.METRIC_INNER_PRODUCT)
    index.add(items)
    faiss.write_index(index, str(scratch / "docs.index"))
    queries = "--queries", folder / "queries.npy"
    profile("audit of HNSW16 in FAISS", "audit", f"faiss:{scratch}/docs.index", *queries)
    if address := os.environ.get("RANKWISE_TEST_POSTGRES"):
        import psycopg

        from benchmarks.audit import table_of

        with psycopg.connect(address, autocommit=True) as connection, table_of(connection, items):
            connection.execute("SET maintenance_work_mem = '1GB'")
            connection.execute("CREATE INDEX ON benchmark USING hnsw (v vector_cosine_ops)")
            profile("audit of HNSW in pgvector", "audit", f"{address}#benchmark", *queries)


def cached(_, scratch):
    from benchmarks.common import least_seconds, reference_data, report

    def rankwise(*arguments):
        command = [sys.executable, "-m", "rankwise", *map(str, arguments)]
        subprocess.run(command, check=True, capture_output=True, cwd=scratch)

    docs, queries = (reference_data("cranfield") / f"{name}.jsonl" for name in ("docs", "queries"))
    model = "--model", MODEL, "--cache", scratch / "cache"
    rankwise("embed", docs, *model, "--out", "docs.parquet")
    rankwise("embed", queries, *model, "--role", "queries", "--out", "queries.parquet")
    from_cache, ready = least_seconds(
        partial(rankwise, "compare", docs, "--queries", queries, *model),
        partial(rankwise, "compare", "docs.parquet", "--queries", "queries.parquet"),
        rounds=7,
    )
    print(f"compare on Cranfield: from the cache {from_cache:.2f} s, from ready vectors {ready:.2f} s")
    report("  the ratio", from_cache / ready, at_most=1.2)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--sampled"]:
        run_sampled(sys.argv[2:])
    else:
        from benchmarks.common import reference_data

        folder = reference_data("wordnet")
        for name in sys.argv[1:] or ("audit", "compress", "tune", "cached"):
            if name in ("compress", "tune"):
                profile(f"{name} for FAISS", name, folder / "docs.npy", "--queries", folder / "queries.npy")
            else:
                with TemporaryDirectory() as scratch:
                    {"audit": audit, "cached": cached}[name](folder, Path(scratch))
