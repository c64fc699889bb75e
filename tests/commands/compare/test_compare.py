from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial.distance import cdist, cityblock

import rankwise as rw
from benchmarks.common import FASHION_MNIST, fashion_mnist
from tests.compute import reference
from tests.systems.test_exact import closeness

ITEMS, QUERIES = np.split(np.random.default_rng(0).normal(size=(440, 12)), [400])


def degrees(result, at=0):
    return np.array(result.to_dict()["depths"][at]["degree"], dtype=float)


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32), cut_ties=st.booleans())
def test_equals_the_definition_under_heavy_ties(seed, cut_ties):
    rng = np.random.default_rng(seed)
    specs = ["l1", "l2", "gaussian(sigma=0.06)", "dot", "poly(degree=2,offset=1)", "cosine"]
    spread, n = rng.choice([2, 4, 30]), rng.integers(2, 25)
    items, queries = np.split(rng.integers(-spread, spread, size=(n + 3, 3)), [n])
    depths, p, p_missing = [1, 4, "all"], rng.choice([0, 0.5, 0.8]), rng.choice([0.5, 1])
    result = rw.compare(items, specs, queries=queries, k=depths, p=p, p_missing=p_missing, cut_ties=cut_ties)
    scores = [closeness(spec, queries, items) for spec in specs]
    for k, found in zip(depths, result.to_dict()["depths"], strict=True):
        lists = [[reference.top(row, k, cut_ties) for row in matrix] for matrix in scores]
        for a, b in combinations(range(len(specs)), 2):
            pairs = list(zip(lists[a], lists[b], strict=True))
            each = [reference.degree_of_lists(*pair, p, p_missing) for pair in pairs]
            assert found["degree"][a][b] == found["degree"][b][a] == pytest.approx(np.mean(each), abs=1e-12)
            assert found["std"][a][b] == pytest.approx(np.std(each, ddof=1), abs=1e-12)
            assert found["overlap"][a][b] == pytest.approx(
                np.mean([reference.overlap(*pair) for pair in pairs])
            )
            assert found["low"][a][b] <= found["degree"][a][b] <= found["high"][a][b]


@pytest.mark.parametrize("k", [[5], [5, "all"]])
def test_rows_threads_memory_and_layout_change_nothing(k):
    items = ITEMS.round()
    options = {
        "measures": ["l1", "l2", "dot", "cosine", "gaussian(sigma=0.1)"],
        "queries": QUERIES.round(),
        "k": k,
    }
    expected = rw.compare(items, threads=1, **options).to_dict()["depths"]
    for same_items, more in (
        (np.random.default_rng(1).permutation(items), {}),
        (items, {"threads": 5, "memory": "1MB"}),
        (np.asfortranarray(items.astype(">i2")), {}),
        (items.astype(np.float16), {}),
        (items.tolist(), {}),
    ):
        assert rw.compare(same_items, **options, **more).to_dict()["depths"] == expected


def test_the_json_has_its_fixed_keys():
    result = rw.compare(ITEMS, preset="classic").to_dict()
    assert (result["schema"], result["kind"], result["n_items"], result["n_queries"]) == (
        1,
        "compare",
        400,
        200,
    )
    assert [depth["k"] for depth in result["depths"]] == [10, "all"]
    assert all(is_valid_linkage(np.array(depth["linkage"])) for depth in result["depths"])
    assert ["l2", "gaussian(sigma=1)", "gaussian(sigma=10)"] in result["depths"][0]["classes"]
    assert result["verdicts"][3] == {
        "measure": "cosine",
        "agreement": "same",
        "quality": None,
        "query_ms": None,
        "total_bytes": None,
        "tokens": None,
        "bytes": 48,
        "disk_bytes": 0,
        "degree_bound": 1,
    }
    assert (result["recommendation"]["measure"], result["baseline"]) == (None, "cosine")
    assert "sampled_queries" in reference.codes(result)


def test_the_conclusion_comes_first():
    result = rw.compare(ITEMS, ["cosine", "angular", "dot"], queries=QUERIES)
    kept = result.to_dict()["depths"][0]["overlap"][0][2] * 10
    assert result.summary.startswith("Without ground truth")
    assert (
        "In the top 10 the 3 measures give 2 different result lists. "
        "angular gives nearly the same results as cosine; "
        f"dot does not: it keeps {kept:.1f} of cosine's 10 results."
    ) in result.summary


def test_a_narrow_gaussian_underflows():
    result = rw.compare([[50], [40], [60]], ["l2", "gaussian(sigma=1)"], queries=[[0]], k="all")
    assert degrees(result)[0, 1] == 0.5
    assert {"underflow", "few_queries"} <= set(reference.codes(result.to_dict()))


def test_functions_are_measures():
    def reversed_l1(x, y):
        return cityblock(x, y)

    reversed_l1.larger_is_closer = True
    measures = [
        "l1",
        cityblock,
        lambda x, y: -abs(x - y).sum(),
        lambda q, x: -cdist(q, x, "cityblock"),
        reversed_l1,
    ]
    result = rw.compare(ITEMS[:40], measures, k="all", n_queries=5)
    assert result.measures == ["l1", "cityblock", "lambda", "lambda #2", "reversed_l1"]
    assert degrees(result)[0].tolist() == [1, 1, 1, 1, 0]
    with pytest.raises(rw.InputError, match=r"mine gives NaN.* row 0"):
        rw.compare(ITEMS, {"l1": "l1", "mine": lambda x, y: np.nan})


def test_compression_costs_bytes_and_a_rescored_list_ends():
    result = rw.compare(ITEMS, preset="compression", queries=QUERIES, k=[5, "all"]).to_dict()
    assert result["measures"][4:] == ["hamming@binary@rescore(20)", "cosine@dims(6)", "cosine@dims(3)"]
    assert [verdict["bytes"] for verdict in result["verdicts"]] == [48, 24, 12, 2, 2, 24, 12]
    assert [verdict["disk_bytes"] for verdict in result["verdicts"]] == [0, 0, 0, 0, 48, 0, 0]
    assert (result["recommendation"]["measure"], result["recommendation"]["promising"]) == (
        "cosine",
        "cosine@int8",
    )
    assert rw.compare(ITEMS, preset="compression").recommendation.measure == "cosine@int8"
    assert result["depths"][1]["degree"][4] == [None] * 7
    assert all("hamming@binary@rescore(20)" not in members for members in result["depths"][1]["classes"])


def test_several_models_of_the_same_items():
    turned = ITEMS @ np.linalg.qr(ITEMS[:12])[0]
    result = rw.compare({"one": ITEMS, "turned": turned, "narrow": ITEMS[:, :3]})
    assert result.to_dict()["depths"][0]["classes"] == [["one", "turned"], ["narrow"]]
    with pytest.raises(rw.InputError, match="400 and 399 rows"):
        rw.compare([ITEMS, ITEMS[1:]])


def test_runs_get_rbo_and_missing_queries_are_reported():
    full = {"q1": {"a": 3, "b": 2, "c": 1}, "q2": {"a": 1, "b": 2}}
    result = rw.compare(runs={"full": full, "short": {"q1": {"a": 3, "c": 2}}}, k="all").to_dict()
    (depth,) = result["depths"]
    assert depth["degree"][0][1] == pytest.approx((2 / 3 + 0) / 2)
    assert depth["rbo"][0][1] == pytest.approx(rw.rbo(["a", "b", "c"], ["a", "c"]) / 2)
    assert "missing_queries" in reference.codes(result)


def test_score_matrices_agree_with_their_measures():
    matrices = {spec: closeness(spec, QUERIES, ITEMS) for spec in ("l1", "dot")}
    assert (
        rw.compare(scores=matrices).to_dict()["depths"]
        == rw.compare(ITEMS, list(matrices), queries=QUERIES).to_dict()["depths"]
    )


def test_runs_of_a_labelled_collection_grade_as_its_vectors_do(tmp_path):
    labels, options = np.arange(400) % 7, {"metrics": ["r@5", "ap@5"], "ties": "mean"}
    rw.search(ITEMS, "l2", k=5, n_queries=20).to_trec(tmp_path / "l2.run")
    expected = rw.evaluate(ITEMS, "l2", labels=labels, n_queries=20, **options).to_dict()["metrics"]
    assert rw.evaluate(runs=tmp_path / "l2.run", labels=labels, **options).to_dict()["metrics"] == expected
    with pytest.raises(rw.InputError, match="The labels lack the item"):
        rw.evaluate(runs=tmp_path / "l2.run", labels=labels[:100], query_labels=labels[:20])
    with pytest.raises(rw.InputError, match="The labels lack the query"):
        rw.evaluate(runs=tmp_path / "l2.run", labels=labels[:100])


def test_the_same_columns_in_another_order_are_refused():
    items = {"height": ITEMS[:, 0], "width": ITEMS[:, 1]}
    with pytest.raises(rw.InputError, match=r"Dimension 0 is the column 'height' .* but 'width'"):
        rw.compare(items, queries=dict(reversed(items.items())))


def test_point_sets():
    sets = [ITEMS[start : start + 2 + start % 3, :2] for start in range(12)]
    result = rw.compare(sets, ["hausdorff", lambda a, b: rw.hausdorff(a, b)], k=[3, "all"])
    assert degrees(result)[0, 1] == degrees(result, 1)[0, 1] == 1


@pytest.mark.parametrize("own_queries", [False, True])
def test_sampled_items_give_an_unbiased_degree_within_its_interval(own_queries):
    items = ITEMS * np.linspace(0.2, 3, 400)[:, None]
    options = {"k": "all", **({"n_queries": "all"} if own_queries else {"queries": QUERIES})}
    exact = degrees(rw.compare(items, ["l2", "dot"], **options))[0, 1]
    samples = [
        rw.compare(items, ["l2", "dot"], sample_items=60, seed=seed, **options).to_dict()["depths"][0]
        for seed in range(25)
    ]
    estimates = [sample["degree"][0][1] for sample in samples]
    assert abs(np.mean(estimates) - exact) < 3 * np.std(estimates) / 5
    assert sum(sample["low"][0][1] <= exact <= sample["high"][0][1] for sample in samples) >= 22


def test_a_top_k_stays_exact_beside_sampled_items():
    sampled = rw.compare(ITEMS, sample_items=50).to_dict()
    assert sampled["depths"][0] == rw.compare(ITEMS).to_dict()["depths"][0]
    assert "sampled_items" in reference.codes(sampled)


def test_cranfield(reference_data):
    folder = reference_data / "cranfield"
    specs = ["cosine", "l2", "l1", "dot", "cosine@int8", "cosine@dims(192)", "hamming@binary"]
    result = rw.compare(
        folder / "docs.npy", [*specs, "hamming@binary@rescore(40)"], queries=folder / "queries.npy",
        ids=folder / "doc_ids.txt", query_ids=folder / "query_ids.txt", qrels=folder / "qrels.txt",
        ties="trec",
    )  # fmt: skip
    assert degrees(result)[0].round(4).tolist() == [1, 0.846, 0.7625, 0.335, 0.9946, 0.7093, 0.5484, 0.9477]
    assert degrees(result, 1)[0, :4].round(4).tolist() == [1, 0.8849, 0.8657, 0.9103]
    verdicts = {verdict.measure: (verdict.agreement, verdict.quality) for verdict in result.verdicts}
    assert verdicts["cosine@int8"] == ("same", "as_good")
    assert verdicts["dot"] == verdicts["hamming@binary"] == ("different", "worse")


@pytest.mark.skipif(not FASHION_MNIST.is_dir(), reason="Debian's dataset-fashion-mnist is not installed")
def test_the_papers_findings_on_fashion_mnist():
    images = fashion_mnist("t10k")[0] / 255
    specs = ["dot", "poly", "l2", "gaussian(sigma=10)", "gaussian(sigma=0.2)", "random"]
    result = rw.compare(images[40:], specs, queries=images[:40])
    top, whole = degrees(result), degrees(result, 1)
    assert [whole[0, 1], whole[2, 3], top[0, 1], top[2, 3]] == pytest.approx([1] * 4, abs=1e-6)
    assert whole[2, 4] < 0.9
    assert "underflow" in reference.codes(result.to_dict())
    assert (whole[2, 5], top[2, 5]) == pytest.approx((0.5, 0), abs=0.01)
