import csv
import io

import h5py
import numpy as np
import pytest
import pytrec_eval
from scipy.spatial.distance import cdist

import rankwise as rw
from tests.experiment.relevance import reference


def means(result):
    return {name: summary.mean.tolist() for name, summary in result.metrics.items()}


def codes(result):
    return [note.code for note in result.notes]


def one_list(scores, grades, metrics, **options):
    result = rw.evaluate(runs={"q": scores}, qrels={"q": grades}, metrics=metrics, **options)
    return [summary.mean[0] for summary in result.metrics.values()]


def one_row(scores, relevant, metrics, **options):
    return rw.evaluate(scores=np.array([scores]), qrels={0: relevant}, metrics=metrics, **options)


@pytest.mark.parametrize(
    ("ties", "expected"), [(None, 1 / 3), ("MEAN", 11 / 18), ("best", 1), ("worst", 1 / 3)]
)
def test_tie_rules(ties, expected):
    values = one_list({"d10": 1, "d2": 1, "d9": 1}, {"d10": 1}, ["rr", "rr@10"], ties=ties)
    assert values == pytest.approx([expected, expected])


def test_a_constant_scorer_gets_its_due_and_a_warning():
    result = one_row([1, 1, 1, 1], [2], ["ap", "ndcg", "auc"])
    assert np.ravel(list(means(result).values())) == pytest.approx([25 / 48, 0.640402, 0.5], abs=1e-6)
    assert result.ties == "mean"
    assert {"tie_sensitive", "near_chance", "few_queries"} <= set(codes(result))


@pytest.mark.parametrize("scores", [("16777217", "16777216"), ("1e-50", "1e-60")])
def test_scores_are_not_cut_to_float32(tmp_path, scores):
    (tmp_path / "run").write_text("q Q0 a 1 {} t\nq Q0 b 2 {} t\n".format(*scores))
    assert means(rw.evaluate(runs=tmp_path / "run", qrels={"q": ["a"]}, metrics="rr")) == {"rr": [1]}


def test_fractional_grades_and_ids_that_look_like_numbers():
    assert one_list({"a": 2, "b": 1}, {"a": 0.9, "b": 1.9}, "ndcg") == pytest.approx([0.850448], abs=1e-6)
    assert one_list({"7": 2, "007": 1}, {"007": 1}, "ap") == [0.5]


def test_the_several_equal_error_rates():
    expected = {"eer": 1 / 3, "rprec": 1 / 2, "auc": 5 / 6, "anr": 2 / 5, "anr_corrected": 1 / 10}
    result = one_row([5, 4, 3, 2, 1], [0, 2], list(expected))
    assert means(result) == {name: [pytest.approx(value)] for name, value in expected.items()}


def test_accuracy_stands_beside_returning_nothing():
    result = one_row([5, 4, 3, 2, 1], [0, 2], "accuracy@2")
    assert result.to_dict()["metrics"]["accuracy@2"]["returning_nothing"] == pytest.approx(0.6)
    assert "returning nothing" in result.tables["metrics"].columns


def test_missing_things_are_counted_and_reported():
    run = {"q1": {"a": 1}, "empty": {"a": 1}, "unjudged": {"a": 1}}
    result = rw.evaluate(runs=run, qrels={"q1": {"a": 1}, "q2": {"b": 1}, "empty": {"a": 0}}, metrics="ap")
    assert dict(zip(result.query_ids, result.per_query["ap"][:, 0], strict=True)) == {
        "q1": 1,
        "empty": 0,
        "q2": 0,
    }
    notes = {note.code: note.message for note in result.notes}
    assert "(q2)" in notes["missing_queries"]
    assert "(empty)" in notes["nothing_relevant"]
    assert "(unjudged)" in notes["unjudged_queries"]


def test_a_query_is_left_out_only_of_the_metrics_that_it_leaves_undefined():
    scores, qrels = np.array([[2, 1], [2, 1]]), {0: {0: 1}, 1: {0: 0}}
    result = rw.evaluate(scores=scores, qrels=qrels, metrics=["ap", "auc"])
    assert means(result) == {"ap": [0.5], "auc": [1]}
    assert "undefined_metric" in codes(result)


def test_relevant_documents_outside_the_collection_still_count():
    result = one_row([2, 1], [0, 99], "r@2")
    assert means(result) == {"r@2": [0.5]}
    assert "missing_documents" in codes(result)


def test_cut_ties_cuts_at_each_metrics_own_cutoff():
    result = one_row([1, 1, 1], [1], ["p@1", "r@2", "rr@2", "rr"], cut_ties=True)
    assert np.ravel(list(means(result).values())) == pytest.approx([0, 1, 3 / 4, 11 / 18])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "auc"}, "whole collection"),
        ({"metrics": "fpr@1"}, "whole collection"),
        ({"at_fpr": 0.1}, "whole collection"),
        ({"qrels": {"other": ["a"]}}, "no query id in common"),
        ({"qrels": {"q": ["other"]}}, "no document id in common"),
        ({"qrels": None}, "needs ground truth"),
        ({"qrels": None, "truth": "cosine"}, "needs vectors"),
        ({"qrels": None, "labels": {"a": 1}}, "Give query_labels="),
        ({"truth": "cosine"}, "Give one of them"),
        ({"ties": "random"}, "tie rule"),
        ({"qrels": {"q": {"a": 1e308}}}, "past the limit"),
        ({"seed": -1}, "seed"),
        ({"margin": -1}, "margin"),
        ({"min_grade": 0}, "min_grade"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(rw.InputError, match=message):
        rw.evaluate(**{"runs": {"q": {"a": 1}}, "qrels": {"q": ["a"]}, **options})


def test_runs_with_many_ties_match_trec_eval():
    rng = np.random.default_rng(0)

    def nested(size, values):
        return {
            f"q{q}": {f"d{d}": int(rng.integers(values)) for d in rng.integers(90, size=size)}
            for q in range(30)
        }

    run, qrels = nested(60, 8), nested(20, 3)
    names = [
        "map",
        "map_cut_10",
        "recip_rank",
        "P_5",
        "recall_15",
        "ndcg",
        "ndcg_cut_10",
        "Rprec",
        "success_1",
    ]
    expected = pytrec_eval.RelevanceEvaluator(qrels, names).evaluate(run)
    result = rw.evaluate(runs=run, qrels=qrels, metrics=names)
    for name, values in zip(names, result.per_query.values(), strict=True):
        np.testing.assert_allclose(values[:, 0], [expected[query][name] for query in result.query_ids])


@pytest.fixture(scope="module")
def labelled():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=90)
    return rng.integers(3, size=(90, 6)) + labels[:, None], labels


@pytest.mark.parametrize(
    "metrics", [["ap", "auc", "ndcg@5", "anr"], ["ndcg@5", "fpr@5", "accuracy@5", "r@5"]]
)
def test_labels_leave_out_the_query_itself(labelled, metrics):
    vectors, labels = labelled
    result = rw.evaluate(vectors, measures="l1", labels=labels, n_queries="all", metrics=metrics, ties="trec")
    for query, distances in enumerate(cdist(vectors, vectors, "cityblock")):
        others = sorted(
            set(range(90)) - {query}, key=lambda item: (-distances[item], str(item)), reverse=True
        )
        expected = reference.metrics(others, {item: int(labels[item] == labels[query]) for item in others}, 5)
        assert [result.per_query[name][query, 0] for name in metrics] == pytest.approx(
            [expected[n] for n in metrics]
        )


def test_qrels_win_over_labels_and_ignore_a_querys_own_item():
    table = {"x": [0.0, 1, 5], "y": [0.0, 0, 0], "label": ["a", "b", "a"]}
    result = rw.evaluate(table, measures="l2", qrels={0: [0, 1]}, n_queries="all", metrics="ap")
    assert means(result) == {"ap": [1]}


def test_results_do_not_depend_on_threads_or_memory(labelled):
    def outcome(**running):
        options = {"metrics": ["ap", "rr@3"], "curves": True, "per_query": True, "at_recall": 0.5}
        result = rw.evaluate(
            labelled[0], measures=["l1", "hamming"], labels=labelled[1], **options, **running
        )
        return {**result.to_dict(), "settings": None}

    assert outcome(threads=1) == outcome(threads=3, memory="1MB")


def test_exact_neighbours_as_ground_truth():
    rng = np.random.default_rng(0)
    items, queries = rng.normal(size=(200, 16)), rng.normal(size=(40, 16))
    result = rw.evaluate(items, queries=queries, measures=["l1", "l2"], truth="l2", truth_k=5, metrics="r@5")
    by_l1, by_l2 = (np.argsort(cdist(queries, items, name))[:, :5] for name in ("cityblock", "euclidean"))
    shared = np.mean([len(set(a) & set(b)) / 5 for a, b in zip(by_l1, by_l2, strict=True)])
    assert means(result) == {"r@5": [pytest.approx(shared), 1]}
    assert result.recommendation.measure is None and result.summary.startswith("l1 finds")
    from_matrix = rw.evaluate(items, queries=queries, measures=["l1", "l2"], qrels=by_l2, metrics="r@5")
    assert means(from_matrix) == means(result)


def test_a_files_own_neighbours_are_ground_truth_for_its_own_queries_only(tmp_path):
    rng = np.random.default_rng(0)
    items, queries = rng.normal(size=(50, 4)), rng.normal(size=(8, 4))
    with h5py.File(tmp_path / "set.hdf5", "w") as file:
        file.update(train=items, test=queries, neighbors=np.argsort(cdist(queries, items))[:, :20])
    assert means(rw.evaluate(tmp_path / "set.hdf5", "l2", metrics=["r@10", "r@5"])) == {
        "r@10": [1],
        "r@5": [0.5],
    }
    with pytest.raises(rw.InputError, match="needs ground truth"):
        rw.evaluate(tmp_path / "set.hdf5", "l2", queries=queries[::-1])


def test_models_of_the_same_items(labelled):
    vectors, labels = labelled
    noise = np.random.default_rng(1).normal(size=(90, 6))
    result = rw.evaluate({"noise": noise, "signal": vectors}, "l2", labels=labels)
    assert [verdict.quality for verdict in result.verdicts] == ["as_good", "better"]
    assert result.recommendation.measure == "signal"


def test_compare_includes_the_same_evaluation(labelled):
    options = {"labels": labelled[1], "metrics": ["ndcg@10", "ap"]}
    alone = rw.evaluate(labelled[0], ["l1", "dot"], **options).to_dict()
    included = rw.compare(labelled[0], ["l1", "dot"], **options).to_dict()["evaluation"]
    assert all(included[key] == alone[key] for key in ("metrics", "differences", "verdicts"))


def test_a_test_set_that_is_too_easy_or_too_hard_says_so():
    rng = np.random.default_rng(0)
    labels, noise = np.arange(200) % 2, rng.normal(size=(200, 4))

    def cautions(separation):
        result = rw.evaluate(noise + separation * labels[:, None], measures=["l1", "l2"], labels=labels)
        return set(codes(result)) & {"near_perfect", "near_chance"}

    assert [cautions(0), cautions(1), cautions(20)] == [{"near_chance"}, set(), {"near_perfect"}]
    assert "near_chance" in codes(rw.evaluate(noise, labels=np.zeros(200)))


@pytest.fixture
def systems(tmp_path):
    """Run files in which the one relevant document stands first, and third."""
    (tmp_path / "qrels").write_text("".join(f"q{q} 0 d0 1\n" for q in range(40)))
    for name, order in {"good": "012", "bad": "120"}.items():
        lines = (f"q{q} Q0 d{d} {r} {-r} t\n" for q in range(40) for r, d in enumerate(order))
        (tmp_path / f"{name}.run").write_text("".join(lines))
    return ["--run", tmp_path / "good.run", "--run", tmp_path / "bad.run", "--qrels", tmp_path / "qrels"]


def test_the_command_leads_with_the_choice(cli, systems):
    assert "Take good." in cli("evaluate", *systems).out
    printed = cli("evaluate", *systems, "--metric", "recip_rank", "--json").json
    assert printed["metrics"]["rr"] == {end: [1, pytest.approx(1 / 3)] for end in ("mean", "low", "high")}
    assert printed["verdicts"][1] == {
        "measure": "bad",
        "agreement": "different",
        "quality": "worse",
        "bytes": None,
        "disk_bytes": None,
        "degree_bound": pytest.approx(0.3, abs=0.03),
        "query_ms": None,
        "total_bytes": None,
        "tokens": None,
    }


def test_the_gate_trips_only_on_a_loss(cli, systems):
    tripped = cli("evaluate", *systems, "--fail-if-worse")
    assert (tripped.code, "bad" in tripped.err) == (1, True)
    assert cli("evaluate", *systems, "--fail-if-worse", "--baseline", "bad").code == 0
    assert cli("evaluate", *systems[2:], "--fail-if-worse").code == 2


def test_tables_as_csv(cli, systems):
    def table(*options):
        return list(csv.DictReader(io.StringIO(cli("evaluate", *systems, "--format", "csv", *options).out)))

    assert [(row["measure"], float(row["ndcg@10"])) for row in table()] == [("good", 1), ("bad", 0.5)]
    assert [row["query"] for row in table("--per-query")] == [f"q{q}" for q in range(40) for _ in range(2)]


def test_the_report_and_figures_hold_the_curves(cli, labelled, tmp_path):
    np.save(tmp_path / "x.npy", labelled[0])
    np.save(tmp_path / "y.npy", labelled[1])
    options = ["--labels", tmp_path / "y.npy", "--html", tmp_path / "r.html"]
    assert cli("evaluate", tmp_path / "x.npy", *options).code == 0
    page = (tmp_path / "r.html").read_text()
    assert all(title in page for title in ("Difference from cosine", "Precision and recall", "ROC, pooled"))
