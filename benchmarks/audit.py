"""Exact answers from a pgvector table, against exact SQL; and the memory that a large audit takes.

Needs RANKWISE_TEST_POSTGRES and RANKWISE_REFERENCE_DATA. An argument below 1 shrinks the sizes.
"""

import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import psycopg

import rankwise as rw
from benchmarks.common import report, timed

# A child's own count would start from its parent's peak, which /proc's does not.
_AUDIT = """
import re, sys, rankwise
print(rankwise.audit(sys.argv[1], where="id % 2 = 0", n_queries=int(sys.argv[2])).summary, file=sys.stderr)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def load(connection, vectors):
    connection.execute("CREATE EXTENSION IF NOT EXISTS vector; DROP TABLE IF EXISTS benchmark")
    connection.execute(f"CREATE UNLOGGED TABLE benchmark (id int, v vector({vectors.shape[1]}))")
    with connection.cursor().copy("COPY benchmark FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["int4", "bytea"])
        for row, vector in enumerate(vectors):
            copy.write_row((row, struct.pack(">hh", len(vector), 0) + vector.astype(">f4").tobytes()))
    connection.execute("VACUUM ANALYZE benchmark")


def main(share):
    address, wordnet = (
        os.environ["RANKWISE_TEST_POSTGRES"],
        Path(os.environ["RANKWISE_REFERENCE_DATA"], "wordnet"),
    )
    connection, store = psycopg.connect(address, autocommit=True), f"{address}#benchmark"
    items, queries = (np.load(wordnet / name) for name in ("docs.npy", "queries.npy"))
    items, queries = items[: int(share * len(items))], queries[: int(share * len(queries))]
    load(connection, items)
    ours, _ = timed(lambda: rw.search(store, queries=queries, measure="cosine", k=10), repeats=2)
    exact = "SELECT id FROM benchmark ORDER BY v <=> %s::vector LIMIT 10"
    theirs, _ = timed(
        lambda: [connection.execute(exact, [str(each.tolist())]).fetchall() for each in queries]
    )
    print(f"Reading the table and searching it: {ours:.2f} s. Exact SQL: {theirs:.2f} s.")
    report("Share of exact SQL's time", ours / theirs, at_most=0.1)

    rng, n = np.random.default_rng(0), int(share * 1_000_000)
    centres = rng.standard_normal((2000, 128), np.float32)
    load(connection, centres[rng.integers(2000, size=n)] + rng.standard_normal((n, 128), np.float32) / 2)
    connection.execute("SET maintenance_work_mem = '1GB'")
    connection.execute("CREATE INDEX ON benchmark USING ivfflat (v vector_l2_ops) WITH (lists = 200)")
    peak = subprocess.check_output([sys.executable, "-c", _AUDIT, store, str(len(queries))])
    report(f"Peak GB of an audit of {n:,} × 128", int(peak) * 1024 / 1e9, at_most=1)
    connection.execute("DROP TABLE benchmark")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1)
