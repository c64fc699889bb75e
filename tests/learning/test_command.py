import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import rankwise as rw
from rankwise.learning import analysis
from tests.learning.samples import hidden_classes

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = hidden_classes(240)
    np.savez("data.npz", X=X, y=y)
    np.save("data.npy", X)
    np.save("nan.npy", np.where(np.arange(240)[:, None] == 200, np.nan, X))
    for name, labels in {"one": y * 0, "short": y[:-1], "own": np.arange(240), "labels": y}.items():
        np.savetxt(f"{name}.txt", labels, fmt="%d")
    shutil.copy(Path(__file__).with_name("model_v1.npz"), tmp_path)


@pytest.fixture(scope="module")
def with_copies():
    X, y = hidden_classes(120)
    X, y = np.vstack([X, X[:60]]), np.append(y, y[:60])
    return X, y, rw.learn(X, labels=y, dims=2)


def test_the_saved_model_is_the_measure_that_was_judged(cli):
    result = cli(
        "learn", "data.npz", "--out", "model.npz", "--dims", 2, "--html", "report.html", "--json"
    ).json
    assert result["summary"].startswith("Take learned. ")
    assert "Learning helped: on 60 held-out items" in result["summary"]
    assert (result["helped"], result["n_train"], result["dims"], result["width"]) == (True, 180, 2, 10)
    assert result["evaluation"]["measures"] == ["l2", "cosine", "mahalanobis", "learned"]
    assert (result["against_best"][0]["metric"], result["against_best"][0]["rival"]) == ("ap", "mahalanobis")
    assert "Learning helped" in Path("report.html").read_text()
    X, _ = hidden_classes(5, seed=1)
    with np.load("model.npz", allow_pickle=False) as model:
        projected = X @ model["W"].T
    np.testing.assert_allclose(rw.scores(result["measure"], X, X), cdist(projected, projected), atol=1e-9)


def test_the_figures_are_those_of_the_held_out_items_alone(with_copies):
    X, y, result = with_copies
    held = list(map(int, result.held_out))
    for place, vectors in ((0, X[held]), (3, X[held] @ result.W.T)):
        expected = rw.evaluate(vectors, labels=y[held], measures="l2", metrics="ap", n_queries="all")
        assert result.evaluation.metrics["ap"].mean[place] == pytest.approx(expected.metrics["ap"].mean[0])


def test_training_sees_neither_a_held_out_item_nor_its_copy(monkeypatch, with_copies):
    X, y, result = with_copies
    seen, fit = [], analysis.fit_weights
    monkeypatch.setattr(analysis, "fit_weights", lambda X, *others: seen.append(X) or fit(X, *others))
    again = rw.learn(X[::-1], labels=y[::-1], dims=2)
    assert np.array_equal(again.W, result.W), "the order of the rows must not matter"
    assert len(seen[0]) + len(result.held_out) == len(X)
    assert cdist(seen[0], X[list(map(int, result.held_out))]).min() > 0
    assert "60 rows repeat another" in result.notes[0].message


def test_it_says_so_when_learning_did_not_help():
    # Wide noise is easily fitted, and nothing of it holds on unseen items.
    result = rw.learn(np.random.default_rng(0).normal(size=(80, 100)), labels=np.arange(80) % 2)
    assert not result.helped
    assert "chance" in result.summary
    assert "not help" in result.summary


def test_beating_l2_is_no_help_where_cosine_does_better():
    rng, labels = np.random.default_rng(0), np.arange(160) % 4
    vectors = (np.eye(4)[labels] + rng.normal(scale=0.05, size=(160, 4))) * rng.lognormal(size=(160, 1))
    result = rw.learn(vectors, labels=labels)
    assert [result.to_dict()["against_best"][0][key] for key in ("rival", "quality")] == ["cosine", "worse"]


def test_classes_of_one_or_two_items_train():
    X, y = hidden_classes(63)
    y[-3:] = 7, 7, 8
    assert rw.learn(X, labels=y, dims=2).helped


def test_a_model_of_the_first_format_still_opens():
    assert rw.scores('learned(path="model_v1.npz")', [[0, 0, 0]], [[1, 3, 1], [0, 7, 7]]).tolist() == [[5, 0]]


def test_a_model_of_another_width_or_a_newer_format_is_refused():
    with pytest.raises(rw.InputError, match=r"width 3.*width 2"):
        rw.scores('learned(path="model_v1.npz")', np.eye(2), np.eye(2))
    np.savez("newer.npz", **{**np.load("model_v1.npz"), "format_version": 999})
    with pytest.raises(rw.InputError, match="format version 999"):
        rw.scores('learned(path="newer.npz")', np.eye(3), np.eye(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.npy", "no labels"),
        ("data.npy --labels one.txt", "one class only"),
        ("data.npy --labels short.txt", "239 labels for 240 rows"),
        ("data.npy --labels own.txt", "too few items share a label"),
        ("nan.npy --labels labels.txt", "nan.npy, row 200"),
        ("data.npz --dims 11", "only 10 columns"),
        ("data.npz --held-out 1", "between 0 and 1"),
        ("data.npz --metric precission@5", "Unknown metric"),
        ("data.npz --n-queries none", "--n-queries"),
        ("data.npz --html absent/report.html", "does not exist"),
        ("data.npz --html model.npz", "model.npz"),
        ("data.npz --figures labels.txt", "labels.txt"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(cli, tmp_path, arguments, message):
    before = set(tmp_path.iterdir())
    outcome = cli("learn", *arguments.split(), "--out", "model.npz")
    assert outcome.code == 2
    assert message in outcome.err
    assert set(tmp_path.iterdir()) == before


def test_the_model_never_replaces_the_data(cli):
    assert cli("learn", "data.npz", "--out", "./data.npz").code == 2
    assert np.load("data.npz")["X"].shape == (240, 10)


@pytest.mark.parametrize("out", ["new.npz", "model_v1.npz"])
def test_a_failed_report_leaves_the_folder_as_it_was(cli, out):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = cli("learn", "data.npy", "--labels", "labels.txt", "--out", out, "--html", "labels.txt")
    assert (outcome.code, "one of the inputs" in outcome.err) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_learning_helped_exactly_when_the_learned_measure_is_the_only_contender():
    # Six wins in six have p = 1/32. That survives Holm's correction only as the last of the three tests.
    ranks = {"l2": [1] * 4 + [2] * 8, "cosine": [2, 3] * 3 + [1] * 6}
    ranks |= {"mahalanobis": ranks["l2"], "learned": [1] * 12}
    runs = {
        name: {query: [*"abc"[: rank - 1], "hit"] for query, rank in enumerate(each)}
        for name, each in ranks.items()
    }
    evaluation = rw.evaluate(runs=runs, qrels={query: ["hit"] for query in range(12)}, metrics="rr")
    assert evaluation.recommendation.contenders == ("learned",)
    assert next(analysis._against_best(evaluation, 0)).quality == "better"
