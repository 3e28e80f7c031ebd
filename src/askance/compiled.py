"""How hot loops are compiled: cached on disk, with the GIL released."""

import logging
import threading
from collections.abc import Callable
from contextlib import ContextDecorator
from functools import cache, partial
from typing import Any

import numba
import scipy.linalg  # noqa: F401 - loads the BLAS that kernels call, so that it can be limited
from numba.core import event
from threadpoolctl import ThreadpoolController

# Sums may be reordered and fused, which lets loops vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": _FAST_MATH,
    "no_cfunc_wrapper": True,
}
Single = Any  # annotates a float32 inside a kernel, which mypy would not take for a float


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function at its first call. Use as `@kernel`, or with `numba.njit`'s options."""
    if function is None:
        return partial(kernel, **options)
    options = _OPTIONS | options
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the install nor the home folder can be written to
        return numba.njit(function, **options)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a part of other kernels once, for LLVM to inline. Python cannot call it.

    Numba's own inlining would compile it again at every call.
    """
    options: Any = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(function, **options)


@inlined
def rows_of(m: Any) -> Any:
    """A 3 × 3 matrix as tuples, which compile far sooner than unpacking an array does."""
    return (m[0, 0], m[0, 1], m[0, 2]), (m[1, 0], m[1, 1], m[1, 2]), (m[2, 0], m[2, 1], m[2, 2])


class _OneBlasThread(ContextDecorator):
    """A face's matrices are small, and BLAS threads spin on them when the cores are busy.

    The limit is the whole process's, so it is lifted only when the last thread leaves.
    """

    def __init__(self) -> None:
        self._lock, self._depth = threading.Lock(), 0
        self._controller = cache(ThreadpoolController)

    def __enter__(self) -> None:
        with self._lock:
            if not self._depth:
                self._limit = self._controller().limit(limits=1, user_api="blas")
            self._depth += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


@cache
def _announce_compiling() -> None:
    logging.getLogger("askance").info("Compiling for this machine; later runs start at once.")


class _CompileListener(event.Listener):
    def on_start(self, compiling: event.Event) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("askance."):
            _announce_compiling()

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())
