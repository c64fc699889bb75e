"""Chroma: a server, or the folder of a persistent client."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import chromadb
import httpx
import numpy as np

from rankwise.compute.deadline import within
from rankwise.data.arrays import Array
from rankwise.engines.python_fixes import RowCode
from rankwise.engines.scratch import scratch_copy
from rankwise.engines.store import (
    BATCH_ROWS,
    CONNECT_SECONDS,
    Batch,
    IndexInfo,
    Search,
    Settings,
    Store,
    json_filter,
    single_values,
)

_ANSWER_SECONDS = 60
_CLOUD_HOST = ".trychroma.com"
_CLOUD_ROWS = 300
"""The most that Chroma Cloud gives for one request."""
_MEASURES = {"l2": "l2", "cosine": "cosine", "ip": "dot"}
_EXAMPLE = '{"topic": 6}'


class ChromaStore(Store):
    engine = "chroma"

    def open(self) -> None:
        self.refuse_columns()
        settings = chromadb.Settings(anonymized_telemetry=False)
        self.is_live = self.address.is_remote
        is_cloud = self.is_live and (urlsplit(self.address.location).hostname or "").endswith(_CLOUD_HOST)
        self._page_rows = _CLOUD_ROWS if is_cloud else BATCH_ROWS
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
        copy = self.resources.enter_context(scratch_copy(self.existing("chroma.sqlite3")))
        return chromadb.PersistentClient(str(copy), settings)

    def _pages(self, **options: Any) -> Iterator[Any]:
        offset = 0
        while (page := self._call(self._collection.get, limit=self._page_rows, offset=offset, **options))[
            "ids"
        ]:
            yield page
            offset += len(page["ids"])

    def batches(self) -> Iterator[Batch]:
        for page in self._pages(include=["embeddings"]):
            yield page["ids"], np.asarray(page["embeddings"], np.float32)

    def count(self) -> int:
        return int(self._call(self._collection.count))

    def _pages_with(self, ids: Sequence[str], include: str) -> Iterator[Any]:
        for first in range(0, len(ids), self._page_rows):
            some = list(ids[first : first + self._page_rows])
            yield self._call(self._collection.get, some, include=[include])

    def ids(self) -> Iterable[object]:
        return (each for page in self._pages(include=[]) for each in page["ids"])

    def reread(self, ids: Sequence[str]) -> Iterator[Batch]:
        for page in self._pages_with(ids, "embeddings"):
            yield page["ids"], np.asarray(page["embeddings"], np.float32)

    def value_counts(self, column: str) -> Mapping[Any, int]:
        pages = self._pages(include=["metadatas"])
        return Counter(
            single_values((each or {}).get(column) for page in pages for each in page["metadatas"])
        )

    def filter_for(self, column: str, value: Any) -> str:
        return json.dumps({column: value}, ensure_ascii=False)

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
        key = self.options.text_column
        include = "metadatas" if key else "documents"
        pages = self._pages_with(ids, include)
        pairs = (pair for page in pages for pair in zip(page["ids"], page[include], strict=True))
        return {name: str(((held or {}).get(key) if key else held) or "") for name, held in pairs}

    def fix_for(self, cause: str, embedding: str) -> str:
        key = self.options.text_column
        text = f"(metadata or {{}}).get({key!r})" if key else "document"
        read = (
            "rows = []\n"
            "keys = ['embeddings', 'documents', 'metadatas']\n"
            f"while (page := collection.get(limit={self._page_rows}, offset=len(rows), include=keys))"
            "['ids']:\n"
            "    for key, vector, document, metadata in zip(page['ids'], *map(page.get, keys)):\n"
            f"        rows.append((key, vector, {text}, [document, metadata]))"
        )
        code = RowCode(read=read, delete="collection.delete(batch)", update="collection.update(batch, new)")
        return code.fix_for(cause, embedding)


STORE = ChromaStore
