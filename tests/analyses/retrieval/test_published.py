import re

import numpy as np
import pytest

import rankwise as rw

SHARED = re.compile(r"map|Rprec|recip_rank|ndcg|(P|recall|ndcg_cut|map_cut|success)_\d+")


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
    return lambda **options: rw.evaluate(
        folder / "docs.npy", **{k: folder / v for k, v in files.items()}, **options
    )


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
