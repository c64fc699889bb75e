"""Runs and qrels as MS MARCO, MTEB and others write them."""

import io
import json

import pandas as pd
import pytest

import rankwise as rw
from rankwise.dataset.readers.runs.reading import read_qrels, read_run
from rankwise.errors import InputError

QRELS = {"11": {"502": 1}}
RUN = {"11": {"501": 0.9, "502": 0.4}}


def reciprocal_rank(run, qrels=QRELS):
    return rw.evaluate(runs=run, qrels=qrels, metrics="rr").per_query["rr"].item()


@pytest.mark.parametrize("line", ["11\t{}\t{}\n", "11 {} {}.0\n", "11,{},{}\n", '"11";"{}";"{}"\n'])
def test_an_ms_marco_run_has_ranks(saved_as, line):
    path = saved_as("run.tsv", line.format(501, 1) + line.format(502, 2))
    assert reciprocal_rank(path) == 0.5
    assert "ranks from column 3" in rw.evaluate(runs=path, qrels=QRELS).to_dict()["read"]


@pytest.mark.parametrize("values", [(2, 1), (1, 1), (7, 9), (1, 0)])
def test_a_third_field_that_may_be_a_score_needs_a_header(saved_as, values):
    lines = "11\t501\t{}\n11\t502\t{}\n".format(*values)
    with pytest.raises(InputError, match="may be a rank or a score"):
        read_run(saved_as("run.tsv", lines), "run")
    assert read_run(saved_as("run.tsv", "query_id\tdoc_id\tscore\n" + lines), "run").values.tolist() == [
        *values
    ]


def test_a_judgment_that_comes_twice(saved_as):
    qrels = read_qrels(saved_as("qrels", "q 0 a 1\nq 0 b 2\nq 0 a 1\n"), 10)
    assert (qrels.items.texts.tolist(), qrels.values.tolist()) == (["a", "b"], [1, 2])
    assert [note.code for note in qrels.notes] == ["repeated_judgments"]
    with pytest.raises(InputError, match=r"line 2.*document a again"):
        read_qrels(saved_as("qrels", "q 0 a 1\nq 0 a 2\n"), 10)


def test_mtebs_predictions(saved_as):
    predictions = {"mteb_model_meta": {"model_name": "m", "revision": None}, "default": {"test": RUN}}
    assert reciprocal_rank(saved_as("Task_predictions.json", predictions)) == 0.5
    predictions["default"]["dev"] = {"11": {"502": 0.1}}
    path = saved_as("Task_predictions.json", predictions)
    assert (reciprocal_rank(f"{path}:default/test"), reciprocal_rank(f"{path}:dev")) == (0.5, 1)
    with pytest.raises(InputError, match=r"default/test.*default/dev"):
        read_run(path, "run")
    with pytest.raises(InputError, match="Unknown subset or split 'train'"):
        read_run(f"{path}:train", "run")


def test_one_byte_that_is_not_utf8_gets_a_note(saved_as):
    path = saved_as("run", "# café\n".encode("cp1252") + "q Q0 é 1 2 t\nq Q0 a 2 1 t\n".encode())
    assert "encoding" in [note.code for note in rw.evaluate(runs=path, qrels={"q": ["é", "a"]}).notes]


def test_a_run_in_feather(tmp_path):
    pd.DataFrame({"qid": [11, 11], "docno": [501, 502], "score": [2, 1]}).to_feather(tmp_path / "run.feather")
    assert reciprocal_rank(tmp_path / "run.feather") == 0.5


@pytest.mark.parametrize("text", ["11 Q0 501 1 2 t\n11 Q0 502 2 1 t\n", json.dumps(RUN, indent=1)])
def test_a_run_on_standard_input(cli, saved_as, monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    outcome = cli(
        "evaluate", "--run", "-", "--qrels", saved_as("q.json", QRELS), "--metric", "rr", "--format", "csv"
    )
    assert outcome.code == 0 and "stdin,0.5" in outcome.out, outcome
