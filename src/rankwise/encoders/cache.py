"""What a model computed, kept on disk under a digest of each input, so that nothing is computed twice."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array
from rankwise.errors import InputError, needs_extra

FORMAT_VERSION = 1
_KEYS_A_LOOKUP = 900
_SECONDS_TO_WAIT = 60
_TABLES = """
    CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, floats BLOB NOT NULL, is_cut INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
"""

Batch = tuple[Sequence[bytes], Array, Sequence[bool]]
"""Keys, their outputs, and whether each input was cut at the model's length."""


def digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=16).digest()


def cache_folder(given: object) -> Path:
    if chosen := given or os.environ.get("RANKWISE_CACHE"):
        return Path(str(chosen)).expanduser()
    with needs_extra("models", "A pretrained model"):
        from platformdirs import user_cache_path

    return Path(user_cache_path("rankwise"))


class ModelCache:
    """One model's outputs at one revision, in one SQLite file. Several processes may share it."""

    def __init__(self, folder: Path, name: str, identity: str) -> None:
        label = "".join(letter if letter.isalnum() else "-" for letter in Path(name).name)[:60]
        self.path = folder / f"{label}-{digest(identity.encode()).hex()[:16]}.sqlite"
        with self._open() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{self.path} has format version {version}, newer than this rankwise reads "
                    f"({FORMAT_VERSION}). Upgrade rankwise, or delete that file."
                )
            if not version:
                database.executescript(
                    f"PRAGMA page_size=32768; {_TABLES} PRAGMA user_version={FORMAT_VERSION}"
                )

    def fact(self, name: str) -> Any:
        """None if it was never kept."""
        with self._open() as database:
            found = database.execute("SELECT json FROM facts WHERE name = ?", [name]).fetchone()
            return found and json.loads(found[0])

    def keep_fact(self, name: str, value: object) -> None:
        with self._open() as database:
            database.execute("REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])

    def find(self, keys: Sequence[bytes]) -> Iterator[Batch]:
        """The outputs of those keys that it has."""
        with self._open() as database:
            for first in range(0, len(keys), _KEYS_A_LOOKUP):
                some = keys[first : first + _KEYS_A_LOOKUP]
                marks = ",".join("?" for _ in some)
                if rows := database.execute(f"SELECT * FROM outputs WHERE key IN ({marks})", some).fetchall():
                    found, floats, are_cut = zip(*rows, strict=True)
                    yield found, np.frombuffer(b"".join(floats), "<f4").reshape(len(rows), -1), are_cut

    def keep(self, keys: Sequence[bytes], outputs: Array, are_cut: Sequence[bool]) -> None:
        floats = (row.tobytes() for row in outputs.astype("<f4"))
        with self._open() as database:
            database.executemany(
                "REPLACE INTO outputs VALUES (?, ?, ?)", zip(keys, floats, are_cut, strict=True)
            )

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_SECONDS_TO_WAIT)) as database, database:
                yield database
        except (OSError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(
                f"Cannot use the cache {self.path}: {reason}. Delete that file, or give another --cache."
            ) from error
