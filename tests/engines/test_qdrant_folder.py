"""Qdrant's local mode pickles its points. They are read as plain data, and nothing that they name is run."""

import os
import pickle
import sqlite3
import uuid

import pytest
from qdrant_client import QdrantClient, models

import rankwise as rw
from rankwise.engines.qdrant_folder import points_in


@pytest.fixture
def client(tmp_path):
    """It stays open, and so holds the folder's lock."""
    client = QdrantClient(path=str(tmp_path))
    dense = {"dense": models.VectorParams(size=2, distance="Cosine")}
    client.create_collection("docs", dense, {"words": models.SparseVectorParams()})
    words = models.SparseVector(indices=[1, 70_000], values=[0.5, 2])
    points = [
        models.PointStruct(
            id=2**63,
            vector={"dense": [3, 4], "words": words},
            payload={"text": "é", "a": [{}, None, True, 0.1]},
        ),
        models.PointStruct(id=str(uuid.UUID(int=5)), vector={"dense": [0, 1]}),
        models.PointStruct(id=7, vector={"words": words}),
    ]
    client.upsert("docs", points)
    client.set_payload("docs", {"topic": 6}, [7])
    yield client
    client.close()


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_gives_the_points_that_its_client_does_and_stays_as_it_is(client, tmp_path):
    before = files_in(tmp_path)
    read = {point["id"]: models.PointStruct(**point) for point in points_in(tmp_path, "docs")}
    records, _ = client.scroll("docs", with_vectors=True)
    assert len(records) == len(read) == 3
    for record in records:
        point = read[record.id]
        assert (point.payload or {}, point.vector.get("words")) == (
            record.payload,
            record.vector.get("words"),
        )
        assert point.vector.get("dense", []) == pytest.approx(record.vector.get("dense", []))
    result = rw.audit(f"qdrant:{tmp_path}")
    assert result.n_items == 2 and {"no_index", "missing_vectors"} <= {note.code for note in result.notes}
    assert files_in(tmp_path) == before


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_client_takes_every_setting_and_the_code_to_paste(client, tmp_path):
    """Local mode checks search settings and then ignores them. No more can be tested without a server."""
    settings, where = {"hnsw_ef": 64, "rescore": True, "oversampling": 2.5}, {"must": [{"has_id": [2**63]}]}
    result = rw.audit(f"qdrant:{tmp_path}", queries=[[0.0, 1.0]], settings=settings, where=where, target=0.01)
    code = result.cases[1].recommendation.code
    found = eval(code, {"client": client, "models": models, "query": [0.0, 1.0]})
    assert [point.id for point in found.points] == [2**63] and "2.5" in code and "hnsw_ef=64" in code


def test_a_point_that_is_not_plain_data_is_refused(client, tmp_path, cli):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    whole = pickle.dumps({"id": 1})
    for stored, reason in [
        (pickle.dumps(MakesFolder()), "mkdir"),
        (pickle.dumps(MakesFolder(), 2), "mkdir"),
        (pickle.dumps(MakesFolder(), 0), "mkdir"),
        (pickle.dumps(models.PointStruct(id=1, vector=[0.0], payload={"a": MakesFolder()})), "mkdir"),
        (pickle.dumps(models.Filter()), "Filter"),
        (pickle.dumps(7), "damaged"),
        (whole[:-3], "damaged"),
        (b"\x80\x04a.", "damaged"),
    ]:
        with sqlite3.connect(tmp_path / "collection/docs/storage.sqlite") as database:
            database.execute("UPDATE points SET point = ?", [stored])
        database.close()
        outcome = cli("audit", f"qdrant:{tmp_path}")
        assert outcome.code == 2 and reason in outcome.err
    assert not (tmp_path / "made").exists()
