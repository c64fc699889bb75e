"""What only servers do. Qdrant's and Chroma Cloud's are stood in for by their clients' local modes."""

import re

import chromadb
import pytest
from chromadb.api.models.Collection import Collection
from lancedb import connect
from lancedb.index import IvfFlat
from qdrant_client import QdrantClient, models

import rankwise as rw
from rankwise.engines.snapshot import open_store
from rankwise.engines.store import StoreOptions
from tests.engines.stores import (
    DIM,
    ITEMS,
    QUERIES,
    N,
    chroma,
    chroma_server,
    fill_milvus,
    lancedb,
    milvus_lite,
)

QDRANT = "qdrant:http://127.0.0.1:6333#docs"  # Never reached: the client is replaced.


@pytest.fixture
def qdrant(monkeypatch):
    def serve(strict=None, n_indexed=0, **params):
        client = QdrantClient(":memory:")
        client.create_collection("docs", models.VectorParams(size=DIM, distance="Euclid", **params))
        client.upsert("docs", models.Batch(ids=list(range(200)), vectors=ITEMS[:200].tolist()))
        info = client.get_collection("docs")
        info.indexed_vectors_count = n_indexed
        info.config.strict_mode_config = strict and models.StrictModeConfigOutput(enabled=True, **strict)
        client.get_collection = lambda name: info
        client.close = lambda: None
        monkeypatch.setattr("rankwise.engines.qdrant.QdrantClient", lambda **options: client)
        return client

    return serve


def steps_of(address):
    with open_store(address, StoreOptions()) as store:
        return store.index, [
            step for steps in store.settings_to_try(10, store.defaults, False) for step in steps
        ]


def test_qdrants_codes_are_not_graded_against_themselves(qdrant):
    qdrant(datatype="turbo4")
    with pytest.raises(rw.InputError, match="turbo4 codes"):
        rw.audit(QDRANT, queries=QUERIES[:5])
    assert rw.audit(QDRANT, data=ITEMS[:200], queries=QUERIES[:5]).index.description == "turbo4 scan"


def test_a_quantised_collection_without_a_graph_is_rescored(qdrant):
    qdrant(quantization_config=models.BinaryQuantization(binary={}))
    index, steps = steps_of(QDRANT)
    assert (index.description, index.unindexed) == ("quantised scan", 0)
    assert steps == [{"rescore": True, "oversampling": factor} for factor in (2, 4, 8)]


def test_the_limits_of_strict_mode_are_kept(qdrant):
    client = qdrant({"max_query_limit": 30, "search_max_hnsw_ef": 300}, n_indexed=200)
    scroll, limits = client.scroll, []
    client.scroll = lambda name, limit, **options: (
        limits.append(limit) or scroll(name, limit=limit, **options)
    )
    assert (rw.audit(QDRANT, queries=QUERIES[:5]).n_items, set(limits)) == (200, {30})
    assert [step["hnsw_ef"] for step in steps_of(QDRANT)[1]] == [128, 256, 300]


def test_chroma_cloud_is_asked_for_few_rows_at_a_time(tmp_path, monkeypatch):
    get, sizes = Collection.get, []

    def counting(*arguments, **options):
        page = get(*arguments, **options)
        sizes.append(len(page["ids"]))
        return page

    monkeypatch.setattr("rankwise.engines.chroma._CLOUD_HOST", "127.0.0.1")
    monkeypatch.setattr(Collection, "get", counting)
    with chroma_server(tmp_path) as port:
        assert (rw.audit(chroma(tmp_path, port).address, queries=QUERIES).n_items, max(sizes)) == (N, 300)


def test_chromas_advice_raises_recall_after_a_restart(tmp_path):
    with chroma_server(tmp_path) as port:
        before = rw.audit(chroma(tmp_path, port).address, queries=QUERIES)
        client = chromadb.HttpClient(
            "127.0.0.1", port, settings=chromadb.Settings(anonymized_telemetry=False)
        )
        call = re.search(r"(collection\.modify\(.*\)), restart", before.recommendation.reason)[1]
        exec(call, {"collection": client.get_collection("docs", embedding_function=None)})
    with chroma_server(tmp_path) as port:
        after = rw.audit(f"chroma:http://127.0.0.1:{port}", queries=QUERIES)
    assert after.cases[0].current.recall > before.cases[0].current.recall + 0.05


def test_lancedbs_sweep_never_lowers_recall(tmp_path):
    address = lancedb(tmp_path, has_index=False).address
    connect(tmp_path).open_table("docs").create_index("vector", config=IvfFlat(num_partitions=150))

    def recall(settings):
        options = {"queries": QUERIES[:15], "where": "id < 60", "settings": settings, "target": 0.01}
        return rw.audit(address, **options).cases[1].current.recall

    first = next(step for step in steps_of(address)[1] if len(step) > 1)
    assert recall({"nprobes": 50}) < recall({}) <= recall(first)


def test_milvus_is_audited_at_its_address_and_never_loaded(tmp_path):
    with milvus_lite(tmp_path / "docs.db") as (client, uri):
        fill_milvus(
            client, [{"pk": row, "vector": each} for row, each in enumerate(ITEMS.tolist())], kind="HNSW"
        )
        result = rw.audit(f"milvus:{uri}", queries=QUERIES, settings=["ef=10"], target=0.85)
        assert result.cases[0].current.recall < result.cases[0].chosen.recall
        client.release_collection("docs")
        with pytest.raises(rw.InputError, match="not loaded"):
            rw.audit(f"milvus:{uri}#docs", queries=QUERIES)
