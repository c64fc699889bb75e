"""An engine's index as a ranker, asked one query at a time as an application would."""

import time
from itertools import islice
from threading import Lock

import numpy as np

from rankwise.compute.lists import Lists, offsets_of
from rankwise.compute.request import Request
from rankwise.data.candidate import Candidate
from rankwise.engines.store import Search
from rankwise.errors import InputError
from rankwise.rankers.dataset import Dataset
from rankwise.rankers.ranker import Ranker
from rankwise.wording import listed

_ONE_AT_A_TIME = Lock()


class IndexRanker(Ranker):
    """Its scores are its ranks, negated. A query drawn from the items needs a `search` for one more."""

    def __init__(self, name: str, dataset: Dataset, search: Search, depth: int) -> None:
        self.candidate = Candidate(name, whole_lists=False, max_depth=depth)
        self._dataset, self._search, self._depth = dataset, search, depth
        self.seconds = np.full(dataset.n_queries, np.nan)
        """What each query took when it was last asked."""
        self.unknown: set[str] = set()
        """Ids that it returned and the collection lacks. They are dropped."""

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        dataset, found = self._dataset, []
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
        codes, lengths = dataset.item_ids.codes(texts), np.array(list(map(len, found)))
        if texts and (codes < 0).all():
            known = dataset.item_ids.texts(np.arange(2))
            raise InputError(
                f"The search returns ids such as {listed(texts[:2])}, but the vectors have ids such as "
                f"{listed(known)}. Give the vectors' ids with --ids."
            )
        self.unknown.update(texts[at] for at in np.flatnonzero(codes < 0))
        offsets = offsets_of(lengths)
        ranks = np.arange(len(codes)) - np.repeat(offsets[:-1], lengths)
        lists, kept = Lists(offsets, codes.astype(np.int32), -ranks.astype(np.float64)), codes >= 0
        if dataset.own_items is not None:
            kept &= codes != dataset.own_items[request.queries][lists.owners]
        lists = lists.where(kept).top(self._depth)
        ranks = np.arange(len(lists.codes)) - lists.offsets[lists.owners]
        return Lists(lists.offsets, lists.codes, -ranks.astype(np.float64))

    def longest_list(self, depth: int | None) -> int:
        return self._depth
