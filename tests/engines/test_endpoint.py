import json
import re
import shutil
import time
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
import pytest

import rankwise as rw
from tests.engines.endpoint_checks import documents_and_queries, file_in_the_manual, plain_ndcg
from tests.engines.meilisearch import KEY, meilisearch
from tests.servers import json_server

QUERIES = {"q1": "red apples", "q2": "green pears"}
QRELS = {"q1": {"a": 1}, "q2": {"b": 1}}
HITS = {"hits": [{"id": "a"}, {"id": "b"}, {"id": "a"}, {"id": 7}]}
BODY = '[body]\nq = "{query}"\nsize = "{k}"'


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch, tmp_path):
    monkeypatch.setattr("rankwise.engines.endpoint._FIRST_WAIT", 0.001)
    monkeypatch.setenv("SEARCH_KEY", "s3cret/key")
    monkeypatch.chdir(tmp_path)


def described(url, rest=BODY, hits="hits[].id"):
    Path("live.toml").write_text(f'url = "{url}"\nhits = "{hits}"\n{rest}')
    return "live.toml"


def test_an_endpoint_is_graded_and_timed():
    with json_server(lambda request: HITS) as (address, requests):
        result = rw.evaluate(runs=described(address), queries=QUERIES, qrels=QRELS, metrics=["rr@10", "p@20"])
    assert result.metrics["rr@10"].mean.tolist() == [0.75]
    assert [request.body["size"] for request in requests] == [20, 20]
    assert result.verdicts[0].query_ms > 0


def test_saving_a_run_tells_of_queries_without_results():
    with json_server(lambda request: HITS if "red" in request.body["q"] else {"hits": []}) as (address, _):
        notes = {
            note.code: note.message for note in rw.search(runs=described(address), queries=QUERIES).notes
        }
        with pytest.raises(rw.InputError, match="index may be empty"):
            rw.search(runs=described(address), queries={"q2": QUERIES["q2"]})
    assert "q2" in notes["missing_queries"]


@pytest.mark.parametrize(
    "text", ['say "hi" \\ {k} {vector} ${SEARCH_KEY} {query}', "a&b=c#d %41+é\n你", "../..", ".."]
)
def test_a_query_stays_text(text):
    rest = '[body]\nk = "{k}"\nnested.list = ["<{query}> {k}", 5]'
    with json_server(lambda request: HITS) as (address, requests):
        rw.search(runs=described(address + "/find/{query}/x?q={query}&n={k}", rest), queries={"q": text}, k=3)
    (request,) = requests
    parts = urlsplit(request.path)
    assert [unquote(each) for each in parts.path.split("/")] == ["", "find", text, "x"]
    assert parse_qs(parts.query) == {"q": [text], "n": ["3"]}
    assert request.body == {"k": 3, "nested": {"list": [f"<{text}> 3", 5]}}


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((401, {"error": "s3cret/key is wrong"}, {}), "401"),
        ((503, b"down", {}), "503"),
        ((200, b"<html>", {}), "not JSON"),
        ({"error": {"reason": "oops"}}, "matches nothing.*error.reason"),
        ({"hits": [{"id": {"x": 1}}]}, "no list of ids"),
        ({"timed_out": True, **HITS}, "not complete"),
    ],
)
def test_a_failed_request_is_never_an_empty_list(cli, reply, words):
    Path("queries.json").write_text(json.dumps(QUERIES))
    rest = 'headers = { Authorization = "Bearer ${SEARCH_KEY}" }\n' + BODY
    with json_server(lambda request: reply if "pears" in request.body["q"] else HITS) as (address, requests):
        outcome = cli(
            "search",
            "--run",
            described(address + "?key=${SEARCH_KEY}", rest),
            "--queries",
            "queries.json",
            "--out",
            "x.run",
        )
    assert outcome.code == 2
    assert re.search(f"q2.*{words}", outcome.err)
    assert "s3cret" not in outcome.err
    assert requests[0].headers["Authorization"] == "Bearer s3cret/key"
    assert not Path("x.run").exists()


def test_passing_failures_are_tried_again_and_a_stall_is_given_up():
    replies = iter([(429, {}, {"Retry-After": "0"}), (502, {}, {}), HITS])
    with json_server(lambda request: next(replies)) as (address, _):
        assert list(rw.search(runs=described(address), queries=["a query"]).run["0"]) == ["a", "b", "7"]
    with (
        json_server(lambda request: time.sleep(1)) as (address, _),
        pytest.raises(rw.InputError, match=r"within 0\.05 s"),
    ):
        rw.search(runs=described(address, "timeout = 0.05\n" + BODY), queries=["a query"])


def test_a_redirect_takes_nothing_to_another_server():
    with (
        json_server(lambda request: HITS) as (other, leaked),
        json_server(lambda request: (307, {}, {"Location": other})) as (address, _),
        pytest.raises(rw.InputError, match="307"),
    ):
        rw.search(runs=described(address), queries=QUERIES)
    assert leaked == []


def test_a_wrong_key_within_the_hits_shows_those_of_the_reply():
    with (
        json_server(lambda request: HITS) as (address, _),
        pytest.raises(rw.InputError, match=r"hits\[\]\.id"),
    ):
        rw.search(runs=described(address, hits="hits[]._id"), queries=QUERIES)


@pytest.mark.parametrize(
    ("url", "rest", "word"),
    [
        ("http://{query}/", "", "fixed host"),
        ("file:///x?{query}", "", "http"),
        ("http://127.0.0.1:1/", "", "neither"),
        ("http://127.0.0.1:1/{query}${UNSET_KEY}", "", "UNSET_KEY"),
        ("http://127.0.0.1:1/{query}", "header = 1", "headers"),
        ("http://127.0.0.1:1/{vector}", "", "vectors"),
        ("http://127.0.0.1:1/{query}", "= =", "TOML"),
    ],
)
def test_a_file_that_cannot_work_is_refused_before_any_request(url, rest, word):
    with pytest.raises(rw.InputError, match=word):
        rw.search(runs=described(url, rest), queries=QUERIES)


def test_a_search_by_vector_is_audited_and_compared():
    items, queries = np.split(np.random.default_rng(0).normal(size=(230, 8)), [200])

    def answer(request):
        rows = np.argsort(-items @ request.body["vector"])[1 : request.body["limit"] + 1]
        return {"hits": [{"id": int(row)} for row in rows]}

    with json_server(answer) as (address, _):
        path = described(address, '[body]\nvector = "{vector}"\nlimit = "{k}"')
        assert rw.audit(path, data=items, queries=queries, measure="dot").cases[
            0
        ].current.recall == pytest.approx(0.9)
        result = rw.evaluate(items, queries=queries, runs=path, truth="dot", metrics="r@10")
    assert result.metrics["r@10"].mean.tolist() == pytest.approx([1, 0.9])


def test_a_function_is_a_system_in_every_command():
    documents = {"a": "red apples keep", "b": "green pears rot", "c": "plums"}

    def mine(query, k):
        return ["c", "a" if "red" in query else "b"][:k]

    result = rw.compare(documents, queries=QUERIES, qrels=QRELS, bm25=True, runs=mine, metrics="rr@10")
    assert dict(zip(result.measures, result.evaluation.metrics["rr@10"].mean, strict=True)) == {
        "bm25": 1,
        "mine": 0.5,
    }
    saved = rw.search(queries=QUERIES, runs=mine).run
    assert rw.trend([saved, mine], queries=QUERIES).means == [1, 1]
    assert rw.judge(documents, queries=QUERIES, bm25=True, runs=mine, assessor=lambda pair: 0).n_judged == 4
    for wrong in (lambda query, k: 1 / 0, lambda query, k: [("a", 0.5)], lambda query, k: None):
        with pytest.raises(rw.InputError, match="q1"):
            rw.search(queries=QUERIES, runs=wrong)


def test_meilisearch_on_cranfield_scores_as_its_saved_run_and_a_plain_script(
    reference_data, tmp_path, monkeypatch, cli
):
    if not shutil.which("meilisearch"):
        pytest.skip("meilisearch is not on PATH")
    monkeypatch.setenv("SEARCH_KEY", KEY)
    folder = reference_data / "cranfield"
    documents, queries = documents_and_queries(folder)
    toml = file_in_the_manual("7700")
    with meilisearch(tmp_path, documents) as (address, client):
        Path("live.toml").write_text(toml.replace("http://localhost:7700", address))
        asked = ("--run", "live.toml", "--queries", folder / "queries.jsonl")
        live = json.loads(cli("evaluate", *asked, "--qrels", folder / "qrels.txt", "--json").out)
        assert cli("search", *asked, "--out", "saved.run").code == 0
        replies = {
            each["id"]: client.post("/indexes/docs/search", json={"q": each["text"], "limit": 10}).json()
            for each in queries
        }
    run = {
        str(query): {str(hit["id"]): -rank for rank, hit in enumerate(reply["hits"])}
        for query, reply in replies.items()
    }
    expected = plain_ndcg(run, folder)
    saved = rw.evaluate(runs="saved.run", qrels=folder / "qrels.txt")
    assert expected > 0.02
    assert [live["metrics"]["ndcg@10"]["mean"][0], saved.metrics["ndcg@10"].mean[0]] == pytest.approx(
        [expected] * 2
    )
