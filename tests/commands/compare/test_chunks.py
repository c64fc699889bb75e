"""Chunks, parents and evidence, against a slow reference that searches the chunks by hand."""

import json
import zlib

import numpy as np
import pandas as pd
import pytest
from semantic_text_splitter import TextSplitter

import rankwise as rw

WORDS = [f"w{number}" for number in range(12)]


def counts(texts):
    """A model with few distinct scores, so that ties are everywhere."""
    vectors = np.zeros((len(texts), 6))
    for row, text in enumerate(texts):
        for word in text.split():
            vectors[row, zlib.crc32(word.encode()) % 6] += 1
    return vectors


def world(seed, n_documents=6, n_words=120):
    """Documents, and a golden set whose passages have offsets."""
    rng = np.random.default_rng(seed)
    documents = {
        f"d{at}.md": " ".join(rng.choice(WORDS, rng.integers(5, n_words))) for at in range(n_documents)
    }
    rows = []
    for number in range(15):
        question = " ".join([*rng.choice(WORDS, 3), f"q{number}"])
        for name in rng.choice(list(documents), rng.integers(1, 4)):
            start = int(rng.integers(len(documents[name]) - 5))
            end = min(start + int(rng.integers(4, 60)), len(documents[name]))
            rows.append({"question": question, "document": str(name), "start": start, "end": end})
    return documents, pd.DataFrame(rows)


def ranked_chunks(documents, question, size, overlap):
    """(score, document, start, end), best first, and earlier chunks first within a tie."""
    chunks = [
        (float(counts([text])[0] @ counts([question])[0]), name, start, start + len(text))
        for name, whole in documents.items()
        for start, text in (
            TextSplitter(size, overlap=overlap).chunk_indices(whole) if size else [(0, whole)]
        )
    ]
    return sorted(chunks, key=lambda chunk: -chunk[0])


def evidence_at(budget, chunks, passages):
    retrieved = [(name, at) for _, name, start, end in chunks for at in range(start, end)][:budget]
    evidence = {(row.document, at) for row in passages.itertuples() for at in range(row.start, row.end)}
    return len(evidence & set(retrieved)) / len(evidence)


@pytest.mark.parametrize("seed", range(4))
def test_evidence_equals_a_count_of_characters(seed):
    documents, golden = world(seed)
    metrics = ["evidence@150", "evidence@7", "evidence@9999"]
    result = rw.evaluate(
        documents, "dot", model=counts, qrels=golden, chunk=[20, "50:20", "none"], metrics=metrics
    )
    assert list(result.measures) == ["counts@chunk(20)", "counts@chunk(50,20)", "counts"]
    for metric in metrics:
        expected = [
            [
                evidence_at(int(metric[9:]), ranked_chunks(documents, question, *cut), passages)
                for cut in ((20, 0), (50, 20), (0, 0))
            ]
            for question, passages in golden.groupby("question", sort=False)
        ]
        assert result.per_query[metric] == pytest.approx(np.array(expected))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("k", [1, 3, "all"])
def test_a_document_ranks_once_where_its_best_chunk_does(seed, k, monkeypatch):
    monkeypatch.setattr("rankwise.systems.documents._FIRST_DEPTH", 1)
    documents, golden = world(seed, n_documents=9)
    questions = list(golden.question.unique())
    chunks = rw.embed(documents, counts, chunk=20)
    run = rw.search(chunks.vectors, "dot", ids=chunks.ids, queries=counts(questions), parents="#", k=k).run
    for question, results in zip(questions, run.values(), strict=True):
        best = {name: score for score, name, *_ in reversed(ranked_chunks(documents, question, 20, 0))}
        least = sorted(best.values())[0 if k == "all" else -k]
        assert results == {name: score for name, score in best.items() if score >= least}


def test_a_hybrid_fills_its_documents_though_one_holds_all_the_best_chunks():
    documents = {"long": "apple " * 3000, **{f"d{at}": f"apple pear plum w{at}" for at in range(12)}}
    qrels = {"0": dict.fromkeys(documents, 1)}
    result = rw.evaluate(
        documents, queries=["apple"], qrels=qrels, model=counts, hybrid=True, chunk=25, metrics="p@10"
    )
    assert result.metrics["p@10"].mean.tolist() == [1, 1]


def test_a_hybrid_search_gives_as_many_results_as_are_asked():
    documents = {f"d{at}": f"apple w{at}" for at in range(700)}
    assert (
        len(rw.search(documents, queries=["apple"], model=counts, hybrid=True, k=500, cut_ties=True).run["0"])
        == 500
    )


def test_chunk_ids_hold_offsets_into_the_file(tmp_path):
    text = "\n\n  Größe 你好. " + "One more sentence. " * 9
    for name in ("a.md", "b.md"):
        (tmp_path / name).write_text(text, encoding="utf-8")
    seen = []
    ids = rw.embed(tmp_path, lambda texts: seen.extend(texts) or counts(texts), chunk="40:20").ids
    assert [text[slice(*map(int, each.split("#")[1].split("-")))] for each in ids] == seen
    assert set(rw.search(tmp_path, queries=["sentence"], bm25=True, chunk="40:20", k="all").run["0"]) <= set(
        ids
    )


RUN = {"q": {"a#0": 3.0, "a#1": 2.0, "b#0": 1.0}}


@pytest.mark.parametrize(
    "parents",
    ["#", {"a#0": "a", "a#1": "a", "b#0": "b"}, "a#0,a\na#1,a\nb#0,b", "doc\tchunk\na\ta#0\na\ta#1\nb\tb#0"],
)
def test_a_run_of_chunks_is_graded_by_their_documents(parents, tmp_path):
    if "\n" in parents:
        (tmp_path / "parents.csv").write_text(parents)
        parents = tmp_path / "parents.csv"
    result = rw.evaluate(runs=[RUN], qrels={"q": {"b": 1}}, parents=parents, metrics="rr")
    assert result.metrics["rr"].mean.tolist() == [0.5]


@pytest.mark.parametrize("parents", [None, "@"])
def test_chunks_without_their_parents_name_the_option(parents):
    with pytest.raises(rw.InputError, match="parents"):
        rw.evaluate(runs=[RUN], qrels={"q": {"b": 1}}, parents=parents)


def test_own_chunks_and_their_runs_score_as_chunks_that_are_cut_here():
    documents, golden = world(0)
    options = {"qrels": golden, "metrics": ["evidence@150", "ndcg@3"], "ties": "mean"}
    expected = rw.evaluate(documents, "dot", model=counts, chunk="50:20", **options).per_query
    ids = rw.embed(documents, counts, chunk="50:20").ids
    names = [each.split("#")[0] for each in ids]
    texts = [
        documents[name][slice(*map(int, each.split("#")[1].split("-")))]
        for name, each in zip(names, ids, strict=True)
    ]
    table = pd.DataFrame({"id": ids, "text": texts, "source": names})
    for parents in ("#", "source"):
        own = rw.evaluate(table, "dot", model=counts, parents=parents, **options).per_query
        assert all(own[name] == pytest.approx(expected[name]) for name in expected)
    run = rw.search(
        documents, "dot", model=counts, chunk="50:20", queries=list(golden.question.unique()), k="all"
    ).run
    # A run's ties have no order, so these scores spell out that of the rows.
    untied = {query: {item: -rank for rank, item in enumerate(items)} for query, items in run.items()}
    for data in (None, documents):
        assert rw.evaluate(data, runs=[run], parents="#", **options).per_query["ndcg@3"] == pytest.approx(
            expected["ndcg@3"]
        )
        assert rw.evaluate(data, runs=[untied], parents="#", **options).per_query[
            "evidence@150"
        ] == pytest.approx(expected["evidence@150"])


FRUIT = {
    "notes/apples.md": "Apples are red.\nThey  keep all winter. Nothing else is said here at all.",
    "notes/pears.md": "Pears are green. Some more words follow. They keep all winter.",
    "old/pears.md": "An older page on quinces.",
    "scan.pdf": "",
}


def graded(rows, **options):
    return rw.evaluate(FRUIT, bm25=True, qrels=pd.DataFrame(rows), chunk=25, **options)


def test_evidence_is_found_by_its_text_in_any_of_its_places():
    rows = [
        {"question": "keep in winter?", "evidence": "They keep\nall winter."},
        {"question": "are apples red?", "evidence": "This stands nowhere."},
        {"question": "are apples red?", "evidence": "Apples are red."},
        {"question": "what of plums?", "evidence": "Nor does this."},
    ]
    result = graded(rows, metrics="evidence@25")
    assert result.per_query["evidence@25"][:, 0].tolist() == [1, 1]
    assert "2 of the 4" in {note.code: note.message for note in result.notes}["evidence_not_found"]
    assert next(iter(graded(rows).metrics)) == "evidence@4000"


def test_offsets_that_miss_their_passage_give_way_to_its_text():
    rows = [
        {
            "question": "apples red",
            "document": "apples",
            "start": 30,
            "end": 45,
            "evidence": "Apples are red.",
        }
    ]
    result = graded(rows, metrics="evidence@15")
    assert result.metrics["evidence@15"].mean.tolist() == [1]
    assert "misplaced_evidence" in {note.code for note in result.notes}


def test_text_that_own_chunks_share_is_evidence_once():
    chunks = {
        "a#0": "The first part and then the shared middle part",
        "a#1": "the shared middle part and the end",
        "b#0": "Another page.",
    }
    golden = pd.DataFrame(
        [{"question": "middle end", "evidence": "and then the shared middle part and the end"}]
    )
    result = rw.evaluate(chunks, bm25=True, parents="#", qrels=golden, metrics=["evidence@34", "evidence@99"])
    assert [each.mean[0] for each in result.metrics.values()] == pytest.approx([34 / 43, 1])


@pytest.mark.parametrize(
    "name", ["notes/apples.md", "apples.md", "Apples", "C:\\docs\\notes\\apples.md", "./notes/apples"]
)
def test_a_document_is_named_by_its_path_name_or_stem(name):
    assert graded([{"question": "red apples", "document": name}]).metrics["rr@10"].mean.tolist() == [1]


def test_an_ambiguous_name_is_an_error():
    with pytest.raises(rw.InputError, match=r"notes/pears\.md and old/pears\.md"):
        graded([{"question": "green pears", "document": "pears"}])


def test_questions_that_only_a_scan_answers_are_counted():
    result = graded(
        [{"question": "red apples", "document": "apples"}, {"question": "the price", "document": "scan"}]
    )
    assert "1 query" in {note.code: note.message for note in result.notes}["unanswerable_queries"]


def test_chunkings_are_compared_by_the_bytes_of_the_whole_index(tmp_path):
    documents, golden = world(1)
    result = rw.compare(documents, model=counts, qrels=golden, chunk=[20, 200], metrics="evidence@150")
    n_chunks = [len(rw.embed(documents, counts, chunk=size).ids) for size in (20, 200)]
    assert [each.total_bytes for each in result.verdicts] == [24 * n for n in n_chunks]
    assert result.candidates[1].cost.is_below(result.candidates[0].cost)
    result.to_html(tmp_path / "report.html")
    assert "<mark>w" in (tmp_path / "report.html").read_text()
    assert "chunk_size.svg" in [path.name for path in result.save_figures(tmp_path / "figures")]


def test_a_required_metric_leaves_evidence_first(cli, tmp_path):
    documents = {f"d{at}.md": " ".join(f"w{at}x{n}" for n in range(2000)) for at in range(4)}
    golden = pd.DataFrame(
        {"question": f"w{at}x{n}", "evidence": f"w{at}x{n}"} for at in range(4) for n in (1500, 1700)
    )
    (folder := tmp_path / "docs").mkdir()
    for name, text in documents.items():
        (folder / name).write_text(text)
    golden.to_csv(file := tmp_path / "golden.csv", index=False)
    outcome = cli(
        "evaluate",
        folder,
        "--qrels",
        file,
        "--bm25",
        "--chunk",
        "99",
        "--require",
        "rr>0",
        "--json",
    )
    assert next(iter(json.loads(outcome.out)["metrics"])) == "evidence@4000"


def test_documents_that_stand_in_for_queries_do_not_find_themselves():
    documents, _ = world(3)
    result = rw.compare(documents, ["dot", "cosine"], model=counts, chunk=30)
    assert result.to_dict()["n_queries"] == len(documents)
    assert result.agreement.lengths.tolist() == [len(documents) - 1] * 2


def test_compress_grades_chunks_by_their_documents():
    documents, golden = world(0, n_words=600)
    result = rw.compress(
        documents, model=counts, chunk=30, queries=list(golden.question.unique()), engine="pgvector"
    )
    assert result.n_items == len(rw.embed(documents, counts, chunk=30).ids)
    planted = {name: f"{text} " + f"only{at} " * 5 for at, (name, text) in enumerate(documents.items())}
    rows = [{"question": f"only{at} " * 5, "document": name} for at, name in enumerate(documents)]
    result = rw.compress(
        planted,
        model=lambda texts: [[text.count(f"only{at}") for at in range(6)] + [1] for text in texts],
        chunk=30,
        qrels=pd.DataFrame(rows),
        engine="pgvector",
        k=1,
    )
    assert result.quality.exact == 1


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"chunk": "10:10"}, "overlap"),
        ({"chunk": 0}, "characters"),
        ({"chunk": "1e3"}, "characters"),
        ({"chunk": 20, "truth": "cosine", "qrels": None}, "embed"),
        (
            {"chunk": 20, "metrics": "evidence@10", "qrels": {"0": {"d0.md": 1}}, "queries": ["w1"]},
            "golden set",
        ),
        ({"data": np.eye(4), "model": None}, "vectors"),
        ({"data": np.eye(4), "model": None, "chunk": 20}, "texts"),
    ],
)
def test_what_cannot_work_is_refused(options, word):
    documents, golden = world(0)
    with pytest.raises(rw.InputError, match=word):
        rw.evaluate(**{"data": documents, "model": counts, "qrels": golden, **options})


def test_bm25_finds_the_published_evidence_in_long_documents(reference_data):
    folder = reference_data / "long_documents"
    result = rw.evaluate(folder / "docs", qrels=folder / "questions.csv", bm25=True, chunk=[400, 1000, 4000])
    assert result.metrics["evidence@4000"].mean.tolist() == pytest.approx([0.848, 0.860, 0.746], abs=0.01)


def test_texts_that_a_model_would_mostly_miss_are_chunked_unasked():
    pytest.importorskip("sentence_transformers")
    filler = "The committee met again and approved the minutes of its last meeting. " * 45
    documents = {
        "whales": f"{filler}\n\nHumpback whales sing long songs.",
        "bread": f"{filler}\n\nSourdough needs flour and time.",
    }
    options = {"model": "all-MiniLM-L6-v2", "queries": ["how do whales sing?", "baking bread"]}
    qrels = {"0": {"whales": 1}, "1": {"bread": 1}}
    result = rw.evaluate(documents, qrels=qrels, bm25=True, metrics="p@1", baseline="bm25", **options)
    assert list(result.measures) == ["all-MiniLM-L6-v2@chunk(1000)", "bm25@chunk(1000)"]
    assert result.metrics["p@1"].mean[0] == 1
    assert "chunks of 1,000" in result.summary
    assert [next(iter(each)) for each in rw.search(documents, **options).run.values()] == ["whales", "bread"]
    assert (
        rw.evaluate(documents, qrels=qrels, metrics="p@1", chunk="none", **options).metrics["p@1"].mean[0]
        == 0.5
    )
    assert rw.embed(documents, options["model"]).ids == list(documents)


def test_one_document_is_graded_by_its_evidence_and_has_no_agreement(tmp_path):
    documents, golden = world(1, n_documents=1, n_words=400)
    options = {"model": counts, "measures": "dot", "chunk": [30, 90]}
    result = rw.compare(documents, qrels=golden, metrics="evidence@60", **options)
    expected = [
        np.mean(
            [
                evidence_at(60, ranked_chunks(documents, question, size, 0), passages)
                for question, passages in golden.groupby("question")
            ]
        )
        for size in (30, 90)
    ]
    assert result.evaluation.metrics["evidence@60"].mean == pytest.approx(expected)
    assert result.verdicts[1].agreement is None
    result.to_html(tmp_path / "report.html")
    assert "one document" in (tmp_path / "report.html").read_text()
    with pytest.raises(rw.InputError, match="golden set with evidence"):
        rw.compare(documents, queries=["w1", "w2"], **options)
    with pytest.raises(rw.InputError, match="chunk"):
        rw.compare(documents, qrels=golden, model=counts)


def test_the_same_documents_excuse_no_rival_that_finds_other_passages():
    documents, golden = world(1, n_documents=1, n_words=400)
    documents["other.md"] = "unrelated words"
    result = rw.compare(documents, qrels=golden, bm25=True, chunk=[80, 90], metrics="evidence@200")
    assert result.degrees()[0, 1] == 1
    assert result.verdicts[1].quality == "undecided"
    assert not result.recommendation.shown


def test_evidence_is_found_though_a_line_break_took_its_hyphen():
    documents = {"a": "Well-known facts first. The middleclass family pays.", "b": "Nothing."}
    golden = [{"question": "family", "evidence": "The middle-class family"}]
    result = rw.evaluate(documents, qrels=golden, bm25=True, metrics=["evidence@35", "evidence@46"])
    assert [each.mean[0] for each in result.metrics.values()] == [11 / 22, 1]
