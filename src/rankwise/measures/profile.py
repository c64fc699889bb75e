"""One pass over a collection, which refuses NaN and finds the rows' norms and duplicates."""

from dataclasses import dataclass

import numpy as np

from rankwise.compute import kernels
from rankwise.compute.executor import Executor
from rankwise.data.arrays import Array, Floats
from rankwise.data.blocks import Bits, Sparse
from rankwise.data.rows import Rows
from rankwise.measures.fitting import blocks_of, space_of
from rankwise.measures.pairs import as_floats
from rankwise.reports.progress import progress

_VALUES_PER_TASK = 1 << 26
_VALUES_PER_BLOCK = 1 << 18


@dataclass(frozen=True)
class Profile:
    norms: Floats
    """Each row's length. Identical rows get the same one, to the last bit."""
    n_duplicates: int
    """Rows that repeat an earlier one, judged by a 64-bit fingerprint."""

    @property
    def n_zero(self) -> int:
        return int(np.count_nonzero(self.norms == 0))


def profile(rows: Rows, executor: Executor) -> Profile | None:
    """Returns the rows' norms and the number of duplicates, or None for point sets."""
    if rows.are_point_sets:
        return None
    executor.check_paths(rows.paths)
    size = max(1, min(_VALUES_PER_TASK // space_of(rows).width, -(-rows.n // executor.resources.workers)))
    shards = [range(start, min(start + size, rows.n)) for start in range(0, rows.n, size)]
    norms = np.empty(rows.n)
    fingerprints = np.empty(rows.n)
    summarise = _summarise if rows.compact is None else _summarise_compact
    with progress("Reading", rows.n) as advance:
        for shard, summary in zip(shards, executor.map(summarise, rows, shards), strict=True):
            norms[shard.start : shard.stop], fingerprints[shard.start : shard.stop] = summary.T
            advance(len(shard))
    fingerprints.sort()
    return Profile(norms, int(np.count_nonzero(fingerprints[1:] == fingerprints[:-1])))


def _summarise(rows: Rows, shard: range) -> Floats:
    weights = np.random.default_rng(0).normal(size=rows.dim) / rows.dim
    summary = np.empty((len(shard), 2))
    for first, block in rows.even_blocks(max(1, _VALUES_PER_BLOCK // rows.dim), shard.start, shard.stop):
        part = summary[first - shard.start :][: len(block)]
        with np.errstate(over="ignore"):
            kernels.formulas.summarise_rows(as_floats(block), weights, part)
            np.sqrt(part[:, 0], out=part[:, 0])
            # A NaN, a zero row, or squares out of range.
            if len(odd := np.flatnonzero(~np.isfinite(part).all(axis=1) | (part[:, 0] == 0))):
                part[odd, 0] = np.hypot.reduce(rows.checked(block[odd], first + odd), axis=1, initial=0)
    return summary


def _summarise_compact(rows: Rows, shard: range) -> Floats:
    space = space_of(rows)
    summaries = []
    for vectors in blocks_of(rows, max(1, _VALUES_PER_BLOCK // space.width), shard):
        side = vectors.within(space)
        block = side.block
        if isinstance(block, Sparse):
            hashes = block.per_row(np.add, _hashed(block.columns, block.values.view(np.uint64)))
        else:
            assert isinstance(block, Bits)
            words = block.words()
            hashes = _hashed(np.arange(words.shape[1]), words).sum(axis=1)
        summaries.append(np.column_stack([side.lengths(), hashes >> 11]))
    return np.concatenate(summaries)


def _hashed(places: Array, words: Array) -> Array:
    mixed: Array = words + (places.astype(np.uint64) + 1) * 0x9E3779B97F4A7C15
    for _ in range(2):
        mixed ^= mixed >> 32
        mixed *= 0xBF58476D1CE4E5B9
    return mixed
