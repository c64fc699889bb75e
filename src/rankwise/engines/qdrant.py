"""Qdrant: a server, or a folder that its client wrote in local mode."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from qdrant_client import QdrantClient, models

from rankwise.data.arrays import Array
from rankwise.engines.qdrant_folder import CONFIG_FILE, collections_in, points_in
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
    json_filter,
)
from rankwise.errors import InputError
from rankwise.wording import as_code, as_option

_MEASURES = {"Cosine": "cosine", "Dot": "dot", "Euclid": "l2", "Manhattan": "l1"}
_PAGE = BATCH_ROWS // 4
_OF_QUANTIZATION = ("rescore", "oversampling")
_EXAMPLE = '{"must": [{"key": "topic", "match": {"value": 6}}]}'


class QdrantStore(Store):
    engine = "qdrant"
    error_lines = 3  # The server's reason follows its status.

    def open(self) -> None:
        self.refuse_columns(but_vectors=True)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # The client's advice.
            if self.address.is_remote:
                self._connect()
            else:
                self._load_folder()
        info = self._client.get_collection(self.name)
        vectors: Any = info.config.params.vectors
        by_name = vectors if isinstance(vectors, dict) else {"": vectors}
        self._using = self.choose(
            "dense vector", self.options.column, list(by_name), f"with {as_option('column')}"
        )
        params = by_name[self._using]
        if params.multivector_config:
            raise InputError(f"{self.address.shown} holds several vectors a point, which cannot be read.")
        self.remarks = (f"vectors from `{self._using}`",) if self._using else ()
        self._is_quantised = bool(params.quantization_config or info.config.quantization_config)
        self._built_ef = (
            getattr(params.hnsw_config, "ef_construct", None) or info.config.hnsw_config.ef_construct
        )
        self.defaults = dict.fromkeys(["hnsw_ef", *_OF_QUANTIZATION])
        indexed = info.indexed_vectors_count or 0
        is_approximate = self.address.is_remote and (indexed or self._is_quantised)
        self.index = IndexInfo(
            _MEASURES[params.distance.value],
            ("quantised HNSW index" if self._is_quantised else "HNSW index") if is_approximate else None,
            # The count is over all of a point's vectors, so it tells nothing where there are several.
            max(0, (info.points_count or 0) - indexed) if is_approximate and len(by_name) == 1 else 0,
            "Qdrant scans them in full, which costs time but no results.",
            rebuild_advice="Raise m and ef_construct.",
            filter_cause="a filter cuts links of the graph, unless its fields had payload indexes when that "
            "was built",
            filter_advice="Give each field that you filter by a payload index, and then have the graph built "
            "again.",
        )

    def _connect(self) -> None:
        self.is_live = True
        self._client = QdrantClient(
            url=self.address.location.partition("?")[0],
            api_key=self.key("QDRANT_API_KEY"),
            timeout=2 * CONNECT_SECONDS,
            check_compatibility=False,
        )
        self.resources.callback(self._client.close)
        names = [each.name for each in self._client.get_collections().collections]
        if self.address.table and self.address.table not in names:
            names += [each.alias_name for each in self._client.get_aliases().aliases]
        self.name = self.choose_table("collection", names)

    def _load_folder(self) -> None:
        """Into a client in memory, which filters and searches as the one that wrote the folder does."""
        folder = self.existing(CONFIG_FILE)
        configs = collections_in(folder)
        self.name = self.choose_table("collection", list(configs))
        given = configs[self.name]
        config = models.CreateCollection(vectors=given["vectors"], sparse_vectors=given.get("sparse_vectors"))
        self._client = QdrantClient(":memory:")
        self.resources.callback(self._client.close)
        self._client.create_collection(self.name, config.vectors, config.sparse_vectors)
        points = points_in(folder, self.name)
        while some := [models.PointStruct(**point) for point in islice(points, BATCH_ROWS)]:
            self._client.upsert(self.name, some)

    def _scrolled(self, **options: Any) -> Iterator[list[Any]]:
        offset = None
        while True:
            points, offset = self._client.scroll(
                self.name, limit=_PAGE, offset=offset, with_payload=False, **options
            )
            yield points
            if offset is None:
                return

    def _batch(self, points: list[Any]) -> Batch:
        vectors = {
            point.id: point.vector.get(self._using) if isinstance(point.vector, dict) else point.vector
            for point in points
        }
        kept = {key: vector for key, vector in vectors.items() if vector}
        return list(kept), np.array(list(kept.values()), np.float32)

    def batches(self) -> Iterator[Batch]:
        self.n_without_vector = 0
        for points in self._scrolled(with_vectors=[self._using] if self._using else True):
            ids, vectors = self._batch(points)
            self.n_without_vector += len(points) - len(ids)
            yield ids, vectors

    def count(self) -> int:
        return int(self._client.count(self.name).count)

    def reread(self, ids: Sequence[str]) -> Iterator[Batch]:
        wanted = [self._using] if self._using else True
        for first in range(0, len(ids), _PAGE):
            keys = _keys(ids[first : first + _PAGE])
            yield self._batch(self._client.retrieve(self.name, keys, with_payload=False, with_vectors=wanted))

    def matching(self, where: str) -> Iterable[object]:
        return (point.id for points in self._scrolled(scroll_filter=_filter(where)) for point in points)

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        options: dict[str, Any] = {"query_filter": _filter(where), "using": self._using or None, "limit": k}
        if params := _search_params(settings):
            options["search_params"] = models.SearchParams(**params)

        def search(query: Array) -> list[object]:
            found = self._client.query_points(self.name, query.tolist(), with_payload=False, **options)
            return [point.id for point in found.points]

        return search

    def settings_to_try(self, k: int, current: Settings, is_filtered: bool) -> Sequence[Sequence[Settings]]:
        steps: list[Settings] = [
            {"hnsw_ef": ef} for ef in doublings(current["hnsw_ef"] or self._built_ef, 2048)
        ]
        factors = (2, 4, 8) if self._is_quantised else ()
        rescored = (
            [{**step, "rescore": True, "oversampling": each} for step in [{}, *steps]] for each in factors
        )
        return [steps, *rescored]

    def code(self, k: int, settings: Settings, where: str | None) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in _search_params(settings).items())
        using = f", using={self._using!r}" if self._using else ""
        only = "" if where is None else f", query_filter=models.Filter(**{json_filter(where, _EXAMPLE)!r})"
        return (
            f"client.query_points({self.name!r}, query, limit={k}{using}{only}, "
            f"search_params=models.SearchParams({arguments}))"
        )

    def texts(self, ids: Sequence[str]) -> dict[str, str]:
        points = self._client.retrieve(self.name, _keys(ids), with_payload=list(TEXT_COLUMNS))
        return {str(point.id): str(next(iter(point.payload.values()))) for point in points if point.payload}


def _keys(ids: Sequence[str]) -> list[int | str]:
    return [int(each) if each.isdigit() else each for each in ids]


def _filter(where: str | None) -> Any:
    if where is None:
        return None
    parsed = json_filter(where, _EXAMPLE)
    try:
        return models.Filter(**parsed)
    except ValueError:
        raise InputError(f"{as_code(where)} is not a filter of Qdrant's, such as '{_EXAMPLE}'.") from None


def _search_params(settings: Settings) -> dict[str, Any]:
    params = {name: value for name, value in settings.items() if value is not None}
    quantization = {name: params.pop(name) for name in _OF_QUANTIZATION if name in params}
    return params | ({"quantization": quantization} if quantization else {})


STORE = QdrantStore
