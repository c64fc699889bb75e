"""Qdrant's HNSW index with its quantisers, built by Qdrant Edge: the server's own engine, in this process."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import qdrant_edge as edge

from rankwise.data.arrays import Array
from rankwise.engines.builders.builder import Build, Builder, Recipe, Workload, bytes_under
from rankwise.engines.forms import BuildInput
from rankwise.engines.qdrant_forms import DISTANCES, Shard, quantization_code
from rankwise.engines.store import Settings

_MOST_EF = 2_048


class QdrantBuilder(Builder):
    title = "Qdrant"
    address = "'qdrant:http://HOST:6333#items'"
    memory_remark = (
        "With a quantiser the originals stay on disk. The times are of Qdrant Edge, without a network."
    )

    def recipes(self, workload: Workload, n_items: int) -> list[Recipe]:
        def graph(links: int, quantizer: str = "", *oversampling: int) -> Recipe:
            name = f"HNSW with {quantizer}" if quantizer else "HNSW"
            return Recipe(
                kind=f"{name} {links}",
                n_items=n_items,
                name=name,
                build={"m": links, "ef_construct": 100, **({"quantization": quantizer} if quantizer else {})},
                breadth="hnsw_ef",
                least_breadth=workload.k + 1,
                most_breadth=max(_MOST_EF, workload.k + 1),
                variants=[
                    {"rescore": True, "oversampling": each} if each else {"rescore": False}
                    for each in oversampling
                ]
                or [{}],
                is_lossy=bool(quantizer),
            )

        exact = Recipe(kind="exact", n_items=n_items, name="no index", build={"m": 0})
        return [
            exact,
            graph(16, "int8", 0, 2),
            graph(16),
            graph(16, "turbo4", 0, 2),
            graph(32, "int8", 2),
            graph(16, "binary", 4, 16),
        ]

    @contextmanager
    def build(self, recipe: Recipe, source: BuildInput, deadline: float) -> Iterator[Build]:
        quantizer = recipe.build.get("quantization", "")
        shard = Shard(
            quantizer, source, links=recipe.build["m"], construction=recipe.build.get("ef_construct", 4)
        )
        try:
            yield _QdrantBuild(shard, source)
        finally:
            shard.close()

    def code(self, recipe: Recipe, settings: Settings, workload: Workload) -> str:
        quantizer = recipe.build.get("quantization")
        graph = ", ".join(f"{name}={value}" for name, value in recipe.build.items() if name != "quantization")
        rescoring = ", ".join(f"{name}={value}" for name, value in settings.items() if name != "hnsw_ef")
        params = [f"hnsw_ef={settings['hnsw_ef']}" if settings else "exact=True"]
        params += [f"quantization=models.QuantizationSearchParams({rescoring})"] if quantizer else []
        stored = ",\n        on_disk=True, quantization_config=quantization" if quantizer else ""
        return f"""\
from qdrant_client import models

# client: your QdrantClient. vectors: your items, as n rows and {workload.dim} columns.
{quantization_code(quantizer) if quantizer else ""}client.create_collection(
    "items",
    vectors_config=models.VectorParams(
        size={workload.dim}, distance="{DISTANCES[workload.metric]}"{stored},
    ),
    hnsw_config=models.HnswConfigDiff({graph}),
    optimizers_config=models.OptimizersConfigDiff(default_segment_number=1, indexing_threshold=0),
)
client.upload_points("items", (
    models.PointStruct(id=row, vector=x.tolist()) for row, x in enumerate(vectors)
), wait=True)
client.update_collection(  # Qdrant now builds the index, in the background.
    "items", optimizers_config=models.OptimizersConfigDiff(indexing_threshold=1)
)
params = models.SearchParams({", ".join(params)})

def search(query):
    found = client.query_points("items", query=query.tolist(), limit={workload.k}, search_params=params)
    return [point.id for point in found.points]
"""


class _QdrantBuild(Build):
    def __init__(self, shard: Shard, source: BuildInput) -> None:
        self._shard = shard
        self.bytes = source.n * shard.bytes + bytes_under(shard.folder, "links*.bin")

    def searcher(self, k: int, settings: Settings) -> Callable[[Array], Sequence[int]]:
        rescoring = {name: value for name, value in settings.items() if name != "hnsw_ef"}
        params = edge.SearchParams(
            hnsw_ef=settings.get("hnsw_ef"),
            quantization=edge.QuantizationSearchParams(**rescoring) if rescoring else None,
        )
        return lambda query: [point.id for point in self._shard.nearest(query, k, params)]


BUILDER = QdrantBuilder
