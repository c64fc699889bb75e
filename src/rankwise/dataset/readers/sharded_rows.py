"""The rows of several files, one below the other."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.data.blocks import Compact, stacked
from rankwise.data.rows import Rows


class ShardedRows(Rows):
    def __init__(self, shards: Sequence[Rows], source: str) -> None:
        self.shards = shards
        self._starts: list[int] = np.cumsum([0] + [shard.n for shard in shards]).tolist()
        self.n, self.dim, self.source = self._starts[-1], shards[0].dim, source
        self.paths = tuple(path for shard in shards for path in shard.paths)

    @property
    def compact(self) -> Compact | None:
        return self._stacked

    @cached_property
    def _stacked(self) -> Compact | None:
        return stacked([shard.compact for shard in self.shards])

    def shard_of(self, row: int) -> int:
        return int(np.searchsorted(self._starts, row, side="right")) - 1

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, Array]]:
        stop = self.n if stop is None else stop
        for shard, offset in zip(self.shards, self._starts, strict=False):
            if offset < stop and start < offset + shard.n:
                for first, block in shard.blocks(max(start - offset, 0), min(stop - offset, shard.n)):
                    yield offset + first, block.copy()  # A view would keep its file open.

    def read(self, start: int, stop: int) -> Array:
        return np.concatenate([block for _, block in self.blocks(start, stop)] or [self.shards[0].read(0, 0)])

    def take(self, rows: Ints) -> Array:
        wanted, order = np.unique(rows, return_inverse=True)
        groups = np.split(wanted, np.searchsorted(wanted, self._starts[1:-1]))
        pieces = [
            shard.take(group - offset)
            for shard, offset, group in zip(self.shards, self._starts, groups, strict=False)
            if group.size
        ]
        return np.concatenate(pieces or [self.read(0, 0)])[order]

    def place(self, row: int) -> str:
        shard = self.shard_of(row)
        return self.shards[shard].place(row - self._starts[shard])
