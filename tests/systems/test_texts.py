"""Texts as data, BM25, hybrids and reranking, with functions for models. None of it needs torch."""

import json
import sys
import zlib

import numpy as np
import pandas as pd
import pytest

import rankwise as rw
from tests.systems import text_reference

TEXTS = ['"Red" apples, ripe', "green pears and green apples", "café crème", "running shoes", "a blue whale"]
IDS = ["a", "b", "c", "d", "007"]
FRAME = pd.DataFrame({"id": IDS, "text": TEXTS})
RECORDS = FRAME.to_dict("records")
LINES = "".join(f"{key}\t{text}\n" for key, text in zip(IDS, TEXTS, strict=True))


def hashed(texts):
    return [np.bincount([zlib.crc32(w.encode()) % 16 for w in text.split()], minlength=16) for text in texts]


def shortest(pairs):
    return [-len(text) for _, text in pairs]


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def read_by_embed(source, **options):
    seen = []
    return rw.embed(source, lambda texts: seen.extend(texts) or hashed(texts), **options).ids, seen


FORMS = {
    "a.jsonl": lambda path: write_records(path, RECORDS),
    "a.json": lambda path: path.write_text(json.dumps(RECORDS)),
    "a.csv": lambda path: FRAME.to_csv(path, index=False),
    "indexed.csv": FRAME.to_csv,
    "excel.csv": lambda path: FRAME.to_csv(path, index=False, sep=";", encoding="utf-8-sig"),
    "bare.csv": lambda path: FRAME.to_csv(path, index=False, header=False),
    "a.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "a.parquet": FRAME.to_parquet,
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "bare.tsv": lambda path: path.write_text(LINES),
    "a.tsv": lambda path: path.write_text(f"id\ttext\n{LINES}", encoding="utf-16", newline="\r\n"),
    "pandas.tsv": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_file_gives_the_same_texts(name, tmp_path):
    FORMS[name](tmp_path / name)
    assert read_by_embed(tmp_path / name) == (IDS, TEXTS)
    with pytest.raises(rw.InputError, match=r"holds texts, not vectors\. Give model=NAME .* bm25=True"):
        rw.compare(tmp_path / name)


def test_texts_in_memory():
    by_id = dict(zip(IDS, TEXTS, strict=True))
    nested = {key: {"title": "", "text": text} for key, text in by_id.items()}
    for source in (FRAME, RECORDS, by_id, nested, pd.Series(by_id)):
        assert read_by_embed(source) == (IDS, TEXTS)
    for source in (TEXTS, np.array(TEXTS), FRAME["text"]):
        assert read_by_embed(source) == (list("01234"), TEXTS)
    with pytest.raises(rw.InputError, match="texts, not vectors"):
        rw.compare(TEXTS)


def test_lines_keep_their_numbers_and_an_empty_one_gets_a_note(tmp_path):
    (tmp_path / "a.txt").write_text("one, two\n\nthree; four\n\n")
    assert read_by_embed(tmp_path / "a.txt") == (list("012"), ["one, two", "", "three; four"])
    assert [note.code for note in rw.embed(tmp_path / "a.txt", hashed).notes] == ["empty_texts"]


def test_a_word_above_sentences_may_be_a_header(tmp_path):
    (path := tmp_path / "a.csv").write_text("review\nripe apples\ngreen pears\n")
    with pytest.raises(rw.InputError, match="line 1 may be a header"):
        read_by_embed(path)
    assert read_by_embed(path, column="review")[1] == ["ripe apples", "green pears"]
    assert read_by_embed(path, column="1")[1] == ["review", "ripe apples", "green pears"]


def test_titles_and_named_columns():
    table = {"title": ["Pears", "Plums"], "text": ["Pears are ripe", "Not yet"], "lead": ["x", "y"]}
    assert read_by_embed(table)[1] == ["Pears are ripe", "Plums Not yet"]
    assert read_by_embed(table, column="lead")[1] == ["x", "y"]
    with pytest.raises(rw.InputError, match="Name the one with the texts"):
        read_by_embed({"a": ["x y"], "b": ["y z"], "c": ["z"]})


@pytest.mark.parametrize("numbers", [{"year": range(2001, 2006)}, {"year": 2001, "price": 1.5}])
def test_a_few_numbers_beside_texts_are_vectors_only_when_named(numbers):
    table = FRAME.assign(**numbers)
    with pytest.raises(rw.InputError, match="bm25=True"):
        rw.search(table, measure="l2")
    named = rw.search(table, measure="l2", column=",".join(numbers))
    assert named.run == rw.search(table[list(numbers)], ids=IDS, measure="l2").run


def test_the_only_prose_beside_numbers_is_the_texts():
    assert read_by_embed({"review": TEXTS, "stars": [1, 2, 3, 4, 5]}) == (list("01234"), TEXTS)


def test_a_folder_of_files_has_labels_from_its_sub_folders(tmp_path):
    files = {
        "fruit/1.txt": "ripe apples",
        "fruit/2.md": "green\napples",
        "sea/1.txt": "whale",
        "sea/2.txt": "whales",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert read_by_embed(tmp_path) == (list(files), list(files.values()))
    assert rw.evaluate(tmp_path, bm25=True).metrics["ndcg@10"].mean.tolist() == [1]


def test_a_beir_folder_brings_its_judged_queries(cli, tmp_path):
    write_records(
        tmp_path / "corpus.jsonl",
        [{"_id": one["id"], "title": "", "text": one["text"], "metadata": {}} for one in RECORDS],
    )
    write_records(
        tmp_path / "queries.jsonl",
        [{"_id": f"q{n}", "text": text} for n, text in enumerate(["pear", "run", "whales"])],
    )
    (tmp_path / "qrels").mkdir()
    (tmp_path / "qrels" / "train.tsv").write_text("query-id\tcorpus-id\tscore\nq0\ta\t1\n")
    (tmp_path / "qrels" / "test.tsv").write_text("query-id\tcorpus-id\tscore\nq1\td\t1\nq2\t007\t1\n")
    result = rw.evaluate(tmp_path, bm25=True)
    assert (result.query_ids, result.metrics["ndcg@10"].mean.tolist()) == (("q1", "q2"), [1])
    assert [line.split()[:3] for line in cli("search", tmp_path, "--bm25").out.splitlines()] == [
        ["q1", "Q0", "d"],
        ["q2", "Q0", "007"],
    ]
    assert "holds texts" in cli("compare", tmp_path).err


def test_candidates_come_in_order_with_their_costs_and_the_report_shows_texts(tmp_path):
    asked = {"queries": ["green apples", "blue shoes"], "rerank": shortest, "rerank_depth": 3, "k": 3}
    result = rw.compare(FRAME, model=hashed, bm25=True, hybrid=True, **asked)
    stages = ["hashed", "bm25", "hybrid(hashed)"]
    assert result.measures == [*stages, *(f"rerank({name})" for name in stages)]
    model, words, both, reranked, *_ = result.verdicts
    assert (both.bytes, reranked.bytes) == (model.bytes + words.bytes, model.bytes)
    assert words.query_ms is None and both.query_ms == model.query_ms <= reranked.query_ms
    result.to_html(tmp_path / "report.html")
    assert "green pears and green apples" in (tmp_path / "report.html").read_text()


def test_a_search_gives_the_outermost_ranker():
    asked = {"queries": {"q": "green apples"}, "model": hashed}
    vectors, words = (
        rw.search(FRAME, **asked).run["q"],
        rw.search(FRAME, queries=asked["queries"], bm25=True).run["q"],
    )
    rows = [{IDS.index(key): score for key, score in run.items()} for run in (vectors, words)]
    fused = {IDS[row]: score for row, score in text_reference.fused(*rows).items()}
    assert rw.search(FRAME, hybrid=True, **asked).run["q"] == fused
    assert rw.search(FRAME, hybrid=True, rerank=shortest, rerank_depth=2, **asked).run["q"] == {
        "a": -18,
        "b": -28,
    }
    with pytest.raises(rw.InputError, match="Search once for each"):
        rw.search(FRAME, bm25=True, **asked)


def test_a_query_that_is_dropped_takes_no_rank_in_a_hybrid():
    drawn = rw.search(FRAME, model=hashed, hybrid=True).run
    assert rw.search(FRAME, queries=FRAME, model=hashed, hybrid=True, ignore_identical_ids=True).run == drawn


def test_compress_takes_a_model():
    texts = [" ".join(f"w{n}" for n in row) for row in np.random.default_rng(0).integers(0, 99, (120, 12))]
    ready, embedded = rw.compress(np.array(hashed(texts))), rw.compress(texts, model=hashed)
    assert embedded.to_dict()["forms"] == ready.to_dict()["forms"]


def test_languages():
    texts, queries = ["die Häuser", "das Auto", "cafe\u0301s"], ["Haus", "das", "cafés"]

    def found(language):
        run = rw.search(texts, queries=queries, bm25=True, language=language).run
        return [list(run.get(query, [])) for query in "012"]

    assert found("German") == [["0"], [], ["2"]]
    assert found("none") == [[], ["1"], ["2"]]


@pytest.mark.parametrize("suffix", [".npy", ".parquet"])
def test_written_vectors_search_as_the_model_does(suffix, tmp_path):
    written = rw.embed(FRAME, hashed, out=tmp_path / f"a{suffix}").files
    ids = written[1] if suffix == ".npy" else None
    assert rw.search(written[0], ids=ids).run == rw.search(FRAME, model=hashed).run


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.eye(3), {"model": hashed}, "embeds texts or images, but the items are vectors"),
        (np.eye(3), {"bm25": True}, "needs texts"),
        (np.eye(3), {"bm25": True, "texts": TEXTS[:3], "queries": np.eye(3)}, "queries' texts"),
        (np.eye(3), {"bm25": True, "texts": {"0": "a"}}, "lacks 2 ids"),
        (FRAME.assign(embedding="AAAAPwAAgD8="), {}, "column embedding is named like vectors.* bm25=True"),
        (FRAME.assign(x=0.5, z=[1, 2, np.nan, 4, 5]), {}, "row 2 .*column z is nan"),
        (FRAME.join(pd.DataFrame(np.eye(5, 9))), {"hybrid": True}, "beside vectors with texts="),
        (FRAME, {"hybrid": True}, "nothing to search the items with"),
        (FRAME, {"bm25": True, "measures": "l2"}, "Measures need vectors"),
        (FRAME, {"bm25": True, "language": "englsh"}, "Did you mean 'english'"),
        (FRAME, {"model": hashed, "queries": np.eye(3)}, "queries must be texts"),
        (FRAME, {"model": lambda texts: np.eye(2)}, "one vector for each"),
        (FRAME, {"model": hashed, "rerank": lambda pairs: [1]}, "one finite score for each"),
        (FRAME, {"model": hashed, "query_prompt": ["a", "b"]}, "for all models"),
        (["", " "], {"bm25": True}, "every text is empty"),
        (["the", "?"], {"bm25": True}, "finds no words"),
    ],
)
def test_misuse_gets_a_clear_message(data, options, message):
    with pytest.raises(rw.InputError, match=message):
        rw.compare(data, **options)


@pytest.mark.parametrize(
    ("module", "option"), [("bm25s", {"bm25": True}), ("huggingface_hub", {"model": "a/b"})]
)
def test_a_missing_extra_is_named(module, option, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(rw.InputError, match=r"rankwise\[(bm25|models)\]"):
        rw.search(FRAME, **option)


def test_on_cranfield_the_hybrid_beats_its_parts(reference_data):
    folder = reference_data / "cranfield"
    result = rw.evaluate(
        folder / "docs.npy",
        queries=folder / "queries.npy",
        ids=folder / "doc_ids.txt",
        query_ids=folder / "query_ids.txt",
        texts=folder / "docs.jsonl",
        query_texts=folder / "queries.jsonl",
        qrels=folder / "qrels.txt",
        bm25=True,
        hybrid=True,
    )
    assert result.metrics["ndcg@10"].mean == pytest.approx([0.374, 0.360, 0.406], abs=0.001)
    assert result.recommendation.measure == "hybrid(cosine)"
