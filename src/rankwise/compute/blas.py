"""NumPy's BLAS on one thread: our own threads fill the cores, and its rounding varies with their number."""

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
    """Takes hold at once, and lets go only if it is used in a `with` block."""
    return _controller().limit(limits=1, user_api="blas")


_lock = RLock()
_limit = ExitStack()
_n_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so the first caller makes it and the last one undoes it."""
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
