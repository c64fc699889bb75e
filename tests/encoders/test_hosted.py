"""Vectors from a server: batches, the cache, long texts and the limit on tokens."""

import base64
import json
import threading
from itertools import count

import numpy as np
import pytest

import rankwise as rw
from rankwise.encoders.embedding import open_encoders
from rankwise.encoders.hosted import KNOWN_TEXT
from rankwise.options import ModelOptions
from tests.encoders.server import error, hashed

TEXTS = [f"text {number:03} of {number % 7} end" for number in range(400)]
VECTORS = np.array([hashed(text) for text in TEXTS])


def sent(server):
    return sorted(text for text in server.texts if text != KNOWN_TEXT)


def encoder_of(server, **options):
    return open_encoders(ModelOptions(server.model, **options), None)["tiny"]


def test_each_text_is_sent_once_and_a_second_run_sends_the_known_text(server):
    first = rw.embed([*TEXTS, TEXTS[0], ""], server.model)
    np.testing.assert_array_equal(first.vectors[:401], [*VECTORS, VECTORS[0]])
    assert (first.model, first.n_computed, sent(server)) == ("tiny", 401, [".", *TEXTS])
    assert {(path, body["model"], body["encoding_format"]) for path, _, body in server.requests} == {
        ("/v1/embeddings", "tiny", "float")
    }
    server.requests.clear()
    run = rw.search(TEXTS, queries=TEXTS[:2], model=server.model, k=1).run
    assert server.texts == [KNOWN_TEXT] and "1" in run["1"]


def test_a_few_requests_are_under_way_at_once(server):
    together = threading.Barrier(4, timeout=10)
    server.fault = lambda texts: len(texts) > 1 and together.wait() and None
    np.testing.assert_array_equal(rw.embed(TEXTS[:250], server.model).vectors, VECTORS[:250])
    assert not together.broken


def test_base64_is_read(server):
    def encoded(texts):
        vectors = (base64.b64encode(hashed(text).astype("<f4").tobytes()).decode() for text in texts)
        return 200, {"data": [{"embedding": vector} for vector in vectors]}, {}

    server.fault = encoded
    np.testing.assert_array_equal(rw.embed(TEXTS, server.model).vectors, VECTORS)


@pytest.mark.parametrize("most", [1, 10])
def test_batches_shrink_to_what_the_server_takes(most, server):
    server.fault = lambda texts: len(texts) > most and error(413, "Batch size is above the maximum")
    result = rw.embed(TEXTS[:24], server.model)
    np.testing.assert_array_equal(result.vectors, VECTORS[:24])
    assert not result.notes


def test_every_command_takes_a_hosted_model_with_its_known_prompts(server):
    model = server.model.replace("tiny", "nomic-embed-text:latest")
    asked = {"model": model, "queries": ["text 001"], "max_tokens": 10_000, "key": []}
    assert rw.compare(TEXTS, bm25=True, **asked).measures == ["nomic-embed-text:latest", "bm25"]
    assert rw.evaluate(TEXTS, qrels={"0": {"1": 1}}, metrics="r@400", **asked).metrics["r@400"].mean[0] == 1
    assert rw.compress(TEXTS, engine="pgvector", **asked).forms
    assert sent(server) == [*(f"search_document: {text}" for text in TEXTS), "search_query: text 001"]


def test_a_failed_job_keeps_every_vector_that_came(server):
    server.fault = lambda texts: TEXTS[200] in texts and error(402, "Pay first")
    with pytest.raises(rw.InputError, match="Pay first"):
        rw.embed(TEXTS, server.model)
    paid = {
        text for _, _, body in server.requests if TEXTS[200] not in body["input"] for text in body["input"]
    }
    server.fault = lambda texts: None
    server.requests.clear()
    np.testing.assert_array_equal(rw.embed(TEXTS, server.model).vectors, VECTORS)
    assert len(paid) > 150 and sent(server) == sorted(set(TEXTS) - paid)


@pytest.mark.parametrize(
    ("other", "word"),
    [(lambda text: hashed(text, 32), "32 dimensions"), (lambda text: -hashed(text), "another")],
)
def test_another_model_behind_the_name_is_refused_and_spoils_nothing(other, word, server):
    def swap(texts):
        if TEXTS[200] in texts:
            return 200, {"data": [{"embedding": other(text).tolist()} for text in texts]}, {}
        return None

    server.fault = swap
    with pytest.raises(rw.InputError, match=f"has changed.*{word}"):
        rw.embed(TEXTS, server.model)
    server.fault = lambda texts: None
    np.testing.assert_array_equal(rw.embed(TEXTS, server.model).vectors, VECTORS)
    server.embed = other
    with pytest.raises(rw.InputError, match=f"has changed.*{word}"):
        rw.embed(TEXTS, server.model)


def test_max_tokens_counts_what_the_cache_lacks_over_models_and_roles(server):
    texts = [f"{number:040}" for number in range(15)]  # 10 tokens each.
    asked = {"queries": texts[9:], "model": [server.model, f"{server.model}2"]}
    with pytest.raises(rw.InputError, match=r"about 300 tokens.*299"):
        rw.compare(texts[:10], max_tokens=299, **asked)
    with pytest.raises(rw.InputError, match="about 150 tokens"):
        rw.embed(texts, server.model, max_tokens=149)
    with pytest.raises(rw.InputError, match="about 1,000 tokens"):
        encoder_of(server, max_tokens=999).unread_share(["the " * 1000])
    assert not server.requests
    rw.embed(texts, server.model)
    assert rw.compare(texts[:10], max_tokens=150, **asked).measures == ["tiny", "tiny2"]


@pytest.mark.parametrize("limit", [256, 512, 2048])
@pytest.mark.parametrize("status", [None, 400, 500])
def test_the_limit_of_a_server_that_cuts_or_refuses_is_probed_once(limit, status, server):
    server.embed = lambda text: hashed(" ".join(text.split()[:limit]))
    refusal = status and error(status, "The input is too large to process")
    server.fault = lambda texts: any(len(text.split()) > limit for text in texts) and refusal
    texts = ["one " * 4 * limit, "two " * 4 * limit]
    tokens = encoder_of(server).count_tokens(texts)
    assert (tokens.n_read, tokens.unread_share) == (2 * limit, 0.75)
    first = rw.embed([*texts, "short"], server.model)
    assert first.vectors.sum(axis=1).tolist() == [limit, limit, 1]
    assert [note.code for note in first.notes] == ["cut_texts"]
    server.requests.clear()
    assert encoder_of(server).unread_share(texts) == 0.75
    assert rw.embed([*texts, "short"], server.model).notes == first.notes
    assert server.texts == [KNOWN_TEXT]


def test_a_server_is_probed_only_as_far_as_the_texts_reach(server):
    assert encoder_of(server).unread_share(TEXTS) == 0 and not server.requests
    assert encoder_of(server).unread_share(["one " * 900]) == 0
    assert 900 < max(len(text.split()) for text in server.texts) < 1024


def test_hosted_minilm_gives_the_local_verdict_under_rate_limits_and_a_restart(server, reference_data):
    folder = reference_data / "cranfield"
    stored = {}
    texts = {}
    for name in ("docs", "queries"):
        records = list(map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines()))
        texts[name] = {str(record["id"]): record["text"] for record in records}
        stored |= zip(
            (text or "." for text in texts[name].values()), np.load(folder / f"{name}.npy"), strict=True
        )
    server.embed = lambda text: stored[text] if text in stored else hashed(text, 384)
    numbers = count()

    def fault(texts):
        if (number := next(numbers)) == 40:
            server.stop()
            threading.Timer(0.3, server.start).start()
        return number % 5 == 0 and error(429, "Slow down")

    server.fault = fault
    asked = {"queries": texts["queries"], "qrels": folder / "qrels.txt", "bm25": True, "hybrid": True}
    hosted = rw.evaluate(texts["docs"], model=server.model, **asked)
    local = rw.evaluate(texts["docs"], model={"tiny": lambda some: [stored[t or "."] for t in some]}, **asked)
    assert next(numbers) > 50
    assert hosted.metrics["ndcg@10"].mean == pytest.approx([0.374, 0.360, 0.406], abs=0.002)
    assert hosted.to_dict()["differences"] == local.to_dict()["differences"]
    assert hosted.recommendation.measure == local.recommendation.measure == "hybrid(tiny)"
