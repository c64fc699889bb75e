"""What counts as evidence for a claim of safety, and for a doubt."""

import numpy as np
import pytest

import rankwise as rw

RNG = np.random.default_rng(0)
ITEMS, QUERIES = RNG.normal(size=(1000, 16)), RNG.normal(size=(150, 16))


def nearest(queries, k=10):
    return np.argsort(-queries @ (ITEMS / np.linalg.norm(ITEMS, axis=1, keepdims=True)).T)[:, :k]


def as_run(rows):
    return {str(q): {str(item): -float(rank) for rank, item in enumerate(row)} for q, row in enumerate(rows)}


def as_qrels(rows):
    return {str(q): {str(item): 1 for item in row} for q, row in enumerate(rows)}


def codes(result):
    return {note.code for note in result.notes}


@pytest.mark.parametrize(("n_answered", "quality"), [(20, "undecided"), (150, "as_good")])
def test_queries_that_no_run_answers_do_not_show_one_as_good(n_answered, quality):
    run, qrels = as_run(nearest(QUERIES)[:n_answered]), as_qrels(nearest(QUERIES, 31)[:, [3, 20, 30]])
    assert rw.evaluate(runs={"a": run, "b": run}, qrels=qrels).verdicts[1].quality == quality


@pytest.mark.parametrize(("n_answered", "agreement"), [(4, "undecided"), (100, "same")])
def test_queries_that_both_runs_lack_do_not_show_them_the_same(n_answered, agreement):
    run = as_run(nearest(QUERIES)[:n_answered])
    other = rw.compare(ITEMS, queries=QUERIES, runs={"a": run, "b": run}, baseline="a").against_baseline[2]
    assert other.verdict == agreement
    assert agreement == "same" or other.queries_needed > len(QUERIES)


def test_a_poor_measure_casts_no_doubt_on_the_ids_of_a_run_that_another_matches():
    given = {"queries": QUERIES, "runs": {"index": nearest(QUERIES)}, "baseline": "index", "cut_ties": True}
    assert "doubtful_ids" in codes(rw.compare(ITEMS, ["cosine@dims(1)"], **given))
    assert rw.compare(ITEMS, ["cosine@dims(1)", "cosine"], **given).recommendation.measure == "index"


@pytest.mark.parametrize(("n_found", "note"), [(1, "low_scores"), (0, "near_chance")])
def test_a_hard_task_with_few_queries_is_not_taken_for_chance(n_found, note):
    order = nearest(QUERIES[:6], 500)
    qrels = as_qrels([[row[0 if q < n_found else -1]] for q, row in enumerate(order)])
    result = rw.evaluate(ITEMS, ["cosine", "l2"], queries=QUERIES[:6], qrels=qrels)
    assert codes(result) & {"low_scores", "near_chance"} == {note}
    assert result.recommendation.measure == ("cosine" if n_found else None)


def test_a_dropped_item_is_no_stored_neighbour():
    given = {"queries": ITEMS[:20], "qrels": nearest(ITEMS[:20]), "ignore_identical_ids": True}
    assert rw.evaluate(ITEMS, ["cosine"], metrics=["r@10"], **given).metrics["r@10"].mean[0] == 1


def test_stored_neighbours_grade_as_the_measure_that_gave_them_does():
    given = {"queries": QUERIES[:20], "metrics": ["bpref", "judged@10"]}
    stored = rw.evaluate(ITEMS, ["l1"], qrels=nearest(QUERIES[:20]), **given)
    searched = rw.evaluate(ITEMS, ["l1"], truth="cosine", **given)
    assert stored.metrics["bpref"].mean[0] < 0.9
    for name, summary in stored.metrics.items():
        assert summary.mean == pytest.approx(searched.metrics[name].mean)


def test_a_required_degree_that_does_not_exist_is_named_so(cli, tmp_path):
    np.save(path := tmp_path / "items.npy", ITEMS[:60])
    outcome = cli("compare", path, "-m", "cosine", "-m", "cosine@int8@rescore(5)", "--require", "degree>=0.9")
    assert outcome.code == 1
    assert "none at this depth" in outcome.err


def test_an_unknown_cost_is_not_stated_as_none():
    spec = "cosine@int8@rescore(200)"
    result = rw.compare(ITEMS, [spec], queries=QUERIES, runs={"index": nearest(QUERIES)}, baseline=spec)
    assert result.recommendation.measure == "index"
    assert "takes an unknown amount of memory" in result.recommendation.reason


@pytest.mark.parametrize("command", ["compare", "evaluate"])
def test_useless_measures_fail_a_requirement_and_cast_no_doubt_on_ids(cli, tmp_path, command):
    np.save(path := tmp_path / "items.npy", np.c_[RNG.normal(size=(300, 2)) / 1000, ITEMS[:300]])
    given = command, path, "--truth", "l2", "-m", "l2@dims(1)", *["-m", "l2@dims(2)"] * (command == "compare")
    result = cli(*given, "--json").json
    assert result["summary"].startswith("No result is clearly better than chance on ndcg@10, so no measure")
    assert result["recommendation"]["measure"] is None
    outcome = cli(*given, "--require", "r@10>=0.9")
    assert (outcome.code, " ids " in outcome.out + outcome.err) == (1, False)
    assert cli(*given, "--fail-if-worse").code == 2


def test_a_run_at_chance_beside_a_searched_truth_may_have_wrong_ids():
    given = {"queries": QUERIES, "truth": "cosine", "runs": nearest(QUERIES[::-1])}
    assert "the ids or the order of the rows" in rw.evaluate(ITEMS[:, ::-1], "random", **given).summary


def test_a_third_candidate_does_not_make_unanswered_queries_count():
    whole, qrels = nearest(QUERIES), as_qrels(nearest(QUERIES, 31)[:, [3, 20, 30]])
    runs = {"a": as_run(whole[:20]), "b": as_run(whole[:20]), "whole": as_run(whole)}
    assert rw.evaluate(runs=runs, qrels=qrels).verdicts[1].quality == "undecided"


def test_queries_with_nothing_relevant_do_not_show_one_as_good():
    run, qrels = as_run(nearest(QUERIES)), as_qrels(nearest(QUERIES, 31)[:, [3, 20, 30]])
    qrels |= {query: dict.fromkeys(qrels[query], 0) for query in list(qrels)[20:]}
    assert rw.evaluate(runs={"a": run, "b": run}, qrels=qrels).verdicts[1].quality == "undecided"


def test_no_verdict_says_safe_beside_a_mean_that_copies_of_a_bad_query_pull_down():
    queries = np.vstack([RNG.normal(size=(600, 16)), np.tile(QUERIES[0], (300, 1))])
    run = np.vstack([nearest(queries[:600]), nearest(-queries[600:])])
    result = rw.compare(ITEMS, "cosine", queries=queries, runs=run, truth="cosine", k=10)
    assert result.degrees()[0, 1] == pytest.approx(2 / 3)
    assert (result.verdicts[1].agreement, result.verdicts[1].quality) == ("undecided", "undecided")


@pytest.mark.parametrize("truth", [None, "cosine"])
def test_a_safe_form_that_rescores_too_much_is_not_denied(truth):
    result = rw.compare(
        ITEMS, ["cosine", "cosine@int8@rescore(200)"], queries=RNG.normal(size=(400, 16)), truth=truth
    )
    assert result.recommendation.measure == "cosine"
    assert "all that are cheaper and shown to" in result.summary
    assert "nothing cheaper" not in result.summary


def test_an_undecided_candidate_is_not_called_different_or_promised_a_pass():
    summary = rw.compare(ITEMS, ["cosine", "cosine@dims(15)"], queries=QUERIES[:1], k=10).summary
    assert "2 different result lists on these queries" in summary
    assert "is cheaper, but 1 query cannot tell whether it gives the same results" in summary
