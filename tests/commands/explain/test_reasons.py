import numpy as np
import pytest

import rankwise as rw
from rankwise.experiment.agreement import judging
from rankwise.wording import percent
from tests.commands.explain.samples import random_data

DATA = random_data(n=200)


def notes_of(data, measures, **options):
    return {note.code: note.message for note in rw.compare(data, measures=measures, **options).notes}


def marks_of(data, measures, **options):
    (depth,) = rw.compare(data, measures=measures, k="all", **options).to_dict()["depths"]
    return {frozenset(names): mark for names, mark in zip(depth["classes"], depth["basis"], strict=True)}


@pytest.mark.parametrize(
    ("kind", "measures", "mark"),
    [
        ("signed", ["l2", "sqeuclidean"], "proved"),
        ("signed", ["cosine", "l2@unit"], "proved"),
        ("signed_one_length", ["l2", "dot", "cosine"], "proved for this data"),
        ("binary", ["l1", "l2", "hamming"], "proved for this data"),
        ("one_sum", ["l1", "intersection"], "proved for this data"),
        ("positive", ["dot", "poly(degree=2,offset=1)"], "proved for this data"),
        ("signed", ["l2", "cosine"], "observed"),
        ("signed", ["l2", "sqeuclidean", "l2@float16"], "observed"),
    ],
)
def test_marks(kind, measures, mark):
    assert marks_of(DATA[kind], measures, threshold=0.6) == {frozenset(measures): mark}


def test_a_class_of_one_has_no_mark():
    assert set(marks_of(DATA["signed"], ["l2", "random"]).values()) == {None}


def test_nothing_is_proved_across_models_or_of_score_matrices():
    data = DATA["signed"]
    assert list(marks_of({"a": data, "b": data}, ["l2"]).values()) == ["observed"]
    assert list(marks_of(None, None, scores={"a": data, "b": data}).values()) == ["observed"]


def test_a_look_at_some_rows_proves_nothing(monkeypatch):
    monkeypatch.setattr(judging, "_MOST_VALUES_READ", 800)
    assert list(marks_of(DATA["binary"], ["l1", "l2"]).values()) == ["observed"]
    assert list(marks_of(DATA["signed_one_length"], ["dot", "l2"]).values()) == ["proved for this data"]
    assert list(marks_of(DATA["signed_one_length"], ["dot", "l2"], sample_items=100).values()) == ["observed"]


def test_underflow_gives_both_facts():
    result = rw.compare([[50], [40], [60]], queries=[[0]], measures=["l2", "gaussian(sigma=1)"], k="all")
    assert result.to_dict()["depths"][0]["degree"][0][1] == 0.5
    message = {note.code: note.message for note in result.notes}["underflow"]
    assert "equivalent to l2 on paper" in message
    assert "100% of its scores" in message
    assert "0.5000 on whole lists" in message


@pytest.mark.parametrize("k", [3, "all"])
def test_the_share_that_underflows_is_of_all_scores(k):
    items, queries, spec = DATA["signed"][20:], DATA["signed"][:20], "laplacian(sigma=0.012)"
    share = np.mean(rw.scores(spec, queries, items) == 0)
    assert 0.2 < share < 0.8
    assert percent(share) in notes_of(items, [spec, "l1"], queries=queries, k=k)["underflow"]


def test_plain_data_gets_no_notes_on_causes():
    assert set(notes_of(DATA["signed"], ["l1", "l2", "cosine", "gaussian"])) == {
        "sampled_queries",
        "median_sigma",
    }


def test_rounding_is_named_where_a_proved_pair_falls_short():
    notes = notes_of(DATA["signed"], ["l2", "gaussian(sigma=1e8)"])
    assert "l2 and gaussian(sigma=100000000) are equivalent, yet" in notes["rounding"]
    assert "underflow" not in notes


def test_ties_across_the_depth():
    notes = notes_of([[1], [2], [2], [2], [5]], ["l1", "dot"], queries=[[0], [9]], k=1, threads=2)
    assert all(part in notes["boundary_ties"] for part in ("dot", "50%", "5 items"))
    assert "l1" not in notes["boundary_ties"]
    assert notes["duplicates"].startswith("2 items (40%)")


def test_zero_vectors_name_the_measures_to_which_direction_matters():
    data = np.concatenate([DATA["signed"], np.zeros((2, 8)), np.ones((1, 8))])
    queries = data[198:201]
    notes = notes_of(data, ["cosine", "l2@unit"], queries=queries)
    assert all(part in notes["zero_vectors"] for part in ("cosine", "l2@unit", "2 items", "1 query"))
    assert "rounding" not in notes
    assert "correlation: 3 items" in notes_of(data, ["correlation", "l2"], queries=queries)["zero_vectors"]
    assert "l2" not in notes_of(data, ["l1", "l2"])["zero_vectors"]


def test_constant_norms_only_where_they_join_measures():
    data = DATA["signed_one_length"]
    assert "have length 2," in notes_of(data, ["l2", "cosine"])["constant_norms"]
    assert "deviation of 0.6%" in notes_of(data * np.linspace(1, 1.02, 200)[:, None], None)["constant_norms"]
    assert "constant_norms" not in notes_of(data, ["l1", "l2"])


def test_hubs():
    data = DATA["positive"].copy()
    data[:10] *= 10
    assert "the 10 longest items (5.0%) fill 100%" in notes_of(data, None, queries=DATA["large"])["hubs"]
    assert "hubs" not in notes_of(data, ["l2", "cosine"])


def test_why_dot_follows_cosine():
    random = np.random.default_rng(0)
    centres = random.normal(size=(20, 16)) * np.linspace(1, 3, 20)[:, None]
    data = np.repeat(centres, 15, axis=0) + random.normal(scale=0.1, size=(300, 16))
    assert "vary less" in notes_of(data, None)["length_and_direction"]


def test_cranfield(reference_data):
    folder = reference_data / "cranfield"
    notes = notes_of(folder / "docs.npy", None, queries=folder / "queries.npy")
    assert "fill 42% of its top 10" in notes["hubs"]
    assert "degree 0.91 on whole lists" in notes["length_and_direction"]
    assert notes["duplicates"].startswith("1 item")
