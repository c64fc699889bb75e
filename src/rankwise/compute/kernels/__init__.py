"""Compiled loops. Using any of them loads numba and compiles all, so that only the very first run waits."""

from importlib import import_module
from typing import TYPE_CHECKING

_MODULES = ["bits", "formulas", "inversions", "ordering", "shortlist", "tiles"]


def are_loaded() -> bool:
    return all(module in globals() for module in _MODULES)


if TYPE_CHECKING:
    from rankwise.compute.kernels import bits, formulas, inversions, ordering, shortlist, tiles

    __all__ = ["are_loaded", "bits", "formulas", "inversions", "ordering", "shortlist", "tiles"]
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(name)
        return {module: import_module(f"{__name__}.{module}") for module in _MODULES}[name]
