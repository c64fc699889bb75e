"""Inputs that look like something else, and must be read rightly, noted or refused."""

import json
import stat

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import rankwise as rw
from rankwise.data.ids import Ids
from rankwise.dataset.readers.collections import read_collection
from rankwise.dataset.readers.labels import read_ids, read_labels
from rankwise.dataset.readers.runs.reading import read_qrels, read_run
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.errors import InputError, LooksLikeRun, MissingFile
from rankwise.storage import write_text

pytestmark = pytest.mark.filterwarnings("error")
VECTORS = np.random.default_rng(0).normal(size=(6, 4)).round(3)
IDS = ["d5", "d4", "d3", "d2", "d1", "d0"]
LABELS = ["cat", "dog"] * 3


@pytest.mark.parametrize("cell", ["(28, 28)", "555 123 4567", [1, 2]])
def test_short_lists_do_not_displace_the_dimensions(cell):
    frame = pd.DataFrame(VECTORS, columns=list("abcd")).assign(extra=[cell] * 6)
    with pytest.raises(InputError, match="column='extra' or column='a:d'"):
        read_collection(frame)
    assert (read_collection(frame, column="a:d").rows.floats() == VECTORS).all()
    assert read_collection(frame.rename(columns={"extra": "embedding"})).rows.dim in (2, 3)


def test_a_negative_number_in_brackets_is_no_vector(saved_as):
    with pytest.raises(InputError, match=r"line 2, column b: '\(0.5\)' is not a number"):
        read_collection(saved_as("t.csv", "a,b,c\n1.5,(0.5),2.5\n2.5,(0.7),1.5\n3.5,0.1,0.5\n"))


def test_a_header_of_numbers_is_no_item_when_it_comes_again(saved_as):
    with pytest.raises(InputError, match="line 8 repeats the header"):
        read_collection(saved_as("t.csv", pd.DataFrame(VECTORS).to_csv(index=False) * 2))


@pytest.mark.parametrize("name", ["doc_id", "number"])
def test_an_index_that_parquet_holds_as_a_range(tmp_path, name):
    index = pd.RangeIndex(20, 8, -2, name=name)
    pd.DataFrame({"e": list(VECTORS)}, index).to_parquet(tmp_path / "v.parquet", row_group_size=2)
    pd.DataFrame({"label": LABELS}, index[::-1]).to_parquet(tmp_path / "l.parquet")
    collection = read_collection(tmp_path / "v.parquet", labels=tmp_path / "l.parquet")
    assert collection.ids.texts() == ["20", "18", "16", "14", "12", "10"]
    assert (collection.rows.floats() == VECTORS).all()
    assert collection.labels.tolist() == LABELS[::-1]


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_json_documents(saved_as, indent):
    def saved(content):
        return saved_as("t.json", json.dumps(content, indent=indent))

    rows = VECTORS.tolist()
    for document in (dict(zip(IDS, rows, strict=True)), {"ids": IDS, "embeddings": rows}):
        collection = read_collection(saved(document))
        assert (collection.ids.texts(), collection.rows.floats().tolist()) == (IDS, rows)
    assert read_collection(saved({"id": "q", "vector": rows[0]})).rows.floats().tolist() == rows[:1]
    assert read_ids(saved(IDS), 6).texts() == IDS
    for document in (LABELS, dict(sorted(zip(IDS, LABELS, strict=True)))):
        assert read_labels(saved(document), Ids(IDS)).tolist() == LABELS
        assert read_texts(saved(document), Ids(IDS), ["d0"]) == {"d0": "dog"}
    with pytest.raises(InputError, match="could be rows or columns"):
        read_collection(saved(pd.DataFrame(VECTORS).to_dict()))


def test_json_lines_under_the_name_json(saved_as):
    path = saved_as("t.json", pd.DataFrame({"e": VECTORS.tolist()}).to_json(orient="records", lines=True))
    assert (read_collection(path).rows.floats() == VECTORS).all()


def test_a_dict_of_arrays_says_that_it_was_read_as_columns():
    (note,) = read_collection(dict(zip(IDS, VECTORS, strict=True))).notes
    assert "read as a column" in note.message


@pytest.mark.parametrize(
    ("odd", "classes", "noted"),
    [("e\u0301meu", 2, False), ("Cat", 3, True), ("cat.", 3, True), ("NA", 3, True), ("dog", 3, False)],
)
def test_labels_that_look_like_slips(odd, classes, noted):
    collection = read_collection(VECTORS, labels=["cat", "émeu"] * 2 + ["cat", odd])
    assert len(set(collection.labels.tolist())) == classes
    assert [note.code for note in collection.notes] == ["doubtful_labels"] * noted


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", "".join(f'{{"chunk_id": "{one}", "text": "on {one}"}}\n' for one in IDS[::-1])),
        ("t.tsv", "Text\tlang\tID\n" + "".join(f"on {one}\ten\t{one}\n" for one in IDS[::-1])),
    ],
)
def test_texts_are_joined_by_whatever_names_their_ids(saved_as, name, content):
    assert read_texts(saved_as(name, content), Ids(IDS), ["d1"]) == {"d1": "on d1"}


@pytest.mark.parametrize("item", ["my doc", "photo 7"])
def test_a_space_in_an_id_does_not_make_the_rank_a_score(saved_as, item):
    with pytest.raises(InputError, match=r"line 2.*space"):
        read_run(saved_as("run", f"q Q0 a 1 9.5 mine and more\nq Q0 {item} 2 8.5 mine\n"), "run")


def test_byte_order_marks_at_the_seams_of_joined_files(saved_as):
    assert read_qrels(saved_as("qrels", "\ufeffq 0 a 1\n\ufeffq 0 b 1\n"), 10).query_keys.texts.tolist() == [
        "q"
    ]


def test_questions_and_passages_in_either_order(saved_as):
    assert read_qrels(
        saved_as("qrels.csv", "passage,question,rel\np,q,1\n"), 10
    ).query_keys.texts.tolist() == ["q"]


def test_a_negative_document_is_no_grade(saved_as):
    with pytest.raises(InputError, match=r"needs.*grade"):
        read_qrels(saved_as("triples.tsv", "query_id\tpos_id\tneg_id\n1\t5\t7\n"), 10)


def test_a_file_written_again_keeps_its_permissions(saved_as):
    (path := saved_as("report.html", "old")).chmod(0o600)
    write_text(path, "new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


def test_an_output_name_that_is_too_long(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        write_text(tmp_path / ("x" * 300), "text")


def test_a_missing_file_and_a_run_given_as_vectors_have_their_own_errors(tmp_path):
    with pytest.raises(MissingFile):
        read_collection(tmp_path / "absent.npy")
    (tmp_path / "bm25.run").write_text("1 Q0 7 1 0.9 bm25\n1 Q0 8 2 0.5 bm25\n2 Q0 7 1 0.4 bm25\n")
    with pytest.raises(LooksLikeRun):
        read_collection(tmp_path / "bm25.run")


@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
@pytest.mark.parametrize("values", [[[0, 1.5], [2, 0], [0, 0]], [[1, 2], [2, 0]]])
def test_matrix_market(tmp_path, form, values):
    scipy.io.mmwrite(tmp_path / "a.mtx", form(values))
    assert read_collection(tmp_path / "a.mtx").rows.read(0, len(values)).tolist() == values


@pytest.mark.parametrize(
    "rest", ["2 2 2\n1 1 1", "2 2 1\n3 1 1", "2 2 9000000000\n", "2000000000 2 1\n1 1 1"]
)
def test_damaged_matrix_market(saved_as, rest):
    with pytest.raises(InputError, match=r"a\.mtx"):
        read_collection(saved_as("a.mtx", f"%%MatrixMarket matrix coordinate real general\n{rest}"))


def test_both_encodings_of_an_accent_are_one_id():
    for one, other in [("caf\xe9", "cafe\u0301"), ("cafe\u0301", "caf\xe9")]:
        result = rw.evaluate(runs={one: {"x": 2, one: 1}}, qrels={other: {other: 1}}, metrics="rr")
        assert result.metrics["rr"].mean.tolist() == [0.5]
        assert read_texts({other: "a b"}, Ids([one]), [one]) == {one: "a b"}
        assert Ids([one, other]).codes([other, one]).tolist() == [1, 0]


@pytest.mark.parametrize("groups", ["Query,Document,Judgment", ",,Judgment", "Pair,,Judgment"])
def test_qrels_under_a_header_of_two_rows(saved_as, groups):
    assert read_qrels(saved_as("q.csv", f"{groups}\nquery_id,doc_id,grade\nq,a,2\n"), 1).values.tolist() == [
        2
    ]
    with pytest.raises(InputError, match="two rows"):
        read_qrels(saved_as("q.csv", "query_id,doc_id,grade\ntext,text,0 to 3\nq,a,2\nq,b,1\n"), 1)


RATINGS = "a.png,1,2,1\nb.png,4,5,4\nc.png,3,3,2\n"


@pytest.mark.parametrize("header", [",Lab,Lab,Home\nimage,Ann,Bo,Cy", "Stimulus,Observers,,\nimage,1,2,3"])
def test_ratings_under_a_header_of_two_rows(saved_as, header):
    stimuli = rw.ratings(saved_as("r.csv", f"{header}\n{RATINGS}")).stimuli
    assert {one.name: round(3 * one.score) for one in stimuli} == {"a.png": 4, "b.png": 13, "c.png": 8}


@pytest.mark.parametrize(
    "header",
    ["image,Ann,Bo,Cy\nfile,1 to 5,1 to 5,1 to 5", "image,Lab,Lab,Lab\n,1,2,3"],
)
def test_a_second_row_of_a_header_is_named(saved_as, header):
    with pytest.raises(InputError, match="two rows"):
        rw.ratings(saved_as("r.csv", f"{header}\n{RATINGS}"))
