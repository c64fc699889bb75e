"""The integer kernels against NumPy, and the scores' independence of the tiles' shapes."""

import os
import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rankwise.compute import kernels

SIZES = st.integers(1, 70)


def rough_dots(queries, items):
    out = np.empty((len(queries), len(items)), np.float32)
    kernels.integers.rough_dots(
        *(kernels.integers.rounded(rows, np.vecdot(rows, rows)) for rows in (queries, items)), out
    )
    return out


@given(seed=st.integers(0, 2**32), n_queries=SIZES, n_items=SIZES, dim=SIZES)
def test_rough_dots_keep_their_bound(seed, n_queries, n_items, dim):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(n_queries + n_items, dim)).round() ** rng.choice([1, 9])
    rows = (rows * 10.0 ** rng.integers(-6, 6, size=(len(rows), 1))).astype(np.float32)
    queries, items = np.split(rows.astype(np.float64), [n_queries])
    lengths = np.outer(np.linalg.norm(queries, axis=1), np.linalg.norm(items, axis=1))
    errors = np.abs(rough_dots(rows[:n_queries], rows[n_queries:]) - queries @ items.T)
    assert (errors <= kernels.integers.relative_error(dim) * lengths).all()


def test_the_bound_holds_where_every_coordinate_rounds_the_same_way():
    shares = []
    for dim in range(900, 1000):
        ones = np.ones((1, dim), np.float32)
        shares.append(abs(rough_dots(ones, ones).item() / dim - 1) / kernels.integers.relative_error(dim))
    assert 0.9 < max(shares) <= 1


@given(seed=st.integers(0, 2**32), n_queries=SIZES, n_items=SIZES, n_words=st.integers(1, 5))
def test_differing_bits_equal_numpys_count(seed, n_queries, n_items, n_words):
    words = np.random.default_rng(seed).integers(2**64, size=(n_queries + n_items, n_words), dtype=np.uint64)
    queries, items = np.split(words, [n_queries])
    expected = np.bitwise_count(queries[:, None] ^ items).sum(axis=2)
    assert (kernels.integers.differing_bits(queries, items) == expected).all()


SCORES = """
import hashlib, numpy as np
from rankwise.compute.kernels import compiling
{setting}
from rankwise.compute.kernels import integers, operations, tiles
queries, items = np.split(np.random.default_rng(0).normal(size=(150, 37)), [19])
panels = tiles.panels_of(queries)
found = [tiles.sums(each, panels, 19, items) for each in (operations.DOT, operations.ALL_THREE)]
found.append(integers.differing_bits(queries.view(np.uint64), items.view(np.uint64)))
print([hashlib.sha256(each).hexdigest() for each in found])
"""


def test_tiles_for_other_registers_give_the_same_bits(tmp_path):
    def hashes(setting, **environment):
        command = [sys.executable, "-c", SCORES.format(setting=setting)]
        return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True).stdout

    assert hashes("") == hashes("compiling.HAS_AVX512 ^= True", NUMBA_CACHE_DIR=str(tmp_path))
