"""Input that is easily misread, and conclusions that could easily mislead."""

import numpy as np
import pandas as pd
import pytest

import rankwise as rw

ITEMS, QUERIES = np.split(np.random.default_rng(0).normal(size=(140, 8)), [100])
LABELS = (ITEMS[:, 0] > 0).astype(int)
SHORT = "l2@rescore(5)"


def codes(result):
    return [note.code for note in result.notes]


def test_dicts_of_models_and_queries_are_matched_by_name():
    data, shifted = {"a": ITEMS, "b": np.roll(ITEMS, 1, axis=1)}, np.roll(QUERIES, 1, axis=1)
    result = rw.compare(data, queries={"b": shifted, "a": QUERIES}, k=10)
    assert result.to_dict()["depths"][0]["degree"][0][1] == 1
    with pytest.raises(rw.InputError, match="names the models a and b, but queries names a and c"):
        rw.compare(data, queries={"a": QUERIES, "c": shifted})


def test_a_fault_in_one_of_several_arrays_names_its_model():
    with pytest.raises(rw.InputError, match="the items of 'b', row 3"):
        rw.compare({"a": ITEMS, "b": np.where(np.arange(100)[:, None] == 3, np.nan, ITEMS)})
    with pytest.raises(rw.InputError, match="the queries of 'b' has 4"):
        rw.compare({"a": ITEMS, "b": ITEMS}, queries=[QUERIES, QUERIES[:, :4]])


def test_models_whose_rows_have_other_labels_are_refused():
    table = pd.DataFrame(ITEMS).add_prefix("f").assign(kind=LABELS)
    with pytest.raises(rw.InputError, match="differ in their labels"):
        rw.evaluate([table, table.sort_values("kind", ignore_index=True)], labels="kind")


def test_series_and_dicts_of_scores_are_matched_by_key():
    scores = pd.Series([3, 1, 2], ["a", "b", "c"])
    assert rw.degree(scores, scores.sort_values()) == 1
    assert rw.degree({"c": 2, "b": 3, "a": 1}, scores) == 0
    with pytest.raises(rw.InputError, match="only one has c and d"):
        rw.degree(scores, {"a": 1, "b": 2, "d": 3})
    with pytest.raises(rw.InputError, match="a key is repeated"):
        rw.degree(pd.Series([1, 2, 3], list("aab")), pd.Series([1, 2, 3], list("aba")))


@pytest.mark.parametrize("k", [1, 2, "all"])
def test_an_unanswered_query_does_not_agree_with_an_answered_one(k):
    whole = {query: {"x": 1} for query in "abcd"}
    result = rw.compare(runs=[whole, {"a": {"x": 1}}], k=k)
    assert result.to_dict()["depths"][0]["degree"][0][1] == 1 / 4


def test_results_are_counted_only_where_lists_hold_k():
    runs = {"old": dict.fromkeys(range(9), tuple("abcd")), "new": dict.fromkeys(range(9), tuple("abef"))}
    assert "shares 50% of the results with old" in rw.compare(runs=runs, k=10).summary
    assert "keeps 2 of old's 4 results" in rw.compare(runs=runs, k=4).summary


def test_a_list_that_ends_early_is_not_counted_as_agreeing():
    alone = rw.compare(ITEMS, ["cosine", SHORT], k=10).summary
    assert f"In the top 10 there is nothing to compare: the lists of {SHORT} end earlier." in alone
    among = rw.compare(ITEMS, ["cosine", "angular", SHORT], k=[5, "all"]).summary
    assert f"give much the same results on these queries (without {SHORT}, whose lists end earlier)." in among


def test_looking_past_a_rescored_list_gets_a_note():
    assert "short_lists" in codes(rw.evaluate(ITEMS, SHORT, labels=LABELS, metrics=["p@5", "ap"]))
    assert "short_lists" not in codes(rw.evaluate(ITEMS, SHORT, labels=LABELS, metrics="p@5"))
    assert "short_lists" in codes(rw.search(ITEMS, SHORT, k=6))
    assert "short_lists" not in codes(rw.search(ITEMS, SHORT, k=5))


def test_the_note_on_ties_says_what_was_done_with_them():
    for cut_ties, words in ((False, "keep the whole tie"), (True, "keeps its earlier rows")):
        notes = rw.compare(ITEMS > 0, ["hamming", "jaccard"], cut_ties=cut_ties).notes
        assert words in next(note.message for note in notes if note.code == "boundary_ties")


def test_runs_get_no_advice_on_engines():
    result = rw.compare(runs=[{"q": ["a", "b"]}, {"q": ["b", "a"]}])
    assert result.to_dict()["recommendation"]["engines"] == {}


def test_the_settings_repeat_a_run_with_named_measures():
    result = rw.compare(ITEMS, {"mine": "euclidean@unit"}, preset="common")
    assert rw.compare(**{**result.settings, **result.as_given, "data": ITEMS}).to_dict() == result.to_dict()


def test_explain_refuses_ids_of_queries_that_it_lacks():
    with pytest.raises(rw.InputError, match="query_ids needs queries="):
        rw.explain("cosine", "l2", data=ITEMS, query_ids=["a"])


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("items.npy", ITEMS)
    np.save("twin.npy", ITEMS)
    np.savetxt("labels.txt", LABELS, fmt="%d")
    rw.search(ITEMS).to_trec("good.run")
    rw.search(ITEMS, "random").to_trec("random.run")


@pytest.mark.parametrize(
    ("command", "mend"),
    [
        ("compare good.run random.run", "give it with --run"),
        ("compare items.npy -m cosine l2", "repeat the option"),
        ("compare items.npy --fail-if-worse --json", "needs ground truth"),
        ("evaluate items.npy --labels labels.txt -m l2 --fail-if-worse", "something to hold against it"),
    ],
)
def test_a_slip_gets_its_mend_and_no_result(cli, files, command, mend):
    outcome = cli(*command.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert mend in " ".join(outcome.err.split())


@pytest.mark.parametrize(
    ("source", "code"),
    [("items.npy twin.npy -m cosine -m random", 0), ("--run good.run --run random.run", 1)],
)
def test_the_gate_spares_the_random_measure_and_not_its_name(cli, files, source, code):
    assert cli("evaluate", *source.split(), "--labels", "labels.txt", "--fail-if-worse").code == code
