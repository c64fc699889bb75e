"""A real Meilisearch, loaded with documents."""

import shutil
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from tests.servers import free_port

KEY = "a-master-key-of-some-length"


@contextmanager
def meilisearch(folder, documents):
    """Yields its address and a client."""
    port = free_port()
    command = [
        shutil.which("meilisearch"),
        "--no-analytics",
        "--http-addr",
        f"127.0.0.1:{port}",
        "--master-key",
        KEY,
    ]
    address = f"http://127.0.0.1:{port}"
    with (
        subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process,
        httpx.Client(base_url=address, headers={"Authorization": f"Bearer {KEY}"}) as client,
    ):
        try:
            wait_for(lambda: client.get("/health").is_success)
            task = client.post("/indexes/docs/documents?primaryKey=id", json=documents).json()["taskUid"]
            wait_for(lambda: client.get(f"/tasks/{task}").json()["status"] == "succeeded")
            yield address, client
        finally:
            process.kill()


def wait_for(is_ready):
    for _ in range(1200):
        with suppress(httpx.TransportError):
            if is_ready():
                return
        time.sleep(0.05)
    raise TimeoutError
