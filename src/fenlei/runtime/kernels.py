"""The one way a function becomes a compiled kernel."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Any

from numba import njit
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from fenlei.runtime.interpreter import compiled_when_worthwhile
from fenlei.runtime.kernel_cache import KernelCache

Kernel = Callable[..., Any]

_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
_MERGED: Any = {"forceinline": True, "no_cpython_wrapper": True, "no_rewrites": True}
_BORROWING: Any = {"_nrt": False}


def kernel(function: Kernel) -> Kernel:
    """Compile on first use, release the GIL, and keep the machine code for the next process.

    Kernels check no bounds: whatever comes from a file is checked before it reaches one.
    """
    compiled: Any = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # With no writable cache folder, each process compiles.
        compiled._cache = KernelCache(function)
    return compiled


def light_kernel(function: Kernel) -> Kernel:
    """A kernel that gives the same result as plain Python, so that a short run need not compile it.

    It must say where a number changes its type, since NumPy's rules for that are not Numba's.
    """
    compiled: Any = kernel(function)
    compiled._compile_for_args = compiled_when_worthwhile(compiled)
    return compiled


def step(function: Kernel) -> Kernel:
    """A part of kernels, which is merged into them. Python must never call it.

    It may not allocate an array, and so need not count references to those that it is given.
    """
    return njit(**_OPTIONS, **_MERGED, **_BORROWING, pipeline_class=_StepCompiler)(function)


def allocating_step(function: Kernel) -> Kernel:
    return njit(**_OPTIONS, **_MERGED, pipeline_class=_StepCompiler)(function)


class _StepLibrary(JITCodeLibrary):
    """Code that is only ever linked into a kernel, and optimised there.

    Numba would optimise each step and make machine code of it, and then do both again for each
    caller, which is half the time of a first prediction.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _StepCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        codegen = copy(target.codegen())
        codegen.set_env = lambda name, environment: None  # It would write into the machine code.
        super().__init__(typing, target, _StepLibrary(codegen, "step"), *others)
