"""Chroma: a server, or the folder of a persistent client."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import chromadb
import httpx
import numpy as np

from rankwise.data.arrays import Array
from rankwise.engines.store import (
    BATCH_ROWS,
    CONNECT_SECONDS,
    Batch,
    Index,
    Search,
    Settings,
    Store,
    json_filter,
)

_MEASURES = {"l2": "l2", "cosine": "cosine", "ip": "dot"}
_EXAMPLE = '{"topic": 6}'


class ChromaStore(Store):
    engine = "chroma"

    def open(self) -> None:
        self.refuse_columns()
        settings = chromadb.Settings(anonymized_telemetry=False)
        client = self._connected(settings) if self.address.is_remote else self._copied(settings)
        self.resources.callback(client.close)
        self.name = self.choose_table("collection", [each.name for each in client.list_collections()])
        self._collection = client.get_collection(self.name, embedding_function=None)
        kind = "hnsw" if self._collection.configuration_json.get("hnsw") else "spann"
        built = self._collection.configuration_json[kind]
        wider = {kind: {"ef_search": 2 * built["ef_search"]}}
        self.index = Index(
            _MEASURES[built["space"]],
            f"{kind} index with ef_search {built['ef_search']}",
            rebuild_advice="Chroma cannot vary ef_search for one query, and an audit changes nothing that is "
            f"stored. Raise it with collection.modify(configuration={wider}), and audit again.",
        )

    def _connected(self, settings: Any) -> Any:
        url, key = urlsplit(self.address.location), self.key("CHROMA_API_KEY")
        is_secure, headers = url.scheme == "https", {"x-chroma-token": key} if key else None
        host = url.netloc.rpartition("@")[2] + ("" if url.port or is_secure else ":8000")
        root = f"{url.scheme}://{host}{url.path.rstrip('/')}"
        # Chroma's client has no timeout, and would wait for ever on a server that does not answer.
        httpx.get(f"{root}/api/v2/heartbeat", timeout=CONNECT_SECONDS)
        return chromadb.HttpClient(
            root,
            ssl=is_secure,
            headers=headers,
            settings=settings,
            tenant=os.environ.get("CHROMA_TENANT", chromadb.DEFAULT_TENANT),
            database=os.environ.get("CHROMA_DATABASE", chromadb.DEFAULT_DATABASE),
        )

    def _copied(self, settings: Any) -> Any:
        """A client on a temporary copy, since it writes to whatever folder it opens."""
        original = self.existing("chroma.sqlite3")
        folder = self.resources.enter_context(TemporaryDirectory(prefix="rankwise-"))
        copy = shutil.copytree(original, Path(folder, "store"), copy_function=shutil.copyfile)
        for each in [copy, *copy.rglob("*")]:
            each.chmod(0o700)
        return chromadb.PersistentClient(str(copy), settings)

    def _pages(self, **options: Any) -> Iterator[Any]:
        offset = 0
        while (page := self._collection.get(limit=BATCH_ROWS, offset=offset, **options))["ids"]:
            yield page
            offset += len(page["ids"])

    def batches(self) -> Iterator[Batch]:
        for page in self._pages(include=["embeddings"]):
            yield page["ids"], np.asarray(page["embeddings"], np.float32)

    def matching(self, where: str) -> Iterable[object]:
        pages = self._pages(where=json_filter(where, _EXAMPLE), include=[])
        return (each for page in pages for each in page["ids"])

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        only = None if where is None else json_filter(where, _EXAMPLE)

        def search(query: Array) -> list[object]:
            found = self._collection.query([query.astype(np.float32)], n_results=k, where=only, include=[])
            return list(found["ids"][0])

        return search

    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        found = self._collection.get(list(ids), include=["documents"])
        return dict(zip(found["ids"], found["documents"], strict=True))


STORE = ChromaStore
