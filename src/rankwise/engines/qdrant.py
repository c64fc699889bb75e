"""Qdrant: a server, or a folder that its client wrote in local mode."""

import json
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from qdrant_client import QdrantClient, models

from rankwise.data.arrays import Array
from rankwise.engines.python_fixes import RowCode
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
    single_values,
)
from rankwise.errors import InputError
from rankwise.wording import as_code, as_option

_MEASURES = {"Cosine": "cosine", "Dot": "dot", "Euclid": "l2", "Manhattan": "l1"}
_PAGE = BATCH_ROWS // 4
_WIDEST = 2048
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
        self._text_keys = [self.options.text_column] if self.options.text_column else list(TEXT_COLUMNS)
        # Local mode keeps the vectors as they were given, whatever the datatype.
        datatype = params.datatype.value if params.datatype and self.is_live else "float32"
        self._codes = datatype if datatype.startswith("turbo") else None
        strict = info.config.strict_mode_config
        self._limits = strict.model_dump(exclude_none=True) if strict and strict.enabled else {}
        self._page_rows = min(_PAGE, self._limits.get("max_query_limit", _PAGE))
        indexed = info.indexed_vectors_count or 0
        self._has_graph = self.is_live and indexed > 0
        form = "quantised" if self._is_quantised and self.is_live else self._codes
        description = f"{form or ''} HNSW index".strip() if self._has_graph else form and f"{form} scan"
        self.index = IndexInfo(
            _MEASURES[params.distance.value],
            description,
            # The count is over all of a point's vectors, so it tells nothing where there are several.
            max(0, (info.points_count or 0) - indexed) if self._has_graph and len(by_name) == 1 else 0,
            "Qdrant scans them in full, which costs time.",
            rebuild_advice=" ".join(
                ["Raise m and ef_construct."] * self._has_graph + ["Keep finer codes."] * bool(form)
            ),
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

    def _scrolled(self, with_payload: bool | list[str] = False, **options: Any) -> Iterator[list[Any]]:
        offset = None
        while True:
            points, offset = self._client.scroll(
                self.name, limit=self._page_rows, offset=offset, with_payload=with_payload, **options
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
        if self._codes:
            raise InputError(
                f"{self.address.shown} keeps only {self._codes} codes, which cannot give the vectors back. "
                f"Use the original vectors: `audit` takes them with {as_option('data')}."
            )
        return self._stored()

    def _stored(self) -> Iterator[Batch]:
        self.n_without_vector = 0
        for points in self._scrolled(with_vectors=[self._using] if self._using else True):
            ids, vectors = self._batch(points)
            self.n_without_vector += len(points) - len(ids)
            yield ids, vectors

    def ids(self) -> Iterable[object]:
        return (each for ids, _ in self._stored() for each in ids)

    def adopt_unit_length(self, sample: Array, vectors_of: Callable[[Sequence[str]], Array | None]) -> bool:
        return not self._codes and super().adopt_unit_length(sample, vectors_of)

    def count(self) -> int:
        return int(self._client.count(self.name, exact=self._limits.get("search_allow_exact", True)).count)

    def _retrieved(self, ids: Sequence[str], **options: Any) -> Iterator[list[Any]]:
        for first in range(0, len(ids), self._page_rows):
            yield self._client.retrieve(self.name, _keys(ids[first : first + self._page_rows]), **options)

    def reread(self, ids: Sequence[str]) -> Iterator[Batch]:
        wanted = [self._using] if self._using else True
        return map(self._batch, self._retrieved(ids, with_payload=False, with_vectors=wanted))

    def value_counts(self, column: str) -> Mapping[Any, int]:
        counts: Counter[Any] = Counter()
        for points in self._scrolled([column]):
            for value in (_at(point.payload, column) for point in points):
                counts.update(set(single_values(value if isinstance(value, list) else [value])))
        return counts

    def filter_for(self, column: str, value: Any) -> str:
        return json.dumps({"must": [{"key": column, "match": {"value": value}}]}, ensure_ascii=False)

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
        widest = min(_WIDEST, self._limits.get("search_max_hnsw_ef", _WIDEST))
        widths = doublings(current["hnsw_ef"] or self._built_ef, widest) if self._has_graph else []
        steps: list[Settings] = [{"hnsw_ef": ef} for ef in widths]
        least = current["oversampling"] or 1
        most = self._limits.get("search_max_oversampling", 8)
        factors = [each for each in (2, 4, 8) if self._is_quantised and least <= each <= most]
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
        points = (point for some in self._retrieved(ids, with_payload=self._text_keys) for point in some)
        return {
            str(point.id): str(next(filter(None, (_at(point.payload, key) for key in self._text_keys)), ""))
            for point in points
        }

    def fix_for(self, cause: str, embedding: str) -> str:
        if self._codes and cause == "uneven_lengths":  # It takes the originals, which only the user has.
            return ""
        name = repr(self.name)
        text = f"next(filter(None, map(point.payload.get, {self._text_keys!r})), None)"
        if path := self.options.text_column:
            *outer, last = path.split(".")
            text = "point.payload" + "".join(f".get({key!r}, {{}})" for key in outer) + f".get({last!r})"
        read = (
            "from qdrant_client import models\n"
            "rows, offset = [], None\n"
            "while True:\n"
            f"    points, offset = client.scroll({name}, limit={self._page_rows}, offset=offset, "
            "with_vectors=True)\n"
            "    for point in points:\n"
            "        named = point.vector if isinstance(point.vector, dict) else {'': point.vector}\n"
            f"        if vector := named.get({self._using!r}):\n"
            f"            rows.append((point.id, vector, {text}, point.payload))\n"
            "    if offset is None:\n"
            "        break"
        )
        update = (
            f"points = [models.PointVectors(id=key, vector={{{self._using!r}: each}}) "
            f"for key, each in zip(batch, new.tolist())]\nclient.update_vectors({name}, points)"
        )
        code = RowCode(read=read, delete=f"client.delete({name}, batch)", update=update)
        return code.fix_for(cause, embedding)


def _at(payload: Any, path: str) -> Any:
    """Returns the value at a path such as metadata.tenant, or None."""
    for key in path.split("."):
        payload = payload.get(key) if isinstance(payload, dict) else None
    return payload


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
