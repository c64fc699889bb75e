"""Compiled loops. Neither numba nor a module is imported until a job uses it."""

from importlib import import_module
from threading import RLock
from typing import TYPE_CHECKING

_MODULES = ["formulas", "integers", "inversions", "ordering", "sets", "shortlist", "sparse", "tiles"]
# numba's modules import each other in circles, which two threads must not enter at once.
_loading = RLock()


def are_loaded() -> bool:
    """Whether the wait for numba is over."""
    return any(module in globals() for module in _MODULES)


if TYPE_CHECKING:
    from rankwise.compute.kernels import (
        formulas,
        integers,
        inversions,
        ordering,
        sets,
        shortlist,
        sparse,
        tiles,
    )

    __all__ = [
        "are_loaded",
        "formulas",
        "integers",
        "inversions",
        "ordering",
        "sets",
        "shortlist",
        "sparse",
        "tiles",
    ]
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(name)
        with _loading:
            return import_module(f"{__name__}.{name}")
