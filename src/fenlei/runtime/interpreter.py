"""Running a kernel as plain Python, where that is quicker than compiling it.

Compiling what a prediction needs takes seconds, in which Python can answer hundreds of texts.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from fenlei.runtime.kernel_cache import KernelCache


@dataclass
class _Allowance:
    seconds: float
    expected: float = np.inf

    @property
    def is_open(self) -> bool:
        return self.expected <= self.seconds


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


@contextmanager
def interpreting_for(seconds: float) -> Iterator[None]:
    """In this block, light kernels that have no machine code yet may take so long in Python."""
    token = _allowance.set(_Allowance(seconds))
    try:
        yield
    finally:
        _allowance.reset(token)


def expect_work(seconds: float) -> None:
    """Say how long the next piece of work would take in Python. Until then, kernels compile."""
    if allowance := _allowance.get():
        allowance.expected = seconds


def compiled_when_worthwhile(compiled: Any) -> Callable[..., Any]:
    """What Numba asks for a function to call, whenever it has none for the arguments' types."""
    compile_for = compiled._compile_for_args

    def function_for(*arguments: Any) -> Any:
        allowance = _allowance.get()
        if allowance is None or not allowance.is_open or _is_stored(compiled, arguments):
            return compile_for(*arguments)

        def run(*arguments: Any) -> Any:
            started = time.thread_time()
            with np.errstate(all="ignore"):  # Hashes overflow by design.
                result = _interpreted(compiled.py_func)(*arguments)
            spent = time.thread_time() - started
            allowance.seconds, allowance.expected = (
                allowance.seconds - spent,
                max(allowance.expected - spent, 0),
            )
            return result

        return run

    return function_for


def _is_stored(compiled: Any, arguments: tuple[Any, ...]) -> bool:
    signature, kept = tuple(map(compiled.typeof_pyval, arguments)), compiled._cache
    return isinstance(kept, KernelCache) and bool(kept.stored_code(signature, compiled.targetctx))


@cache
def _interpreted(function: FunctionType) -> FunctionType:
    """The function, calling the Python of each kernel, step and lane operation in it."""
    names = function.__globals__
    parts = {
        name: _interpreted(part) if isinstance(part, FunctionType) else part
        for name in function.__code__.co_names
        if (part := getattr(names.get(name), "py_func", None))
    }
    return FunctionType(function.__code__, names | parts, None, None, function.__closure__)
