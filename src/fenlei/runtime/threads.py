"""The shared thread pool. Work is cut by the data alone, so thread count never changes a result."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import TypeVar

from fenlei.messages import usage_errors

Item = TypeVar("Item")
Result = TypeVar("Result")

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


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in order. Inside a pool thread it runs in place, so nested calls cannot deadlock."""
    work = list(items)
    if len(work) < 2 or getattr(_worker, "inside", False) or thread_count() == 1:
        return [function(item) for item in work]
    pool = _pool(thread_count(), os.getpid())
    futures = [pool.submit(copy_context().run, function, item) for item in work]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, "fenlei", lambda: setattr(_worker, "inside", True))
