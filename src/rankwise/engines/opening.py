"""Opens a store by its address. An engine's file, and with it its client, loads only then."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from rankwise.addresses import HIDDEN, NOT_UNDERSTOOD, Address
from rankwise.engines.store import Store, StoreOptions
from rankwise.errors import InputError, needs_extra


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
