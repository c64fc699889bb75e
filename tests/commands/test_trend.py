import json

import numpy as np
import pytest

import rankwise as rw

N = 200
QRELS = {f"q{query}": {"hit": 1} for query in range(N)}


def run_of(ranks):
    """The one relevant item stands at these ranks, from 0."""
    others = [f"d{at}" for at in range(12)]
    return {f"q{query}": [*others[:rank], "hit", *others[rank:]] for query, rank in enumerate(ranks)}


def saved(folder, runs):
    folder.mkdir()
    for number, run in enumerate(runs, 1):
        (folder / f"night{number}.json").write_text(json.dumps(run))
    (folder.parent / "qrels.json").write_text(json.dumps(QRELS))
    return folder, "--qrels", folder.parent / "qrels.json"


def test_slow_drift_trips_the_gate_though_no_step_is_significant(tmp_path, cli):
    runs = [run_of([5 * (query < 3 * night) for query in range(N)]) for night in range(10)]
    outcome = cli(
        "trend",
        *saved(tmp_path / "runs", runs),
        "--fail-if-worse",
        "--json",
        "--html",
        tmp_path / "trend.html",
    )
    result = json.loads(outcome.out)
    assert outcome.code == 1
    assert result["measures"] == [f"night{number}" for number in range(1, 11)]
    assert result["means"] == pytest.approx(rw.evaluate(runs=runs, qrels=QRELS).metrics["ndcg@10"].mean)
    assert {each["quality"] for each in result["steps"][1:]} == {"undecided"}
    assert result["first_worse"] == "night4"
    assert result["changed"] == [f"q{query}" for query in range(27)]
    assert "Before and after" in (tmp_path / "trend.html").read_text()


def test_a_step_has_its_date_and_a_recovery_passes_the_gate(tmp_path, cli):
    good, bad = run_of([0] * N), run_of([4] * 50 + [0] * (N - 50))
    arguments = saved(tmp_path / "runs", [good, good, bad, bad, good])
    outcome = cli("trend", *arguments, "--fail-if-worse", "--json")
    result = json.loads(outcome.out)
    assert (outcome.code, result["first_worse"], result["changed"]) == (0, "night3", [])
    assert [each["quality"] for each in result["steps"][1:]] == ["undecided", "worse", "undecided", "better"]


def test_the_table_calls_a_run_with_the_first_ones_results_unchanged():
    good, other = run_of([0] * N), run_of([1] + [0] * (N - 1))
    table = rw.trend([good, good, other, good], qrels=QRELS).tables["runs"].to_pandas()
    assert table["since the first"].tolist()[:3] == ["first", "unchanged", "undecided"]


def test_equal_runs_seldom_name_a_first_worse():
    rng = np.random.default_rng(0)
    qrels = dict(list(QRELS.items())[:30])
    series = ([run_of(rng.integers(6, size=30)) for _ in range(10)] for _ in range(40))
    assert sum(rw.trend(runs, qrels=qrels, threads=1).first_worse is not None for runs in series) <= 3


def test_the_first_run_gives_the_queries_and_a_lack_is_an_outage(tmp_path, cli):
    whole = run_of([0] * N)
    first = dict(list(whole.items())[:40])
    assert rw.trend([first, whole], qrels=QRELS).n_queries == 40
    outcome = cli(
        "trend",
        *saved(tmp_path / "runs", [first, first, dict(list(first.items())[5:])]),
        "--fail-if-worse",
        "--json",
    )
    result = json.loads(outcome.out)
    assert (outcome.code, result["means"][-1]) == (1, 35 / 40)
    assert "outage" in {note["code"] for note in result["notes"]}


def test_new_results_are_unjudged_and_not_wrong():
    old = {f"q{query}": [f"d{at}" for at in range(10)] for query in range(60)}
    qrels = {query: {item: int(at < 3) for at, item in enumerate(items)} for query, items in old.items()}
    grown = {query: ["new1", "new2", "new3", *items[:7]] for query, items in old.items()}
    result = rw.trend({"old": old, "grown": grown, "still": grown}, qrels=qrels)
    assert result.means[-1] < 0.7
    assert (result.first_worse, result.steps[1].quality) == (None, "undecided")
    assert "uneven_judgments" in {note.code for note in result.notes}
    assert result.to_dict()["judge_command"].startswith("rw.judge(")


def test_without_judgments_it_gives_the_drift(tmp_path, cli):
    runs = [run_of([rank] * N) for rank in (0, 1, 9)]
    folder, *_ = saved(tmp_path / "runs", runs)
    result = rw.trend(folder)
    assert (result.metric, result.first_worse) == ("degree", None)
    assert result.means == pytest.approx(rw.compare(runs=runs, k=10).degrees()[0])
    assert [cli("trend", folder, "--fail-under", least).code for least in (0.5, 0.95)] == [0, 1]
    refused = cli("trend", folder, "--fail-if-worse")
    assert refused.code == 2
    assert "--fail-under" in refused.err


def test_a_querys_own_id_is_dropped_by_the_option_that_the_note_names(tmp_path, cli):
    run = {query: [query, "hit"] for query in QRELS}
    arguments = ("trend", *saved(tmp_path / "runs", [run, run]), "--json")
    kept = cli(*arguments).json
    assert kept["means"] == pytest.approx([1 / np.log2(3)] * 2)
    assert "identical_ids" in {note["code"] for note in kept["notes"]}
    assert cli(*arguments, "--ignore-identical-ids").json["means"] == [1, 1]


def test_the_items_of_runs_do_not_pass_for_the_collection():
    assert "10 items in the results" in rw.trend([run_of([0]), run_of([1])]).subject


def test_there_may_be_more_runs_than_candidates_elsewhere():
    result = rw.trend([run_of([night % 2] * 5) for night in range(150)], qrels=QRELS)
    assert len(result.means) == 150
    assert len(repr(result).splitlines()) < 60


def test_the_report_of_a_year_keeps_the_newest_runs(tmp_path):
    result = rw.trend({f"n{night:03}": run_of([night % 2] * 5) for night in range(365)}, qrels=QRELS)
    result.to_html(tmp_path / "trend.html")
    assert "n363" in (tmp_path / "trend.html").read_text()
    assert [row[0] for row in result.tables["runs"].rows] == result.measures


@pytest.mark.parametrize(
    ("runs", "word"), [([run_of([0])], "two"), ([lambda query, k: [], run_of([0])], "last")]
)
def test_what_is_no_series_is_refused(runs, word):
    with pytest.raises(rw.InputError, match=word):
        rw.trend(runs)
