"""Vectors, runs and score matrices in one call."""

import pickle

import faiss
import numpy as np
import pytest

import rankwise as rw
from tests.compute.reference import codes

N, K = 2000, 10
# From 1, so that taking a row number for an id finds the neighbouring item.
IDS = [str(row + 1) for row in range(N)]


@pytest.fixture(scope="module")
def index():
    """Items, queries, an IVF index's scores and rows, and the exact rows."""
    items, queries = np.split(np.random.default_rng(0).normal(size=(N + 40, 16)).astype(np.float32), [N])
    ivf = faiss.index_factory(16, "IVF16,Flat")
    ivf.train(items)
    ivf.add(items)
    ivf.nprobe = 3
    distances, rows = ivf.search(queries, K)
    exact = np.linalg.norm(queries[:, None] - items.astype(float), axis=2).argsort(axis=1)[:, :K]
    return items, queries, -distances, rows, exact


def recall(rows, exact):
    return np.mean([len(set(found) & set(true)) / K for found, true in zip(rows, exact, strict=True)])


def as_run(rows, scores):
    return {
        query: {IDS[row]: s for row, s in zip(*each, strict=True)}
        for query, each in enumerate(zip(rows, scores, strict=True))
    }


def test_an_index_as_a_run_and_as_a_matrix_beside_exact_search(index, cli, tmp_path, monkeypatch):
    items, queries, scores, rows, exact = index
    monkeypatch.chdir(tmp_path)
    for name, array in {"docs": items, "queries": queries, "found": rows, "dot": queries @ items.T}.items():
        np.save(name, array)
    (tmp_path / "ids.txt").write_text("\n".join(IDS))
    lines = [
        f"{q} Q0 {item} 0 {s} ivf\n" for q, found in as_run(rows, scores).items() for item, s in found.items()
    ]
    (tmp_path / "index.run").write_text("".join(lines))
    given = "--queries queries.npy --ids ids.txt --truth l2 --scores dot.npy --run index.run --run found.npy"
    result = cli("evaluate", "docs.npy", *given.split(), "--metric", "r@10", "--json").json
    assert result["measures"] == ["l2", "index", "found", "dot"]
    by_dot = (-queries @ items.T).argsort(axis=1)[:, :K]
    assert 0.3 < recall(rows, exact) < 0.9
    expected = [1, recall(rows, exact), recall(rows, exact), recall(by_dot, exact)]
    assert result["metrics"]["r@10"]["mean"] == pytest.approx(expected)
    assert (result["ties"], codes(result)) == ("mean", [])


@pytest.mark.parametrize("kind", ["neighbours", "qrels", "labels"])
def test_any_ground_truth_grades_a_run_as_it_does_the_search_that_made_it(index, kind):
    items, queries, _, _, exact = index
    truth = {
        "neighbours": {"qrels": exact},
        "qrels": {"qrels": {query: [IDS[row] for row in found] for query, found in enumerate(exact)}},
        "labels": {"labels": items[:, 0] > 0, "query_labels": queries[:, 0] > 0},
    }[kind]
    run = rw.search(items, "cosine", queries=queries, ids=IDS).run
    values = rw.evaluate(items, queries=queries, ids=IDS, runs=run, **truth).per_query["p@10"]
    assert values[:, 0].mean() > 0.3
    assert values[:, 0].tolist() == values[:, 1].tolist()


def test_stored_neighbours_are_rows_and_never_ids(index):
    items, queries, _, _, exact = index
    names = {"ids": IDS, "query_ids": IDS[:40]}
    assert rw.evaluate(items, "l2", queries=queries, qrels=exact, **names).metrics["r@10"].mean == [1]


def test_unknown_items_keep_their_ranks_and_are_counted(tmp_path):
    items, queries = np.arange(20.0)[:, None], np.zeros((1, 1))
    run = {"0": ["gone", "0", "1"], "other": ["3"]}
    options = {
        "queries": queries,
        "runs": {"old": run},
        "metrics": "rr",
        "texts": list("abcdefghijklmnopqrst"),
    }
    result = rw.compare(items, "l2", qrels={"0": ["0"]}, k=3, **options)
    assert result.evaluation.metrics["rr"].mean.tolist() == [1, 0.5]
    assert result.to_dict()["n_items"] == 20
    unknown = [note.message for note in result.notes if note.code == "unknown_ids"]
    assert "1 item that the collection lacks (gone), in 1 of its 3 results" in unknown[0]
    assert "1 query that the data lacks (other)" in unknown[1]
    result.to_html(tmp_path / "report.html")
    assert "gone" in (tmp_path / "report.html").read_text()
    assert rw.compare(items, "l2", qrels={"0": ["gone", "9"]}, **options).evaluation.metrics[
        "rr"
    ].mean.tolist() == [0.1, 1]
    labels = {"labels": ["a"] * 20, "query_labels": ["a"]}
    assert rw.compare(items, "l2", **labels, **options).evaluation.metrics["rr"].mean.tolist() == [1, 0.5]


def test_a_row_past_the_end_is_not_the_item_with_that_id():
    options = {"queries": np.array([[2.0]]), "ids": ["1", "2", "3"], "truth": "l2", "truth_k": 1}
    result = rw.evaluate(np.arange(3.0)[:, None], runs=np.array([[3, 2]]), metrics="rr", **options)
    assert result.metrics["rr"].mean.tolist() == [1, 0.5]
    assert "(row 3)" in next(note.message for note in result.notes if note.code == "unknown_ids")


def test_without_queries_the_items_that_the_run_answers_stand_in(index):
    items = index[0]
    with_themselves = rw.search(items, k=11, queries=items[5:45], ids=IDS, query_ids=IDS[5:45]).run
    result = rw.evaluate(items, ids=IDS, truth="cosine", runs=with_themselves)
    assert list(result.query_ids) == IDS[5:45]
    assert result.metrics["r@10"].mean.tolist() == [1, 1]
    assert {"own_items", "sampled_queries"} <= {note.code for note in result.notes}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"runs": {"q1": ["1"]}}, "not ids of items. Give the queries' vectors with queries="),
        ({"runs": np.zeros((3, 1), int)}, "3 rows of results, not one for each of the 6 items"),
        ({"scores": np.ones((2, 6))}, "make 6 × 6. Give the queries' vectors"),
        ({"runs": {"q1": ["1"]}, "queries": np.eye(6)}, "no query id in common"),
        ({"runs": {"0": ["d1"]}, "queries": np.eye(6)}, "no item id in common.*ids="),
        ({"runs": np.zeros((3, 1), int), "queries": np.eye(6)}, "3 rows of results for 6 queries"),
        ({"runs": {"0": ["1"]}, "baseline": "run1", "k": "all"}, "no degree beyond depth 1"),
    ],
)
def test_what_cannot_be_matched_is_refused(given, message):
    with pytest.raises(rw.InputError, match=message):
        rw.compare(np.eye(6), **given)


def test_a_run_has_no_degree_with_whole_lists(index):
    items, queries, _, rows, _ = index
    assert rw.compare(items, queries=queries, runs=rows).settings["k"] == [10]
    result = rw.compare(items, ["l2", "sqeuclidean"], queries=queries, runs=rows, k=[10, "all"])
    assert result.classes("all") == [["l2", "sqeuclidean"]]
    assert np.isnan(result.degrees("all")[0, 2])
    assert "without run1" in result.summary


def test_a_run_named_like_a_measure_is_told_apart_and_can_be_the_baseline(index, tmp_path):
    items, queries, *_ = index
    rw.search(items, queries=queries).to_trec(path := tmp_path / "cosine.run")
    result = rw.compare(items, queries=queries, runs=path, baseline=str(path))
    assert (result.measures, result.settings["baseline"]) == (["cosine", "cosine (run)"], "cosine (run)")
    assert result.degrees()[0, 1] == 1


def test_runs_stand_beside_score_matrices(index):
    items, queries, _, rows, exact = index
    scores = -np.linalg.norm(queries[:, None] - items, axis=2)
    result = rw.evaluate(scores=scores, runs=rows, ids=IDS, qrels=exact)
    assert result.metrics["r@10"].mean == pytest.approx([recall(rows, exact), 1])


def test_results_pickle(index):
    items, queries, _, rows, exact = index
    for result in (
        rw.demo(),
        rw.compare(items, ["l2@pca(4)@rescore(20)", lambda a, b: a @ b.T], queries=queries, runs=rows),
        rw.evaluate(items, queries=queries, qrels=exact, curves=True),
        rw.search(items),
    ):
        copy = pickle.loads(pickle.dumps(result))
        assert (copy.to_dict(), copy._repr_html_()) == (result.to_dict(), result._repr_html_())
