import faiss
import numpy as np
import pytest

import rankwise as rw

RNG = np.random.default_rng(0)
ITEMS, QUERIES = RNG.normal(size=(400, 32)), RNG.normal(size=(60, 32))


def nearest(query, k):
    return np.argsort(((ITEMS - query) ** 2).sum(axis=1))[:k]


def notes_of(result):
    return {note.code: note.message for note in result.notes}


@pytest.mark.parametrize("seed", range(4))
def test_recall_with_ties_equals_its_definition(seed):
    rng = np.random.default_rng(seed)
    items, queries = rng.integers(-1, 2, (80, 3)), rng.integers(-1, 2, (30, 3))

    def search(query, k):
        return np.argsort(np.abs(items - query)[::-1, : 2 + seed % 2].sum(axis=1))[:k] * -1 + 79

    distances = np.abs(items - queries[:, None]).sum(axis=2)
    pairs = zip(queries, distances, strict=True)
    expected = [np.mean(row[search(query, 5)] <= np.sort(row)[4]) for query, row in pairs]
    current = rw.audit(search, data=items, queries=queries, measure="l1", k=5).cases[0].current
    assert current.graded.recall.tolist() == pytest.approx(expected)
    assert (current.degree == 1) == (seed % 2 == 1)


def test_a_missing_result_costs_what_a_wrong_one_does():
    result = rw.audit(lambda query, k: [*nearest(query, 9), -1], data=ITEMS, queries=QUERIES, measure="l2")
    current = result.cases[0].current
    assert (current.recall, current.degree, current.short) == pytest.approx((0.9, 54 / 55, 60))
    assert result.cases[0].recommendation.settings is None and "short_lists" in notes_of(result)


def test_few_queries_prove_nothing_and_drawn_ones_flatter():
    result = rw.audit(nearest, data=ITEMS, measure="l2", n_queries=20)
    assert result.cases[0].current.recall == 1 and result.cases[0].recommendation.settings is None
    assert "cannot show" in result.summary and "flatters" in result.summary


def test_the_loss_is_held_against_judgments():
    qrels = {str(at): {str(nearest(query, 1)[0]): 1} for at, query in enumerate(QUERIES)}
    result = rw.audit(
        lambda q, k: nearest(q, k + 1)[1:], data=ITEMS, queries=QUERIES, measure="l2", qrels=qrels
    )
    assert [(each.mean, each.verdict) for each in result.quality] == [(1, "as_good"), (0, "worse")]


def test_two_models_vectors_are_noticed():
    one, other = (RNG.normal(size=(200, 12)) @ RNG.normal(size=(12, 256)) for _ in range(2))
    units = one / np.linalg.norm(one, axis=1, keepdims=True)
    for items, evidence in ((np.vstack([one, other]), "right angles"), (np.vstack([units, one]), "length 1")):
        assert evidence in notes_of(rw.audit(lambda q, k: range(k), data=items, n_queries=3))["mixed_vectors"]
    assert "mixed_vectors" not in notes_of(rw.audit(lambda q, k: range(k), data=one, n_queries=3))


def test_codes_need_the_originals_and_the_gate_holds_recall(tmp_path, cli):
    index = faiss.index_factory(32, "IDMap,SQ4")
    index.train(ITEMS)
    index.add_with_ids(ITEMS[::-1], 5 * np.arange(400)[::-1])
    faiss.write_index(index, str(tmp_path / "codes.index"))
    np.save(tmp_path / "items.npy", ITEMS)
    command = ["audit", f"faiss:{tmp_path}/codes.index", "--n-queries", 30]
    assert "--data" in cli(*command).err
    command += ["--data", tmp_path / "items.npy"]
    assert [cli(*command, "--fail-under", least).code for least in (0.7, 0.99)] == [0, 1]
    assert "measure_mismatch" in [note["code"] for note in cli(*command, "-m", "dot", "--json").json["notes"]]
