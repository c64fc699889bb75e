"""FAISS indexes, as `faiss.write_index` saves them, and in the folders of LangChain."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.engines.python_fixes import RowCode
from rankwise.engines.store import (
    BATCH_ROWS,
    Batch,
    IndexInfo,
    InvertedLists,
    Search,
    Settings,
    Store,
    doublings,
    has_unit_length,
)
from rankwise.errors import InputError
from rankwise.wording import as_option

_MEASURES = {
    faiss.METRIC_INNER_PRODUCT: "dot",
    faiss.METRIC_L2: "l2",
    faiss.METRIC_L1: "l1",
    faiss.METRIC_Linf: "linf",
}
_DECODABLE = faiss.IndexPQ, faiss.IndexIVFPQ, faiss.IndexScalarQuantizer, faiss.IndexIVFScalarQuantizer
"""Decoding a fast-scan index that was read from a file crashes the process."""
_STORED = "# `stored` is the float32 array that you added to `index`, and `stored_ids` an array of its ids."
_LANGCHAIN_ROWS = """\
# `store` is LangChain's FAISS, as load_local gives it.
stored = store.index.reconstruct_n(0, store.index.ntotal)
keys = [store.index_to_docstore_id[row] for row in range(len(stored))]
rows = [
    (key, vector, each.page_content, [each.page_content, each.metadata])
    for key, vector, each in zip(keys, stored, map(store.docstore.search, keys))
]"""


class FaissStore(Store):
    engine = "faiss"

    def open(self) -> None:
        self.refuse_columns()
        path = self.existing()
        self.name = path.stem
        self._is_langchains = path.is_dir()
        if self._is_langchains:
            path = self._file_in(path)
        elif self.address.table:
            raise InputError(f"{path} is one index, so nothing follows a # in its address.")
        self._normalises_queries = False
        try:
            self._index = faiss.read_index(str(path), faiss.IO_FLAG_READ_ONLY)
        except RuntimeError as error:
            reason = re.sub(r"^Error in .*?:\d+: ", "", str(error))  # Less its place in FAISS's source.
            raise ValueError(f"it is no index of float vectors that FAISS can read ({reason})") from None
        self._places = dict(_layers(self._index, "index"))
        self._layers = list(self._places.values())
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
        if isinstance(core, faiss.IndexNSG):
            defaults["search_L"] = core.nsg.search_L
        if self._refiner:
            factor = self._refiner.k_factor
            defaults["k_factor_rf"] = int(factor) if factor.is_integer() else factor
        self.defaults = defaults
        steps = [step for each in self._layers for step in _steps(each)]
        only_normalises = self._only_normalises = all(
            isinstance(step, faiss.NormalizationTransform) for step in steps
        )
        measure = _MEASURES[core.metric_type]
        refine = "." if self._refiner else ", or add RFlat to its factory string."
        self.index = IndexInfo(
            "cosine" if steps and only_normalises and measure in ("dot", "l2") else measure,
            None if isinstance(core, faiss.IndexFlat) and only_normalises else type(core).__name__,
            rebuild_advice="Build it with finer codes or more links" + refine,
        )

    def _file_in(self, folder: Path) -> Path:
        """Returns the index that LangChain saved. The pickle beside it could run code, so it stays shut."""
        names = sorted(each.stem for each in folder.glob("*.faiss"))
        self.remarks = ("ids are row numbers",)
        return folder / f"{self.choose_table('.faiss file', names)}.faiss"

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
        ids = self._ids()
        # IVFFlatDedup keeps the ids of repeated vectors where Python cannot read them.
        return list(ids.tolist()) if len(ids) == self._index.ntotal else []

    def batches(self) -> Iterator[Batch]:
        ids = self._ids()
        done = 0
        for vectors in self._originals():
            yield ids[done : done + len(vectors)].tolist(), vectors
            done += len(vectors)

    def _originals(self) -> Iterator[Array]:
        holder = faiss.downcast_index(self._refiner.refine_index) if self._refiner else self._core
        if isinstance(holder, faiss.IndexHNSW | faiss.IndexNSG):
            holder = faiss.downcast_index(holder.storage)
        is_changed = not all(isinstance(step, faiss.NormalizationTransform) for step in self._outer_steps())
        if is_changed or not (isinstance(holder, faiss.IndexFlat) or type(holder) is faiss.IndexIVFFlat):
            is_dedup = isinstance(holder, faiss.IndexIVFFlatDedup)
            keeps = "repeated vectors once, and" if is_dedup else "only codes, which"
            raise InputError(
                f"{self.address.shown} keeps {keeps} cannot give the vectors back. Use the "
                f"original vectors: `audit` takes them with {as_option('data')}."
            )
        if isinstance(holder, faiss.IndexFlat):
            for first in range(0, holder.ntotal, BATCH_ROWS):
                yield holder.reconstruct_n(first, min(BATCH_ROWS, holder.ntotal - first))
            return
        for number, ids in self._inverted_lists():
            codes = faiss.rev_swig_ptr(holder.invlists.get_codes(number), len(ids) * holder.code_size)
            yield codes.view(np.float32).reshape(len(ids), -1).copy()

    def _as_asked(self, queries: Array) -> Array:
        if (width := queries.shape[1]) != self._index.d:
            raise InputError(f"The index has {self._index.d:,} dimensions, but the vectors have {width:,}.")
        asked = np.array(queries, np.float32, order="C")
        if self._normalises_queries:
            faiss.normalize_L2(asked)
        return asked

    def adopt_unit_length(self, sample: Array, vectors_of: Callable[[Sequence[str]], Array | None]) -> bool:
        """The scores that the index reports show which vectors it holds, also where it keeps only codes."""
        measure = self.index.measure
        if measure not in ("dot", "l2"):
            return False
        queries = self._as_asked(sample)
        faiss.normalize_L2(queries)
        scores, ids = self._index.search(queries, 10)
        is_result = ids != -1
        raw = vectors_of(list(map(str, ids[is_result]))) if is_result.any() else None
        if raw is None or has_unit_length(raw):
            return False
        lengths = np.linalg.norm(raw, axis=1, keepdims=True)
        asked = self._transformed(queries[np.nonzero(is_result)[0]])

        def error(vectors: Array) -> float:
            held = self._as_coded(self._transformed(vectors))
            terms = asked * held if measure == "dot" else (asked - held) ** 2
            return float(np.abs(terms.sum(axis=1) - scores[is_result]).mean())

        if error(raw / np.maximum(lengths, 1e-30)) >= error(raw) / 2:
            return False
        self._normalises_queries = True
        self.index = replace(self.index, measure="cosine")
        return True

    def _outer_steps(self) -> list[Any]:
        """Returns the transforms that vectors pass before they are scored for the last time."""
        outer = self._layers[: self._layers.index(self._refiner)] if self._refiner else self._layers
        return [step for each in outer for step in _steps(each)]

    def _transformed(self, vectors: Array) -> Array:
        vectors = np.array(vectors, np.float32, order="C")
        for step in self._outer_steps():
            vectors = step.apply(vectors)
        return vectors

    def _as_coded(self, vectors: Array) -> Array:
        """Returns the vectors as the index's codes would hold them, or as they are if FAISS cannot tell."""
        codes = faiss.downcast_index(getattr(self._core, "storage", self._core))
        if self._refiner or type(codes) not in _DECODABLE:
            return vectors
        return np.asarray(codes.sa_decode(codes.sa_encode(vectors)))

    def searcher(self, k: int, settings: Settings, where: str | None) -> Search:
        index = self._index
        for name, value in settings.items():
            if name == "search_L":  # ParameterSpace does not know it.
                self._core.nsg.search_L = value
            else:
                faiss.ParameterSpace().set_index_parameter(index, name, float(value))

        def search(query: Array) -> list[object]:
            ids = index.search(self._as_asked(query[None]), k)[1][0]
            return list(ids[ids != -1].tolist())

        return search

    def settings_to_try(self, k: int, current: Settings, is_filtered: bool) -> Sequence[Sequence[Settings]]:
        steps: list[Settings] = []
        if "nprobe" in current:
            steps = [{"nprobe": value} for value in doublings(int(current["nprobe"]), self._core.nlist)]
        if "quantizer_efSearch" in current:
            least = current["quantizer_efSearch"]
            steps = [{**step, "quantizer_efSearch": max(least, 2 * step["nprobe"])} for step in steps]
        for name in current.keys() & {"efSearch", "search_L"}:
            steps = [{name: value} for value in doublings(int(current[name]), 2048)]
        factors = [each for each in (4, 16, 64) if each > current.get("k_factor_rf", 64)]
        return [steps, *([{**step, "k_factor_rf": factor} for step in [{}, *steps]] for factor in factors)]

    def code(self, k: int, settings: Settings, where: str | None) -> str:
        values = ",".join(f"{name}={value}" for name, value in settings.items() if name != "search_L")
        lines = [f"faiss.ParameterSpace().set_index_parameters(index, {values!r})"] if values else []
        if "search_L" in settings:
            lines.append(f"{list(self._places)[-1]}.nsg.search_L = {settings['search_L']}")
        return "\n".join(lines)

    def inverted_lists(self) -> InvertedLists | None:
        core = self._core
        is_whole = isinstance(core, faiss.IndexIVF) and not isinstance(core, faiss.IndexIVFFlatDedup)
        if not (is_whole and self._only_normalises):
            return None
        mapping = next((each for each in self._layers if isinstance(each, faiss.IndexIDMap)), None)
        labels = faiss.vector_to_array(mapping.id_map) if mapping else None
        members = dict(self._inverted_lists())

        def probe(query: Array, ids: Sequence[str]) -> tuple[int, int]:
            asked = self._as_asked(query[None])
            if self.index.measure == "cosine":
                faiss.normalize_L2(asked)
            held = members.get(int(core.quantizer.search(asked, 1)[1][0, 0]), np.empty(0, np.int64))
            held = held if labels is None else labels[held]
            return len(held), int(np.isin(list(map(int, ids)), held).sum())

        return InvertedLists(core.nlist, probe, f"{_STORED}\n{self._rebuilding()}")

    def _rebuilding(self) -> str:
        """Returns code that fills `index` anew from `stored`, under the ids that it had."""
        lines = ["index.reset()"]
        if isinstance(self._core, faiss.IndexIVF):
            lines += [
                f"{list(self._places)[-1]}.quantizer.reset()",
                *(f"{place}.is_trained = False" for place in self._places),
                "index.train(stored)",
            ]
        has_map = any(isinstance(each, faiss.IndexIDMap) for each in self._layers)
        if has_map or (isinstance(self._core, faiss.IndexIVF) and not self._refiner):
            return "\n".join([*lines, "index.add_with_ids(stored, stored_ids)"])
        lines += [
            "index.add(stored)",
            "# Its ids are now row numbers of `stored`: row r had the id stored_ids[r].",
        ]
        return "\n".join(lines)

    def fix_for(self, cause: str, embedding: str) -> str:
        if self._is_langchains:
            code = RowCode(
                read=_LANGCHAIN_ROWS,
                delete="store.delete(batch)",
                update="stored[np.isin(keys, batch)] = new\nstore.index.reset()\nstore.index.add(stored)",
                finish="# Then call store.save_local.",
                batch_rows=None,
            )
        else:
            code = RowCode(
                read=f"{_STORED}\n"
                "rows = [(key, vector, None, None) for key, vector in zip(stored_ids, stored)]",
                delete="is_kept = ~np.isin(stored_ids, batch)\n"
                "stored, stored_ids = stored[is_kept], stored_ids[is_kept]",
                update="stored[np.isin(stored_ids, batch)] = new",
                finish=self._rebuilding(),
                has_texts=False,
                batch_rows=None,
            )
        return code.fix_for(cause, embedding)


def _layers(index: Any, place: str) -> Iterator[tuple[str, Any]]:
    """Yields the index and those that it wraps, outermost first, each after the code that reaches it."""
    yield place, index
    if isinstance(index, faiss.IndexIDMap | faiss.IndexPreTransform):
        yield from _layers(faiss.downcast_index(index.index), f"faiss.downcast_index({place}.index)")
    elif isinstance(index, faiss.IndexRefine):
        yield from _layers(
            faiss.downcast_index(index.base_index), f"faiss.downcast_index({place}.base_index)"
        )


def _steps(index: Any) -> list[Any]:
    """The transforms that one layer applies to vectors."""
    if not isinstance(index, faiss.IndexPreTransform):
        return []
    return [faiss.downcast_VectorTransform(index.chain.at(at)) for at in range(index.chain.size())]


STORE = FaissStore
