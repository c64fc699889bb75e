"""Milvus: a server, or the folder of Milvus Lite."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
from pymilvus import DataType, MilvusClient

from rankwise.engines.python_fixes import RowCode
from rankwise.engines.scratch import scratch_copy
from rankwise.engines.store import (
    BATCH_ROWS,
    CONNECT_SECONDS,
    TEXT_COLUMNS,
    Batch,
    IndexInfo,
    Search,
    Settings,
    Store,
    doublings,
    single_values,
)
from rankwise.errors import InputError
from rankwise.wording import as_option

_ANSWER_SECONDS = 60
_MEASURES = {"COSINE": "cosine", "L2": "l2", "IP": "dot"}
_EXACT = ("FLAT", "BRUTE_FORCE", "GPU_BRUTE_FORCE")
# By a part of the index's type: the setting that widens a search, and the most that it is by default.
_BREADTH = {
    "HNSW": ("ef", 64),
    "AUTOINDEX": ("ef", 64),
    "IVF": ("nprobe", 10),
    "SCANN": ("nprobe", 10),
    "DISKANN": ("search_list", 100),
}
_WIDEST = 2048


class MilvusStore(Store):
    engine = "milvus"

    def open(self) -> None:
        self.refuse_columns(but_vectors=True)
        self.is_live = self.address.is_remote
        for name in ("pymilvus", "milvus_lite"):  # They log each error that they raise, with its traceback.
            logger = logging.getLogger(name)
            self.resources.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        self._client = self._connected() if self.is_live else self._copied()
        self.resources.callback(self._client.close)
        names = self._client.list_collections(timeout=_ANSWER_SECONDS)
        if self.address.table and self.address.table not in names:
            aliases = (self._client.list_aliases(name, timeout=_ANSWER_SECONDS)["aliases"] for name in names)
            names = [*names, *(alias for some in aliases for alias in some)]
        self.name = self.choose_table("collection", names)
        self._find_fields()
        self._find_index()
        if not self.is_live:
            self._client.load_collection(self.name)
        elif self._ask("get_load_state")["state"].name != "Loaded":
            raise InputError(
                f"{self.address.shown} is not loaded, and an audit changes nothing. Call load_collection."
            )

    def _connected(self) -> Any:
        url = urlsplit(self.address.location)
        token = self.key("MILVUS_TOKEN") or ""
        if (given := urlsplit(self.address.url)).password:
            token = f"{unquote(given.username or '')}:{token}"
        port = "" if url.port or url.scheme == "https" else ":19530"
        uri = f"{url.scheme}://{url.netloc}{port}"
        return MilvusClient(uri, token=token, db_name=url.path.strip("/"), timeout=CONNECT_SECONDS)

    def _copied(self) -> Any:
        """Returns a client on a temporary copy, since Milvus Lite locks and writes what it opens."""
        from milvus_lite.server_manager import server_manager_instance as servers

        if (original := self.existing()).is_file():
            raise InputError(f"{original} is a file, as Milvus Lite 2 wrote. Only a folder of 3 can be read.")
        copy = str(self.resources.enter_context(scratch_copy(self.existing("LOCK"))))
        self.resources.callback(servers.release_server, copy)
        if not (uri := servers.start_and_get_uri(copy)):
            raise ValueError("Milvus Lite cannot read it")
        return MilvusClient(uri)

    def _ask(self, method: str, *arguments: Any, **options: Any) -> Any:
        return getattr(self._client, method)(self.name, *arguments, timeout=_ANSWER_SECONDS, **options)

    def _find_fields(self) -> None:
        described = self._ask("describe_collection")
        self._types = {each["name"]: each["type"] for each in described["fields"]}
        self._id = next(each["name"] for each in described["fields"] if each.get("is_primary"))
        vectors = [name for name, kind in self._types.items() if kind == DataType.FLOAT_VECTOR]
        self._field = self.choose(
            "field of float32 vectors", self.options.column, vectors, f"with {as_option('column')}"
        )
        self.remarks = f"vectors from `{self._field}`", f"ids from `{self._id}`"
        self._is_dynamic = bool(described.get("enable_dynamic_field"))
        self._text_fields = [name for name in TEXT_COLUMNS if self._is_dynamic or name in self._types]
        if named := self.options.text_column:
            self._text_fields = [self._known_field(named)]

    def _known_field(self, name: str) -> str:
        return name if self._is_dynamic else self.choose("field", name, list(self._types), "")

    def _find_index(self) -> None:
        indexes = (self._ask("describe_index", name) for name in self._ask("list_indexes"))
        index = next((each for each in indexes if each and each["field_name"] == self._field), None)
        if index is None:
            raise InputError(f"{self.address.shown} has no index on {self._field}. Call create_index.")
        kind = index["index_type"]
        self._lists = int(index.get("nlist", _WIDEST))
        self._breadth = next((each for part, each in _BREADTH.items() if part in kind), None)
        self.defaults = {self._breadth[0]: None} if self._breadth else {}
        self.index = IndexInfo(
            _MEASURES[index["metric_type"]],
            None if kind in _EXACT else f"{kind} index",
            0 if kind in _EXACT else int(index.get("pending_index_rows") or 0),
            "Milvus scans them in full until it has indexed them, and recall may fall then.",
            rebuild_advice="Build it as HNSW, with a larger M and efConstruction.",
            filter_cause="few of the rows near a query pass",
        )

    def _pages(self, where: str, *fields: str) -> Iterator[list[Any]]:
        wanted = list(dict.fromkeys([self._id, *fields]))
        pages = self._ask("query_iterator", batch_size=BATCH_ROWS, filter=where, output_fields=wanted)
        with closing(pages):
            while page := pages.next():
                yield page

    def _rows_with(self, ids: Sequence[str], *fields: str) -> Iterator[list[Any]]:
        keys = [int(each) if self._types[self._id] == DataType.INT64 else each for each in ids]
        for first in range(0, len(keys), BATCH_ROWS):
            where = f"{self._id} in {json.dumps(keys[first : first + BATCH_ROWS], ensure_ascii=False)}"
            yield self._ask("query", where, output_fields=[self._id, *fields])

    def _batch(self, rows: list[Any]) -> Batch:
        kept = [row for row in rows if row.get(self._field) is not None]
        return [row[self._id] for row in kept], np.array([row[self._field] for row in kept], np.float32)

    def batches(self) -> Iterator[Batch]:
        self.n_without_vector = 0
        for page in self._pages("", self._field):
            ids, vectors = self._batch(page)
            self.n_without_vector += len(page) - len(ids)
            yield ids, vectors

    def count(self) -> int:
        return int(self._ask("query", "", output_fields=["count(*)"])[0]["count(*)"])

    def reread(self, ids: Sequence[str]) -> Iterator[Batch]:
        return map(self._batch, self._rows_with(ids, self._field))

    def matching(self, where: str) -> Iterable[object]:
        # The iterator adds a condition of its own, which would bind tighter than an `or`.
        return (row[self._id] for page in self._pages(f"({where})") for row in page)

    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        rows = (row for page in self._rows_with(ids, *self._text_fields) for row in page)
        return {
            str(row[self._id]): str(next(filter(None, map(row.get, self._text_fields)), "")) for row in rows
        }

    def _field_and_key(self, name: str) -> tuple[str, str]:
        field, _, key = name.partition(".")
        if not re.fullmatch(r"[A-Za-z_]\w*", field, re.ASCII):
            raise InputError(f"{name!r} is no field of Milvus. Write FIELD, or FIELD.KEY for one of JSON.")
        return self._known_field(field), key

    def value_counts(self, column: str) -> Mapping[Any, int]:
        field, key = self._field_and_key(column)
        values = (row.get(field) for page in self._pages("", field) for row in page)
        if key:
            values = (each.get(key) for each in values if isinstance(each, dict))
        return Counter(single_values(values))

    def filter_for(self, column: str, value: Any) -> str:
        field, key = self._field_and_key(column)
        place = f"{field}[{json.dumps(key, ensure_ascii=False)}]" if key else field
        return f"{place} == {json.dumps(value, ensure_ascii=False)}"

    def _arguments(self, k: int, settings: Settings, where: str | None) -> dict[str, Any]:
        given = {name: value for name, value in settings.items() if value is not None}
        only = {} if where is None else {"filter": where}
        return {"anns_field": self._field, "limit": k, **only, "search_params": {"params": given}}

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        arguments = self._arguments(k, settings, where)
        return lambda query: [hit.id for hit in self._ask("search", [query.tolist()], **arguments)[0]]

    def settings_to_try(self, k: int, current: Settings, is_filtered: bool) -> Sequence[Sequence[Settings]]:
        if not self._breadth:
            return []
        name, default = self._breadth
        now = current[name] or default
        # A server refuses a graph search that is narrower than k.
        values = doublings(now, self._lists) if name == "nprobe" else doublings(max(now, k), _WIDEST)
        return [[{name: value} for value in values]]

    def code(self, k: int, settings: Settings, where: str | None) -> str:
        arguments = ", ".join(
            f"{name}={each!r}" for name, each in self._arguments(k, settings, where).items()
        )
        return f"client.search({self.name!r}, [query], {arguments})"

    def fix_for(self, cause: str, embedding: str) -> str:
        name, field, key = repr(self.name), repr(self._field), repr(self._id)
        text = " or ".join(f"row.get({each!r})" for each in self._text_fields) or "None"
        read = (
            f"pages = client.query_iterator({name}, output_fields=['*'])\n"
            f"records = {{row[{key}]: dict(row) for page in iter(pages.next, []) for row in page}}\n"
            f"rows = [(key, row[{field}], {text}, {{**row, {key}: None}}) for key, row in records.items()]"
        )
        return RowCode(
            read=read,
            delete=f"client.delete({name}, batch)",
            update=f"client.upsert({name}, [{{**records[key], {field}: each}} "
            "for key, each in zip(batch, new.tolist())])",
            finish=f"client.flush({name})",
            has_texts=bool(self._text_fields),
        ).fix_for(cause, embedding)


STORE = MilvusStore
