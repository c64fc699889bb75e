"""Golden sets as people and libraries save them."""

import io
import json
import os
import sys

import numpy as np
import pandas as pd
import pytest

from rankwise.dataset.golden_set import Passage
from rankwise.dataset.readers import golden_sets
from rankwise.dataset.readers.golden_sets import read_golden_set
from rankwise.dataset.readers.runs.reading import read_qrels
from rankwise.dataset.readers.texts.corpora import read_corpus
from rankwise.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
QUESTIONS = ["Who purrs, and why?", "Who barks?"]
GRADES = {(0, "a.md"): 1, (0, "Smith, John.pdf"): 1, (1, "b.md"): 1}
LONG = pd.DataFrame([(QUESTIONS[q], name) for q, name in GRADES], columns=["Question", "Document"])
LISTS = pd.DataFrame({"user_input": QUESTIONS, "relevant_docs": [["a.md", "Smith, John.pdf"], ["b.md"]]})
MERGED = LONG.assign(Question=[QUESTIONS[0], None, QUESTIONS[1]], answer="An animal does.")


def codes(golden):
    return [note.code for note in golden.notes]


def joined(mark):
    return LISTS.assign(relevant_docs=LISTS.relevant_docs.map(mark.join))


WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "indexed.csv": lambda frame, path: frame.to_csv(path, sep=";", encoding="utf-16"),
    "titled.csv": lambda frame, path: path.write_text("Our questions\n\n" + frame.to_csv(index=False)),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2),
    "records.json": lambda frame, path: frame.to_json(path, orient="records", indent=1),
    "columns.json": lambda frame, path: frame.to_json(path),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("frame", [LONG, LISTS, MERGED, *map(joined, ["; ", "|", "\n", ", "])])
def test_every_layout_in_every_format(tmp_path, frame, name):
    WRITERS[name](frame, tmp_path / name)
    golden = read_golden_set(tmp_path / name)
    assert (golden.questions.texts, golden.grades, golden.evidence) == (QUESTIONS, GRADES, [])
    assert golden.questions.ids.are_row_numbers
    assert set(codes(golden)) <= {"encoding"}


@pytest.mark.parametrize("frame", [LONG, LISTS, MERGED])
def test_in_memory(frame):
    records = frame.to_dict("records")
    for source in (frame, records, frame.to_dict("list"), {"examples": records}):
        assert read_golden_set(source).grades == GRADES


@pytest.mark.parametrize(
    ("header", "cell", "names", "notes"),
    [
        ("relevant_ids", "d1,d2", ["d1", "d2"], []),
        ("relevant_ids", "[1, 2]", ["1", "2"], []),
        ("relevant_ids", "[a, b]", ["a", "b"], []),
        ("relevant_ids", "1 2", ["1", "2"], []),
        ("relevant_ids", "('a', 'b')", ["a", "b"], []),
        ("documents", str(np.array(["a", "b"])), ["a", "b"], []),
        ("document", "annual report; handbook", ["annual report", "handbook"], []),
        ("document", "Smith, John", ["Smith, John"], ["guessed_layout"]),
        ("document", "[draft] a; b.md", ["[draft] a; b.md"], []),
        ("url", "http://x/a,b;c, http://x/d", ["http://x/a,b;c", "http://x/d"], []),
        ("document", "007", ["007"], []),
    ],
)
def test_lists_of_documents(header, cell, names, notes):
    golden = read_golden_set([{"question": "Who is it?", header: cell}])
    assert ([name for _, name in golden.grades], codes(golden)) == (names, notes)


def test_ids_change_neither_lists_nor_pages():
    row = {"query_id": "q", "question": "Who is it?"}
    assert read_golden_set([row | {"documents": "a; b", "grade": 2}]).grades == {(0, "a"): 2, (0, "b"): 2}
    assert read_golden_set([row | {"document": "a", "page": 7}]).grades == {(0, "a"): 1}


def test_a_mark_in_every_id_is_part_of_it():
    golden = read_golden_set({"question": QUESTIONS, "doc_id": ["a|1", "a|2"]})
    assert list(golden.grades) == [(0, "a|1"), (1, "a|2")]


@pytest.mark.parametrize(
    ("column", "written", "grades"),
    [
        ("final_rating", [2, 0, 1], [2, 0, 1]),
        ("Relevant", ["Yes", "no", "TRUE"], [1, 0, 1]),
        ("label", ["Highly relevant", "not relevant", "relevant"], [2, 0, 1]),
        ("grade", ["highly relevant", "partially relevant", "relevant"], [3, 1, 2]),
        ("human", [2, 0, 1], [2, 0, 1]),
        ("page", [2, 0, 1], [1, 1, 1]),
    ],
)
def test_grades(column, written, grades):
    assert list(read_golden_set(LONG.assign(**{column: written})).grades.values()) == grades


def test_what_is_left_out_gets_a_note():
    golden = read_golden_set(LONG.assign(grade=[1, 0, None]))
    assert (list(golden.grades.values()), codes(golden)) == ([1, 0], ["ungraded_rows", "nothing_to_find"])
    assert codes(read_golden_set(LONG.assign(ok=["yes", "no", "yes"]))) == ["guessed_layout"]
    numbered = read_golden_set(LONG.assign(id=[1, 2, 3]))
    assert (numbered.grades, codes(numbered)) == (GRADES, ["guessed_layout"])
    assert read_golden_set(LISTS.assign(id=[7, 5])).questions.ids.texts() == ["7", "5"]


def test_evidence(saved_as):
    rows = 'Who is it?,a.md,0,4,Cats\n,,9.0,1.2E+01,\nWho else?,,,,"[1] a; b,\nc"\n'
    golden = read_golden_set(saved_as("g.csv", f"question,document,start,end,evidence\n{rows}"))
    assert golden.grades == {(0, "a.md"): 1}
    assert golden.evidence == [
        Passage(0, "a.md", 0, 4, "Cats"),
        Passage(0, "a.md", 9, 12),
        Passage(1, text="[1] a; b,\nc"),
    ]


def test_a_document_is_as_relevant_as_its_best_passage():
    golden = read_golden_set(LONG.iloc[[0, 0]].assign(quote=["x y", "y z"], grade=[2, 0]))
    assert (golden.grades, golden.evidence) == ({(0, "a.md"): 2}, [Passage(0, "a.md", text="x y")])


def test_objects_in_cells():
    spans = json.dumps([{"content": "Cats", "start_index": 0, "end_index": 4}])
    golden = read_golden_set([{"question": "Who is it?", "references": spans, "corpus_id": "a"}])
    assert golden.evidence == [Passage(0, "a", 0, 4, "Cats")]
    golden = read_golden_set({"q": {"query": "Who is it?", "snippets": [{"file_path": "a", "span": [0, 4]}]}})
    assert (golden.questions.ids.texts(), golden.evidence) == (["q"], [Passage(0, "a", 0, 4)])
    assert read_golden_set([{"query": "Who is it?", "docs": {"a": 2}}]).grades == {(0, "a"): 2}


def test_ragas_and_llama_index(saved_as):
    contexts = ["<1-hop>\n\nCats purr, and nap.", "<2-hop>\n\nDog's bark."]
    new = {"user_input": "Who is it?", "retrieved_contexts": ["No."], "reference_contexts": contexts}
    old = {"question": "Who is it?", "contexts": contexts, "ground_truth": "A cat"}
    example = {"query": "Who is it?", "query_by": {"type": "ai"}, "reference_contexts": contexts}
    for path in (
        saved_as("new.csv", pd.DataFrame([new]).to_csv(index=False)),
        saved_as("old.jsonl", old),
        saved_as("rag.json", {"examples": [example]}),
    ):
        golden = read_golden_set(path)
        assert golden.evidence == [Passage(0, text="Cats purr, and nap."), Passage(0, text="Dog's bark.")]
        assert golden.grades == {}


def test_a_data_set_with_its_corpus(saved_as):
    content = {
        "queries": {"q": "cats"},
        "corpus": {"n": " Cats.", "m": "Dogs."},
        "relevant_docs": {"q": ["n"]},
    }
    for source in (content, saved_as("qa.json", content | {"mode": "text"})):
        golden = read_golden_set(source)
        assert (golden.has_corpus, golden.questions.ids.texts(), golden.grades) == (
            True,
            ["q"],
            {(0, "n"): 1},
        )
        corpus = read_corpus(source)
        assert (corpus.ids.texts(), corpus.texts) == (["n", "m"], ["Cats.", "Dogs."])
        assert corpus.n_stripped.tolist() == [1, 0]
        assert read_corpus(source, role="queries").texts == ["cats"]


@pytest.mark.parametrize("text_column", ["text", "passage"])
@pytest.mark.parametrize("grade_column", ["grade", "score"])
def test_qrels_with_texts_keep_their_judgments(text_column, grade_column):
    random = np.random.default_rng(0)
    items = ["a,b", "[1]", "x; y", "NA", "-", "007"]
    rows = [
        {"query_id": q, "item_id": item, "query": "same text", text_column: "a b", grade_column: grade}
        for q in (7, 3, 9)
        for item, grade in zip(items, random.integers(-1, 3, 6).tolist(), strict=True)
    ]
    frame = pd.DataFrame(rows)
    golden = read_golden_set(frame)
    qrels = read_qrels(frame, 10)
    pairs = zip(qrels.queries.tolist(), qrels.items.texts.tolist(), strict=True)
    assert golden.grades == dict(zip(pairs, qrels.values.tolist(), strict=True))
    assert (golden.questions.ids.texts(), golden.evidence) == (["7", "3", "9"], [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", "q1 0 d1 1\n"),
        ("q.tsv", "query-id\tcorpus-id\tscore\nq1\td1\t1\n"),
        ("q.csv", "query,doc,grade\nq1,d1,1\n"),
        ("q.csv", "query,doc,grade\nshoes,d1,1\n"),
        ("q.csv", "question,passage,grade\ntopic 1,d1,1\ntopic 2,d1,1\n"),
        ("q.json", {"query": {"d1": 1}, "other": {"d2": 1}}),
        ("q.json", {"question": ["d1"], "what is it": ["d2", "d3"]}),
        ("q.json", {"q1": {"question": 1}}),
    ],
)
def test_plain_qrels_are_none(saved_as, name, content):
    path = saved_as(name, content)
    assert read_golden_set(path) is None
    assert len(read_qrels(path, 10).values)


@pytest.mark.parametrize("header", ["", "query-id\tcorpus-id\tscore\n", "query\tdoc\tgrade\n"])
def test_large_qrels_are_not_read(saved_as, monkeypatch, header):
    monkeypatch.delattr(golden_sets, "read_text")
    assert read_golden_set(saved_as("q.tsv", header + "q1\td1\t1\n" * 40_000)) is None


def test_pipes_stay_readable(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe")
    assert read_golden_set(tmp_path / "pipe") is None
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"q1 0 d1 2\n")))
    assert read_golden_set("-") is None
    assert read_qrels("-", 10).values.tolist() == [2]
    assert read_golden_set(None) is read_golden_set(np.eye(2, dtype=int)) is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("document,start,end\nWho is it?,a,-1,4", "line 2: '-1' is no offset"),
        ("document,start,end\nWho is it?,a,1.5,4", "is no offset"),
        ("document,start,end\nWho is it?,a,1,4.000", "is no offset"),
        ("document,start,end\nWho is it?,a,4,4", "not after"),
        ("document,start,end\nWho is it?,a,4,", "needs an end"),
        ("document,start,end\nWho is it?,,1,4", "need the one document"),
        ("query_id,document,start,end\nWho is it?,1,a,1,4\n,Total,,1,4", "no question"),
        ("document,start\nWho is it?,a,1", "only one of"),
        ("document,grade\nWho is it?,a,1\nWho is it?,a,0", "line 3.*again"),
        ("document,grade\nWho is it?,a,maybe", "no grade"),
        ("document,grade\nWho is it?,a,", "no grades"),
        ("document\n,a\nWho is it?,b", "line 2.*no text"),
        ("answer,retrieved_contexts\nWho is it?,A cat,Cats purr", "not what they should find"),
        ("contexts\nWho is it?,['Cats pu", "cut short"),
        ("query_id,document\nWho is it?,1,a\nWho else?,1,b", "another question"),
        ("document,grade\nits text,its name,0 to 3\nWho is it?,a,1", "two rows"),
    ],
)
def test_faults(saved_as, content, message):
    with pytest.raises(InputError, match=message):
        read_golden_set(saved_as("g.csv", f"question,{content}\n"))


def test_every_published_passage_is_at_its_offsets():
    if not (root := os.environ.get("RANKWISE_REFERENCE_DATA")):
        pytest.skip("RANKWISE_REFERENCE_DATA is not set")
    golden = read_golden_set(f"{root}/long_documents/questions.csv")
    corpus = read_corpus(f"{root}/long_documents/docs")
    assert (len(golden.questions), len(golden.evidence)) == (472, 790)
    for passage in golden.evidence:
        (row,) = corpus.ids.codes([passage.document])
        text = " " * corpus.n_stripped[row] + corpus.texts[row]
        assert text[passage.start : passage.end].strip() == passage.text
