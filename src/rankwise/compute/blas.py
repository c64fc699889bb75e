"""Limits BLAS to one thread: our own threads fill the cores, and its rounding varies with its threads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import RLock
from typing import Any

import numpy  # noqa: F401  The controller finds only libraries that are loaded.
from threadpoolctl import ThreadpoolController


@cache
def _controller() -> Any:
    return ThreadpoolController()


def keep_one_blas_thread() -> Any:
    """Limits BLAS to one thread at once, and returns a context manager whose exit lifts the limit."""
    return _controller().limit(limits=1, user_api="blas")


_lock = RLock()
_limit = ExitStack()
_n_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limits BLAS to one thread in the whole process, until the last of any overlapping blocks ends."""
    global _n_users
    with _lock:
        if not _n_users:
            _limit.enter_context(keep_one_blas_thread())
        _n_users += 1
    try:
        yield
    finally:
        with _lock:
            _n_users -= 1
            if not _n_users:
                _limit.close()
