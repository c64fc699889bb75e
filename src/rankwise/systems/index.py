"""An engine's index as a system, asked one query at a time as an application would."""

import time
from collections.abc import Sequence
from itertools import islice
from threading import Lock

import numpy as np

from rankwise.compute.lists import Lists, Request, offsets_of
from rankwise.data.arrays import Ints
from rankwise.data.candidate import Candidate
from rankwise.data.ids import Ids
from rankwise.dataset.dataset import Dataset
from rankwise.engines.store import Search
from rankwise.errors import InputError
from rankwise.systems.system import System

_ONE_AT_A_TIME = Lock()
_IDS_AT_ONCE = 50_000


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


class IndexSystem(System):
    """Its scores are its ranks, negated. A query drawn from the items needs a `search` for one more."""

    def __init__(self, name: str, dataset: Dataset, search: Search, depth: int, lookup: IdLookup) -> None:
        self.candidate = Candidate(name, whole_lists=False, max_depth=depth)
        self._dataset = dataset
        self._search = search
        self._depth = depth
        self._lookup = lookup
        self.seconds = np.full(dataset.n_queries, np.nan)
        """What each query took when it was last asked."""
        self.unknown: list[str] = []
        """Ids that it returned and the collection lacks, each as often as it came. They are dropped."""

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        dataset = self._dataset
        found = []
        vectors = dataset.models[0].queries.take(request.queries)
        for query, vector in zip(request.queries.tolist(), vectors, strict=True):
            with _ONE_AT_A_TIME:
                start = time.perf_counter()
                ids = list(islice(self._search(vector), self._depth + 1))
                self.seconds[query] = time.perf_counter() - start
            if any(np.asarray(each).ndim for each in ids):
                raise InputError("A search must return one list of ids, best first, without their scores.")
            found.append(list(dict.fromkeys(map(str, ids))))
        texts = [each for ids in found for each in ids]
        codes = self._lookup.codes(texts)
        lengths = np.array(list(map(len, found)))
        self.unknown.extend(texts[at] for at in np.flatnonzero(codes < 0))
        offsets = offsets_of(lengths)
        ranks = np.arange(len(codes)) - np.repeat(offsets[:-1], lengths)
        lists = Lists(offsets, codes.astype(np.int32), -ranks.astype(np.float64))
        kept = codes >= 0
        if dataset.query_items is not None:
            kept &= codes != dataset.query_items[request.queries][lists.owners]
        lists = lists.where(kept).top(self._depth)
        ranks = np.arange(len(lists.codes)) - lists.offsets[lists.owners]
        return Lists(lists.offsets, lists.codes, -ranks.astype(np.float64))

    def longest_list(self, depth: int | None) -> int:
        return self._depth
