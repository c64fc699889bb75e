"""Exact answers from a pgvector table, against exact SQL; and the memory that a large audit takes.

Needs RANKWISE_TEST_POSTGRES and RANKWISE_REFERENCE_DATA. An argument below 1 shrinks the sizes.
"""

import os
import struct
import subprocess
import sys
import time
from contextlib import contextmanager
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


@contextmanager
def table_of(connection, vectors):
    connection.execute("CREATE EXTENSION IF NOT EXISTS vector; DROP TABLE IF EXISTS benchmark")
    connection.execute(f"CREATE UNLOGGED TABLE benchmark (id int, v vector({vectors.shape[1]}))")
    try:
        with connection.cursor().copy("COPY benchmark FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["int4", "bytea"])
            for row, vector in enumerate(vectors):
                copy.write_row((row, struct.pack(">hh", len(vector), 0) + vector.astype(">f4").tobytes()))
        connection.execute("VACUUM ANALYZE benchmark")
        yield
    finally:
        connection.execute("DROP TABLE benchmark")


def server_seconds(connection):
    """The CPU time of the server's finished sessions and workers, and of this one. NaN if it is elsewhere."""

    def fields(pid):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()

    time.sleep(0.5)  # For sessions that were just closed to end.
    if not connection.info.host.startswith("/"):
        return np.nan
    session = fields(connection.info.backend_pid)
    return sum(map(int, session[11:13] + fields(session[1])[13:15])) / os.sysconf("SC_CLK_TCK")


def measured(what, connection, work):
    """Its seconds on the clock, and the CPU seconds of client and server together."""
    server, client = server_seconds(connection), time.process_time()
    clock, _ = timed(work)
    client, server = time.process_time() - client, server_seconds(connection) - server
    print(f"{what}: {clock:.2f} s; CPU {client:.2f} s in the client and {server:.2f} s in the server.")
    return clock, client + server


def exact_answers(connection, store, wordnet, share):
    items, queries = (np.load(wordnet / name) for name in ("docs.npy", "queries.npy"))
    items, queries = items[: int(share * len(items))], queries[: int(share * len(queries))]
    exact = "SELECT id FROM benchmark ORDER BY v <=> %s::vector LIMIT 10"

    def search():
        rw.search(store, queries=queries, measure="cosine", k=10)

    def search_in_sql():
        for query in queries:
            connection.execute(exact, [str(query.tolist())]).fetchall()

    with table_of(connection, items):
        search()  # Loads the kernels.
        ours = measured("Reading the table and searching it", connection, search)
        theirs = measured("Exact SQL", connection, search_in_sql)
    report("Share of exact SQL's time", ours[0] / theirs[0], at_most=0.1)
    print(f"Share of exact SQL's CPU time: {ours[1] / theirs[1]:.3g}")


def large_audit(connection, store, share):
    rng, n = np.random.default_rng(0), int(share * 1_000_000)
    items = rng.standard_normal((n, 128), np.float32)
    items /= 2
    items += rng.standard_normal((2000, 128), np.float32)[rng.integers(2000, size=n)]
    with table_of(connection, items):
        connection.execute("SET maintenance_work_mem = '1GB'")
        connection.execute("CREATE INDEX ON benchmark USING ivfflat (v vector_l2_ops) WITH (lists = 200)")
        peak = subprocess.check_output([sys.executable, "-c", _AUDIT, store, str(int(share * 1000))])
    report(f"Peak GB of an audit of {n:,} × 128", int(peak) * 1024 / 1e9, at_most=1)


def main(share):
    if not (address := os.environ.get("RANKWISE_TEST_POSTGRES")):
        print("Skipped: set RANKWISE_TEST_POSTGRES to a PostgreSQL with pgvector. .ci/postgres starts one.")
        return
    with psycopg.connect(address, autocommit=True) as connection:
        if data := os.environ.get("RANKWISE_REFERENCE_DATA"):
            exact_answers(connection, f"{address}#benchmark", Path(data, "wordnet"), share)
        else:
            print("Skipped the comparison with exact SQL: RANKWISE_REFERENCE_DATA is not set.")
        large_audit(connection, f"{address}#benchmark", share)


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1)
