"""Compiled loops. Neither numba nor a module is imported until a job uses it."""

from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import formulas, integers, inversions, levels, ordering, sets, shortlist, sparse, tiles

__all__ = ["formulas", "integers", "inversions", "levels", "ordering", "sets", "shortlist", "sparse", "tiles"]
# numba's modules import each other in circles, which two threads must not enter at once.
_loading = RLock()


def are_loaded() -> bool:
    """Whether the wait for numba is over."""
    return any(module in globals() for module in __all__)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        with _loading:
            return import_module(f"{__name__}.{name}")
