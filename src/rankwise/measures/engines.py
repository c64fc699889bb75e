"""What search engines call each measure, and what the number that they return is.

docs/explain.md lists the sources. FAISS is also run in the tests.
"""

Offers = dict[str, tuple[str, str]]
"""By engine: the metric's name or operator there, and the engine's score in terms of ours."""

_SHIFTED_DOT = "1 + dot; below 0, 1/(1 − dot)"

LACKING = {
    "int8": ("pgvector",),
    # Elasticsearch's 16-bit type is bfloat16, which is coarser.
    "float16": ("Weaviate", "Elasticsearch"),
    # Weaviate's hamming compares floats. It keeps bits only inside its own quantisers.
    "binary": ("Weaviate",),
    "bits": ("Weaviate",),
}
"""By step: the engines that cannot store vectors so."""

OFFERS: dict[str, Offers] = {
    "l1": {
        "FAISS": ("METRIC_L1", "l1"),
        "pgvector": ("<+>", "l1"),
        "Qdrant": ("Manhattan", "l1"),
        "Weaviate": ("manhattan", "l1"),
        "OpenSearch": ("l1", "1/(1 + l1)"),
    },
    "l2": {
        "FAISS": ("METRIC_L2", "l2²"),
        "pgvector": ("<->", "l2"),
        "Qdrant": ("Euclid", "l2"),
        "Milvus": ("L2", "l2²"),
        "Weaviate": ("l2-squared", "l2²"),
        "Elasticsearch": ("l2_norm", "1/(1 + l2²)"),
        "OpenSearch": ("l2", "1/(1 + l2²)"),
    },
    "dot": {
        "FAISS": ("METRIC_INNER_PRODUCT", "dot"),
        "pgvector": ("<#>", "−dot"),
        "Qdrant": ("Dot", "dot"),
        "Milvus": ("IP", "dot"),
        "Weaviate": ("dot", "−dot"),
        "Elasticsearch": ("max_inner_product", _SHIFTED_DOT),
        "OpenSearch": ("innerproduct", _SHIFTED_DOT),
    },
    "cosine": {
        "FAISS": ("METRIC_INNER_PRODUCT after normalize_L2", "cosine"),
        "pgvector": ("<=>", "1 − cosine"),
        "Qdrant": ("Cosine", "cosine"),
        "Milvus": ("COSINE", "cosine"),
        "Weaviate": ("cosine", "1 − cosine"),
        "Elasticsearch": ("cosine", "(1 + cosine)/2"),
        "OpenSearch": ("cosinesimil", "(1 + cosine)/2"),
    },
    "hamming": {
        "FAISS": ("IndexBinaryFlat, on packed bits", "hamming"),
        "pgvector": ("<~>, on bit columns", "hamming"),
        "Milvus": ("HAMMING, on binary vectors", "hamming"),
        "Weaviate": ("hamming", "hamming"),
        "Elasticsearch": ("l2_norm, with element_type bit", "1 − hamming/bits"),
        "OpenSearch": ("hamming, on binary vectors", "1/(1 + hamming)"),
    },
    "jaccard": {
        "FAISS": ("METRIC_Jaccard", "jaccard"),
        "pgvector": ("<%>, on bit columns", "1 − jaccard"),
        "Milvus": ("JACCARD, on binary vectors", "1 − jaccard"),
    },
    "chebyshev": {"FAISS": ("METRIC_Linf", "chebyshev"), "OpenSearch": ("linf", "1/(1 + chebyshev)")},
    "minkowski": {"FAISS": ("METRIC_Lp, with metric_arg = p", "minkowski^p")},
    "canberra": {"FAISS": ("METRIC_Canberra", "canberra")},
    "braycurtis": {"FAISS": ("METRIC_BrayCurtis", "braycurtis")},
    "jensenshannon": {"FAISS": ("METRIC_JensenShannon, on rows that sum to 1", "jensenshannon²")},
}
