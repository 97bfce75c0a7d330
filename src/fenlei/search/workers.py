"""Where trials run: on this process's threads, or on other workers such as a cluster's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from fenlei.runtime.threads import parallel_map

Trial = Callable[[Any, Any], Any]
"""A pure module-level function of (what all trials share, one trial's own part)."""


class Workers(Protocol):
    def count(self) -> int: ...

    def map(self, trial: Trial, shared: Any, items: Sequence[Any]) -> list[Any]:
        """`[trial(shared, item) for item in items]`."""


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


def trials_at_once() -> int:
    """How many trials a search should hand out together to keep the workers busy."""
    workers = _workers.get()
    return max(1, workers.count()) if workers else 1


def run_trials(trial: Trial, shared: Any, items: Sequence[Any], serial: bool = False) -> list[Any]:
    """Run the trials in order. Pass `serial` if each should have all of this process's threads."""
    if workers := _workers.get():
        return workers.map(trial, shared, items)
    if serial:
        return [trial(shared, item) for item in items]
    return parallel_map(lambda item: trial(shared, item), items)
