"""Keeping a kernel's machine code for the next process, as long as it is still the right code.

Numba's own cache looks only at the kernel's file, although the steps and constants of other files
are compiled in, and it trusts whatever its files hold.
"""

import hashlib
import pickle
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from fenlei.runtime import progress
from fenlei.runtime.clock import work_seconds

# Read on import, since an upgrade may replace these files under a running process.
_COMPILER = hashlib.sha256(
    f"{sys.version} {numba.__version__} {llvmlite.__version__} {np.__version__}".encode()
    + b"".join(pkgutil.get_data(__package__, name) or b"" for name in ("kernels.py", "lanes.py"))
).digest()


class _Compiling(event.Listener):
    """Numba holds its lock while it compiles a kernel or loads one, which no later call repeats."""

    def on_start(self, _: Any) -> None:
        work_seconds.pause()

    def on_end(self, _: Any) -> None:
        work_seconds.resume()


event.register("numba:compiler_lock", _Compiling())


class KernelCache(FunctionCache):
    """A file for each signature and processor. It starts with a checksum of the machine code and
    of all that it was compiled from, so that a stale file and a damaged one are both made anew."""

    def stored_code(self, signature: Any, context: Any) -> bytes | None:
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, code = stored[: len(_COMPILER)], stored[len(_COMPILER) :]
        return code if checksum == self._checksum(code) else None

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (code := self.stored_code(signature, context)) is None:
            progress.compiled_here.set()
            return None
        # Machine code needs only the allocator. Numba would import the compiler's whole library,
        # which is a third of a short prediction.
        rtsys.initialize(context)
        return self._impl.rebuild(context, pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        code, path = dumps(self._impl.reduce(compiled)), self._path(signature, compiled.codegen)
        with suppress(OSError):  # On a full disk, each process compiles.
            self._impl.locator.ensure_cache_path()
            with self._cache_file._open_for_write(path) as file:
                file.write(self._checksum(code) + code)

    def _path(self, signature: Any, codegen: Any) -> Path:
        target = [*map(str, signature), codegen.magic_tuple(), sys.implementation.cache_tag]
        variant = hashlib.sha256(repr(target).encode()).hexdigest()[:16]
        module = self._py_func.__module__.rpartition(".")[2]
        return Path(self.cache_path, f"{module}.{self._py_func.__name__}.{variant}.kernel")

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._fingerprint + code).digest()

    @cached_property
    def _fingerprint(self) -> bytes:
        return fingerprint(self._py_func)


def fingerprint(function: Any) -> bytes:
    """It changes with the function's code, and with each function and constant that it reaches."""
    return hashlib.sha256(_COMPILER + repr(list(_contents(function, set()))).encode()).digest()


def _contents(value: Any, seen: set[Any]) -> Iterator[Any]:
    value = getattr(value, "py_func", value)
    if isinstance(value, FunctionType):
        yield value.__module__, value.__qualname__
        if value not in seen:
            seen.add(value)
            closure = tuple(cell.cell_contents for cell in value.__closure__ or ())
            yield from _contents((value.__code__, value.__defaults__, closure), seen)
            for name, used in _named(value.__globals__, sorted(_names(value.__code__))):
                yield name
                yield from _contents(used, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames, value.co_argcount
        yield from _contents(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _contents(item, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, ModuleType):
        yield value.__name__
    else:
        yield value, getattr(value, "_fields", None)


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _named(namespace: dict[str, Any], names: list[str]) -> Iterator[tuple[str, Any]]:
    """What the names stand for here, and in the modules of this package that they lead to."""
    package = namespace["__name__"].partition(".")[0]
    for name in names:
        if name in namespace:
            yield name, (value := namespace[name])
            if isinstance(value, ModuleType) and value.__name__.partition(".")[0] == package:
                yield from _named(vars(value), [other for other in names if other != name])
