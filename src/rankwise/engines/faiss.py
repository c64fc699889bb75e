"""FAISS indexes, as `faiss.write_index` saves them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import faiss
import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.engines.store import BATCH_ROWS, Batch, IndexInfo, Search, Settings, Store, doublings
from rankwise.errors import InputError
from rankwise.wording import as_option

_MEASURES = {
    faiss.METRIC_INNER_PRODUCT: "dot",
    faiss.METRIC_L2: "l2",
    faiss.METRIC_L1: "l1",
    faiss.METRIC_Linf: "linf",
}


class FaissStore(Store):
    engine = "faiss"

    def open(self) -> None:
        self.refuse_columns()
        path = self.existing()
        try:
            self.name = path.stem
            self._index = faiss.read_index(str(path), faiss.IO_FLAG_READ_ONLY)
        except RuntimeError as error:
            reason = re.sub(r"^Error in .*?:\d+: ", "", str(error))  # Less its place in FAISS's source.
            raise ValueError(f"it is no index of float vectors that FAISS can read ({reason})") from None
        self._layers = list(_layers(self._index))
        core = self._core = self._layers[-1]
        if core.metric_type not in _MEASURES:
            raise InputError(f"{path} has a metric other than inner product, L2, L1 and Linf.")
        self._refiner = next((each for each in self._layers if isinstance(each, faiss.IndexRefine)), None)
        defaults: dict[str, Any] = {}
        if isinstance(core, faiss.IndexIVF):
            defaults["nprobe"] = core.nprobe
            if isinstance(quantizer := faiss.downcast_index(core.quantizer), faiss.IndexHNSW):
                defaults["quantizer_efSearch"] = quantizer.hnsw.efSearch
        if isinstance(core, faiss.IndexHNSW):
            defaults["efSearch"] = core.hnsw.efSearch
        if self._refiner:
            factor = self._refiner.k_factor
            defaults["k_factor_rf"] = int(factor) if factor.is_integer() else factor
        self.defaults = defaults
        steps = [step for each in self._layers for step in _steps(each)]
        only_normalises = all(isinstance(step, faiss.NormalizationTransform) for step in steps)
        measure = _MEASURES[core.metric_type]
        refine = "." if self._refiner else ", or add RFlat to its factory string."
        self.index = IndexInfo(
            "cosine" if steps and only_normalises and measure in ("dot", "l2") else measure,
            None if isinstance(core, faiss.IndexFlat) and only_normalises else type(core).__name__,
            rebuild_advice="Build it with finer codes or more links" + refine,
        )

    def _ids(self) -> Ints:
        """In the order in which `batches` reads the vectors."""
        mapping = next((each for each in self._layers if isinstance(each, faiss.IndexIDMap)), None)
        positions: Ints = np.arange(self._index.ntotal)
        if isinstance(self._core, faiss.IndexIVF) and not self._refiner:
            positions = np.concatenate([positions[:0], *(ids for _, ids in self._inverted_lists())])
        return faiss.vector_to_array(mapping.id_map)[positions] if mapping else positions

    def _inverted_lists(self) -> Iterator[tuple[int, Ints]]:
        lists = self._core.invlists
        for number in range(lists.nlist):
            if size := lists.list_size(number):
                yield number, faiss.rev_swig_ptr(lists.get_ids(number), size).copy()

    def count(self) -> int:
        return int(self._index.ntotal)

    def ids(self) -> Iterable[object]:
        return list(self._ids().tolist())

    def batches(self) -> Iterator[Batch]:
        ids = self._ids()
        done = 0
        for vectors in self._originals():
            yield ids[done : done + len(vectors)].tolist(), vectors
            done += len(vectors)

    def _originals(self) -> Iterator[Array]:
        holder = faiss.downcast_index(self._refiner.refine_index) if self._refiner else self._core
        outer = self._layers[: self._layers.index(self._refiner)] if self._refiner else self._layers
        if isinstance(holder, faiss.IndexHNSW | faiss.IndexNSG):
            holder = faiss.downcast_index(holder.storage)
        steps = [step for each in outer for step in _steps(each)]
        is_changed = not all(isinstance(step, faiss.NormalizationTransform) for step in steps)
        if is_changed or not (isinstance(holder, faiss.IndexFlat) or type(holder) is faiss.IndexIVFFlat):
            raise InputError(
                f"{self.address.shown} keeps only codes, which cannot give the vectors back. Use the "
                f"original vectors: `audit` takes them with {as_option('data')}."
            )
        if isinstance(holder, faiss.IndexFlat):
            for first in range(0, holder.ntotal, BATCH_ROWS):
                yield holder.reconstruct_n(first, min(BATCH_ROWS, holder.ntotal - first))
            return
        for number, ids in self._inverted_lists():
            codes = faiss.rev_swig_ptr(holder.invlists.get_codes(number), len(ids) * holder.code_size)
            yield codes.view(np.float32).reshape(len(ids), -1).copy()

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        index = self._index
        for name, value in settings.items():
            faiss.ParameterSpace().set_index_parameter(index, name, float(value))

        def search(query: Array) -> list[object]:
            if len(query) != index.d:
                raise InputError(
                    f"The index has {index.d:,} dimensions, but the vectors have {len(query):,}."
                )
            found = index.search(query[None].astype(np.float32), k)[1][0]
            return list(found[found != -1].tolist())

        return search

    def settings_to_try(self, k: int, current: Settings, is_filtered: bool) -> Sequence[Sequence[Settings]]:
        steps: list[Settings] = []
        if "nprobe" in current:
            steps = [{"nprobe": value} for value in doublings(int(current["nprobe"]), self._core.nlist)]
        if "quantizer_efSearch" in current:
            least = current["quantizer_efSearch"]
            steps = [{**step, "quantizer_efSearch": max(least, 2 * step["nprobe"])} for step in steps]
        if "efSearch" in current:
            steps = [{"efSearch": value} for value in doublings(int(current["efSearch"]), 2048)]
        factors = [each for each in (4, 16, 64) if each > current.get("k_factor_rf", 64)]
        return [steps, *([{**step, "k_factor_rf": factor} for step in [{}, *steps]] for factor in factors)]

    def code(self, k: int, settings: Settings, where: str | None) -> str:
        values = ",".join(f"{name}={value}" for name, value in settings.items())
        return f"faiss.ParameterSpace().set_index_parameters(index, {values!r})" if values else ""


def _layers(index: Any) -> Iterator[Any]:
    """The index and those that it wraps, outermost first."""
    yield index
    if isinstance(index, faiss.IndexIDMap | faiss.IndexPreTransform):
        yield from _layers(faiss.downcast_index(index.index))
    elif isinstance(index, faiss.IndexRefine):
        yield from _layers(faiss.downcast_index(index.base_index))


def _steps(index: Any) -> list[Any]:
    """The transforms that one layer applies to vectors."""
    if not isinstance(index, faiss.IndexPreTransform):
        return []
    return [faiss.downcast_VectorTransform(index.chain.at(at)) for at in range(index.chain.size())]


STORE = FaissStore
