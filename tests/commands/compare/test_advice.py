"""Small inputs on which a verdict is easily wrong, and how the advice is put."""

import re

import h5py
import numpy as np
import pytest
from sklearn.datasets import load_digits

import rankwise as rw
from rankwise.reports.terminal import as_text
from rankwise.results import view_of
from tests.compute import reference

RNG = np.random.default_rng(0)
ITEMS = RNG.normal(size=(300, 8)) * RNG.uniform(0.5, 2, size=(300, 1))
QUERIES = RNG.normal(size=(60, 8))
COPIES = np.repeat(RNG.normal(size=(100, 8)), 25, axis=0)
NEAREST = np.linalg.norm(QUERIES[:, None] - ITEMS, axis=2).argsort(axis=1)


def notes(result):
    return {note.code: note.message for note in result.notes}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, array in {
        "items": ITEMS,
        "queries": QUERIES,
        "exact": NEAREST[:, :10],
        "cut": NEAREST[:, :7],
    }.items():
        np.save(name, array)


@pytest.fixture(scope="module")
def demo():
    return rw.demo()


def test_the_demo_does_not_follow_a_chance_lead(demo):
    assert demo.summary.startswith("Keep cosine.")
    assert demo.recommendation.contenders[:2] == ("npoly(degree=3,offset=1)", "cosine")


def test_the_demo_is_short_and_plain(demo):
    text = repr(demo)
    assert len(text.splitlines()) <= 60
    assert text.count("─" * 60) == text.count("← take") == text.count("Dendrogram") == 1
    assert not re.search("as_good|`|and \\d more", text)
    assert max(note.count("\n") for note in text.partition("\n--full")[0].split("\nNote: ")[1:]) <= 1
    assert "Degrees, whole lists" in as_text(view_of(demo, full=True))


def test_one_query_decides_nothing_but_what_is_proved():
    result = rw.compare(ITEMS, ["cosine", "cosine@float16", "angular"], queries=QUERIES[:1], k=10)
    assert [each.agreement for each in result.verdicts] == ["same", "undecided", "same"]
    assert result.degrees()[0].tolist() == [1, 1, 1]
    graded = rw.evaluate(ITEMS, result.measures, queries=QUERIES[:1], truth="cosine")
    assert [each.quality for each in graded.verdicts] == ["as_good", "undecided", "as_good"]


def test_copies_of_queries_are_no_further_evidence():
    thrice, copied = (
        rw.evaluate(ITEMS, ["dot", "l2"], queries=np.tile(QUERIES[:3], (times, 1)), truth="l2")
        for times in (1, 20)
    )
    assert copied.differences[1].p == 0.25
    assert copied.differences[1].quality == thrice.differences[1].quality != "better"
    assert copied.differences[1].bound == pytest.approx(thrice.differences[1].bound)
    assert "Only 3 of the 60 queries" in notes(copied)["duplicate_queries"]


def test_drawn_queries_are_asked_for_by_their_option(cli, files):
    summary = cli(
        "compare", "items.npy", "-m", "cosine", "-m", "cosine@int8", "--n-queries", 20, "--json"
    ).json["summary"]
    needed = re.search(
        r"20 queries cannot show that it gives the same results: that would take --n-queries (\d+)", summary
    )[1]
    assert (
        rw.compare(ITEMS, ["cosine", "cosine@int8"], n_queries=needed).recommendation.measure == "cosine@int8"
    )


def test_a_list_cut_short_trips_the_gate(cli, files):
    given = "compare", "--run", "exact.npy", "--run", "cut.npy", "-k", 10
    result = cli(*given, "--json").json
    assert result["depths"][0]["degree"][0][1] == pytest.approx(21 / 26)
    assert result["depths"][0]["rbo"][0][1] == pytest.approx(rw.rbo(range(10), [*range(7), "x", "y", "z"]))
    assert (
        "cut has 60 short and 0 empty"
        in {each["code"]: each["message"] for each in result["notes"]}["short_lists"]
    )
    assert cli(*given, "--fail-under", 0.9).code == 1


@pytest.mark.parametrize("seed", range(12))
def test_a_missing_result_costs_what_a_wrong_one_does(seed):
    rng, k = np.random.default_rng(seed), 5
    a, b = (
        {item: float(rng.integers(3)) for item in rng.choice(9, rng.integers(1, 9), False).tolist()}
        for _ in "ab"
    )
    tops = [reference.top(each, k) for each in (a, b)]
    least = min(k, max(map(len, tops)))
    filled = [
        top | {f"{side}{at}": -1 - at for at in range(least - len(top))} for side, top in enumerate(tops)
    ]
    depth = rw.compare(runs=[{"q": a}, {"q": b}], k=k).to_dict()["depths"][0]
    assert depth["degree"][0][1] == pytest.approx(reference.degree_of_lists(*filled))
    ties = [
        [{item for item in one if one[item] == score} for score in sorted(set(one.values()))[::-1]]
        for one in filled
    ]
    assert depth["rbo"][0][1] == pytest.approx(rw.rbo(*ties))


@pytest.mark.parametrize("options", [{}, {"ties": "trec"}, {"ties": "worst"}, {"cut_ties": True}])
def test_exact_search_scores_1_against_itself_however_many_copies(options):
    metrics = ["r@10", "r@100", "p@10", "ndcg@10", "ndcg", "ap", "rprec", "map@r", "bpref", "auc", "f1@10"]
    result = rw.evaluate(COPIES, "cosine", truth="cosine", metrics=metrics, n_queries=20, **options)
    assert {name: each.mean[0] for name, each in result.metrics.items()} == pytest.approx(
        dict.fromkeys(metrics, 1)
    )


def test_any_copy_of_a_stored_neighbour_will_do():
    order = np.linalg.norm(QUERIES[:, None] - COPIES, axis=2).argsort(axis=1, kind="stable")
    result = rw.evaluate(
        COPIES, "l2", queries=QUERIES, qrels=order[:, :10], runs=order[:, 15:25], metrics="r@10"
    )
    assert result.metrics["r@10"].mean.tolist() == [1, 1]


def test_a_benchmark_file_gives_its_measure_and_its_ties(tmp_path):
    with h5py.File(tmp_path / "line.hdf5", "w") as file:
        file.update(train=np.c_[[1.0, -1, 2, -2, 9]], test=np.zeros((1, 1)))
        file.update(neighbors=[[0, 1, 2, 3]], distances=[[1.0, 1, 2, 2]])
        file.attrs["distance"] = "euclidean"
    assert rw.compare(tmp_path / "line.hdf5", truth_k=3).settings["baseline"] == "l2"
    result = rw.evaluate(tmp_path / "line.hdf5", runs=np.array([[1, 0, 3]]), truth_k=3, metrics="r@3")
    assert (result.measures, result.metrics["r@3"].mean.tolist()) == (("l2", "run1"), [1, 1])


def test_a_cutoff_other_than_the_truths_is_spelled_out():
    summary = rw.evaluate(ITEMS, "l1", queries=QUERIES, truth="l2", metrics="r@100").summary
    assert "the share of the 10 true neighbours among the first 100" in summary


@pytest.mark.parametrize("names_the_last", [False, True])
def test_judgments_that_count_from_1_void_the_advice_and_every_gate(cli, files, names_the_last):
    rows = [(query, row + 1) for query, found in enumerate(NEAREST[:, :3]) for row in found if row < 299]
    with open("qrels.txt", "w") as file:  # noqa: PTH123
        file.writelines(f"{query} 0 {item} 1\n" for query, item in [*rows, *[(0, 300)] * names_the_last])
    given = "items.npy", "--queries", "queries.npy", "--qrels", "qrels.txt"
    result = cli("evaluate", *given, "--json").json
    assert re.match("The ids probably do not match: .*--ids", result["summary"])
    assert (result["recommendation"]["measure"], result["recommendation"]["contenders"]) == (None, [])
    for gate in (["--fail-if-worse"], ["--require", "r@10>=0"], ["--fail-under", "0"]):
        outcome = cli("compare", *given, *gate)
        assert (outcome.code, outcome.out) == (2, "")


def test_a_run_that_counts_from_1_is_doubted():
    items = np.vstack([ITEMS, 99 + np.tile(ITEMS, (9, 1))])
    run = {query: (found + 1).tolist() for query, found in enumerate(NEAREST[:, :2])}
    assert rw.compare(items, "l2", queries=QUERIES, runs=run, k=2).summary.startswith(
        "The ids probably do not match"
    )


def test_results_at_chance_void_the_advice():
    result = rw.evaluate(ITEMS, labels=np.arange(300) % 3)
    assert result.summary.startswith("No result is clearly better than chance")
    assert result.recommendation.measure is None


def test_texts_that_count_from_1_are_not_given_to_the_rows_before():
    with pytest.raises(rw.InputError, match="count from 1"):
        rw.compare(ITEMS, texts={row + 1: f"text {row}" for row in range(300)})


@pytest.mark.parametrize(
    ("spec", "name", "by"),
    [
        ("dot@int8@rescore(20)", "dot@int8@rescore(20)", "dot"),
        ("minkowski(p=3)@dims(4)@rescore(20)", "minkowski(p=3)@dims(4)@rescore(20)", "minkowski(p=3)"),
        ("jaccard@binary@rescore(20)", "jaccard@binary@rescore(20)", "cosine"),
        ("hamming@binary@rescore(20,by=cosine)", "hamming@binary@rescore(20)", "cosine"),
        ("dot@int8@rescore(20,by=cosine)", "dot@int8@rescore(20,by=cosine)", "cosine"),
    ],
)
def test_rescoring_is_by_the_specs_own_measure(spec, name, by):
    result = rw.search(ITEMS, spec, queries=QUERIES[:1], k=20)
    found = result.run["0"]
    assert (result.settings["measure"], len(found)) == (name, 20)
    assert np.abs(list(found.values())) == pytest.approx(
        np.abs(rw.scores(by, QUERIES[:1], ITEMS)[0, list(map(int, found))])
    )


@pytest.mark.parametrize(
    ("dtype", "size"), [("int8", 384), ("float16", 768), ("float64", 1536), ("bool", 48)]
)
def test_bytes_are_those_of_the_stored_type(dtype, size):
    items = (np.random.default_rng(0).normal(size=(99, 384)) * 20).clip(0, 99).astype(dtype)
    result = rw.compare(items, ["cosine", "cosine@float16", "cosine@dims(192)"], k=10)
    assert [each.bytes for each in result.verdicts] == [size, min(size, 768), size // 2]
    assert result.recommendation.measure == ("cosine@float16" if size > 768 else "cosine")


def test_rescoring_nearly_everything_is_not_free():
    result = rw.compare(load_digits().data, ["cosine", "cosine@binary@rescore(1700)"], k=10, n_queries=60)
    assert (result.verdicts[1].agreement, result.recommendation.measure) == ("same", "cosine")
    assert "rescores_much" in notes(result)


def test_distances_as_scores_get_a_note_and_a_distance_column_is_read_as_one(tmp_path):
    assert "inverted_scores" in notes(
        rw.evaluate(runs={"q": {"a": 0.1, "b": 0.4, "c": 0.7}}, qrels={"q": ["a"]})
    )
    (tmp_path / "run.csv").write_text("query_id,doc_id,distance\nq,a,0.1\nq,b,0.4\nq,c,0.7\n")
    result = rw.evaluate(runs=tmp_path / "run.csv", qrels={"q": ["a"]}, metrics="rr")
    assert result.metrics["rr"].mean == [1]
    assert "inverted_scores" not in notes(result)


def test_minus_1_in_a_result_matrix_gets_a_note():
    assert (
        "1 result with the id -1"
        in notes(rw.evaluate(runs=np.array([[3, -1]]), qrels={0: [3]}))["absent_results"]
    )


@pytest.mark.parametrize("k", [3, "all"])
def test_identical_ids_get_a_note_or_are_dropped(k):
    ids = [f"d{row}" for row in range(300)]
    given = {"queries": ITEMS[:9], "ids": ids, "query_ids": [*ids[:8], "other"], "k": k}
    assert "For 8 queries" in notes(rw.compare(ITEMS, ["l2", "l1"], **given))["identical_ids"]
    result = rw.compare(ITEMS, ["l2", "l1"], ignore_identical_ids=True, **given)
    scores = [-rw.scores(spec, ITEMS[:9], ITEMS) for spec in ("l2", "l1")]
    degrees = [rw.degree(*(np.delete(each[q], [q] if q < 8 else []) for each in scores), k) for q in range(9)]
    assert result.degrees()[0, 1] == pytest.approx(np.mean(degrees))
    assert "identical_ids" not in notes(result)


def test_a_metric_can_have_its_own_lowest_grade():
    given = {"runs": {"q": ["a", "b"]}, "qrels": {"q": {"a": 1, "b": 2, "c": 2}}}
    result = rw.evaluate(**given, metrics="R(rel=2)@2,R@2,RR(rel=2)")
    assert {name: each.mean[0] for name, each in result.metrics.items()} == {
        "r(rel=2)@2": 0.5,
        "r@2": 2 / 3,
        "rr(rel=2)": 0.5,
    }


def test_a_better_candidates_hurt_queries_are_told():
    runs = {
        "old": {q: list("ab" if q < 2 else "ba") for q in range(40)},
        "new": {q: list("ba" if q < 2 else "ab") for q in range(40)},
    }
    result = rw.evaluate(runs=runs, qrels={q: ["a"] for q in range(40)}, metrics="rr")
    assert result.summary.startswith("Take new. ")
    assert "On 2 queries, new does at most half as well as old." in result.summary


@pytest.mark.parametrize(
    ("rule", "code", "words"),
    [
        ("r@10>=0.7", 0, ""),
        ("recall_at_10 > 0.7", 1, "r@10 > 0.7 does not hold for cut (0.7000)"),
        ("degree>=0.9", 1, "cut (0.8077)"),
        ("overlap>=0.7", 0, ""),
        ("p@5<=0.9", 1, "l2 (1.0000) and cut (1.0000)."),
        ("r@10>=__import__('os')", 2, "Cannot read the requirement"),
        ("speed>=1", 2, "Unknown metric"),
    ],
)
@pytest.mark.parametrize("command", ["compare", "evaluate"])
def test_require(cli, files, command, rule, code, words):
    given = "items.npy --queries queries.npy --truth l2 --run cut.npy -m l2"
    outcome = cli(command, *given.split(), *([] if "<" in rule else ["-m", "random"]), "--require", rule)
    assert outcome.code == code
    assert words in outcome.err


def test_table_picks_what_format_prints(cli, files):
    assert cli("compare", "items.npy", "--format", "csv").out.startswith(
        "measure,agreement,degree,low,high,std,overlap"
    )
    assert cli("compare", "items.npy", "--format", "csv", "--table", "degree_all").out.startswith(
        "measure,l1,l2,dot"
    )
    assert "Choices: verdicts, at_a_glance" in cli("compare", "items.npy", "--table", "none").err
    assert "Degrees, whole lists" in cli("compare", "items.npy", "--full").out


def test_a_crash_is_no_tripped_gate(cli, monkeypatch):
    monkeypatch.setattr("rankwise.boundary.similarity.open_experiment", lambda *_: 1 / 0)
    outcome = cli("demo")
    assert outcome.code == 3
    assert "ZeroDivisionError" in outcome.err
