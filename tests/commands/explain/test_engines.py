import faiss
import numpy as np
import pytest

import rankwise as rw
from rankwise.measures.catalogue import ROWS
from rankwise.measures.measure import parse_measure
from rankwise.theory.offers import advise
from tests.commands.explain.samples import random_data

POWERS = {"": 1, "²": 2, "^p": 3}


def engine_advice(spec):
    return advise(parse_measure(spec))


@pytest.mark.parametrize("row", [row for row in ROWS if row.engines], ids=lambda row: row.name)
def test_faiss_returns_what_we_say(row):
    offer = engine_advice(row.name).engines["FAISS"]
    data = random_data(dim=16)["binary" if row.name in ("hamming", "jaccard") else "positive"].astype(
        np.float32
    )
    if "sum to 1" in offer["name"]:
        data /= data.sum(axis=1, keepdims=True)
    expected = rw.scores(row.name, data, data) ** POWERS[offer["returns"].removeprefix(row.name)]
    if "normalize_L2" in offer["name"]:
        faiss.normalize_L2(data)
    if offer["name"].startswith("IndexBinaryFlat"):
        index, data = faiss.IndexBinaryFlat(16), np.packbits(data.astype(bool), axis=1)
    else:
        index = faiss.IndexFlat(16, getattr(faiss, offer["name"].split()[0].rstrip(",")))
        index.metric_arg = 3
    index.add(data)
    returned, neighbours = index.search(data, 10)
    np.testing.assert_allclose(returned, np.take_along_axis(expected, neighbours, axis=1), atol=1e-5)


@pytest.mark.parametrize(
    ("spec", "through"),
    [
        ("gaussian", "l2"),
        ("angular", "cosine"),
        ("dice", "jaccard"),
        ("minkowski(p=1)", "l1"),
        ("poly", "dot"),
    ],
)
def test_advice_goes_through_an_equivalent_measure(spec, through):
    assert engine_advice(spec).through == through


@pytest.mark.parametrize("spec", ["chi2", "poly(degree=2)", "npoly", "mahalanobis", "correlation", len])
def test_no_advice_for_what_no_engine_offers(spec):
    advice = engine_advice(spec)
    assert (advice.sentence, advice.table, advice.engines) == ("", None, {})


def test_advice_names_the_steps():
    sentence = engine_advice("hamming@dims(64)@binary@rescore(40)").sentence
    assert "Apply @dims(64) and @binary" in sentence
    assert "40 results" in sentence and "by cosine" in sentence


@pytest.mark.parametrize(
    ("spec", "has_pgvector"), [("cosine@int8", False), ("cosine@float16", True), ('dot@faiss("SQ8")', False)]
)
def test_advice_names_only_engines_that_have_the_form(spec, has_pgvector):
    advice = engine_advice(spec)
    assert "FAISS" in advice.engines
    assert ("pgvector" in advice.engines) == ("pgvector" in advice.sentence) == has_pgvector
    assert [row[0] for row in advice.table.rows] == list(advice.engines)


@pytest.mark.parametrize("spec", ["hamming@binary", "hamming@bits"])
def test_weaviate_is_not_named_for_bits(spec):
    assert set(engine_advice("hamming").engines) - set(engine_advice(spec).engines) == {"Weaviate"}
