"""Chroma: a server, or the folder of a persistent client."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import chromadb
import httpx
import numpy as np

from rankwise.compute.deadline import within
from rankwise.data.arrays import Array
from rankwise.engines.scratch import copy_files, needing_room, scratch_folder
from rankwise.engines.store import (
    BATCH_ROWS,
    CONNECT_SECONDS,
    Batch,
    IndexInfo,
    Search,
    Settings,
    Store,
    json_filter,
)
from rankwise.errors import InputError

_ANSWER_SECONDS = 60
_MEASURES = {"l2": "l2", "cosine": "cosine", "ip": "dot"}
_EXAMPLE = '{"topic": 6}'


class ChromaStore(Store):
    engine = "chroma"

    def open(self) -> None:
        self.refuse_columns()
        settings = chromadb.Settings(anonymized_telemetry=False)
        self.is_live = self.address.is_remote
        client = self._connected(settings) if self.is_live else self._copied(settings)
        self.resources.callback(client.close)
        names = [each.name for each in self._call(client.list_collections)]
        self.name = self.choose_table("collection", names)
        self._collection = self._call(client.get_collection, self.name, embedding_function=None)
        kind = "hnsw" if self._collection.configuration_json.get("hnsw") else "spann"
        built = self._collection.configuration_json[kind]
        wider = {kind: {"ef_search": 2 * built["ef_search"]}}
        self.index = IndexInfo(
            _MEASURES[built["space"]],
            f"{kind} index with ef_search {built['ef_search']}",
            build_settings={"ef_search": built["ef_search"]},
            rebuild_advice="Chroma cannot vary ef_search for one query, and an audit changes nothing that is "
            f"stored. Raise it with collection.modify(configuration={wider}), restart Chroma, and audit "
            "again.",
        )

    def _call(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Chroma's client has no timeout, and would wait for ever on a server that stalls."""
        if self.is_live:
            return within(_ANSWER_SECONDS, lambda: function(*arguments, **options))
        return function(*arguments, **options)

    def _connected(self, settings: Any) -> Any:
        url = urlsplit(self.address.location)
        key = self.key("CHROMA_API_KEY")
        is_secure = url.scheme == "https"
        headers = {"x-chroma-token": key} if key else None
        host = url.netloc.rpartition("@")[2] + ("" if url.port or is_secure else ":8000")
        root = f"{url.scheme}://{host}{url.path.rstrip('/')}"
        # A wrong address shows sooner than a stall.
        httpx.get(f"{root}/api/v2/heartbeat", timeout=CONNECT_SECONDS)
        return self._call(
            chromadb.HttpClient,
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
        copy = self.resources.enter_context(scratch_folder())
        before = _sizes_and_times(original)
        with needing_room(f"a copy of {original}", lambda: sum(size for size, _ in before.values())):
            copy_files(original, copy)
        if _sizes_and_times(original) != before:
            raise InputError(
                f"{original} changed while it was copied, so the copy may be torn. Try again when nothing "
                "writes to it, or give the address of its server."
            )
        return chromadb.PersistentClient(str(copy), settings)

    def _pages(self, **options: Any) -> Iterator[Any]:
        offset = 0
        while (page := self._call(self._collection.get, limit=BATCH_ROWS, offset=offset, **options))["ids"]:
            yield page
            offset += len(page["ids"])

    def batches(self) -> Iterator[Batch]:
        for page in self._pages(include=["embeddings"]):
            yield page["ids"], np.asarray(page["embeddings"], np.float32)

    def count(self) -> int:
        return int(self._call(self._collection.count))

    def reread(self, ids: Sequence[str]) -> Iterator[Batch]:
        for first in range(0, len(ids), BATCH_ROWS):
            page = self._call(self._collection.get, ids[first : first + BATCH_ROWS], include=["embeddings"])
            yield page["ids"], np.asarray(page["embeddings"], np.float32)

    def matching(self, where: str) -> Iterable[object]:
        pages = self._pages(where=json_filter(where, _EXAMPLE), include=[])
        return (each for page in pages for each in page["ids"])

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        only = None if where is None else json_filter(where, _EXAMPLE)

        def search(query: Array) -> list[object]:
            asked = [query.astype(np.float32)]
            found = self._call(self._collection.query, asked, n_results=k, where=only, include=[])
            return list(found["ids"][0])

        return search

    def code(self, k: int, settings: Settings, where: str | None) -> str:
        only = "" if where is None else f", where={json_filter(where, _EXAMPLE)!r}"
        return f"collection.query([query], n_results={k}{only})"

    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        found = self._call(self._collection.get, list(ids), include=["documents"])
        return dict(zip(found["ids"], found["documents"], strict=True))


def _sizes_and_times(folder: Path) -> dict[Path, tuple[int, int]]:
    files = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    return {path: (file.st_size, file.st_mtime_ns) for path, file in files.items()}


STORE = ChromaStore
