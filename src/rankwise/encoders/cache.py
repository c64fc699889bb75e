"""What a model computed, kept on disk under a digest of each input, so that nothing is computed twice.

Format 1 is an SQLite file with the tables below. Format 2 adds a column `checksum` to both.
"""

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array
from rankwise.errors import InputError, needs_extra
from rankwise.wording import as_option

FORMAT_VERSION = 2
_KEYS_PER_LOOKUP = 900
_LOCK_TIMEOUT_SECONDS = 60
_LARGEST_PLAUSIBLE = 1e6
_TABLES = {
    "outputs": "key BLOB PRIMARY KEY, floats BLOB NOT NULL, is_cut INTEGER NOT NULL",
    "facts": "name TEXT PRIMARY KEY, json TEXT NOT NULL",
}
_PUT_OUTPUT = "REPLACE INTO outputs VALUES (?, ?, ?, ?)"
_CODES_OF_DAMAGE = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
)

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


class _DamagedFile(InputError):
    """SQLite cannot make sense of the file."""


class ModelCache:
    """One model's outputs at one revision, in one SQLite file. Several processes may share it."""

    def __init__(self, folder: Path, name: str, identity: str) -> None:
        label = "".join(letter if letter.isalnum() else "-" for letter in Path(name).name)[:60]
        self.path = folder / f"{label}-{digest(identity.encode()).hex()[:16]}.sqlite"
        self.was_damaged = False
        """Whether something was passed over as damaged. It is then missing, and so computed again."""
        try:
            self._upgrade()
        except _DamagedFile:
            self._recreate()

    def get_metadata(self, name: str) -> Any:
        """Returns the JSON value stored under the name, or None."""
        try:
            with self._open() as database:
                row = database.execute("SELECT * FROM facts WHERE name = ?", [name]).fetchone()
        except _DamagedFile:
            self._recreate()
            return None
        return json.loads(row[1]) if row and self._is_intact(row, 2, _checksum_of_old_fact) else None

    def put_metadata(self, name: str, value: object) -> None:
        text = json.dumps(value)
        self._write(
            "REPLACE INTO facts VALUES (?, ?, ?)", [(name, text, _checksum(name.encode(), text.encode()))]
        )

    def get(self, keys: Sequence[bytes]) -> Iterator[Batch]:
        """Yields batches of the cached outputs for these keys, without missing or damaged ones."""
        readable = []
        is_broken = False
        for first in range(0, len(keys), _KEYS_PER_LOOKUP):
            some = keys[first : first + _KEYS_PER_LOOKUP]
            try:
                rows = self._rows(some)
            except _DamagedFile:
                is_broken = True
                continue
            readable.append(some)
            if rows:
                batch_keys, floats, are_truncated = zip(*(row[:3] for row in rows), strict=True)
                yield batch_keys, np.frombuffer(b"".join(floats), "<f4").reshape(len(rows), -1), are_truncated
        if is_broken:
            rescued = [row for some in readable for row in self._rows(some)]
            self._recreate()
            self._write(_PUT_OUTPUT, rescued)

    def put(self, keys: Sequence[bytes], outputs: Array, are_truncated: Sequence[bool]) -> None:
        floats = (row.tobytes() for row in outputs.astype("<f4"))
        rows = zip(keys, floats, map(int, are_truncated), strict=True)
        self._write(_PUT_OUTPUT, [(*row, _checksum(*row)) for row in rows])

    def _rows(self, keys: Sequence[bytes]) -> list[Any]:
        marks = ",".join("?" for _ in keys)
        with self._open() as database:
            rows = database.execute(f"SELECT * FROM outputs WHERE key IN ({marks})", keys).fetchall()
        # A damaged index can give another key's row, or one row twice.
        intact = {row[0]: row for row in rows if self._is_intact(row, 3, _checksum_of_old_output)}
        return [intact[key] for key in keys if key in intact]

    def _is_intact(self, row: Sequence[Any], n_values: int, of_old: Callable[..., int | None]) -> bool:
        """Returns whether a row is undamaged. A read-only file may be of format 1, which has no checksums."""
        is_intact = of_old(*row) is not None if len(row) == n_values else row[-1] == _checksum(*row[:-1])
        self.was_damaged |= not is_intact
        return is_intact

    def _write(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        with suppress(_DamagedFile):
            with self._open() as database:
                database.executemany(statement, rows)
            return
        self._recreate()
        with self._open() as database:
            database.executemany(statement, rows)

    def _upgrade(self) -> None:
        """Brings a new file, or one of format 1, to this format in one transaction."""
        with self._open() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{self.path} has format version {version}, newer than this rankwise reads "
                    f"({FORMAT_VERSION}). Upgrade rankwise, or delete that file."
                )
            if version == FORMAT_VERSION or (version == 1 and not self.is_writable):
                return
            database.create_function("of_output", 3, _checksum_of_old_output)
            database.create_function("of_fact", 2, _checksum_of_old_fact)
            database.execute("PRAGMA page_size=32768")
            database.execute("BEGIN IMMEDIATE")
            for table, columns in _TABLES.items():
                database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            # Another process may have been first.
            if b"checksum" not in (column[1] for column in database.execute("PRAGMA table_info(facts)")):
                for table in _TABLES:
                    database.execute(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
                database.execute("UPDATE outputs SET checksum = of_output(key, floats, is_cut)")
                database.execute("DELETE FROM facts WHERE name LIKE 'milliseconds %'")
                database.execute(
                    "UPDATE facts SET checksum = of_fact(CAST(name AS BLOB), CAST(json AS BLOB))"
                )
            database.execute(f"PRAGMA user_version={FORMAT_VERSION}")

    @property
    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)

    def _recreate(self) -> None:
        self.was_damaged = True
        if not self.is_writable:
            raise self._unusable("it is read-only, and damaged or incomplete")
        self.path.unlink(missing_ok=True)
        self._upgrade()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """Yields a connection within one transaction."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_LOCK_TIMEOUT_SECONDS)) as database, database:
                database.text_factory = bytes  # Damaged text may not be UTF-8.
                yield database
        except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _CODES_OF_DAMAGE or isinstance(error, UnicodeDecodeError):
                raise _DamagedFile(f"The cache {self.path} is damaged. Delete that file.") from error
            if code == sqlite3.SQLITE_BUSY:
                raise self._unusable(
                    f"another process has held it for {_LOCK_TIMEOUT_SECONDS} seconds"
                ) from error
            raise self._unusable(getattr(error, "strerror", None) or str(error)) from error

    def _unusable(self, reason: str) -> InputError:
        return InputError(f"Cannot use the cache {self.path}: {reason}. Give another {as_option('cache')}.")


def _checksum(*values: object) -> int:
    checksum = 1  # So that a row of zeros does not match a zeroed checksum.
    for value in values:
        checksum = zlib.crc32(value if isinstance(value, bytes) else repr(value).encode(), checksum)
    return checksum


def _checksum_of_old_output(key: object, floats: object, is_cut: object) -> int | None:
    """Returns the checksum for a row of format 1, or None if it holds zeros, NaN or huge numbers."""
    if not isinstance(floats, bytes) or not floats or len(floats) % 4:
        return None
    sizes = np.abs(np.frombuffer(floats, "<f4"))
    return _checksum(key, floats, is_cut) if ((sizes > 0) & (sizes < _LARGEST_PLAUSIBLE)).all() else None


def _checksum_of_old_fact(name: bytes, text: bytes) -> int | None:
    try:
        json.loads(text)
    except (TypeError, ValueError):
        return None
    return _checksum(name, text)
