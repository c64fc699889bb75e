"""Where requests and keys go, and what a failure says. OpenAI's own host is always a mock transport."""

import sys
import threading
import traceback
from functools import partial

import httpx2
import openai
import pytest

import rankwise as rw
from rankwise.encoders import endpoint
from rankwise.encoders.endpoint import Endpoint, ModelAddress
from tests.encoders.server import Server, error

TEXTS = ["red apples", "green pears", "blue whales"]
SECRET = "sk_s3cret"


@pytest.fixture
def mocked(server, monkeypatch):
    """The requests of a client that has no network."""
    requests = []

    def answer(request):
        requests.append(request)
        return httpx2.Response(200, json={"choices": []})

    client = partial(openai.DefaultHttpxClient, transport=httpx2.MockTransport(answer))
    monkeypatch.setattr(openai, "DefaultHttpxClient", lambda **given: client(**given | {"trust_env": False}))
    return requests


def message_of(model, **options):
    with pytest.raises(rw.InputError) as caught:
        rw.embed(TEXTS, model, **options)
    assert "s3cret" not in "".join(traceback.format_exception(caught.value, limit=0))
    return str(caught.value)


@pytest.mark.parametrize(
    ("address", "url", "name"),
    [
        ("openai:small", "https://api.openai.com/v1", "small"),
        ("HTTP://Host:80/v1/#org/model:latest", "http://host:80/v1", "org/model:latest"),
        ("http://[::1]:8080/v1/embeddings#m", "http://[::1]:8080/v1", "m"),
    ],
)
def test_addresses(address, url, name):
    assert ModelAddress.parse(address) == ModelAddress(url, name)


@pytest.mark.parametrize(
    ("address", "word"),
    [
        ("http://{host}/v1", "#NAME"),
        ("http:/{host}/v1#m", "not understood"),
        ("http://me:s3cret/@{host}/v1#m", "not understood"),
        ("http://me:s3cret@{host}/v1#m", "HOST=VARIABLE"),
        ("http://{host}/v1?key=s3cret#m", "HOST=VARIABLE"),
        ("http://{host}/v1#m?key=s3cret", "HOST=VARIABLE"),
        ("openai:", "lacks the model's name"),
    ],
)
def test_a_bad_address_says_what_is_missing(address, word, server, mocked):
    assert word in message_of(address.format(host=f"127.0.0.1:{server.port}"))
    assert not mocked


def test_a_reranker_is_not_hosted(server):
    with pytest.raises(rw.InputError, match="no hosted model"):
        rw.search(TEXTS, bm25=True, rerank=server.model)


def test_openais_key_goes_to_openai_alone(mocked, monkeypatch):
    assert "OPENAI_API_KEY is not set" in message_of("openai:small")
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    others = [
        "http://api.openai.com/v1#m",
        "https://api.openai.com.test/v1#m",
        "https://api.openai.com:8/v1#m",
    ]
    for address in ["openai:small", *others]:
        assert Endpoint(address).post("chat/completions", {"messages": []}) == {"choices": []}
    assert str(mocked[0].url) == "https://api.openai.com/v1/chat/completions"
    assert [each.headers.get("authorization") for each in mocked] == [f"Bearer {SECRET}", None, None, None]
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.test/v1")
    assert "OPENAI_BASE_URL" in message_of("openai:small") and len(mocked) == 4


def test_the_clients_environment_reaches_no_other_server(server, monkeypatch):
    other = Server()
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", SECRET)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Key: {SECRET}\nAuthorization: {SECRET}\nAccept: {SECRET}")
    for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{other.port}")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    rw.embed(TEXTS, server.model)
    other.stop()
    assert server.requests and SECRET not in str(server.requests) and not other.requests
    assert not any("Authorization" in headers for _, headers, _ in server.requests)


def test_a_key_goes_to_its_host_and_into_no_output(server, cli, tmp_path, monkeypatch):
    other = Server()
    monkeypatch.setenv("MY_KEY", f"{SECRET}\n")
    (tmp_path / "docs.txt").write_text("\n".join(TEXTS))
    keys = ["--key", f"127.0.0.1:{server.port}=MY_KEY"]
    models = ["--model", server.model, "--model", other.model]
    outcome = cli("compare", tmp_path / "docs.txt", *models, *keys, "--json", "--html", tmp_path / "a.html")
    other.stop()
    assert outcome.json["measures"] == [server.model, other.model]
    assert {headers["Authorization"] for _, headers, _ in server.requests} == {f"Bearer {SECRET}"}
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert SECRET not in f"{other.requests}{outcome.out}{outcome.err}{written}"


@pytest.mark.parametrize("key", [SECRET, f"127.0.0.1={SECRET}", "127.0.0.1=sk-s3cret", {"127.0.0.1": SECRET}])
def test_a_key_in_place_of_its_variable_is_not_repeated(key, server):
    assert all("variable" in message_of(model, key=key) for model in (server.model, len))
    assert not server.requests


def test_no_redirect_is_followed(server):
    other = Server()
    server.fault = lambda texts: error(307, "", Location=f"http://127.0.0.1:{other.port}/v1?sig=s3cret")
    message = message_of(server.model)
    other.stop()
    assert "redirect" in message and str(other.port) in message and not other.requests


@pytest.mark.parametrize(
    ("reply", "word"),
    [
        (error(401, "Incorrect key: s3cret***"), "refuses the key"),
        (error(404, f"No such model for {SECRET}\x1b[2J"), "Unknown model"),
        (error(400, "invalid model"), "invalid model"),
        (error(429, "Slow down"), "rate limit"),
        (error(503, "Loading"), "Loading"),
        ((200, {"error": "out of memory"}, {}), "out of memory"),
        ((200, b"<html>", {"Content-Type": "text/html"}), "no JSON"),
        ((200, b"{", {}), "no JSON"),
        ((200, {"data": []}, {}), "one vector for each"),
        ((200, {"data": [{"index": 1, "embedding": [1]}]}, {}), "one vector for each"),
        ((200, {"data": [{"index": 0, "embedding": [None]}]}, {}), "NaN"),
    ],
)
def test_a_failure_is_one_message(reply, word, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", SECRET)
    server.fault = lambda texts: reply
    message = message_of(server.model, key="127.0.0.1=MY_KEY")
    assert word in message and message.isprintable()


def test_a_missing_key_names_the_option_and_an_empty_account_is_not_retried(server):
    server.fault = lambda texts: error(401, "No key")
    assert f"key=127.0.0.1:{server.port}=VARIABLE" in message_of(server.model)
    server.fault = lambda texts: error(429, "insufficient_quota")
    assert "quota" in message_of(server.model) and len(server.requests) == 3


def test_a_stalled_or_dead_server_is_given_up(server, monkeypatch):
    released = threading.Event()
    server.fault = lambda texts: released.wait(10) and None
    with monkeypatch.context() as patch:
        patch.setattr(endpoint, "_DEADLINE_SECONDS", 0.1)
        assert "no answer" in message_of(server.model)
    released.set()
    server.stop()
    assert "Cannot reach" in message_of(server.model)


def test_the_extra_is_named(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    assert "rankwise[hosted]" in message_of(server.model)
