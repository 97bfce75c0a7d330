"""Where jobs run: on this process's threads, or on other workers such as a cluster's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

from fenlei.runtime.progress import Advance
from fenlei.runtime.threads import parallel_map

Job = Callable[[Any, Any], Any]
"""A module-level function of (what all jobs share, one job's own part). It may fill caches, but
its result depends on its arguments alone."""


class Workers(Protocol):
    def count(self) -> int: ...

    def as_finished(
        self, function: Job, shared: Any, items: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        """Each item's place and `function(shared, item)`, as soon as it is known."""


_workers: ContextVar[Workers | None] = ContextVar("workers", default=None)


@contextmanager
def spread_over(workers: Workers | None) -> Iterator[None]:
    token = _workers.set(workers)
    try:
        yield
    finally:
        _workers.reset(token)


def is_spread() -> bool:
    return _workers.get() is not None


def jobs_at_once() -> int:
    """How many jobs a search should hand out together to keep the workers busy."""
    workers = _workers.get()
    return max(1, workers.count()) if workers else 1


def run_jobs(
    function: Job, shared: Any, items: Sequence[Any], serial: bool, advance: Advance
) -> list[Any]:
    """Run the jobs in order. Pass `serial` if each should have all of this process's threads."""
    if workers := _workers.get():
        results = {}
        for place, result in workers.as_finished(function, shared, items):
            results[place] = result
            advance(1)
        return [results[place] for place in range(len(items))]

    return parallel_map(partial(function, shared), items, advance, serial)
