"""The code for Qdrant, run on Qdrant Edge. The client's own local mode ignores quantisation."""

from types import SimpleNamespace

import pytest
import qdrant_edge as edge

from rankwise.engines.form_registry import FORMS
from rankwise.engines.forms import Setup
from rankwise.measures.measure import parse_measure
from tests.analyses.compression.test_compress import ITEMS, QUERIES, overlap, results_of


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
        quantization=edge.QuantizationSearchParams(False, wanted.rescore, wanted.oversampling)
    )


class EdgeClient:
    """Passes the client's calls on to the real engine."""

    def __init__(self, folder):
        self.folder = str(folder)

    def create_collection(self, name, vectors_config):
        named = vectors_config if isinstance(vectors_config, dict) else {"": vectors_config}
        vectors = {key: vector_params(each) for key, each in named.items()}
        optimizers = edge.EdgeOptimizersConfig(default_segment_number=1, indexing_threshold=1)
        self.shard = edge.EdgeShard.create(self.folder, edge.EdgeConfig(vectors, optimizers=optimizers))

    def upload_points(self, name, points):
        self.shard.update(edge.UpdateOperation.upsert_points([edge.Point(p.id, p.vector) for p in points]))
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


@pytest.mark.parametrize(
    "spec",
    [
        "dot@qdrant(turbo2)",
        "cosine@qdrant(turbo1)@rescore(20)",
        "cosine@pca(8)@qdrant(turbo4)@rescore(40)",
        'cosine@qdrant("pq(16)")@rescore(20)',
        "l2@qdrant(int8)",
        "cosine@center@qdrant(binary)@rescore(40)",
        "dot@dims(8)@qdrant(float16)",
    ],
)
def test_the_code_gives_the_forms_recall(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measure, client = parse_measure(spec), EdgeClient(tmp_path / "shard")
    names, exact = {"vectors": ITEMS, "client": client}, results_of(measure.row.name)
    exec(FORMS["qdrant"].code(Setup(measure, 16, 10, 0)), names)
    found = list(map(names["search"], QUERIES))
    client.shard.close()
    assert overlap(found, exact) == pytest.approx(overlap(results_of(spec), exact), abs=0.015)
