"""The cache of a model's outputs: damage, and files of format 1."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

import rankwise as rw
from rankwise.encoders import cache
from rankwise.encoders.cache import ModelCache, digest

VECTORS = np.random.default_rng(0).normal(size=(120, 384)).astype("float32")
KEYS = [digest(bytes([row])) for row in range(len(VECTORS))]
FACT = {"prompt": "query: "}


def opened(folder):
    return ModelCache(folder, "model", "revision")


def found_in(kept):
    """The rows that the cache gives, each checked against what was kept."""
    rows = []
    for keys, vectors, _ in kept.get(KEYS):
        rows += map(KEYS.index, keys)
        assert (vectors == VECTORS[rows[-len(keys) :]]).all()
    return sorted(rows)


def of_format_1(folder):
    (path := opened(folder).path).unlink()
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "PRAGMA page_size=32768; PRAGMA user_version=1;"
            "CREATE TABLE outputs (key BLOB PRIMARY KEY, floats BLOB NOT NULL, is_cut INTEGER NOT NULL);"
            "CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);"
            """INSERT INTO facts VALUES ('configuration', '{"prompt": "query: "}')"""
        )
        database.executemany(
            "INSERT INTO outputs VALUES (?, ?, 0)", zip(KEYS, map(bytes, VECTORS), strict=True)
        )
    return path


def of_format_2(folder):
    kept = opened(folder)
    kept.put(KEYS, VECTORS, [False] * len(KEYS))
    kept.put_metadata("configuration", FACT)
    return kept.path


def version_of(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("is_writable", [True, False])
def test_format_1_is_read_whole_and_upgraded_where_it_can_be(is_writable, tmp_path, monkeypatch):
    path = of_format_1(tmp_path)
    monkeypatch.setattr(ModelCache, "is_writable", is_writable)
    kept = opened(tmp_path)
    assert len(found_in(kept)) == len(KEYS)
    assert kept.get_metadata("configuration") == FACT
    assert not kept.was_damaged
    assert version_of(path) == (2 if is_writable else 1)


def test_after_the_upgrade_even_a_plausible_change_is_seen(tmp_path):
    path = of_format_1(tmp_path)
    opened(tmp_path)
    changed = path.read_bytes().replace(VECTORS[7, :2].tobytes(), VECTORS[8, :2].tobytes())
    path.write_bytes(changed.replace(b"query: ", b"quory: "))
    kept = opened(tmp_path)
    assert set(range(len(KEYS))) - set(found_in(kept)) == {7}
    assert kept.get_metadata("configuration") is None and kept.was_damaged


@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
@pytest.mark.parametrize("make", [of_format_1, of_format_2])
def test_damage_anywhere_gives_no_wrong_vector_and_heals(make, filler, tmp_path):
    path = make(tmp_path)
    sound = path.read_bytes()
    page_edges = [page + offset for page in range(0, 7 * 32768, 32768) for offset in (0, 32768 - 300)]
    n_noticed = 0
    for start in [100, *page_edges, len(sound) - 9000]:
        path.write_bytes(sound[:start] + filler * 300 + sound[start + 300 :])
        kept = opened(tmp_path)
        assert kept.get_metadata("configuration") in (FACT, None)
        lost = sorted(set(range(len(KEYS))) - set(found_in(kept)))
        kept.put([KEYS[row] for row in lost], VECTORS[lost], [False] * len(lost))
        n_noticed += kept.was_damaged
        found_in(opened(tmp_path))
    assert n_noticed >= 10


def test_a_newer_format_and_a_held_lock_are_refused_and_the_file_stays(tmp_path, monkeypatch):
    path = of_format_2(tmp_path)
    monkeypatch.setattr(cache, "_LOCK_TIMEOUT_SECONDS", 0.01)
    with closing(sqlite3.connect(path)) as database:
        database.execute("BEGIN EXCLUSIVE")
        with pytest.raises(rw.InputError, match="another process"):
            opened(tmp_path)
        database.rollback()
        assert len(found_in(opened(tmp_path))) == len(KEYS)
        database.execute("PRAGMA user_version=3")
    with pytest.raises(rw.InputError, match="format version 3"):
        opened(tmp_path)
    assert version_of(path) == 3
