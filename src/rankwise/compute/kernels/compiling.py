"""How kernels are compiled: for fixed types, each on its first call, and cached on disk.

numba's private cache, compiler lock and processor features are used here alone, and pyproject.toml has an
upper pin for them. The documented `cache=True` loads the whole compiler even for a cached kernel, which
makes a small comparison take about half as long again. Before you raise the pin, run tests/compute, tests/cli
and benchmarks/start_up.py.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import codegen, config, event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

INT, FLOAT, NOTHING = types.int64, types.float64, types.void

# Of the processor that numba compiles for, which is part of its cache's key.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
HAS_AVX512 = "+avx512bw" in _FEATURES
"""Its vector registers hold 2,048 bytes in all, where those of AVX2 and of Arm hold 512."""

HAS_AVX2 = "+avx2" in _FEATURES

# Kernels allocate nothing, so they can do without numba's runtime, which counts references.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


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
    """A decorator for a serial loop without the GIL. A tuple of array types lets an argument have any one."""
    options = {**_OPTIONS, "nogil": True, "fastmath": {"reassoc", "contract"} if reorder_sums else False}
    choices = {at: each for at, each in enumerate(arguments) if isinstance(each, tuple)}

    def on_first_call(function: Function) -> Function:
        variants: dict[tuple[Any, ...], Any] = {}

        def call(*values: Any) -> Any:
            dtypes = tuple(values[at].dtype for at in choices)
            if dtypes not in variants:
                chosen = list(arguments)
                for at, dtype in zip(choices, dtypes, strict=True):
                    (chosen[at],) = (each for each in choices[at] if each.dtype.name == dtype.name)
                with global_compiler_lock:
                    if dtypes not in variants:
                        variants[dtypes] = _compiled(_variant(function, dtypes), returns(*chosen), options)
            return variants[dtypes](*values)

        return cast(Function, call)

    return on_first_call


def _variant(function: Any, dtypes: tuple[Any, ...]) -> Any:
    """A copy under a name of its own, since processes that add to one file of the cache can mix it up."""
    constants = [cell.cell_contents for cell in function.__closure__ or ()]
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__qualname__ = "_".join(map(str, [function.__name__, *constants, *dtypes]))
    return copy


class _Unrefreshed:
    """numba's context, without the quarter of a second in which it loads all that only compiling needs."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        pass


def _compiled(function: Any, signature: Any, options: dict[str, Any]) -> Any:
    def ready(dispatcher: Any) -> Any:
        with event.install_listener("numba:compile", _CompileListener()):
            dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher

    # A damaged cache can raise anything. A fault in the kernel itself comes out in the last attempt.
    with suppress(Exception):
        dispatcher = numba.njit(cache=True, **options)(function)
        if loaded := FunctionCache(function).load_overload(signature, _Unrefreshed(dispatcher.targetctx)):
            dispatcher.add_overload(loaded)
            dispatcher.disable_compile()
            return dispatcher
    with suppress(Exception):
        return ready(numba.njit(cache=True, **options)(function))
    with suppress(Exception):
        dispatcher = numba.njit(cache=True, **options)(function)
        dispatcher.recompile()  # Empties its cache.
        return ready(dispatcher)
    _announce_no_cache()
    return ready(numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """A piece of a kernel. It must stand in that kernel's file: the cache watches no other."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def instruction(generator: Callable[..., Any]) -> Callable[..., Any]:
    """A piece of a kernel written in LLVM's portable vector types. The same rule holds for its file."""
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(generator))
