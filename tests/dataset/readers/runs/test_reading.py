import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rankwise import InputError
from rankwise.boundary.experiment import build_experiment
from rankwise.boundary.inputs import Inputs
from rankwise.compute.executor import local_executor
from rankwise.data.ids import Ids
from rankwise.data.pairs import IdColumn
from rankwise.dataset.readers.runs import lines as trec_lines
from rankwise.dataset.readers.runs.reading import read_qrels, read_run
from rankwise.experiment.quality.cautions import unanswered
from rankwise.options import CandidateOptions, ExecutionOptions

RUN = {"q1": {"007": 2.5, "7": 1.5, "a#1": 1.0}, "q2": {"NA": -3.0, "é": 0.25}}
QRELS = {"q1": {"007": 2.0, "a#1": 0.0}, "q2": {"NA": 1.0}}


def rows(nested):
    return [(query, item, value) for query, values in nested.items() for item, value in values.items()]


def lines(nested, pattern):
    return "".join(pattern.format(*row) for row in rows(nested))


def held(pairs):
    queries = [pairs.query_keys.as_ids().texts[code] for code in pairs.queries]
    return list(zip(queries, pairs.items.as_ids().texts.tolist(), pairs.values.tolist(), strict=True))


def open_runs(runs):
    return build_experiment(Inputs(candidates=CandidateOptions(runs=runs)), local_executor())


def saved(tmp_path, content, name="file.txt"):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


PLAIN_RUN = lines(RUN, "{} Q0 {} 1 {} tag\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("run", PLAIN_RUN.strip()),
        ("run.gz", gzip.compress(PLAIN_RUN.encode(), mtime=0)),
        ("run", PLAIN_RUN.encode("utf-16")),
        ("run", PLAIN_RUN.replace(".", ",")),
        ("run", "# query Q0 doc\n\n" + lines(RUN, "  {}\tQ0  {} x {:e} tag and more\r\n#\r\n")),
        ("run", "qid Q0 docno rank score tag\n" + PLAIN_RUN),
        ("run.csv", lines(RUN, "{},Q0,{},1,{},tag\n")),
        ("run.csv", "Score;Doc ID;Query\n" + lines(RUN, "{2};{1};{0}\n")),
        ("run.json", json.dumps(RUN)),
        ("run.jsonl", lines(RUN, '{{"qid": "{}", "docid": "{}", "score": {}}}\n')),
    ],
)
def test_every_form_of_a_run_reads_alike(tmp_path, name, content):
    assert held(read_run(saved(tmp_path, content, name), "run")) == rows(RUN)


@pytest.mark.parametrize(
    "content",
    [
        lines(QRELS, "{} 0 {} {}\n"),
        lines(QRELS, "{}\t{}\t{}\n"),
        lines(QRELS, "{},{},{}\n"),
        "query-id\tcorpus-id\tscore\n" + lines(QRELS, "{}\t{}\t{}\n"),
        "doc_id query_id relevance\n" + lines(QRELS, "{1} {0} {2}\n"),
    ],
)
def test_no_judgment_is_lost_with_or_without_a_header(tmp_path, content):
    assert held(read_qrels(saved(tmp_path, content), 10)) == rows(QRELS)


def test_data_in_memory():
    assert held(read_run(RUN, "run")) == rows(RUN)
    assert held(read_run(pd.DataFrame(rows(RUN), columns=["qid", "docno", "score"]), "run")) == rows(RUN)
    assert held(read_run({1: [5, -1, -1]}, "run")) == [("1", "5", 0)]
    assert held(read_qrels({1: {"a"}}, 10)) == [("1", "a", 1)]


def test_a_matrix_of_neighbours_has_no_minus_one(tmp_path):
    np.save(tmp_path / "found.npy", np.array([[1, 0, -1], [0, -1, -1]]))
    assert held(read_run(tmp_path / "found.npy", "run")) == [("0", "1", 0), ("0", "0", -1), ("1", "0", 0)]
    assert held(read_qrels(tmp_path / "found.npy", 1)) == [("0", "1", 1), ("1", "0", 1)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("q Q0 a 1 3 t\nq Q0 b 2 2 t\n\nq Q0 a 3 1 t\n", "line 4.*document a again.*line 1"),
        ("q Q0 a 1 3 t\nq Q0 b 2 t\n", "line 2: 5 fields"),
        ("q Q0 a 1\nq Q0 b 2 2 t\n", "line 1: 4 fields"),
        ("q a 1\n", "line 1: 3 fields"),
        ("q Q0 a 1 3 t\nq Q0 b 2 NaN t\n", "line 2: the score is NaN"),
        ("q Q0 a 1 1e999 t\n", "line 1: the score is infinite"),
        ("q Q0 a 1 high t\n", "line 1: the score 'high'"),
        ("q Q0 a 1 1_0 t\n", "line 1: the score '1_0'"),
        ("q Q0 a 1 1,234 t\nq Q0 b 2 999 t\n", "line 1: the score '1,234'"),
        (f"q Q0 {'a' * 5000} 1 1 t\n", "line 1: a field of 5,000 bytes"),
        ("# nothing\n", "holds no results"),
    ],
)
def test_a_faulty_run_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"file\.txt.*{message}"):
        read_run(saved(tmp_path, content), "run")


@given(
    st.lists(
        st.from_regex(r"[-+]?[0-9]{0,20}\.?[0-9]{0,20}|[-+.0-9edfx_]{1,5}", fullmatch=True)
        | st.floats(allow_nan=False).map(repr),
        min_size=1,
        max_size=9,
    )
)
@settings(max_examples=300)
def test_numbers_read_as_python_reads_them(texts):
    (piece,) = trec_lines.split_lines("".join(f"q {text or 0}\n" for text in texts), "file")
    if all(trec_lines.is_number(text or "0") for text in texts):
        assert piece.floats(1, "score").tolist() == [float(text or 0) for text in texts]
    else:
        with pytest.raises(InputError, match="not a number"):
            piece.floats(1, "score")


@pytest.mark.parametrize("end", ["", "\n", "\n" * 500])
def test_the_shortest_possible_lines_all_count(tmp_path, end):
    text = "\n".join(f"q {item} 1" for item in "abcdef") + end
    assert held(read_qrels(saved(tmp_path, text), 10)) == [("q", item, 1) for item in "abcdef"]


def test_a_run_is_not_taken_for_qrels(tmp_path):
    with pytest.raises(InputError, match="line 1: 6 fields"):
        read_qrels(saved(tmp_path, PLAIN_RUN), 10)


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ({"q": {"a": float("nan")}}, "query q, document a.*NaN"),
        ({"q": {1: 2, "1": 1}}, "document 1 again"),
        ({"q": {"a": None}}, "not a number"),
        ({"q": {1.5: 1}}, "no id"),
        ({"q": {"a", "b"}}, "holds a set"),
        ({}, "holds no results"),
    ],
)
def test_a_faulty_dict_is_refused(run, message):
    with pytest.raises(InputError, match=message):
        read_run(run, "run")


def test_lines_keep_their_numbers_across_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(trec_lines, "_CHARACTERS_AT_ONCE", 20)
    text = "".join(f"q{n % 3} Q0 {'d' * n} {n} {-n} t\n\n# é\n" for n in range(1, 30))
    assert held(read_run(saved(tmp_path, text), "run")) == [(f"q{n % 3}", "d" * n, -n) for n in range(1, 30)]
    with pytest.raises(InputError, match=r"line 88.*line 1\."):
        read_run(saved(tmp_path, text + "q1 Q0 d 1 0 t"), "run")


@pytest.mark.parametrize(("sign", "codes"), [(1, ["inverted_scores"]), (-1, []), (0, [])])
def test_scores_that_rise_with_the_rank_get_a_note(tmp_path, sign, codes):
    text = "".join(f"q Q0 d{rank} {rank} {sign * rank} t\n" for rank in (2, 1, 3))
    assert [note.code for note in open_runs(saved(tmp_path, text)).notes] == codes


@given(st.lists(st.lists(st.text("abé", max_size=20), max_size=8), min_size=1, max_size=3), st.booleans())
def test_ids_are_coded_in_order_of_first_appearance(parts, clash):
    column = IdColumn.joined([IdColumn.of_texts(part) for part in parts])
    if clash:
        column.hashes[0] = 0
    codes, ids = column.locate(Ids([]), 0)
    texts = [text for part in parts for text in part]
    assert ids.texts() == list(dict.fromkeys(texts))
    assert ids.texts(codes) == texts


def test_runs_get_distinct_names(tmp_path):
    names = ["bm25.run.gz", "a/run.txt", "b/run.txt", "x.1", "x.2"]
    paths = [saved(tmp_path, PLAIN_RUN, name) for name in names]
    assert open_runs([*paths, RUN]).names == ["bm25", *names[1:], "run6"]
    assert open_runs([paths[0], paths[0]]).names == ["bm25 (1)", "bm25 (2)"]
    assert open_runs({"old": RUN, "new": paths[0]}).names == ["old", "new"]
    assert open_runs(RUN).names == ["run1"]


def test_queries_that_a_run_lacks_are_reported():
    rankings = open_runs({"all": RUN, "some": {"q2": {"NA": 1}}})
    assert [system.answered.tolist() for system in rankings.systems] == [[True, True], [False, True]]
    (note,) = unanswered(rankings)
    assert note.code == "missing_queries"
    assert "some" in note.message and "q1" in note.message
    with pytest.raises(InputError, match="no query id in common"):
        open_runs([RUN, {"other": {"NA": 1}}])


def test_runs_that_are_read_side_by_side_keep_their_order_and_the_first_error(tmp_path):
    paths = [tmp_path / f"run{number}.txt" for number in range(6)]
    for number, path in enumerate(paths):
        # The earlier the run, the longer it takes to read.
        lines = (f"q Q0 d{number}-{rank} {rank} {-rank} x\n" for rank in range(4000 - 700 * number))
        path.write_text("".join(lines))

    def read():
        return Inputs(None, CandidateOptions(runs=paths), execution=ExecutionOptions(threads=4)).runs

    assert [(name, run.items.texts[0]) for name, run in read().items()] == [
        (f"run{number}", f"d{number}-0") for number in range(6)
    ]
    for path in (paths[0], paths[5]):
        path.write_text(path.read_text() + "q Q0 last 9 high x\n")
    with pytest.raises(InputError, match=r"run0\.txt, line 4001"):
        read()
