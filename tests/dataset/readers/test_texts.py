"""Texts that are given beside vectors. They are read as the same file would be as a corpus."""

import csv

import numpy as np
import pandas as pd
import pytest

import rankwise as rw
from rankwise.data.ids import Ids
from rankwise.dataset.readers import decoding
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.dataset.readers.texts.corpora import read_corpus
from rankwise.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")
TEXTS = {"7": "seven is odd", "007": '"Bond, James', "b": "", "NA": "à la; carte"}
IDS = Ids(list(TEXTS))
FRAME = pd.DataFrame(reversed(TEXTS.items()), columns=["id", "text"])
LINES = "".join(f"{key}\t{text}\n" for key, text in reversed(TEXTS.items()))
COLUMN = pd.DataFrame({"text": TEXTS.values()})


def json_lines(frame):
    return frame.to_json(orient="records", lines=True)


FILES = {
    "lines.txt": "\n".join(TEXTS.values()) + "\n \n",
    "bare.tsv": LINES,
    "header.tsv": f"id\ttext\n{LINES}",
    "last_id.tsv": "review\tid\n" + "".join(f"{text}\t{key}\n" for key, text in TEXTS.items()),
    "quoted.tsv": FRAME.to_csv(index=False, header=False, sep="\t", quoting=csv.QUOTE_ALL),
    "titled.tsv": "My texts\t\n" + FRAME.to_csv(index=False, sep="\t"),
    "tab_at_end.tsv": FRAME.to_csv(index=False, header=False, sep="\t").replace("\n", "\t\n"),
    "a.csv": FRAME.to_csv(index=False),
    "csv.txt": FRAME.to_csv(index=False),
    "column.csv": COLUMN.to_csv(index=False),
    "column.tsv": COLUMN.to_csv(index=False, sep="\t"),
    "stars.csv": FRAME.rename(columns={"text": "review"}).assign(stars=3).to_csv(index=False),
    "beir.jsonl": json_lines(FRAME.rename(columns={"id": "_id"}).assign(title="")),
    "abstracts.jsonl": json_lines(FRAME.rename(columns={"text": "abstract"}).assign(title="")),
    "pairs.jsonl": json_lines(
        FRAME.assign(query="what now", query_id=list("wxyz")).rename(columns={"id": "pid"}).iloc[:, ::-1]
    ),
}


@pytest.fixture(params=["whole", "in pieces"])
def _either_size(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(decoding, "_LARGE_BYTES", 1)
        monkeypatch.setattr(decoding, "_CHARACTERS_A_PIECE", 35)


@pytest.mark.usefixtures("_either_size")
@pytest.mark.parametrize("name", FILES)
def test_every_file_gives_the_same_texts(saved_as, name):
    path = saved_as(name, FILES[name])
    assert read_texts(path, IDS, list(TEXTS)) == TEXTS
    assert read_texts(path, IDS, ["NA"]) == {"NA": TEXTS["NA"]}
    assert sorted(read_corpus(path).texts) == sorted(TEXTS.values())


def test_texts_in_memory():
    texts = list(TEXTS.values())
    for source in [TEXTS, texts, np.array(texts)[:, None], COLUMN, FRAME, pd.Series(TEXTS)[::-1]]:
        assert read_texts(source, IDS, ["7"]) == {"7": "seven is odd"}
    assert read_texts(np.arange(2001, 2005), IDS, ["b"]) == {"b": "2003"}


def test_a_column_of_any_name_is_the_ids_if_it_holds_them():
    assert read_texts(FRAME.rename(columns={"id": "slug"}), IDS, ["7"]) == {"7": "seven is odd"}
    assert read_texts(COLUMN.assign(name=list("wxyz")), IDS, ["7"]) == {"7": "seven is odd"}
    assert read_texts(COLUMN.set_axis([3, 2, 1, 0]), Ids(4), ["0"]) == {"0": "seven is odd"}


def test_queries_take_their_own_columns_from_a_file_of_pairs():
    pairs = {"doc_id": ["d", "e"], "passage": ["a b", "c d"], "query_id": ["q", "r"], "query": ["a?", "c?"]}
    assert read_texts(pairs, Ids(["r", "q"]), ["r"], "queries") == {"r": "c?"}
    queries = read_corpus(pairs, role="queries")
    assert (queries.ids.texts(), queries.texts) == (["q", "r"], ["a?", "c?"])
    assert list(rw.search(np.eye(2), queries=pairs | {"embedding": [[1, 0], [0, 1]]}).run) == ["q", "r"]


def test_a_title_comes_before_its_text_once():
    corpus = {"7": {"title": "Wings", "text": "On lift."}, "b": {"title": "Wings", "text": "Wings lift."}}
    assert read_texts(corpus, IDS, ["7", "b"]) == {"7": "Wings — On lift.", "b": "Wings lift."}


def test_a_text_after_an_id_may_hold_a_tab(saved_as):
    corpus = read_corpus(saved_as("t.txt", "a\tone\tand a half\nb\ttwo\nc\tthree\n"))
    assert (corpus.ids.texts(), corpus.texts) == (list("abc"), ["one\tand a half", "two", "three"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.tsv", "a fine film\tpositive\na dull film\tnegative\n", "texts.*column="),
        ("t.csv", pd.Series(["a b", "c d"]).to_csv(index=False), "may be a header"),
        ("t.tsv", "Ref\tReview Text\nx\ta b\ny\tc d\n", "may be a header"),
        ("t.tsv", "d7;a fine film\nd2;a dull film\n", "has no tabs"),
        ("topics", "<top>\n<num> Number: 301\n<title> Crime\n</top>\n", "TREC's or SMART's markup"),
        ("cran.qry", ".I 001\n.W\nwhat laws\n", "TREC's or SMART's markup"),
    ],
)
def test_a_corpus_with_an_unclear_layout_is_refused(saved_as, name, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(saved_as(name, content))


def test_a_file_of_queries_is_no_document(saved_as):
    saved_as("docs.txt", "a b\nc d\n")
    with pytest.raises(InputError, match=r"holds queries\.txt too"):
        read_corpus(saved_as("queries.txt", "a\n").parent)


@pytest.mark.parametrize(
    ("name", "content", "notes"),
    [
        ("t.csv", "title,text\nA,b c\n,\nD,e f\n", ["line 4 follows an empty row"]),
        ("t.csv", 'title,text\nA,"b\nc"\nD,e f\n', []),
        ("t.csv", 'text\na b\n"c\nd"\n', []),
        ("t.tsv", pd.Series(["a b", "c d"]).to_csv(sep="\t"), []),
        ("t.txt", "1 what is lift\n4 what is drag\n", ["put a tab after it"]),
    ],
)
def test_row_numbers_that_may_not_be_the_meant_ids_get_a_note(saved_as, name, content, notes):
    corpus = read_corpus(saved_as(name, content))
    assert corpus.ids.texts() == ["0", "1"]
    assert all(part in note.message for part, note in zip(notes, corpus.notes, strict=True))


@pytest.mark.parametrize(
    ("content", "text", "message"),
    [
        ("id\ttitle\tplot\n7\tBond\tA spy wins\n", "Bond", "not plot"),
        ("7\tBond\tA spy wins\n", "Bond — A spy wins", "joined"),
    ],
)
def test_a_doubt_about_the_columns_gets_a_note(saved_as, content, text, message):
    notes = []
    assert read_texts(saved_as("t.tsv", content), IDS, ["7"], notes=notes) == {"7": text}
    assert [message in note.message for note in notes] == [True]


@pytest.mark.usefixtures("_either_size")
@pytest.mark.parametrize(
    ("content", "ids", "message"),
    [
        ("a\nb\n", IDS, "2 texts for 4 rows"),
        ('{"_id": "x", "text": ""}', IDS, "ids such as 'x'"),
        ('{"a": 1, "b": 2, "c": 3}', IDS, "Name the texts' one `text`"),
        (f"{LINES}7\tagain\n", IDS, "line 5: the id '7' comes again"),
        ("a\tone and more\n" * 4 + "no tab\n", IDS, "line 5"),
        (json_lines(FRAME) + "{", IDS, "line 5, column 2 .*JSON"),
        ("1\tone\n2\ttwo\n", Ids(2), "count from 1"),
        ("1\tone\n50\tfifty\n", Ids(2), "ids such as '50'"),
    ],
)
def test_faulty_texts(saved_as, content, ids, message):
    with pytest.raises(InputError, match=message):
        read_texts(saved_as("t.txt", content), ids, ids.texts())


def test_a_large_file_must_be_utf8(saved_as, monkeypatch):
    monkeypatch.setattr(decoding, "_LARGE_BYTES", 1)
    assert read_texts(saved_as("t.txt", LINES.encode("utf-8-sig")), IDS, list(TEXTS)) == TEXTS
    with pytest.raises(InputError, match=r"t\.txt as UTF-8 text"):
        read_texts(saved_as("t.txt", LINES.encode("utf-16")), IDS, [])


def test_a_guessed_encoding_gets_one_note_for_each_file(saved_as):
    texts = saved_as("texts.txt", "café noir\nthé vert\ncafé crème\nthé noir\n".encode("cp1252"))
    ids = saved_as("ids.txt", "à\né\nî\nô\n".encode("cp1252"))
    vectors = np.random.default_rng(0).normal(size=(4, 3))
    for result in (
        rw.compare(vectors, texts=texts, k=2),
        rw.compare(vectors, texts=texts, bm25=True, hybrid=True, k=2),
        rw.search(vectors, texts=texts, hybrid=True),
        rw.compare(vectors, ids=ids, k=2),
        rw.compare(scores=[vectors.T, -vectors.T], ids=ids, k=2),
        rw.clusters(assignments=[0, 0, 1, 1], labels=list("aabb"), ids=ids),
    ):
        assert [note.code for note in result.notes].count("encoding") == 1


@pytest.mark.parametrize("columns", ["text", ["title", "text"]])
def test_texts_follow_a_shuffled_data_frame(columns):
    texts = pd.DataFrame({"title": "", "text": ["red apples", "green pears", "blue whales"]})
    shuffled = pd.DataFrame(np.eye(3)).iloc[[2, 0, 1]]
    asked = {"queries": np.eye(3)[:1], "query_texts": ["whale"]}
    result = rw.search(
        shuffled, texts=texts[columns], rerank=lambda pairs: [q in text for q, text in pairs], **asked
    )
    assert result.run["0"] == {"2": 1, "0": 0, "1": 0}


def test_all_prose_of_items_is_read():
    faq = {"question": ["Who purrs?", "Who barks?"], "answer": ["Cats", "Dogs"]}
    assert read_corpus(faq).texts == ["Who purrs? Cats", "Who barks? Dogs"]
    assert read_corpus(faq).remarks == ("read from `question` and `answer`",)
    assert read_corpus(faq, column="answer").texts == faq["answer"]
    assert read_corpus(faq, role="queries").texts == faq["question"]
    sentences = ["it is all about cats", "it is all about dogs"]
    facts = dict.fromkeys(["parent", "file_title", "category", "query"], sentences)
    facts |= {"origin": [f"{one}.pdf" for one in sentences], "footer": sentences[:1] * 2}
    corpus = read_corpus({"text": ["a", "b"], "details": sentences} | facts)
    assert corpus.texts == ["a it is all about cats", "b it is all about dogs"]


@pytest.mark.parametrize(
    "content", ["query_id\nq1\nq2\n", "query_id,doc_id\nq1,a\nq2,b\n", "id,label\nq1,a\nq2,b\n", "q1\nq2\n"]
)
def test_queries_without_texts_are_refused(saved_as, content):
    with pytest.raises(InputError, match="no column of texts"):
        read_corpus(saved_as("q.csv", content), role="queries")


@pytest.mark.parametrize("name", ["t.tsv", "t.txt"])
@pytest.mark.parametrize("titles", ["My texts\t\nMade in 2024\t\n\t\n", "My texts\n\n", "Corpus\t\n"])
def test_titles_above_texts_without_a_header(saved_as, name, titles):
    corpus = read_corpus(saved_as(name, f"{titles}d1\t\nd2\tone two\nd3\tthree four\nd4\tfive six\n"))
    assert (corpus.ids.texts(), corpus.texts[:2]) == (["d1", "d2", "d3", "d4"], ["", "one two"])
