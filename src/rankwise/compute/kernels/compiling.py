"""How kernels are compiled: for fixed types, on their module's first import, and cached on disk."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import product
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

INT, FLOAT, NOTHING = types.int64, types.float64, types.void


def reads(dtype: str, ndim: int = 1) -> Any:
    """A C-ordered array that a kernel only reads, so that read-only ones need no second compilation."""
    return types.Array(getattr(types, dtype), ndim, "C", readonly=True)


def writes(dtype: str, ndim: int = 1) -> Any:
    return types.Array(getattr(types, dtype), ndim, "C")


@cache
def _announce() -> None:
    print(
        "rankwise is compiling the kernels that this job needs. They are kept.", file=sys.stderr, flush=True
    )


@cache
def _announce_no_cache() -> None:
    advice = "Set NUMBA_CACHE_DIR to a folder that can be written."
    print(f"rankwise cannot keep its kernels, and will compile them again. {advice}", file=sys.stderr)


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, started: object) -> None:
        _announce()

    def on_end(self, ended: object) -> None:
        pass


def kernel(returns: Any, *arguments: Any, reorder_sums: bool = False) -> Callable[[Function], Function]:
    """A decorator that compiles a serial loop without the GIL, once for each type in a tuple of types."""
    options = {
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "fastmath": {"reassoc", "contract"} if reorder_sums else False,
    }

    def ready(dispatcher: Any) -> Any:
        with event.install_listener("numba:compile", _CompileListener()):
            for types_of in product(*(each if isinstance(each, tuple) else [each] for each in arguments)):
                dispatcher.compile(returns(*types_of))
        dispatcher.disable_compile()
        return dispatcher

    def compiled(function: Function) -> Function:
        # A damaged cache can raise anything. A fault in the kernel itself comes out in the last attempt.
        with suppress(Exception):
            return cast(Function, ready(numba.njit(cache=True, **options)(function)))
        with suppress(Exception):
            dispatcher = numba.njit(cache=True, **options)(function)
            dispatcher.recompile()  # Empties its cache.
            return cast(Function, ready(dispatcher))
        _announce_no_cache()
        return cast(Function, ready(numba.njit(**options)(function)))

    return compiled


def inlined(function: Function) -> Function:
    """A piece of a kernel. It must stand in that kernel's file: the cache watches no other."""
    return cast(Function, numba.njit(inline="always")(function))


def instruction(generator: Callable[..., Any]) -> Callable[..., Any]:
    """A piece of a kernel written in LLVM's portable vector types. The same rule holds for its file."""
    return cast(Callable[..., Any], intrinsic(generator))
