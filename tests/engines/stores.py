"""The same rows in every real engine, each with a search through the engine's own client."""

import os
import select
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

N, DIM = 1500, 24
ITEMS, QUERIES, OTHER_QUERIES = np.split(
    np.random.default_rng(0).normal(size=(N + 160, DIM)).astype(np.float32), [N, N + 80]
)
IDS, TOPICS = 7 + 3 * np.arange(N), np.arange(N) % 10


@dataclass
class Built:
    address: str
    search: Callable
    """(query, whether to filter, pasted code) -> ids. Code in Python has the filtered search last."""
    where: str | None = None
    folder: Path | None = None


def postgres():
    import psycopg

    if not (address := os.environ.get("RANKWISE_TEST_POSTGRES")):
        pytest.skip("RANKWISE_TEST_POSTGRES is not set")
    connection = psycopg.connect(address, autocommit=True, prepare_threshold=None)
    connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    return address, connection


def fill(connection, table, index, column=f"vector({DIM})", values=None):
    connection.execute(f"DROP TABLE IF EXISTS {table}")
    connection.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, topic int, text text, v {column})")
    # Wide rows make a scan dear enough for the planner to take the index.
    connection.execute(f"ALTER TABLE {table} SET (fillfactor = 10)")
    with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for row in reversed(range(N)):
            value = str(ITEMS[row].tolist()) if values is None else values[row]
            copy.write_row((IDS[row], TOPICS[row], f"text {row}", value))
    if index:
        connection.execute(f"CREATE INDEX ON {table} USING {index}")
    connection.execute(f"ANALYZE {table}")


def pgvector(folder, table='"My docs"', index="ivfflat (v vector_l2_ops) WITH (lists = 16)"):
    address, connection = postgres()
    fill(connection, table, index)

    def search(query, is_filtered, code):
        connection.execute(f"RESET ALL; {code}")
        where = "WHERE topic % 10 = 6" if is_filtered else ""
        statement = f"""SELECT id FROM {table} {where} ORDER BY v <-> '{query.tolist()}' LIMIT 10"""
        return [row[0] for row in connection.execute(statement)]

    return Built(address + "#" + table.strip('"'), search, "topic % 10 = 6")


def pgvector_hnsw(folder):
    return pgvector(folder, "graph", "hnsw (v vector_l2_ops) WITH (m = 4, ef_construction = 16)")


def faiss(folder, factory="IVF16,Flat"):
    import faiss

    index, path = faiss.index_factory(DIM, factory), str(folder / "docs.index")
    index.train(ITEMS)
    index.add_with_ids(ITEMS, IDS)
    faiss.write_index(index, path)
    by_code = {}

    def search(query, is_filtered, code):
        if code not in by_code:
            by_code[code] = faiss.read_index(path)
            exec(code, {"faiss": faiss, "index": by_code[code]})
        return by_code[code].search(query[None], 10)[1][0].tolist()

    return Built(f"faiss:{path}", search)


def faiss_hnsw(folder):
    return faiss(folder, "IDMap,HNSW6")


def faiss_refine(folder):
    return faiss(folder, "IDMap,IVF16_HNSW8,PQ6x4np,RFlat")


def lancedb(folder, has_index=True):
    import lancedb
    import pyarrow as pa
    from lancedb.index import IvfPq

    vectors = pa.FixedSizeListArray.from_arrays(ITEMS.ravel(), DIM)
    table = lancedb.connect(folder).create_table(
        "docs", pa.table({"id": IDS, "topic": TOPICS, "vector": vectors})
    )
    if has_index:
        table.create_index("vector", config=IvfPq(num_partitions=4, num_sub_vectors=6))

    def search(query, is_filtered, code):
        plain = "table.search(query).limit(10)" + ".where('topic = 6')" * is_filtered
        asked = eval(code.splitlines()[-is_filtered] if code else plain, {"table": table, "query": query})
        return asked.to_arrow()["id"].to_pylist()

    return Built(f"lancedb:{folder}#docs", search, "topic = 6")


@contextmanager
def loopback_port(is_listening=False):
    """A port that is ours. It refuses connections, or else takes them and never answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if is_listening:
            held.listen()
        yield held.getsockname()[1]


@contextmanager
def relay(target):
    """A port of ours that passes all on to a test's server, and a function that makes it stand still."""
    is_stalled, peers = threading.Event(), {}

    def pass_on():
        while not is_stalled.is_set():
            for ready in select.select([listener, *peers], [], [], 0.05)[0]:
                if ready is listener:
                    near = listener.accept()[0]
                    far = socket.socket(socket.AF_UNIX if isinstance(target, str) else socket.AF_INET)
                    far.connect(target)
                    peers.update({near: far, far: near})
                elif ready in peers and (data := ready.recv(1 << 16)):
                    peers[ready].sendall(data)
                elif ready in peers:
                    peers.pop(peers.pop(ready)).close()

    def stall():
        is_stalled.set()
        thread.join()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=pass_on)).start()
        try:
            yield listener.getsockname()[1], stall
        finally:
            stall()
            for each in peers:
                each.close()


@contextmanager
def chroma_server(folder):
    with loopback_port() as port:
        command = [Path(sys.executable).with_name("chroma"), "run", "--path", folder, "--host", "127.0.0.1"]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield port
        finally:
            server.kill()


def chroma(folder, port=None):
    import chromadb

    settings = chromadb.Settings(anonymized_telemetry=False)
    if port:
        client = chromadb.HttpClient("127.0.0.1", port, settings=settings)
    else:
        client = chromadb.PersistentClient(folder, settings)
    coarse = {"hnsw": {"ef_search": 10, "max_neighbors": 6}}
    collection = client.create_collection("docs", configuration=coarse, embedding_function=None)
    collection.add(list(map(str, IDS)), ITEMS, [{"topic": topic} for topic in TOPICS.tolist()])

    def search(query, is_filtered, code):
        if code:
            found = eval(code.splitlines()[-is_filtered], {"collection": collection, "query": query})
        else:
            found = collection.query([query], n_results=10, where={"topic": 6} if is_filtered else None)
        return list(map(int, found["ids"][0]))

    return Built(
        f"chroma:http://127.0.0.1:{port}#docs" if port else f"chroma:{folder}", search, '{"topic": 6}'
    )


def qdrant(folder):
    from qdrant_client import QdrantClient, models

    client = QdrantClient(path=str(folder))
    client.create_collection("docs", {"dense": models.VectorParams(size=DIM, distance="Euclid")})
    payloads = [{"topic": topic} for topic in TOPICS.tolist()]
    client.upsert(
        "docs", models.Batch(ids=IDS.tolist(), vectors={"dense": ITEMS.tolist()}, payloads=payloads)
    )

    def search(query, is_filtered, code):
        only = models.Filter(must=[{"key": "topic", "match": {"value": 6}}]) if is_filtered else None
        return [
            each.id for each in client.query_points("docs", query, using="dense", query_filter=only).points
        ]

    return Built(f"qdrant:{folder}#docs", search, '{"must": [{"key": "topic", "match": {"value": 6}}]}')


@contextmanager
def milvus_lite(path):
    """A client of the folder, and the address at which Milvus Lite serves it meanwhile."""
    from milvus_lite.server_manager import server_manager_instance as servers
    from pymilvus import MilvusClient

    uri = servers.start_and_get_uri(str(path))
    client = MilvusClient(uri)
    try:
        yield client, uri
    finally:
        client.close()
        servers.release_server(str(path))


def fill_milvus(client, rows, metric="L2", kind="IVF_FLAT"):
    from pymilvus import DataType

    schema = client.create_schema(enable_dynamic_field=True)
    schema.add_field("pk", DataType.INT64, is_primary=True)
    schema.add_field("vector", DataType.FLOAT_VECTOR, dim=len(rows[0]["vector"]))
    index = client.prepare_index_params()
    index.add_index("vector", kind, metric_type=metric)
    client.create_collection("docs", schema=schema, index_params=index)
    # While it is loaded, a flush starts to write the index in the background, and a load may read half of it.
    client.release_collection("docs")
    client.insert("docs", rows)
    client.flush("docs")
    client.load_collection("docs")


def milvus(folder, kind="IVF_FLAT"):
    from pymilvus import MilvusClient

    columns = zip(IDS.tolist(), TOPICS.tolist(), ITEMS.tolist(), strict=True)
    rows = [{"pk": key, "topic": topic, "vector": vector} for key, topic, vector in columns]
    with milvus_lite(folder / "docs.db") as (client, _):
        fill_milvus(client, rows, kind=kind)

    @cache
    def opened():
        client = MilvusClient(str(folder / "docs.db"))
        client.load_collection("docs")
        return client

    def search(query, is_filtered, code):
        plain = "client.search('docs', [query], limit=10" + ", filter='topic == 6'" * is_filtered + ")"
        hits = eval(code.splitlines()[-is_filtered] if code else plain, {"client": opened(), "query": query})
        return [hit["pk"] for hit in hits[0]]

    return Built(f"milvus:{folder}/docs.db#docs", search, "topic == 6")


BUILDERS = [pgvector, pgvector_hnsw, faiss, faiss_hnsw, faiss_refine, lancedb, chroma, qdrant, milvus]
