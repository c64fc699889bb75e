"""NumPy's BLAS on one thread: our own threads fill the cores, and its rounding varies with their number."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy  # noqa: F401  The controller finds only libraries that are loaded.
from threadpoolctl import ThreadpoolController


@cache
def _controller() -> Any:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """Takes hold at once, and lets go at the end of a `with` block."""
    limit: AbstractContextManager[object] = _controller().limit(limits=1, user_api="blas")
    return limit
