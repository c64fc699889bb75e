"""What is particular to FAISS."""

import faiss
import numpy as np
import pytest

import rankwise as rw

RNG = np.random.default_rng(0)
TOPICS = RNG.normal(size=(40, 32))
ITEMS, QUERIES = np.split(
    (TOPICS[RNG.integers(40, size=1560)] + 0.9 * RNG.normal(size=(1560, 32))).astype(np.float32), [1500]
)
UNITS = ITEMS / np.linalg.norm(ITEMS, axis=1, keepdims=True)
RAW = UNITS * RNG.uniform(0.5, 4, (1500, 1)).astype(np.float32)
IDS = 7 + 3 * np.arange(1500)
DOT, L2 = faiss.METRIC_INNER_PRODUCT, faiss.METRIC_L2


@pytest.fixture
def saved(tmp_path):
    def save(index):
        faiss.write_index(index, str(tmp_path / "index.faiss"))
        return f"faiss:{tmp_path / 'index.faiss'}"

    return save


def built(factory, vectors, metric=L2, training=None, ids=None):
    index = faiss.index_factory(32, factory, metric)
    index.train(vectors if training is None else training)
    index.add(vectors) if ids is None else index.add_with_ids(vectors, ids)
    return index


def codes(result):
    return [each.code for each in result.causes]


@pytest.mark.parametrize("metric", [DOT, L2])
@pytest.mark.parametrize(
    "factory",
    [
        "HNSW16",
        "IVF8,SQ8",
        "IVF4,PQ16x4fs",
        "PQ2x4np",
        "PCA16,IVF4,PQ4x4np",
        "HNSW8_SQ4",
        "IVF1,PQ2x4np,RFlat",
    ],
)
def test_raw_vectors_are_held_against_what_the_index_holds(saved, factory, metric):
    address = saved(built(factory, UNITS, metric))
    raw = rw.audit(address, data=RAW, queries=QUERIES, target=0.1)
    unit_queries = QUERIES / np.linalg.norm(QUERIES, axis=1, keepdims=True)
    normalised = rw.audit(address, data=UNITS, queries=unit_queries, target=0.1)
    assert (raw.measure, codes(raw)) == ("cosine", [])
    assert raw.cases[0].current.recall == pytest.approx(normalised.cases[0].current.recall, abs=0.01)
    for vectors in (RAW, 1.3 * UNITS):
        as_given = rw.audit(
            saved(built(factory, vectors, metric)), data=vectors, queries=QUERIES, target=0.01
        )
        assert as_given.measure == ("dot" if metric == DOT else "l2")


@pytest.mark.parametrize("factory", ["IVF40,Flat", "IDMap,L2norm,IVF40,SQ8,RFlat"])
def test_lists_trained_on_other_vectors_are_trained_again(saved, factory):
    index = built(factory, ITEMS, training=RNG.random((1600, 32), np.float32) + 1, ids=IDS)
    options = {"data": ITEMS, "queries": QUERIES, "target": 0.99}
    broken = rw.audit(saved(index), **options)
    assert codes(broken) == ["stale_index"]
    exec(broken.recommendation.code, {"faiss": faiss, "index": index, "stored": ITEMS, "stored_ids": IDS})
    cured = rw.audit(saved(index), **options)
    assert codes(cured) == [] and cured.cases[0].current.recall < 0.99 and cured.cases[0].sweep


@pytest.mark.parametrize("factory", ["HNSW16", "IVF4,Flat"])
def test_the_printed_code_cures_the_rows(saved, factory):
    stored = np.vstack([RAW[:300], RAW[:100], np.zeros((5, 32), np.float32)])
    index = built(factory, stored, DOT)
    broken = rw.audit(saved(index), queries=QUERIES, target=0.1)
    assert codes(broken) == ["zero_vectors", "duplicates", "uneven_lengths"]
    names = {"faiss": faiss, "index": index, "stored": stored, "stored_ids": np.arange(405)}
    exec(broken.recommendation.code, names)
    cured = rw.audit(saved(index), queries=QUERIES, target=0.1)
    assert (codes(cured), cured.n_items) == ([], 300)


def test_nsg_is_widened_by_search_l(saved):
    index = built("IDMap,NSG8", ITEMS[:600], ids=IDS[:600])
    result = rw.audit(saved(index), queries=QUERIES, target=0.88, settings=["search_L=10"])
    exec(result.recommendation.code, {"faiss": faiss, "index": index})
    assert result.cases[0].sweep[-1].recall > result.cases[0].current.recall
    assert rw.audit(saved(index), queries=QUERIES).cases[0].current.settings["search_L"] > 16


def test_an_index_that_keeps_repeats_once_takes_data(saved):
    vectors = np.vstack([ITEMS[:500], ITEMS[:10]])
    address = saved(built("IVF1,FlatDedup", vectors))
    with pytest.raises(rw.InputError, match="repeated vectors"):
        rw.audit(address)
    assert rw.audit(address, data=vectors, queries=QUERIES).cases[0].current.recall == 1


def test_a_folder_of_langchain_is_read_without_its_pickle(saved, tmp_path):
    saved(built("Flat", ITEMS))
    (tmp_path / "index.pkl").write_bytes(b"no pickle at all")
    result = rw.audit(f"faiss:{tmp_path}", queries=QUERIES)
    assert (result.n_items, result.under(1)) == (1500, [])
