"""Qdrant's forms, run by Qdrant Edge: the server's own engine, in this process."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from shutil import disk_usage
from tempfile import gettempdir
from typing import Any
from weakref import finalize

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.engines.forms import BuildFailed, BuildInput, LibraryForms, LibraryIndex, Quantizer, Setup
from rankwise.engines.scratch import scratch_folder
from rankwise.errors import InputError, needs_extra, unknown
from rankwise.measures.forms import Form

DISTANCES = {"cosine": "Cosine", "dot": "Dot", "l2": "Euclid"}
_POINTS_AT_ONCE = 1_000
_CENTROIDS = 256
_SPARE_BYTES = 10_000_000


@dataclass(frozen=True)
class _Quantiser:
    family: str
    bits: float
    """For each coordinate."""
    in_edge: str = ""
    """Its variant, as Qdrant Edge names it."""
    in_client: str = ""


_QUANTISERS = {
    "turbo1": _Quantiser("turbo", 1, "Bits1", "bits1"),
    "turbo1.5": _Quantiser("turbo", 1.5, "Bits1_5", "bits1_5"),
    "turbo2": _Quantiser("turbo", 2, "Bits2", "bits2"),
    "turbo4": _Quantiser("turbo", 4, "Bits4", "bits4"),
    "turbo8": _Quantiser("turbo", 8, "Bits8", "bits8"),
    "int8": _Quantiser("scalar", 8, "Int8", "int8"),
    "float16": _Quantiser("datatype", 16),
    "binary": _Quantiser("binary", 1, "OneBit", "one_bit"),
    "binary1.5": _Quantiser("binary", 1.5, "OneAndHalfBits", "one_and_half_bits"),
    "binary2": _Quantiser("binary", 2, "TwoBits", "two_bits"),
    **{f"pq({n})": _Quantiser("product", 32 / n, f"X{n}", f"x{n}") for n in (64, 32, 16, 8, 4)},
}
# By family: the client's class, and the field that holds the variant.
_CLIENT_CLASSES = {
    "turbo": ("TurboQuantization", "TurboQuantQuantizationConfig", "bits"),
    "scalar": ("ScalarQuantization", "ScalarQuantizationConfig", "type"),
    "binary": ("BinaryQuantization", "BinaryQuantizationConfig", "encoding"),
    "product": ("ProductQuantization", "ProductQuantizationConfig", "compression"),
}
_EDGE_VARIANTS = {
    "turbo": "TurboQuantBitSize",
    "scalar": "ScalarType",
    "binary": "BinaryQuantizationEncoding",
    "product": "CompressionRatio",
}


def _library() -> Any:
    with needs_extra("qdrant", "Qdrant"):
        import qdrant_edge
    return qdrant_edge


class QdrantForms(LibraryForms):
    title = "Qdrant"
    library = "Qdrant Edge"
    index_remark = "Qdrant's HNSW index takes more memory and loses more."

    def version(self) -> str:
        _library()
        return version("qdrant-edge-py")

    def originals_bytes(self, setup: Setup, n_items: int, given: int) -> int:
        """A quantiser keeps what it was given, as float32. Rescoring after a step needs all of it too."""
        quantised = setup.stored_dim if _QUANTISERS[setup.form.name].in_edge else 0
        return 4 * n_items * (quantised + (setup.dim if setup.step and setup.shortlist else 0))

    def quantizers(self, dim: int) -> list[Quantizer]:
        return [
            Quantizer(
                name,
                each.family,
                int(dim * each.bits / 8),
                is_slow=each.family == "product",
                keeps_signs=name == "binary",
                can_rescore=each.family != "datatype",
                stand_in=_product_in_faiss(dim, each) if each.family == "product" else None,
            )
            for name, each in _QUANTISERS.items()
        ]

    def build(self, form: Form, source: BuildInput) -> LibraryIndex:
        if form.name not in _QUANTISERS:
            raise unknown("Qdrant form", form.name, _QUANTISERS)
        return Shard(form.name, source)

    def code(self, setup: Setup) -> str:
        (fitting, applied) = setup.python_step()
        quantiser = _QUANTISERS[setup.form.name]
        distance = f'distance="{DISTANCES[setup.metric]}"'
        stored = [f"size={setup.stored_dim}", distance, 'datatype="float16"']
        if quantiser.family in _CLIENT_CLASSES:
            stored[2:] = ["on_disk=True", "quantization_config=quantization"]
            fitting += quantization_code(setup.form.name)
        joined = ",\n        ".join(stored)
        config = f"models.VectorParams(\n        {joined},\n    )"
        vector = "prepare(x)"
        rescoring = f"rescore=True, oversampling={setup.shortlist / setup.k!r}" if setup.shortlist else ""
        query = "query=prepare(query), search_params=params"
        if setup.step and setup.shortlist:
            # Qdrant would rescore on what the step left, so the originals are a second vector.
            originals = f"size={setup.dim}, {distance}, on_disk=True"
            config = f'{{"small": {config}, "original": models.VectorParams(\n        {originals},\n    )}}'
            vector = '{"small": prepare(x), "original": x.tolist()}'
            rescoring = ""
            query = (
                'query=query.tolist(), using="original",\n        prefetch=models.Prefetch(\n'
                f'            query=prepare(query), using="small", limit={setup.shortlist}, params=params\n'
                "        )"
            )
        return f"""\
import numpy as np
from qdrant_client import models

# client: your QdrantClient. vectors: your items, as n rows and {setup.dim} columns.
{fitting}
def prepare(x):
    return ({applied}).tolist()

client.create_collection(
    "items",
    vectors_config={config},
    hnsw_config=models.HnswConfigDiff(m=0),  # No graph: every item is searched.
    optimizers_config=models.OptimizersConfigDiff(
        default_segment_number=1, indexing_threshold=0
    ),
)
client.upload_points("items", (
    models.PointStruct(id=row, vector={vector})
    for row, x in enumerate(vectors)
), wait=True)
client.update_collection(  # Qdrant now builds the form, in the background.
    "items", optimizers_config=models.OptimizersConfigDiff(indexing_threshold=1)
)
params = models.SearchParams(
    quantization=models.QuantizationSearchParams({rescoring or "rescore=False"})
)

def search(query):
    found = client.query_points(
        "items", limit={setup.k}, {query},
    )
    return [point.id for point in found.points]
""".replace("(x).tolist()", "x.tolist()")


def quantization_code(name: str) -> str:
    """Returns the lines that set `quantization` to the client's configuration of this quantiser."""
    quantiser = _QUANTISERS[name]
    outer, inner, field = _CLIENT_CLASSES[quantiser.family]
    config = f'models.{inner}(\n        {field}="{quantiser.in_client}", always_ram=True\n    )'
    return f"quantization = models.{outer}(\n    {quantiser.family}={config}\n)\n"


def _product_in_faiss(dim: int, quantiser: _Quantiser) -> Form | None:
    """Both keep a byte for each part, by k-means, which takes Qdrant over ten times as long."""
    parts, rest = divmod(dim, round(8 / quantiser.bits))
    return None if rest else Form("faiss", f"PQ{parts}np")


class Shard(LibraryIndex):
    """A collection in a temporary folder. Without `links` it has no graph, so every search is exhaustive."""

    def __init__(self, name: str, source: BuildInput, *, links: int = 0, construction: int = 4) -> None:
        """`name` is that of a quantiser, or "" for float32."""
        quantiser = _QUANTISERS[name] if name else _Quantiser("none", 32)
        self._threads = source.threads
        self._is_distance = source.metric == "l2"
        self.fixed_bytes = _CENTROIDS * 4 * source.dim if quantiser.family == "product" else 0
        config = _config(quantiser, source, links, construction)
        # While it quantises, Qdrant holds the vectors twice. It maps its files, so a full disk would kill us.
        needed = _SPARE_BYTES + round(1.1 * source.n * (source.dim * (8 + quantiser.bits / 8) + 100))
        if (free := disk_usage(gettempdir()).free) < needed:
            raise _no_room(needed, f"only {free // 10**6:,} MB are free")
        cleanup = ExitStack()
        folder = self.folder = cleanup.enter_context(scratch_folder())
        # It also runs when Python exits, as after Ctrl-C.
        self._remove = finalize(self, cleanup.close)
        try:
            self._shard = _library().EdgeShard.create(str(folder), config)
            cleanup.callback(_close, self._shard)
            self._fill(source)
            self.bytes = (
                _code_bytes(folder, source) if quantiser.in_edge else round(quantiser.bits / 8 * source.dim)
            )
        except BaseException as error:
            self.close()
            if not isinstance(error, InputError) and re.search("(?i)space|quota|too large", str(error)):
                raise _no_room(needed, "it is full") from error
            raise

    def _fill(self, source: BuildInput) -> None:
        edge = _library()
        first = 0
        for block in source.blocks():
            for start in range(0, len(block), _POINTS_AT_ONCE):
                vectors = enumerate(block[start : start + _POINTS_AT_ONCE].tolist(), first + start)
                self._shard.update(
                    edge.UpdateOperation.upsert_points([edge.Point(*each) for each in vectors])
                )
            first += len(block)
        self._shard.optimize()

    def search(self, queries: Array, depth: int) -> tuple[Ints, Array]:
        edge = _library()
        params = edge.SearchParams(quantization=edge.QuantizationSearchParams(rescore=False))
        rows = np.full((len(queries), depth), -1)
        scores = np.zeros((len(queries), depth))

        def ask(at: int) -> None:
            points = self.nearest(queries[at], depth, params)
            rows[at, : len(points)] = [point.id for point in points]
            scores[at, : len(points)] = [point.score for point in points]

        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(ask, range(len(queries))))
        if self._is_distance:
            # Qdrant reports the root of an estimate's absolute value, which need not rise along its own list.
            steps = np.diff(scores, axis=1, prepend=scores[:, :1])
            scores = -(scores[:, :1] + np.abs(steps).cumsum(axis=1))
        return rows, scores

    def nearest(self, query: Array, depth: int, params: Any) -> Any:
        edge = _library()
        return self._shard.query(
            edge.QueryRequest(depth, query=edge.Query.Nearest(query.tolist()), params=params)
        )

    def close(self) -> None:
        self._remove()


def _config(quantiser: _Quantiser, source: BuildInput, links: int, construction: int) -> Any:
    edge = _library()
    quantization = None
    if quantiser.in_edge:
        _, kind, field = _CLIENT_CLASSES[quantiser.family]
        variant = getattr(getattr(edge, _EDGE_VARIANTS[quantiser.family]), quantiser.in_edge)
        quantization = getattr(edge, kind)(**{field: variant})
    return edge.EdgeConfig(
        vectors=edge.EdgeVectorParams(
            source.dim,
            getattr(edge.Distance, DISTANCES[source.metric]),
            on_disk=True,
            datatype=edge.VectorStorageDatatype.Float16 if quantiser.family == "datatype" else None,
        ),
        quantization_config=quantization,
        # A small sample must use its graph too, as the whole collection will.
        hnsw_config=edge.HnswIndexConfig(
            m=links, ef_construct=construction, full_scan_threshold=10, max_indexing_threads=source.threads
        ),
        # Qdrant quantises only segments above the threshold, which is in kilobytes.
        optimizers=edge.EdgeOptimizersConfig(
            default_segment_number=1, max_segment_size=1 << 40, indexing_threshold=1
        ),
        max_search_threads=source.threads,
        wal_enabled=False,
    )


def _no_room(needed: int, state: str) -> BuildFailed:
    return BuildFailed(
        f"Qdrant needs {-(-needed // 10**6):,} MB in the temporary folder {gettempdir()}, but {state}. "
        "Make room there, or name another folder in TMPDIR."
    )


def _code_bytes(folder: Path, source: BuildInput) -> int:
    size = sum(file.stat().st_size for file in folder.rglob("quantized.data"))
    if not size:
        raise InputError(
            f"Qdrant does not quantise as little as {source.n:,} items of {source.dim} dimensions."
        )
    return round(size / source.n)


def _close(shard: Any) -> None:
    with suppress(Exception):  # It saves what is about to be deleted, which a full disk may refuse.
        shard.close()
