"""The shared thread pool. Work is cut by the data alone, so thread count never changes a result."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import TypeVar

from fenlei.messages import usage_errors
from fenlei.runtime.progress import Advance

Item = TypeVar("Item")
Result = TypeVar("Result")

_REUSED_BYTES = 1 << 23

_chosen: int | None = None
_worker = threading.local()


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on; None means every core that the process may use."""
    global _chosen
    if count is not None and count < 1:
        raise usage_errors.BAD_THREADS(count=count)
    _chosen = count


def thread_count() -> int:
    if _chosen:
        return _chosen
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    advance: Advance | None = None,
    serial: bool = False,
) -> list[Result]:
    """Map in order. Inside a pool thread it runs in place, so nested calls cannot deadlock."""
    work = list(items)
    if serial or len(work) < 2 or getattr(_worker, "inside", False) or thread_count() == 1:
        return _counted(map(function, work), advance)
    pool = _pool(thread_count(), os.getpid())
    futures = [pool.submit(copy_context().run, function, item) for item in work]
    try:
        return _counted((future.result() for future in futures), advance)
    finally:
        for future in futures:
            future.cancel()


def _counted(results: Iterable[Result], advance: Advance | None) -> list[Result]:
    done = []
    for result in results:
        done.append(result)
        if advance:
            advance(1)
    return done


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked child has none of its parent's threads."""
    # Once it has freed so large a block, glibc reuses smaller ones. Otherwise it hands each chunk's
    # arrays back to the system, and the page faults are a fifth of a prediction's time.
    bytes(_REUSED_BYTES)
    return ThreadPoolExecutor(threads, "fenlei", lambda: setattr(_worker, "inside", True))
