"""An index in the user's store, asked one query at a time as an application would."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice
from threading import Lock

import numpy as np

from rankwise.compute.lists import Lists, offsets_of
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.ids import Ids
from rankwise.dataset.dataset import Dataset
from rankwise.engines.store import Bypass, Store
from rankwise.errors import InputError
from rankwise.reports.progress import progress
from rankwise.systems.index import Index, Response, SearchSettings
from rankwise.wording import as_code, as_option, listed

_IDS_AT_ONCE = 50_000
_QUERIES_A_STEP = 50
# A store has one connection, and queries that overlap would spoil each other's times.
_SEARCHING = Lock()


class IdLookup:
    """`Ids.codes` for many small calls, without its pass over all ids or the memory of a dict."""

    def __init__(self, ids: Ids) -> None:
        self._ids = ids
        n = 0 if ids.are_row_numbers else len(ids)
        parts = np.split(np.arange(n), range(_IDS_AT_ONCE, n, _IDS_AT_ONCE))
        hashes = np.concatenate([_hashes(ids.texts(part)) for part in parts])
        self._order = np.argsort(hashes)
        self._hashes = hashes[self._order]

    def codes(self, texts: Sequence[str]) -> Ints:
        if self._ids.are_row_numbers:
            return self._ids.codes(texts)
        hashes = _hashes(texts)
        places = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        codes: Ints = self._order[places]
        is_known = self._hashes[places] == hashes
        # An id that shares its hash with another takes the slow way.
        held = self._ids.texts(codes)
        if wrong := [at for at in np.flatnonzero(is_known).tolist() if held[at] != texts[at]]:
            codes[wrong] = self._ids.codes([texts[at] for at in wrong])
        codes[~is_known] = -1
        return codes


def _hashes(texts: Sequence[str]) -> Ints:
    return np.fromiter(map(hash, texts), np.int64, len(texts))


class LiveIndex(Index):
    """A result's score is its rank, negated, since stores differ in what they return beside the ids."""

    def __init__(self, store: Store, dataset: Dataset, *, has_own_vectors: bool = True) -> None:
        """`has_own_vectors` is false if the dataset's vectors came from the user and not from the store."""
        self.store = store
        self.dataset = dataset
        self.model = dataset.models[0]
        self.has_own_vectors = has_own_vectors
        self.build_settings = store.index.build_settings
        self.search_settings = store.defaults
        self.lookup = IdLookup(dataset.item_ids)
        self.unknown_ids: set[str] = set()
        """Those that any search returned, and the dataset lacks."""

    def limit(self, k: int) -> int:
        """Returns how many results to ask for. An item that stands in for a query also finds itself."""
        return k + (self.dataset.query_items is not None)

    def search(self, queries: Ints, depth: int, settings: SearchSettings) -> Response:
        results, seconds = self._ask(queries, depth, settings)
        ids = [each for result in results for each in result]
        codes = self.lookup.codes(ids)
        unknown = [ids[at] for at in np.flatnonzero(codes < 0)]
        if unknown and len(unknown) == len(ids) and not self.has_own_vectors:
            known = self.dataset.item_ids.texts(np.arange(2))
            raise InputError(
                f"The search returns ids such as {listed(unknown[:2])}, but the vectors have ids such "
                f"as {listed(known)}. Give the vectors' ids with {as_option('ids')}."
            )
        offsets = offsets_of(np.array(list(map(len, results))))
        lists = Lists(offsets, codes.astype(np.int32), -np.arange(len(codes), dtype=np.float64))
        self.unknown_ids.update(unknown)
        n_unknown = np.bincount(lists.owners[codes < 0], minlength=len(queries))
        is_kept = codes >= 0
        if self.dataset.query_items is not None:
            is_kept &= codes != self.dataset.query_items[queries][lists.owners]
        lists = lists.where(is_kept).top(depth)
        ranks = np.arange(len(lists.codes)) - lists.offsets[lists.owners]
        return Response(Lists(lists.offsets, lists.codes, -ranks.astype(np.float64)), seconds, n_unknown)

    def _ask(self, queries: Ints, depth: int, settings: SearchSettings) -> tuple[list[list[str]], Floats]:
        """Returns each query's distinct ids, best first, and the seconds that it took."""
        searcher = self.store.forced_searcher if settings.force_index else self.store.searcher
        results = []
        seconds = []
        with (
            _SEARCHING,
            self.store.asking("search"),
            progress("Asking the index", len(queries)) as advance,
        ):
            search = searcher(self.limit(depth), settings.values, settings.where)
            for vectors in self._query_vectors(queries):
                for vector in vectors:
                    start = time.perf_counter()
                    ids = list(islice(search(vector), depth + 1))
                    seconds.append(time.perf_counter() - start)
                    if any(np.asarray(each).ndim for each in ids):
                        raise InputError(
                            "A search must return one list of ids, best first, without their scores."
                        )
                    results.append(list(dict.fromkeys(map(str, ids))))
                advance(len(vectors))
        return results, np.array(seconds)

    def bypasses(self, queries: Ints, depth: int, settings: SearchSettings) -> set[Bypass | None]:
        with self.store.asking("search"):
            return {
                bypass
                for vectors in self._query_vectors(queries)
                for bypass in self.store.bypasses(vectors, self.limit(depth), settings.values, settings.where)
            }

    def matching(self, where: str) -> Array:
        """Returns, for each item, whether the filter lets it through."""
        allowed = np.zeros(self.dataset.n_items, bool)
        with self.store.asking(f"apply the filter {as_code(where)} to"):
            ids = map(str, self.store.matching(where))
            while some := list(islice(ids, _IDS_AT_ONCE)):
                codes = self.lookup.codes(some)
                allowed[codes[codes >= 0]] = True
        return allowed

    def _query_vectors(self, queries: Ints) -> Iterator[Array]:
        steps = np.split(queries, range(_QUERIES_A_STEP, len(queries), _QUERIES_A_STEP))
        return map(self.model.queries.take, steps)
