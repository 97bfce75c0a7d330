"""The one way a function becomes a compiled kernel."""

from collections.abc import Callable
from typing import Any

from numba import njit

Kernel = Callable[..., Any]


def kernel(function: Kernel) -> Kernel:
    """Compile on first use, release the GIL, and keep the machine code for the next process.

    Kernels check no bounds: whatever comes from a file is checked before it reaches one.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # No writable cache folder, so compile once in each process.
        return njit(**options)(function)
