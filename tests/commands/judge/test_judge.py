import csv
import json
import math
import re

import numpy as np
import pytest

import rankwise as rw
from benchmarks import judging as simulation
from rankwise.commands.judge.assistant import parse_grade
from tests.commands.judge.worlds import Person, texts_of, world


def codes(result):
    return {note.code for note in result.notes}


def sdcg(scores, grades):
    ranked = sorted(scores, key=lambda item: (scores[item], item), reverse=True)[:10]
    discounts = [1 / math.log2(rank + 2) for rank in range(10)]
    return sum(grades[item] / 3 * discount for item, discount in zip(ranked, discounts, strict=True)) / sum(
        discounts
    )


def true_difference(qrels, runs):
    return np.mean(
        [sdcg(runs["b"][query], grades) - sdcg(runs["a"][query], grades) for query, grades in qrels.items()]
    )


def test_a_clear_difference_takes_a_few_judgments():
    qrels, runs = world()
    person = Person(qrels)
    result = rw.judge(runs=runs, assessor=person)
    assert [each.quality for each in result.verdicts] == ["as_good", "better"]
    assert (result.recommendation.measure, result.recommendation.shown, result.judgments_needed) == (
        "b",
        True,
        0,
    )
    assert result.n_judged == len(set(person.asked)) == len(person.asked) < result.n_pool / 4
    assert result.differences[1].low < true_difference(qrels, runs) < result.differences[1].high
    reversed_runs = dict(reversed(runs.items()))
    assert rw.judge(runs=reversed_runs, assessor=Person(qrels)).recommendation == result.recommendation


def test_with_every_pair_judged_it_equals_evaluate(tmp_path):
    qrels, runs = world(20, noise=(1, 1))
    runs["b"]["q0"] = runs["a"]["q0"]
    result = rw.judge(runs=runs, assessor=Person(qrels), out=tmp_path / "j.csv")
    assert (result.n_judged, result.verdicts[1].quality) == (result.n_pool, "undecided")
    assert not result.recommendation.shown
    for truth in (qrels, tmp_path / "j.csv"):
        evaluated = rw.evaluate(runs=runs, qrels=truth, metrics="sdcg@10")
        assert "sampled_judgments" not in codes(evaluated)
        assert evaluated.differences[1].mean == pytest.approx(true_difference(qrels, runs))
    assert result.differences[1].mean == pytest.approx(true_difference(qrels, runs))


def test_tied_vectors_share_their_weights_as_in_evaluate():
    rng = np.random.default_rng(0)
    options = {
        "data": rng.integers(3, size=(40, 3)),
        "queries": rng.integers(3, size=(6, 3)),
        "measures": ["l1", "l2"],
    }
    qrels = {str(query): {str(item): int(rng.integers(4)) for item in range(40)} for query in range(6)}
    result = rw.judge(assessor=Person(qrels), **options)
    assert result.n_judged == result.n_pool
    assert result.differences[1].mean == pytest.approx(
        rw.evaluate(qrels=qrels, metrics="sdcg@10", **options).differences[1].mean
    )


def test_the_estimate_is_unbiased_whatever_the_assistant_says():
    qrels, runs = world(15, noise=(1, 0.7))
    favours_a = {
        query: {item: 3 * (score > 3) for item, score in scores.items()}
        for query, scores in runs["a"].items()
    }
    means = [
        rw.judge(runs=runs, assessor=Person(qrels), assistant=favours_a, budget=29, seed=seed, threads=1)
        .differences[1]
        .mean
        for seed in range(40)
    ]
    assert abs(np.mean(means) - true_difference(qrels, runs)) < 3 * np.std(means) / 40**0.5


@pytest.mark.parametrize("overrated", [0.15, 0.4])
def test_a_few_items_that_fool_a_good_assistant_decide_nothing(overrated):
    assert simulation.false_rate_with_a_fooled_assistant(overrated, n_queries=200, trials=60) <= 0.05


def test_a_model_alone_gives_no_verdict(tmp_path):
    qrels, runs = world()
    result = rw.judge(runs=runs, assistant=qrels, budget=0, assistant_out=tmp_path / "model.csv")
    assert (result.verdicts[1].quality, result.recommendation.measure) == ("undecided", None)
    reported = result.to_dict()["assistant"]
    assert reported["agreement"] is None
    assert np.diff(reported["unchecked"])[0] == pytest.approx(true_difference(qrels, runs))
    assert "model-labelled" in result.summary
    assert "model-labelled" in (tmp_path / "model.csv").read_text()
    again = rw.judge(runs=runs, assistant=tmp_path / "model.csv", assessor=Person(qrels))
    assert again.assistant.agreement == pytest.approx(1)


def test_a_chat_model_is_asked_once_for_each_pair_and_may_babble():
    qrels, runs = world()

    def model(prompt):
        query, item = re.search(r"about (q\d+).*text of (d\d+)", prompt, re.DOTALL).groups()
        return "No idea." if item == "d3" else f"<think>0 or 1?</think>Grade: {qrels[query][item]}"

    result = rw.judge(runs=runs, assistant=model, assessor=Person(qrels), **texts_of(qrels))
    assert result.assistant.agreement == pytest.approx(1)
    assert "missing_hints" in codes(result)


@pytest.mark.parametrize(
    ("answer", "grade"),
    [
        ("2", 2),
        ("**3**", 3),
        ("Grade: 1\nIt names 2 things.", 1),
        ("I give it 2/3.", 2),
        ("0 = Irrelevant", 0),
        ("7", None),
        ("1 or 2", None),
        ("2.5", None),
        ("-1", None),
        ("", None),
        ("In 2019 it rained.", None),
    ],
)
def test_an_answer_that_is_no_grade_is_no_hint(answer, grade):
    assert parse_grade(answer, 3) == pytest.approx(math.nan if grade is None else grade, nan_ok=True)


def test_a_cross_encoder_assists():
    pytest.importorskip("sentence_transformers")
    texts = {"w": "Whales sing long songs.", "b": "Bread needs flour.", "c": "Cats sleep all day."}
    runs = {"a": {"0": ["w", "b"], "1": ["b", "c"]}, "b": {"0": ["c", "w"], "1": ["c", "b"]}}
    queries = ["do whales sing?", "what does bread need?"]
    result = rw.judge(
        texts, queries=queries, runs=runs, assistant="cross-encoder/ms-marco-MiniLM-L6-v2", budget=0
    )
    assert result.assistant.unchecked[0] > result.assistant.unchecked[1] > 0


def test_a_close_form_is_as_good_with_no_judgment(reference_data):
    folder = reference_data / "wordnet"
    result = rw.judge(
        folder / "docs.npy",
        ["cosine", "cosine@int8"],
        queries=folder / "queries.npy",
        assessor=lambda pair: 1 / 0,
    )
    assert (result.n_judged, result.verdicts[1].quality, result.recommendation.measure) == (
        0,
        "as_good",
        "cosine@int8",
    )


def test_identical_candidates_need_nothing():
    _, runs = world()
    result = rw.judge(runs={"a": runs["a"], "b": runs["a"]}, assessor=lambda pair: 1 / 0)
    assert (result.n_pool, result.judgments_needed) == (0, 0)
    assert "same results" in result.summary


def test_judging_resumes_and_carries_over_to_a_new_candidate(tmp_path):
    qrels, runs = world(noise=(1, 1, 0.2), seed=1)
    two = {name: runs[name] for name in "ab"}
    person = Person(qrels)
    options = {"assessor": person, "out": tmp_path / "j.csv"}
    first = rw.judge(runs=two, budget=40, **options)
    assert (first.n_judged, first.verdicts[1].quality) == (40, "undecided")
    resumed = rw.judge(runs=two, budget=70, **options)
    assert resumed.differences[1] == rw.judge(runs=two, budget=70, assessor=Person(qrels)).differences[1]
    assert rw.judge(runs=runs, budget=200, **options).verdicts[2].quality == "better"
    assert len(set(person.asked)) == len(person.asked) == len(rows_in(tmp_path / "j.csv"))


def test_an_id_that_now_means_another_text_loses_its_grade(tmp_path):
    qrels, runs = world()
    texts = texts_of(qrels)
    rw.judge(runs=runs, assessor=Person(qrels), budget=20, out=tmp_path / "j.csv", **texts)
    texts["query_texts"] = {query: f"Something new on {query}" for query in qrels}
    result = rw.judge(runs=runs, budget=0, out=tmp_path / "j.csv", **texts)
    assert (result.n_judged, "outdated_judgments" in codes(result)) == (0, True)


def test_pairs_that_nobody_can_tell_do_not_bias_the_verdict():
    qrels, runs = world(80, noise=(1, 1))

    def shy(pair):  # It skips whatever speaks for a.
        grade = qrels[pair.query_id][pair.item_id]
        is_from_a = runs["a"][pair.query_id][pair.item_id] > runs["b"][pair.query_id][pair.item_id]
        return None if is_from_a == (grade > 0) else grade

    result = rw.judge(runs=runs, assessor=shy, budget=300)
    assert (result.verdicts[1].quality, "skipped_pairs" in codes(result)) == ("undecided", True)


def rows_in(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows, encoding="utf-8", delimiter=","):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8", ","), ("cp1252", ";"), ("utf-16", "\t")])
def test_a_sheet_is_read_as_a_spreadsheet_saves_it(tmp_path, encoding, delimiter):
    qrels, runs = world()
    texts = texts_of(qrels)
    texts["texts"] = {item: f'=SUM(1;2) "Größe"\n{item}' for item in texts["texts"]}
    options = {"runs": runs, "out": (path := tmp_path / "j.csv"), **texts}
    assert rw.judge(sheet=29, **options).n_judged == 0
    rows = rows_in(path)
    assert [row["grade"] for row in rows] == [""] * 29
    assert all(row["text"].startswith("'=") for row in rows)
    for row in rows:
        row |= {"grade": f"{qrels[row['query_id']][row['item_id']]},0", "item_id": "1E+15", "remark": "mine"}
    save(path, sorted(rows, key=lambda row: row["query"]), encoding, delimiter)
    result = rw.judge(sheet=10, **options)
    assert (
        result.differences[1].mean
        == rw.judge(runs=runs, assessor=Person(qrels), budget=29).differences[1].mean
    )
    assert [row["remark"] for row in rows_in(path)] == ["mine"] * 29 + [""] * 10


def test_a_sheet_that_is_filled_here_and_there_counts_as_far_as_it_is_unbroken(tmp_path):
    qrels, runs = world(noise=(1, 1))
    options = {"runs": runs, "out": (path := tmp_path / "j.csv"), **texts_of(qrels)}
    rw.judge(sheet=400, **options)
    rows = rows_in(path)
    for row in rows:
        query, item = row["query_id"], row["item_id"]
        if (runs["b"][query][item] > runs["a"][query][item]) == (qrels[query][item] > 0):
            row["grade"] = qrels[query][item]
    save(path, rows)
    result = rw.judge(budget=0, **options)
    assert (result.verdicts[1].quality, "unused_judgments" in codes(result)) == ("undecided", True)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"grade": "4"}, "line 2"),
        ({"grade": "good"}, "whole number"),
        ({"rankwise_judgments": 2}, "version"),
        ({"top_grade": 1}, "top_grade"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused_and_kept(tmp_path, change, word):
    qrels, runs = world()
    options = {"runs": runs, "out": (path := tmp_path / "j.csv"), **texts_of(qrels)}
    rw.judge(sheet=3, **options)
    save(path, [row | change for row in rows_in(path)])
    before = path.read_bytes()
    with pytest.raises(rw.InputError, match=word):
        rw.judge(sheet=3, **options)
    assert path.read_bytes() == before


def test_another_file_is_not_taken_for_judgments(tmp_path):
    qrels, runs = world()
    (path := tmp_path / "sales.csv").write_text("month,total\n1,20\n")
    with pytest.raises(rw.InputError, match="new name"):
        rw.judge(runs=runs, out=path, assessor=Person(qrels))
    assert path.read_text() == "month,total\n1,20\n"


def test_grades_survive_an_error_and_a_second_process_is_refused(tmp_path):
    qrels, runs = world()
    person = Person(qrels)

    def assessor(pair):
        assert len(rows_in(path) if person.asked else []) == len(person.asked)
        return person(pair) if len(person.asked) < 5 else rw.judge(runs=runs, out=path, budget=0)

    with pytest.raises(rw.InputError, match="Another rankwise"):
        rw.judge(runs=runs, out=(path := tmp_path / "j.csv"), assessor=assessor)
    assert [row["judged_by"] for row in rows_in(path)] == ["the function assessor"] * 5


def test_evaluate_gives_no_verdict_from_a_sample(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    qrels, runs = world()
    for name, run in runs.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(run))
    rw.judge(runs=runs, out="j.csv", assessor=Person(qrels))
    arguments = ("--run", "a.json", "--run", "b.json")
    result = json.loads(cli("evaluate", *arguments, "--qrels", "j.csv", "--json").out)
    assert (result["recommendation"]["measure"], result["verdicts"][1]["quality"]) == (None, "undecided")
    assert result["judge_command"].startswith("rankwise judge --run a.json --run b.json")
    assert cli("evaluate", *arguments, "--qrels", "j.csv", "--fail-if-worse").code == 2
    assert cli("judge", *arguments, "--out", "j.csv", "--baseline", "b", "--fail-if-worse").code == 1
    assert "rankwise judge --run a.json" in cli("compare", *arguments).out
    assert "rankwise judge --run a.json" in cli("evaluate", *arguments).err


def test_of_a_long_document_the_retrieved_chunks_are_shown():
    documents = {
        f"d{at}": f"Opening {at}. " + "Filler goes here. " * 30 + f"Needle {at} stands at the end."
        for at in range(12)
    }
    seen = []
    runs = {"mine": {"0": ["d3"]}}
    rw.judge(
        documents,
        queries=["needle stands"],
        bm25=True,
        chunk=60,
        runs=runs,
        assessor=lambda pair: seen.append(pair) or 0,
    )
    assert seen
    assert all("Needle" in pair.text and len(pair.text) <= 60 for pair in seen)


def test_nothing_leads_while_no_grade_is_above_zero():
    _, runs = world()
    result = rw.judge(runs=runs, assessor=lambda pair: 0, budget=30)
    assert result.n_judged == 30
    assert (result.recommendation.measure, result.recommendation.contenders) == (None, ())
