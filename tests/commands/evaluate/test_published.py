import re

import numpy as np
import pytest

import rankwise as rw

SHARED = re.compile(r"map|bpref|Rprec|recip_rank|ndcg|(P|recall|ndcg_cut|map_cut|success)_\d+")


@pytest.mark.parametrize(
    ("expected", "qrels", "run", "min_grade"),
    [
        ("out.test.aq", "qrels.test", "results.test", 1),
        ("out.test.aq", "qrels.test.with-comments", "results.test", 1),
        ("out.test.aqc", "qrels.test", "results.trunc", 1),
        ("out.test.aql", "qrels.rel_level", "results.test", 2),
        ("out.comment.test", "qrels.comment.test", "results.comment.test.gz", 1),
    ],
)
def test_nists_expected_outputs(reference_data, expected, qrels, run, min_grade):
    folder = reference_data / "trec_eval"
    rows = [line.split() for line in (folder / expected).read_text().splitlines()]
    rows = [row for row in rows if SHARED.fullmatch(row[0])]
    names = list(dict.fromkeys(name for name, _, _ in rows))
    result = rw.evaluate(runs=folder / run, qrels=folder / qrels, metrics=names, min_grade=min_grade)
    ours = {
        (name, query): value
        for name, values in zip(names, result.per_query.values(), strict=True)
        for query, value in zip([*result.query_ids, "all"], [*values[:, 0], values.mean()], strict=True)
    }
    assert len(rows) >= 12
    assert [(name, query, f"{ours[name, query]:.4f}") for name, query, _ in rows] == list(map(tuple, rows))


@pytest.fixture
def cranfield(reference_data):
    folder = reference_data / "cranfield"
    files = {
        "queries": "queries.npy",
        "ids": "doc_ids.txt",
        "query_ids": "query_ids.txt",
        "qrels": "qrels.txt",
    }
    given = {name: folder / file for name, file in files.items()}
    return lambda **options: rw.evaluate(**{"data": folder / "docs.npy", **given, **options})


def test_cranfield_recommends_cosine(cranfield):
    result = cranfield(measures=["cosine", "l2", "l1", "dot"], metrics=["ndcg@10", "ap"], ties="trec")
    np.testing.assert_allclose(result.metrics["ap"].mean, [0.3231, 0.3066, 0.2981, 0.2023], atol=5e-5)
    np.testing.assert_allclose(result.metrics["ndcg@10"].mean, [0.3736, 0.3588, 0.3515, 0.2221], atol=5e-5)
    assert (result.verdicts[3].agreement, result.verdicts[3].quality) == ("different", "worse")
    assert result.recommendation.measure == "cosine"


def test_cranfield_compressed(cranfield):
    measures = ["cosine@int8", "cosine@dims(192)", "hamming@binary", "hamming@binary@rescore(40)"]
    means = cranfield(measures=measures, ties="trec").metrics["ndcg@10"].mean
    np.testing.assert_allclose(means, [0.3741, 0.3639, 0.3059, 0.3714], atol=5e-5)
    assert cranfield(measures="hamming@binary").metrics["ndcg@10"].mean == pytest.approx([0.3035], abs=5e-5)


def test_cranfield_shows_int8_safe_within_the_compression_preset(cranfield):
    result = cranfield(preset="compression")
    int8, rescored = (result.measures.index(name) for name in ("cosine@int8", "hamming@binary@rescore(40)"))
    assert (result.recommendation.measure, result.recommendation.promising) == (
        "cosine@int8",
        result.measures[rescored],
    )
    assert [result.differences[at].bound for at in (int8, rescored)] == pytest.approx(
        [-0.0089, -0.0158], abs=0.001
    )
    assert [result.verdicts[at].degree_bound for at in (int8, rescored)] == pytest.approx(
        [0.974, 0.921], abs=0.002
    )


def test_an_undecided_candidate_does_not_win(cranfield, reference_data):
    queries = np.load(reference_data / "cranfield" / "queries.npy")[50:100]
    names = (reference_data / "cranfield" / "query_ids.txt").read_text().split()[50:100]
    result = cranfield(measures=["cosine", "cosine@dims(192)"], queries=queries, query_ids=names)
    assert (result.recommendation.measure, result.recommendation.promising) == ("cosine", "cosine@dims(192)")


def test_the_winner_is_held_against_all_and_not_only_the_first(cranfield, reference_data):
    folder = reference_data / "cranfield"
    names = {
        "queries": folder / "queries.npy",
        "ids": folder / "doc_ids.txt",
        "query_ids": folder / "query_ids.txt",
    }
    runs = {
        spec: rw.search(folder / "docs.npy", spec, **names).run
        for spec in ("dot", "l1", "l2", "cosine", "cosine@int8")
    }
    choices = [
        rw.evaluate(runs=each, qrels=folder / "qrels.txt").recommendation
        for each in (runs, dict(reversed(runs.items())))
    ]
    assert choices[0].contenders == choices[1].contenders == ("cosine@int8", "cosine")
    assert choices[0].measure == choices[1].measure == "cosine@int8"


@pytest.mark.parametrize("lacking", [["ids"], ["query_ids"], ["ids", "query_ids"]])
def test_ids_that_are_off_by_one_void_the_advice(cranfield, lacking):
    result = cranfield(preset="compression", **dict.fromkeys(lacking))
    assert result.summary.startswith("The ids probably do not match")
    assert result.recommendation.measure is None


def test_rescoring_is_by_the_measure_itself(cranfield):
    result = cranfield(measures="dot@int8@rescore(40)", qrels=None, truth="dot", metrics="r@10")
    assert result.metrics["r@10"].mean == [1]


def test_cranfields_runs_win_nothing_by_their_place_or_by_one_sided_judgments(reference_data):
    folder = reference_data / "cranfield"
    names = {name: folder / file for name, file in {"queries": "queries.npy", "ids": "doc_ids.txt"}.items()}
    runs = {
        spec: rw.search(folder / "docs.npy", spec, query_ids=folder / "query_ids.txt", **names).run
        for spec in ("dot", "cosine", "hamming@binary")
    }
    lines = map(str.split, (folder / "qrels.txt").read_text().splitlines())
    grades = {(query, item): int(grade) for query, _, item, grade in lines}
    pooled = {
        query: {item: max(0, grades.get((query, item), 0)) for item in list(found)[:4]}
        for query, found in runs["hamming@binary"].items()
    }
    for step in (1, -1):
        unjudged = rw.compare(runs={name: runs[name] for name in ("dot", "cosine")[::step]})
        assert unjudged.recommendation.measure is None
        result = rw.evaluate(
            runs={name: runs[name] for name in ("hamming@binary", "cosine")[::step]}, qrels=pooled
        )
        assert (result.recommendation.measure, result.notes[0].code) == (None, "uneven_judgments")
        assert result.verdicts[1].quality == "undecided"
