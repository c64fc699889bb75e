"""In each engine with a client in Python: the printed fix cures the rows, and `--each` finds the tenants."""

from contextlib import closing, contextmanager

import chromadb
import lancedb
import numpy as np
import pytest
from qdrant_client import QdrantClient, models

import rankwise as rw
from tests.engines.stores import ITEMS, QUERIES, fill_milvus, milvus_lite

N = 120
UNITS = ITEMS[:N] / np.linalg.norm(ITEMS[:N], axis=1, keepdims=True)
TENANTS = ["large"] * 7 + ["o'b\"r\\ien é"] * 3 + ["small"] * 2


def model(texts):
    return UNITS[[int(text.split()[-1]) for text in texts]]


def records(vectors, numbers):
    return [
        {"id": row, "vector": vector, "words": f"text {number}", "Tenant": TENANTS[row % 12]}
        for row, (vector, number) in enumerate(zip(vectors.tolist(), numbers, strict=True))
    ]


def payload(row):
    return {"words": row["words"], "Tenant": row["Tenant"]}


@contextmanager
def in_chroma(folder, rows):
    with closing(chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))) as client:
        collection = client.get_or_create_collection(
            "docs", configuration={"hnsw": {"space": "ip"}}, embedding_function=None
        )
        if rows:
            ids = [str(row["id"]) for row in rows]
            collection.add(ids, [row["vector"] for row in rows], list(map(payload, rows)))
        yield f"chroma:{folder}", {"collection": collection}


@contextmanager
def in_qdrant(folder, rows):
    with closing(QdrantClient(path=str(folder))) as client:
        if rows:
            client.create_collection("docs", models.VectorParams(size=UNITS.shape[1], distance="Dot"))
            points = [
                models.PointStruct(id=row["id"], vector=row["vector"], payload=payload(row)) for row in rows
            ]
            client.upsert("docs", points)
        yield f"qdrant:{folder}", {"client": client}


@contextmanager
def in_lancedb(folder, rows):
    database = lancedb.connect(folder)
    table = database.create_table("docs", rows) if rows else database.open_table("docs")
    if rows:
        table.create_index("vector", config=lancedb.index.IvfFlat(distance_type="dot", num_partitions=1))
    yield f"lancedb:{folder}", {"table": table}


@contextmanager
def in_milvus(folder, rows):
    with milvus_lite(folder / "docs.db") as (client, _):
        if rows:
            fill_milvus(
                client,
                [{"pk": row["id"], "vector": row["vector"], **payload(row)} for row in rows],
                "IP",
                "FLAT",
            )
        client.load_collection("docs")
        yield f"milvus:{folder}/docs.db", {"client": client}


ENGINES = [in_chroma, in_qdrant, in_lancedb, in_milvus]


def cure(engine, folder, rows, causes):
    """Returns the audit after the printed fixes of these causes have run."""
    with engine(folder, rows) as (address, _):
        pass
    options = {"queries": QUERIES[:10], "model": model, "text_column": "words", "target": 0.1}
    broken = rw.audit(address, **options)
    assert {each.code for each in broken.causes} == causes
    with engine(folder, None) as (_, names):
        exec("\n".join(each.fix for each in broken.causes), {**names, "model": model})
    return rw.audit(address, **options)


@pytest.mark.parametrize("engine", ENGINES)
def test_zeros_copies_and_lengths_are_cured_and_another_tenants_copy_stays(engine, tmp_path):
    numbers = [*range(N), *range(24), 11]  # The last is a copy under another tenant.
    vectors = UNITS[numbers] * (1 + np.array(numbers) % 9)[:, None]
    vectors[50:53] = 0
    cured = cure(
        engine, tmp_path, records(vectors, numbers), {"zero_vectors", "duplicates", "uneven_lengths"}
    )
    assert (cured.causes, cured.n_items) == ((), N - 3 + 1)


@pytest.mark.parametrize("engine", ENGINES)
def test_stale_vectors_are_embedded_again(engine, tmp_path):
    cured = cure(engine, tmp_path, records(np.roll(UNITS, 1, axis=0), range(N)), {"stale_vectors"})
    assert (cured.causes, cured.n_items) == ((), N)


@pytest.mark.parametrize("engine", ENGINES)
def test_each_finds_the_tenants_and_their_names_stay_text(engine, tmp_path):
    with engine(tmp_path, records(UNITS, range(N))) as (address, _):
        pass
    result = rw.audit(address, queries=QUERIES[:3], each="Tenant", target=0.1)
    assert [case.n_matching for case in result.cases] == [N, 20, 30, 70]
    with pytest.raises(rw.InputError, match="nothing"):
        rw.audit(address, each="nothing")


@pytest.mark.parametrize("engine", ENGINES)
def test_raw_vectors_as_data_are_held_against_the_normalised_ones_in_the_store(engine, tmp_path):
    with engine(tmp_path, records(UNITS, range(N))) as (address, _):
        pass
    result = rw.audit(address, data=UNITS * np.arange(1, N + 1)[:, None], queries=QUERIES[:10], target=0.1)
    assert (result.measure, result.causes, result.under(0.98)) == ("cosine", (), [])
