"""The one way a function becomes a compiled kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Kernel = Callable[..., Any]

_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
_MERGED: Any = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Kernel) -> Kernel:
    """Compile on first use, release the GIL, and keep the machine code for the next process.

    Kernels check no bounds: whatever comes from a file is checked before it reaches one.
    """
    compiled: Any = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # With no writable cache folder, each process compiles.
        compiled._cache = _QuickCache(function)
    return compiled


def step(function: Kernel) -> Kernel:
    """A part of kernels, which is merged into them. Python must never call it.

    It may not allocate an array, and so need not count references to those that it is given.
    """
    return njit(**_OPTIONS, **_MERGED)(function)


class _QuickCache(FunctionCache):
    """Numba's `cache=True`, without first importing the compiler's whole library.

    Loading machine code needs only the allocator, and the rest is a third of a short prediction.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
