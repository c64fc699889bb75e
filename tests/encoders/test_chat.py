import json

import pytest

import rankwise as rw
from tests.commands.judge.worlds import Person, texts_of, world
from tests.commands.test_queries import DOCUMENTS, writer
from tests.encoders.ollama import ollama
from tests.servers import json_server


def reply(content, finish_reason="stop"):
    return {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}


def writing(request):
    return reply(writer(request.body["messages"][0]["content"]))


def test_answers_are_cached_and_the_key_is_sent_but_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("CHAT_KEY", "secret-1234")
    with json_server(writing) as (address, requests):
        options = {"n_queries": 5, "key": "127.0.0.1=CHAT_KEY", "cache": tmp_path}
        first = rw.queries(DOCUMENTS, f"{address}/v1#chat", **options)
        assert [(each.path, each.headers["Authorization"]) for each in requests] == [
            ("/v1/chat/completions", "Bearer secret-1234")
        ] * 5
        assert rw.queries(DOCUMENTS, f"{address}/v1#chat", **options).queries == first.queries
        assert len(requests) == 5
    assert not any(b"secret-1234" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert "secret-1234" not in json.dumps(first.to_dict())


@pytest.mark.parametrize(
    "balking", [(400, {"error": {"message": "max_tokens is unsupported"}}, {}), reply("<think>So", "length")]
)
def test_a_reasoning_model_is_asked_without_limits(balking, tmp_path):
    with json_server(lambda sent: balking if "max_tokens" in sent.body else writing(sent)) as (address, _):
        assert len(rw.queries(DOCUMENTS, f"{address}/v1#chat", n_queries=5, cache=tmp_path).queries) == 5


@pytest.mark.parametrize(
    ("answer", "named"), [((401, {"error": {"message": "No."}}, {}), "key"), ({"choices": []}, "no answer")]
)
def test_a_failure_is_an_error_and_not_a_missing_hint(answer, named, tmp_path):
    qrels, runs = world()
    with json_server(lambda _: answer) as (address, _), pytest.raises(rw.InputError, match=named):
        rw.judge(
            runs=runs,
            assistant=f"{address}/v1#chat",
            assessor=Person(qrels),
            cache=tmp_path,
            **texts_of(qrels),
        )


def test_a_job_past_the_limit_of_tokens_sends_nothing(tmp_path):
    with json_server(writing) as (address, requests), pytest.raises(rw.InputError, match="tokens"):
        rw.queries(DOCUMENTS, f"{address}/v1#chat", max_tokens=100, cache=tmp_path)
    assert not requests


def test_from_a_folder_through_queries_to_judge_with_ollama(tmp_path, cli):
    (docs := tmp_path / "docs").mkdir()
    texts = {
        "bees": "Honey bees keep their hive warm in winter by shivering in a tight cluster around the queen.",
        "tides": "The tides rise twice a day because the Moon pulls harder on the near side of the Earth.",
        "bread": "Bread rises because yeast turns sugar into gas, which the gluten of the dough holds in.",
        "rust": "Iron rusts when water and oxygen reach it, and a coat of zinc keeps them both away.",
    }
    for name, text in texts.items():
        (docs / f"{name}.txt").write_text(text)
    with ollama(tmp_path) as model:
        queries = tmp_path / "queries.jsonl"
        written = cli("queries", docs, "--llm", model, "--n-queries", 2, "--out", queries, "--json").json
        assert {each["written_by"] for each in written["queries"]} == {"small"}
        ids = [each["id"] for each in written["queries"]]
        files = [f"{name}.txt" for name in texts]
        runs = {"a": dict.fromkeys(ids, files[:1]), "b": dict.fromkeys(ids, files[1:2])}
        result = rw.judge(docs, queries=queries, runs=runs, assistant=model, assessor=lambda _: 1)
    assert result.assistant.name == "small"
    assert result.n_judged > 0
    assert not result.recommendation.shown
