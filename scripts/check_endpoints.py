"""Runs the manual's endpoint files on real servers: python -m scripts.check_endpoints

It needs `opensearch` and `solr` on PATH, Java 21 or later in JAVA_HOME, and Cranfield.
"""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

import rankwise as rw
from benchmarks.common import reference_data
from tests.engines.endpoint_checks import documents_and_queries, file_in_the_manual, plain_ndcg
from tests.engines.meilisearch import wait_for
from tests.servers import free_port

# Both engines split these into the same words, so they must find the same.
PLAIN, MARKED = "wing slipstream lift", "wing ${slipstream} {!lift}"


def home_of(program):
    return Path(shutil.which(program)).resolve().parents[1]


@contextmanager
def serving(command, folder, port, **variables):
    """Yields a client of the server."""
    # Neither server runs as root.
    user = "nobody" if os.getuid() == 0 else None
    if user:
        for path in (folder, *folder.rglob("*")):
            shutil.chown(path, user)
    with (
        subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            user=user,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        ) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client,
    ):
        try:
            yield client
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def opensearch(folder, port, documents):
    """Yields a plain search, from a query to ids."""
    home = folder / "opensearch"
    shutil.copytree(home_of("opensearch"), home)  # It writes beside its programs.
    (home / "plugins").mkdir(exist_ok=True)
    settings = [
        f"http.port={port}",
        "network.host=127.0.0.1",
        "discovery.type=single-node",
        "cluster.routing.allocation.disk.threshold_enabled=false",
    ]
    with serving([home / "bin/opensearch", *(f"-E{each}" for each in settings)], folder, port) as client:
        wait_for(lambda: client.get("/_cluster/health?wait_for_status=green").is_success)
        client.post(
            "/docs/_bulk?refresh=true",
            content="".join(
                f"{json.dumps({'index': {'_id': each['id']}})}\n{json.dumps(each)}\n" for each in documents
            ),
            headers={"Content-Type": "application/x-ndjson"},
        ).raise_for_status()

        def search(text):
            reply = client.post("/docs/_search", json={"query": {"match": {"text": text}}}).json()
            return [hit["_id"] for hit in reply["hits"]["hits"]]

        yield search


@contextmanager
def solr(folder, port, documents):
    """Yields a plain search, from a query to ids."""
    shutil.copytree(home_of("solr") / "server/solr/configsets/_default", folder / "docs")
    (folder / "docs/core.properties").touch()
    command = [shutil.which("solr"), "start", "-f", "--user-managed", "-p", port, "--solr-home", folder]
    with serving(command, folder, port, SOLR_LOGS_DIR=folder / "logs", SOLR_PID_DIR=folder) as client:
        wait_for(lambda: client.get("/solr/docs/admin/ping").is_success)
        client.post("/solr/docs/update?commit=true", json=documents).raise_for_status()

        def search(text):
            reply = client.get("/solr/docs/select", params={"defType": "dismax", "qf": "text", "q": text})
            return [hit["id"] for hit in reply.json()["response"]["docs"]]

        yield search


def check(server, usual_port):
    cranfield = reference_data("cranfield")
    documents, queries = documents_and_queries(cranfield)
    toml = file_in_the_manual(usual_port)
    port = free_port()
    with TemporaryDirectory() as folder, server(Path(folder), port, documents) as search:
        live = Path(folder, "live.toml")
        live.write_text(toml.replace(f"localhost:{usual_port}", f"127.0.0.1:{port}"))
        result = rw.evaluate(runs=live, queries=cranfield / "queries.jsonl", qrels=cranfield / "qrels.txt")
        run = {each["id"]: {hit: -rank for rank, hit in enumerate(search(each["text"]))} for each in queries}
        plain, marked = rw.search(runs=live, queries=[PLAIN, MARKED]).run.values()
    expected = plain_ndcg(run, cranfield)
    ours = result.metrics["ndcg@10"].mean[0]
    print(f"{server.__name__}: ndcg@10 {ours:.4f}, and {expected:.4f} by a plain script")
    assert expected > 0.2
    assert abs(ours - expected) < 1e-9
    assert list(plain) == list(marked)


if __name__ == "__main__":
    os.environ["SEARCH_KEY"] = "unchecked"
    check(opensearch, "9200")
    check(solr, "8983")
