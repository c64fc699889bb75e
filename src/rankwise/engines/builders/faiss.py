"""FAISS's indexes, by their factory strings."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import faiss
import numpy as np

from rankwise.data.arrays import Array
from rankwise.engines.builders.builder import Build, Builder, Recipe, Workload, n_lists_for
from rankwise.engines.forms import MOST_TRAINING_ITEMS, BuildInput
from rankwise.engines.store import Settings
from rankwise.errors import InputError

_MOST_EF_SEARCH = 4096
_TRAINING_ITEMS_PER_LIST = 40


class FaissBuilder(Builder):
    title = "FAISS"
    address = "faiss:items.index --data VECTORS"

    def recipes(self, workload: Workload, n_items: int) -> list[Recipe]:
        dim = workload.dim

        def graph(links: int, codes: str = "", construction: int = 40) -> Recipe:
            name = f"HNSW{links}{codes and ','}{codes}"
            return Recipe(
                kind=f"{name} {construction}",
                n_items=n_items,
                name=name,
                build={"efConstruction": construction},
                breadth="efSearch",
                least_breadth=workload.k,
                most_breadth=max(_MOST_EF_SEARCH, workload.k),
                is_lossy=bool(codes),
                fixed_bytes=8 * dim * bool(codes),
            )

        def inverted(factor: int, codes: str, *k_factors: int) -> Recipe:
            n_lists = n_lists_for(n_items, factor)
            # Fast-scan codes come in blocks of 32, so each list's last block is half empty.
            padding = 8 * int(match[1]) if (match := re.match(r"PQ(\d+)", codes)) else 0
            return Recipe(
                kind=f"IVF {factor},{codes}",
                n_items=n_items,
                name=f"IVF{n_lists},{codes}",
                breadth="nprobe",
                most_breadth=n_lists,
                n_lists=n_lists,
                variants=[{"k_factor_rf": each} for each in k_factors] or [{}],
                is_lossy=codes != "Flat",
                fixed_bytes=n_lists * (4 * dim + 16 + padding) + 4 * dim * (16 if match else 2),
            )

        def product(width: int) -> str:
            return f"PQ{next(parts for parts in range(max(1, dim // width), 0, -1) if dim % parts == 0)}x4fs"

        return [
            Recipe(kind="exact", n_items=n_items, name="Flat"),
            graph(32),
            graph(32, "SQ8", construction=100),
            graph(16, "SQ8"),
            inverted(2, f"{product(2)},RFlat", 4, 16),
            inverted(2, f"{product(4)},Refine(SQ8)", 8, 32),
            graph(16),
            inverted(4, "Flat"),
            inverted(4, "SQ8"),
            inverted(1, "SQ6"),
            inverted(1, "SQ4"),
            inverted(1, product(2)),
        ]

    @contextmanager
    def build(self, recipe: Recipe, source: BuildInput, deadline: float) -> Iterator[Build]:
        usual = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(source.threads)
        try:
            yield _FaissBuild(recipe, source)
        except RuntimeError as error:
            raise InputError(
                f"FAISS cannot build it: {re.sub(r'(?s)^Error in .*?:[0-9]+: ', '', str(error)).strip()}."
            ) from None
        finally:
            faiss.omp_set_num_threads(usual)

    def code(self, recipe: Recipe, settings: Settings, workload: Workload) -> str:
        metric = "METRIC_L2" if workload.metric == "l2" else "METRIC_INNER_PRODUCT"
        unit = "    faiss.normalize_L2(x)\n" if workload.metric == "cosine" else ""

        def setting(values: Settings) -> str:
            listing = ",".join(f"{name}={value}" for name, value in values.items())
            return f'faiss.ParameterSpace().set_index_parameters(index, "{listing}")\n' if values else ""

        training = (
            f"sample = np.random.default_rng({workload.seed}).choice(n, min(n, "
            f"{_n_training_items(recipe)}), replace=False)\n"
            "index.train(prepare(vectors[np.sort(sample)]))\n"
        )
        return f"""\
import faiss
import numpy as np

# vectors: your items, as an array of n rows and {workload.dim} columns.
def prepare(x):
    x = np.array(x, dtype="float32", order="C")
{unit}    return x

n = len(vectors)
index = faiss.index_factory({workload.dim}, "{recipe.name}", faiss.{metric})
{setting(recipe.build)}{training * bool(recipe.fixed_bytes)}for start in range(0, n, 100000):
    index.add(prepare(vectors[start : start + 100000]))
{setting(settings)}
def search(query):
    return index.search(prepare(query[None]), {workload.k})[1][0]

# Save it with faiss.write_index(index, "items.index").
"""


def _n_training_items(recipe: Recipe) -> int:
    return max(MOST_TRAINING_ITEMS, _TRAINING_ITEMS_PER_LIST * recipe.n_lists)


class _FaissBuild(Build):
    def __init__(self, recipe: Recipe, source: BuildInput) -> None:
        self._is_cosine = source.metric == "cosine"
        metric = faiss.METRIC_L2 if source.metric == "l2" else faiss.METRIC_INNER_PRODUCT
        index = self._index = faiss.index_factory(source.dim, recipe.name, metric)
        self._configure(recipe.build)
        if recipe.n_lists:  # FAISS would print a warning for every small sample.
            inverted = faiss.downcast_index(faiss.extract_index_ivf(index))
            for trained in (inverted, getattr(inverted, "pq", inverted)):
                trained.cp.min_points_per_centroid = 1
        if not index.is_trained:
            index.train(self._prepared(source.sample(_n_training_items(recipe))))
        for block in source.blocks():
            index.add(self._prepared(block))
        sizes: list[int] = []

        def count(chunk: bytes) -> int:
            sizes.append(len(chunk))
            return len(chunk)

        faiss.write_index(index, faiss.PyCallbackIOWriter(count))
        self.bytes = sum(sizes)

    def _configure(self, settings: Settings) -> None:
        for name, value in settings.items():
            faiss.ParameterSpace().set_index_parameter(self._index, name, value)

    def _prepared(self, vectors: Array) -> Array:
        vectors = np.array(vectors, order="C")
        if self._is_cosine:
            faiss.normalize_L2(vectors)
        return vectors

    def searcher(self, k: int, settings: Settings) -> Callable[[Array], Sequence[int]]:
        self._configure(settings)

        def search(query: Array) -> Any:
            # One query is one thread's work. Waking the others would only add their delays.
            usual = faiss.omp_get_max_threads()
            faiss.omp_set_num_threads(1)
            try:
                return self._index.search(self._prepared(query[None]), k)[1][0]
            finally:
                faiss.omp_set_num_threads(usual)

        return search

    def search_all(self, queries: Array, k: int, settings: Settings) -> Iterable[Sequence[int]]:
        self._configure(settings)
        return list(self._index.search(self._prepared(queries), k)[1])


BUILDER = FaissBuilder
