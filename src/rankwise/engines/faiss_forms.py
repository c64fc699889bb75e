"""FAISS's forms: any index that its factory builds."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.engines.forms import (
    MOST_TRAINING_ITEMS,
    BuildInput,
    LibraryForms,
    LibraryIndex,
    Quantizer,
    Setup,
)
from rankwise.errors import InputError, needs_extra
from rankwise.measures.forms import Form

# FAISS asks for 39 training items for each list of an inverted file.
_TRAINING_ITEMS_A_LIST = 40


def _library() -> Any:
    with needs_extra("faiss", "FAISS"):
        import faiss
    return faiss


class FaissForms(LibraryForms):
    title = "FAISS"
    build_setting_names = ("efConstruction",)
    index_remark = "An IVF or HNSW index on top takes more memory and loses more."

    def version(self) -> str:
        return str(_library().__version__)

    def originals_bytes(self, setup: Setup, n_items: int, given: int) -> int:
        """The code rescores from the user's own array."""
        return n_items * given if setup.shortlist else 0

    def quantizers(self, dim: int) -> list[Quantizer]:
        def product(width: int, suffix: str, family: str, bits: int) -> Quantizer:
            parts = max(1, dim // width)
            obstacle = f"{dim} dimensions do not divide into {parts} equal parts" if dim % parts else ""
            return Quantizer(
                f"PQ{parts}{suffix}", family, parts * bits // 8, is_slow=bits == 8, obstacle=obstacle
            )

        # Without "np", FAISS adds a slow training that only its polysemous search uses.
        quantizers = [
            *(product(width, "x4fs", "4-bit PQ", 4) for width in (16, 8, 4, 2, 1)),
            *(Quantizer(f"SQ{bits}", "SQ", dim * bits // 8) for bits in (4, 6, 8)),
            Quantizer("SQfp16", "SQ", 2 * dim),
            Quantizer(f"RR{dim},RaBitQ", "RaBitQ", dim // 8 + 8),
            *(Quantizer(f"RR{dim},RaBitQ{bits}", "RaBitQ", dim * bits // 8 + 20) for bits in (2, 3, 4, 5)),
            *(product(width, "np", "PQ", 8) for width in (32, 16, 8, 4)),
        ]
        return list({quantizer.name: quantizer for quantizer in quantizers}.values())

    def build(self, form: Form, source: BuildInput) -> LibraryIndex:
        return _FaissIndex(form, source)

    def code(self, setup: Setup) -> str:
        fitting, applied = setup.python_step()
        metric = "METRIC_L2" if setup.metric == "l2" else "METRIC_INNER_PRODUCT"
        unit = "    faiss.normalize_L2(x)\n" if setup.metric == "cosine" else ""
        build = f"""\
import faiss
import numpy as np

# vectors: your items, as an array of n rows and {setup.dim} columns.
# Open them with np.load(FILE, mmap_mode="r"), so that they stay on disk.
{fitting}
def prepare(x):
    x = np.array({applied}, dtype="float32", order="C")
{unit}    return x

index = faiss.index_factory({setup.stored_dim}, "{setup.form.name}", faiss.{metric})
n = len(vectors)
sample = np.random.default_rng({setup.seed}).choice(n, min(n, {MOST_TRAINING_ITEMS}), replace=False)
index.train(prepare(vectors[np.sort(sample)]))
for start in range(0, n, 10000):
    index.add(prepare(vectors[start : start + 10000]))
"""
        if not setup.shortlist:
            # With several bits, RaBitQ prunes by the end of its list, and the trial asked for a longer one.
            asked = 10 * setup.k if re.search(r"RaBitQ\d", setup.form.name) else setup.k
            return f"""{build}
def search(query):
    return index.search(prepare(query[None]), {asked})[1][0, :{setup.k}]
"""
        distances = {
            "cosine": "-(found @ query) / np.linalg.norm(found, axis=1).clip(1e-30)",
            "dot": "-(found @ query)",
            "l2": "np.linalg.norm(found - query, axis=1)",
        }
        return f"""{build}
def search(query):
    rows = index.search(prepare(query[None]), {setup.shortlist})[1][0]
    rows = np.sort(rows[rows >= 0])
    found = vectors[rows].astype("float32")
    distances = {distances[setup.metric]}
    return rows[np.argsort(distances, kind="stable")[:{setup.k}]]
"""


class _FaissIndex(LibraryIndex):
    def __init__(self, form: Form, source: BuildInput) -> None:
        faiss = _library()
        self._form = form
        self._metric = source.metric
        self._threads = source.threads
        metric = faiss.METRIC_L2 if source.metric == "l2" else faiss.METRIC_INNER_PRODUCT
        with self._running(f"cannot build {form.name!r} on {source.dim} dimensions"):
            self._index = faiss.index_factory(source.dim, form.name, metric)
        self.configure(dict(form.settings))
        inner = self._index
        while isinstance(inner, faiss.IndexPreTransform):
            inner = faiss.downcast_index(inner.index)
        self.is_exhaustive = isinstance(inner, faiss.IndexFlatCodes | faiss.IndexFastScan)
        with self._running(f"cannot train {form.name!r} on {source.n:,} items"):
            self._train(inner, source)
        with self._running(f"cannot add vectors to {form.name!r}"):
            self._fill(inner, source)

    def configure(self, settings: Mapping[str, float]) -> None:
        with self._running(f"cannot apply the settings of @{self._form.step}"):
            for name, value in settings.items():
                _library().ParameterSpace().set_index_parameter(self._index, name, value)

    def _train(self, inner: Any, source: BuildInput) -> None:
        if self._index.is_trained:
            return
        faiss = _library()
        # FAISS would print a warning for every part of a product quantiser.
        for trained in (inner, getattr(inner, "pq", inner)):
            if hasattr(trained, "cp"):
                trained.cp.min_points_per_centroid = 1
        size = max(MOST_TRAINING_ITEMS, _TRAINING_ITEMS_A_LIST * getattr(inner, "nlist", 0))
        # FAISS avoids BLAS on short sub-vectors, though it trains them several times as fast.
        usual = faiss.cvar.distance_compute_blas_threshold
        faiss.cvar.distance_compute_blas_threshold = 1
        try:
            self._index.train(self._prepared(source.sample(size)))
        finally:
            faiss.cvar.distance_compute_blas_threshold = usual

    def _fill(self, inner: Any, source: BuildInput) -> None:
        self.fixed_bytes = self._stored_bytes()
        if isinstance(inner, _library().IndexFlatCodes):
            # This reserves the room. Growing by doubling would take up to twice as much.
            inner.codes.resize(source.n * inner.code_size)
            inner.codes.resize(0)
        for block in source.blocks():
            self._index.add(self._prepared(block))
        # Graphs and inverted files hold links and ids beside the codes.
        self.bytes = (
            inner.code_size
            if self.is_exhaustive
            else round((self._stored_bytes() - self.fixed_bytes) / source.n)
        )

    def _stored_bytes(self) -> int:
        faiss = _library()
        sizes = []

        def count(chunk: bytes) -> int:
            sizes.append(len(chunk))
            return len(chunk)

        faiss.write_index(self._index, faiss.PyCallbackIOWriter(count))
        return sum(sizes)

    def search(self, queries: Array, depth: int) -> tuple[Ints, Array]:
        with self._running(f"cannot search {self._form.name!r}"):
            scores, rows = self._index.search(self._prepared(queries), depth)
        return rows, -scores if self._metric == "l2" else scores

    def _prepared(self, vectors: Array) -> Array:
        if self._metric == "cosine":
            vectors = np.array(vectors, order="C")
            _library().normalize_L2(vectors)
        return vectors

    @contextmanager
    def _running(self, failure: str) -> Iterator[None]:
        faiss = _library()
        usual = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(self._threads)
        try:
            yield
        except RuntimeError as error:
            # FAISS starts each message with a C++ function, a line of its source and a failed condition.
            cause = re.sub(r"(?s)^Error in .*?:\d+: (Error: '.*?' failed: )?", "", str(error))
            raise InputError(f"FAISS {failure}: {cause.strip().rstrip('.')}.") from None
        finally:
            faiss.omp_set_num_threads(usual)
