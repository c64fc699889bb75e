"""Top-k lists of vectors under measures, from one pass over the items and without sorting whole lists."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from rankwise.compute.lists import BYTES_AN_ENTRY, Lists, Request, TiesDoNotFit
from rankwise.data.arrays import Floats, Ints
from rankwise.data.blocks import Form
from rankwise.dataset.dataset import Model
from rankwise.measures.fitting import blocks_of
from rankwise.measures.scoring import BlockScorer, Fitted, Space, Vectors, bytes_a_row
from rankwise.systems.exact.screen import PAIRS_A_CANDIDATE, BitScreen, Screen, can_screen

_ITEMS_A_BLOCK = 2048
# Few and narrow vectors take more items at once, up to so many bytes, which spreads the cost of each call.
_BYTES_A_SMALL_BLOCK = 1 << 21
# Exact scores come in float64 with several temporaries, so fewer of them fit in the cache.
_EXACT_PAIRS = 1 << 18


class _Pool:
    """The entries that may still be in each query's top k."""

    def __init__(self, request: Request, depth: int, own: Ints | None) -> None:
        self.depth = depth
        self._own = own
        self._cut_ties = request.cut_ties
        # A query's own item may take one of the places before it is dropped.
        self.places = depth + (own is not None)
        self._floors = np.full(len(request.queries), -np.inf)
        self._parts: list[tuple[Ints, Ints, Floats]] = []
        self._size = self._settled = 0

    @property
    def surplus(self) -> int:
        """Entries beyond what lists without ties ever hold."""
        return max(0, self._size - 4 * self.depth * len(self._floors))

    def offer(self, scores: Floats, rows: Ints) -> None:
        """From all scores of some items, which come after all earlier ones."""
        keep = scores >= self._floors[:, None]
        # Whole ties at the floor are kept anyway, so only better scores can make a partition pay.
        rising = keep if self._cut_ties else scores > self._floors[:, None]
        if scores.shape[1] > self.places and np.count_nonzero(rising) > 2 * self.places * len(scores):
            kth = np.partition(scores, -self.places, axis=1)[:, -self.places]
            np.maximum(self._floors, kth, out=self._floors)
            keep = scores >= self._floors[:, None]
            if self._cut_ties:
                tied = scores == self._floors[:, None]
                keep &= ~tied | (tied.cumsum(axis=1) <= self.places)
        owners, columns = np.divmod(np.flatnonzero(keep), len(rows))
        self.add(owners, rows[columns], scores[owners, columns])

    def add(self, owners: Ints, codes: Ints, scores: Floats) -> None:
        others = slice(None) if self._own is None else codes != self._own[owners]
        self._parts.append((owners[others].astype(np.int32), codes[others].astype(np.int32), scores[others]))
        self._size += len(self._parts[-1][0])
        if self._size > 2 * (self._settled + self.depth * len(self._floors)):
            self.lists()

    def lists(self) -> Lists:
        """Returns the top lists so far, and drops the entries that can no longer be in them."""
        owners, codes, scores = map(np.concatenate, zip(*self._parts, strict=True))
        lists = Lists.from_entries(len(self._floors), owners, codes, scores).top(self.depth, self._cut_ties)
        full = np.flatnonzero(lists.lengths >= self.depth)
        self._floors[full] = np.maximum(self._floors[full], lists.scores[lists.offsets[full + 1] - 1])
        self._parts = [(lists.owners, lists.codes, lists.scores)]
        self._size = self._settled = len(lists.codes)
        return lists


def top_lists(
    model: Model, depths: Mapping[Fitted, int], request: Request, memory_share: float
) -> dict[Fitted, Lists]:
    """Each measure's lists down to its depth, over the request's shard."""
    queries = model.query_vectors(request.queries)
    own = model.own_of(request.queries)
    pools = {fitted: _Pool(request, depth, own) for fitted, depth in depths.items()}
    bytes_an_item = bytes_a_row(depths, model.items, model.queries) + 16 * len(request.queries)
    size = max(_ITEMS_A_BLOCK, _BYTES_A_SMALL_BLOCK // bytes_an_item)
    size = max(16, min(size, request.memory // 2 // bytes_an_item))
    screens = _screens(pools, queries, len(request.shard or range(model.items.n)))
    n_failures = dict.fromkeys(screens, 0)
    for items in blocks_of(model.items, size, request.shard):
        left = dict(pools)
        for screen in screens:
            # One that keeps failing, as in a large tie, is tried on ever fewer blocks.
            shortlists = screen.shortlists(items) if n_failures[screen].bit_count() <= 2 else {}
            n_failures[screen] = 0 if shortlists else n_failures[screen] + 1
            for fitted, entries in shortlists.items():
                left.pop(fitted).add(*entries)
        if left:
            _offer_all(left, queries, items)
        _check_room(pools, int(request.memory_for_ties * memory_share))
    return {fitted: pool.lists() for fitted, pool in pools.items()}


def _screens(pools: dict[Fitted, _Pool], queries: Vectors, n_items: int) -> list[Screen | BitScreen]:
    by_space: dict[Space, list[Fitted]] = defaultdict(list)
    for fitted, pool in pools.items():
        if can_screen(fitted) and pool.places * PAIRS_A_CANDIDATE < n_items:
            by_space[fitted.space].append(fitted)
    return [
        (BitScreen if space.form is Form.BITS else Screen)(
            space, measures, queries, [pools[fitted].places for fitted in measures]
        )
        for space, measures in by_space.items()
    ]


def _offer_all(pools: dict[Fitted, _Pool], queries: Vectors, items: Vectors) -> None:
    size = _EXACT_PAIRS // len(queries.rows)
    for start in range(0, len(items.rows), size):
        scoring = BlockScorer(queries, items.part(start, start + size), pools)
        for fitted, pool in pools.items():
            pool.offer(scoring.closeness(fitted), scoring.items.rows)


def _check_room(pools: dict[Fitted, _Pool], memory: int) -> None:
    if sum(pool.surplus for pool in pools.values()) * BYTES_AN_ENTRY > memory:
        raise TiesDoNotFit(max(pools, key=lambda fitted: pools[fitted].surplus).name)
