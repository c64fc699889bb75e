"""A stand-in for Qdrant's client on Qdrant Edge. The client's own local mode ignores quantisation."""

from functools import partial
from types import SimpleNamespace

import qdrant_edge as edge


def quantization(given):
    if turbo := getattr(given, "turbo", None):
        bits = getattr(edge.TurboQuantBitSize, turbo.bits.name.capitalize())
        return edge.TurboQuantQuantizationConfig(bits=bits)
    if product := getattr(given, "product", None):
        return edge.ProductQuantizationConfig(getattr(edge.CompressionRatio, product.compression.name))
    if scalar := getattr(given, "scalar", None):
        return edge.ScalarQuantizationConfig(getattr(edge.ScalarType, scalar.type.name.capitalize()))
    encoding = given.binary.encoding.name.title().replace("_", "")
    return edge.BinaryQuantizationConfig(encoding=getattr(edge.BinaryQuantizationEncoding, encoding))


def vector_params(given):
    return edge.EdgeVectorParams(
        given.size,
        getattr(edge.Distance, given.distance.value),
        datatype=given.datatype and getattr(edge.VectorStorageDatatype, given.datatype.name.capitalize()),
        quantization_config=given.quantization_config and quantization(given.quantization_config),
    )


def search_params(given):
    wanted = given.quantization
    return edge.SearchParams(
        hnsw_ef=given.hnsw_ef,
        exact=bool(given.exact),
        quantization=wanted and edge.QuantizationSearchParams(False, wanted.rescore, wanted.oversampling),
    )


class EdgeClient:
    """Passes the client's calls on to the real engine."""

    def __init__(self, folder):
        self.folder = str(folder)

    def create_collection(self, name, vectors_config, hnsw_config, optimizers_config):
        named = vectors_config if isinstance(vectors_config, dict) else {"": vectors_config}
        self.config = partial(
            edge.EdgeConfig,
            {key: vector_params(each) for key, each in named.items()},
            hnsw_config=edge.HnswIndexConfig(
                m=hnsw_config.m, ef_construct=hnsw_config.ef_construct or 100, full_scan_threshold=10_000
            ),
        )
        self.optimizers = optimizers_config.model_dump(exclude_none=True)
        self.shard = edge.EdgeShard.create(self.folder, self.configured())

    def configured(self):
        return self.config(optimizers=edge.EdgeOptimizersConfig(**self.optimizers))

    def upload_points(self, name, points, wait):
        self.shard.update(edge.UpdateOperation.upsert_points([edge.Point(p.id, p.vector) for p in points]))

    def update_collection(self, name, optimizers_config):
        self.optimizers |= optimizers_config.model_dump(exclude_none=True)
        self.shard.close()
        self.shard = edge.EdgeShard.load(self.folder, self.configured())
        self.shard.optimize()

    def query_points(self, name, limit, query, search_params=None, using=None, prefetch=None):
        request = edge.QueryRequest(
            limit, query=edge.Query.Nearest(query, using), **stages(search_params, prefetch)
        )
        return SimpleNamespace(points=self.shard.query(request))


def stages(params, prefetch):
    if not prefetch:
        return {"params": search_params(params)}
    nearest = edge.Query.Nearest(prefetch.query, prefetch.using)
    return {
        "prefetches": [edge.Prefetch(prefetch.limit, query=nearest, params=search_params(prefetch.params))]
    }
