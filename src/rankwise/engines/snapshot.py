"""A store's vectors, read once into a temporary file. Later passes then cost the server nothing."""

import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import pairwise
from tempfile import TemporaryFile
from threading import Lock
from typing import Any

import numpy as np

from rankwise.addresses import HIDDEN, NOT_UNDERSTOOD, Address, is_address
from rankwise.data.arrays import Array, Ints
from rankwise.data.collection import Collection
from rankwise.data.ids import Ids
from rankwise.data.rows import ArrayRows, Rows
from rankwise.engines.scratch import needing_room
from rankwise.engines.store import BATCH_ROWS, Store, StoreOptions
from rankwise.errors import InputError, Note, needs_extra
from rankwise.wording import as_option, counted

_TEXT = np.dtypes.StringDType()


class _TemporaryRows(Rows):
    """The file has no name, so it goes with this object or the process. A pickle holds the rows."""

    def __init__(self, blocks: Iterable[Array], store: Store) -> None:
        self.source = store.address.shown
        self.n = 0
        self.dim = 0
        self.ids = Ids(0)
        self._file, self._lock = TemporaryFile(prefix="rankwise-", buffering=0), Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for block in blocks:
            if self.n and block.shape[1] != self.dim:
                raise InputError(
                    f"{self.source} has vectors of {self.dim:,} and {block.shape[1]:,} dimensions."
                )
            self.n = self.n + len(block)
            self.dim = block.shape[1]
            self._dtype = block.dtype
            # Twice the vectors, since rows that come out of order are sorted into a second file.
            with needing_room(f"the vectors of {self.source}", lambda: 2 * store.count() * self._row_bytes):
                unwritten = memoryview(block.tobytes())
                while unwritten:
                    unwritten = unwritten[self._file.write(unwritten) :]

    def __reduce__(self) -> tuple[Any, ...]:
        return ArrayRows, (self.read(0, self.n), self.source)

    @property
    def _row_bytes(self) -> int:
        return self.dim * self._dtype.itemsize

    def read(self, start: int, stop: int) -> Array:
        rows = np.empty((min(stop, self.n) - start, self.dim), self._dtype)
        self._read_into(rows, start)
        return rows

    def take(self, rows: Ints) -> Array:
        taken = np.empty((len(rows), self.dim), self._dtype)
        # Rows that follow each other are read at once.
        edges = [*np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist(), len(rows)]
        for start, stop in pairwise(edges):
            self._read_into(taken[start:stop], int(rows[start]))
        return taken

    def _read_into(self, rows: Array, first: int) -> None:
        unread = rows.reshape(-1).view(np.uint8).data
        with self._lock:
            self._file.seek(first * self._row_bytes)
            while unread and (size := self._file.readinto(unread)):
                unread = unread[size:]

    def place(self, row: int) -> str:
        return f"{self.source}, id {self.ids.texts(np.array([row]))[0]!r}"


def is_store(source: object) -> bool:
    return isinstance(source, Store) or is_address(source)


def read_store(source: Store | str, role: str, column: str | None, id_column: str | None) -> Collection:
    """The rows that have a vector, in the order of their ids, however the store keeps them."""
    if isinstance(source, str):
        with open_store(source, StoreOptions(column, id_column)) as store:
            return read_store(store, role, column, id_column)
    id_blocks: list[Array] = []
    with source.asking("read"):
        rows = _TemporaryRows(_vectors(source, id_blocks), source)
    if not rows.n:
        raise InputError(f"{rows.source} holds no vectors.")
    ids = np.concatenate(id_blocks)
    order = _id_order(ids, rows.source)
    if (np.diff(order) < 0).any():
        parts = np.split(order, range(BATCH_ROWS, rows.n, BATCH_ROWS))
        with source.asking("read"):
            rows = _TemporaryRows(map(rows.take, parts), source)
    rows.ids = Ids(ids[order])
    count = counted(rows.n, "query", "queries") if role == "queries" else counted(rows.n, "item")
    left_out = f"{counted(source.n_without_vector, 'row')} without a vector, which no search can find"
    notes = [Note("missing_vectors", f"Left out: {left_out}.")] if source.n_without_vector else []
    description = ", ".join([f"{count} × {rows.dim:,}", *source.remarks])
    return Collection(source.name, rows, rows.ids, description, notes=tuple(notes))


def read_store_ids(store: Store) -> Ids | None:
    """Returns the ids in the order of `read_store`, or None if the store lists none, or some twice."""
    with store.asking("read"):
        ids = np.fromiter(map(str, store.ids()), _TEXT)
    if not len(ids) or (not store.is_live and len(np.unique(ids)) < len(ids)):
        return None
    return Ids(ids[_id_order(ids, store.address.shown)])


def _vectors(store: Store, id_blocks: list[Array]) -> Iterator[Array]:
    for ids, vectors in store.batches():
        if len(ids):
            id_blocks.append(np.array(list(map(str, ids)), _TEXT))
            yield vectors


def _id_order(ids: Array, source: str) -> Ints:
    """By number if all ids are whole numbers, and else as text."""
    order = np.argsort(ids, kind="stable")
    ascending = ids[order]
    if (repeated := ascending[1:][ascending[1:] == ascending[:-1]]).size:
        raise InputError(
            f"{source} has the id {repeated[0]!r} more than once. Ids must differ; in a table, choose "
            f"another column with {as_option('id_column')}. If rows were being written meanwhile, try again."
        )
    with suppress(ValueError, OverflowError):
        return np.argsort(ids.astype(np.int64), kind="stable")
    return order


@contextmanager
def open_store(text: str, options: StoreOptions) -> Iterator[Store]:
    address = Address.parse(text)
    if address.shown == HIDDEN:
        raise InputError(NOT_UNDERSTOOD)
    with needs_extra(address.engine, f"Reading {address.shown}"):
        store: Store = import_module(f"rankwise.engines.{address.engine}").STORE(address, options)
    with store.resources:
        with store.asking("open"):
            store.open()
        yield store
