import numpy as np
import pytest

import rankwise as rw

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """In `street` the classes 0 and 1 have changed places, and there is a class 3."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name, places in (("studio", [0, 1, 2]), ("again", [0, 1, 2]), ("street", [1, 0, 2, 3])):
        labels = np.arange(30 * len(places)) % len(places)
        vectors = 10 * np.eye(4)[places][labels] + rng.normal(size=(len(labels), 4))
        np.savez(f"{name}.npz", X=vectors, y=labels)
        np.save(f"{name}.npy", vectors)
        np.savetxt(f"{name}.txt", labels, fmt="%d")
        np.savetxt(f"{name}.csv", np.c_[vectors, labels], delimiter=",", header="a,b,c,d,kind", comments="")
    np.savez("one.npz", X=rng.normal(size=(20, 4)), y=np.zeros(20))
    np.save("wide.npy", np.eye(5))
    np.save("copies.npy", np.ones((9, 4)))
    np.save("nan.npy", np.where(np.arange(40).reshape(10, 4) == 30, np.nan, 1))


@pytest.mark.parametrize(
    "arguments",
    [
        "studio.npz street.npz",
        "studio.npz street.npz --classifier linear",
        "studio.npy street.npy --labels studio.txt --labels street.txt",
        "studio.csv street.csv --labels kind -m cosine",
    ],
)
def test_the_cross_table_is_on_the_shared_classes(cli, arguments):
    result = cli("bias", *arguments.split(), "--json").json
    assert (result["datasets"], result["classes"], result["left_out"]) == (
        ["studio", "street"],
        list("012"),
        ["3"],
    )
    np.testing.assert_allclose(result["cross"], [[1, 1 / 3], [1 / 3, 1]])
    assert result["drop"] == pytest.approx([200 / 3] * 2)
    assert [note["code"] for note in result["notes"]] == ["classes_left_out"]


def test_the_verdict_comes_first(cli, tmp_path):
    outcome = cli("bias", "studio.npz", "street.npz", "--html", "report.html")
    assert all(part in outcome.out.splitlines()[0] for part in ("studio and street", "not carry over"))
    assert "Which set is an item from?" in (tmp_path / "report.html").read_text()
    assert cli("bias", "studio.npz", "again.npz").out.startswith("No loss")


@pytest.mark.parametrize(
    ("arguments", "codes"),
    [
        ("studio.npy street.npy", []),
        ("studio.npz street.npy", ["missing_labels"]),
        ("studio.npz one.npz --ignore-labels", []),
    ],
)
def test_without_labels_the_sets_are_only_named(cli, arguments, codes):
    result = cli("bias", *arguments.split(), "--json").json
    assert (result["cross"], result["drop"], result["name_that_dataset"]["chance"]) == (None, None, 0.5)
    assert [note["code"] for note in result["notes"]] == codes


def test_files_of_one_stem_go_by_their_paths():
    assert rw.bias("studio.npz", "studio.npy").datasets == ("studio.npz", "studio.npy")


def test_the_plots_are_of_the_confusion_and_of_the_cross_table():
    result = rw.bias({"in": "studio.npz", "out": "street.npz"})
    assert result.plot_cross().get_ylabel() == "trained on"
    assert [label.get_text() for label in result.plot_confusion().get_yticklabels()] == ["in", "out"]
    with pytest.raises(rw.InputError, match="needs labels"):
        rw.bias("studio.npy", "street.npy").plot_cross()


@pytest.mark.parametrize("classifier", ["1nn", "linear"])
def test_a_class_of_one_item_is_never_right_on_the_diagonal(classifier):
    vectors, labels = np.arange(10.0)[:, None], ["a"] * 9 + ["b"]
    result = rw.bias(vectors, vectors + 0.1, labels=[labels] * 2, classifier=classifier).to_dict()
    assert max(result["self"]) <= 0.9
    assert None not in result["negative_set"]["drop"]


def test_past_the_limit_it_refuses_and_a_sample_works(cli):
    np.save("large.npy", np.arange(50_001.0)[:, None])
    assert "--sample-items 50000" in cli("bias", "large.npy", "large.npy").err
    assert cli("bias", "large.npy", "large.npy", "--sample-items", 30, "--json").json["n_items"] == [30, 30]


def test_a_fault_in_an_array_names_its_set_and_row():
    vectors = np.arange(40.0).reshape(10, 4)
    faulty = np.where(vectors == 30, -1, vectors + 0.5)
    with pytest.raises(rw.InputError, match="second, row 7, column 2"):
        rw.bias({"first": vectors, "second": faulty}, measure="chi2")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("studio.npz", "at least two"),
        ("studio.npz wide.npy", "of width 4, but wide.npy of width 5"),
        ("studio.npz one.npz", "one class only"),
        ("studio.npy copies.npy", "copies.npy: too few distinct items"),
        ("studio.npy nan.npy", "nan.npy, row 7, column 2"),
        ("studio.npy again.npy --labels studio.txt", "1 time for 2 sets"),
        ("studio.npy street.npy --labels studio.txt --labels studio.txt", "90 labels for 120 rows"),
        ("studio.csv street.csv --labels kind --ignore-labels", "contradict"),
        ("studio.npz street.npz --classifier linear -m l1", "uses no measure"),
        ("studio.npz street.npz --classifier svm", "Unknown classifier"),
        ("studio.npz street.npz -m l2@rescore(5)", "@rescore"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(cli, tmp_path, arguments, message):
    outcome = cli("bias", *arguments.split(), "--html", "report.html")
    assert outcome.code == 2
    assert message in outcome.err
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("measure", "codes"), [("cosine", ["zero_vectors"]), ("gaussian(sigma=1)", ["underflow"]), ("l2", [])]
)
def test_scores_that_say_nothing_get_a_note(measure, codes):
    vectors = 100 * np.arange(6)[:, None]
    assert [note.code for note in rw.bias(vectors[:3], vectors[3:], measure=measure).notes] == codes
