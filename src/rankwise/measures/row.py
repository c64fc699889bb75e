"""What the catalogue declares of a measure, and what search engines call it.

docs/explain.md lists the sources for the engines. FAISS is also run in the tests.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

from rankwise.data.arrays import Array, Floats
from rankwise.measures.bases import Base
from rankwise.measures.parameters import Parameter, Values
from rankwise.measures.steps import Step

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


@dataclass(frozen=True)
class Domain:
    name: str
    outside: Callable[[Floats], Array]
    """Marks the values that do not belong."""
    needs: str
    fix: str


_TO_BINARY = "Add the step @binary, which keeps only whether a value is above 0"

NON_NEGATIVE = Domain("non-negative", lambda values: values < 0, "values of 0 or more", _TO_BINARY)
BINARY = Domain(
    "binary",
    lambda values: (values != 0) & (values != 1),
    "values of 0 or 1",
    f"{_TO_BINARY} (for packed bytes, @bits)",
)


Link = Callable[[Floats, SimpleNamespace], Floats]
"""From the base's values to scores. The namespace holds the parameters, and the vectors' width as `dim`."""

Axioms = frozenset[str]
SYMMETRIC = frozenset({"symmetry"})
MAXIMAL = SYMMETRIC | {"maximality"}
NO_TRIANGLE = SYMMETRIC | {"identity", "separation"}
QUASI_DISTANCE = SYMMETRIC | {"identity", "triangle"}
DISTANCE = QUASI_DISTANCE | NO_TRIANGLE


@dataclass(frozen=True, kw_only=True)
class Row:
    name: str
    formula: str
    base: Base
    link: Link | None = None
    """None when the score is the base itself. It keeps the base's order of closeness, unless it folds."""
    link_formula: str = "t"
    """The link as people read it, with t for the base."""
    link_of_l2: Link | None = None
    """For a row on squared l2: its score from l2 itself, for pairs whose square is out of float64's range."""
    link_falls: bool = False
    """Whether it makes a distance of a similarity, or a similarity of a distance."""
    folds_at: Callable[[Values], float | None] = lambda values: None
    """The value of the base, if any, around which the link is its own mirror image, as an even power is."""
    prepare: Step | None = None
    """What the measure itself does to vectors before its base sees them."""
    parameters: tuple[Parameter, ...] = ()
    aliases: tuple[str, ...] = ()
    domain: Domain | None = None
    keeps_gaps: bool = True
    """Whether base values that float32 tells apart always give different scores, in the same order.

    Only then can a top k be screened in float32. A link that underflows, saturates or folds does not.
    """
    median_sigma: Callable[[Floats], Floats] | None = None
    """From the base's values to the distances whose median stands in for a `sigma` that is not given."""
    axioms: Axioms | Callable[[Values], Axioms] = frozenset()
    """Those that hold. `explain` looks for a counterexample to each of the others."""
    proviso: str = ""
    """Where the axioms stop."""

    @property
    def larger_is_closer(self) -> bool:
        return self.base.larger_is_closer != self.link_falls

    @property
    def engines(self) -> Offers:
        return OFFERS.get(self.name, {})

    def axioms_with(self, values: Values) -> Axioms:
        return self.axioms(values) if callable(self.axioms) else self.axioms
