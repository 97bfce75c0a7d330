"""Sharing out a budget, less the time that only a process's first run of some work takes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock


class _Stopwatch:
    """It stands still while any thread imports a library, compiles a kernel or loads a model."""

    def __init__(self) -> None:
        self._lock, self._pauses, self._paused_at, self._lost = Lock(), 0, 0.0, 0.0

    def __call__(self) -> float:
        with self._lock:
            return (self._paused_at if self._pauses else time.monotonic()) - self._lost

    def pause(self) -> None:
        with self._lock:
            if not self._pauses:
                self._paused_at = time.monotonic()
            self._pauses += 1

    def resume(self) -> None:
        with self._lock:
            self._pauses -= 1
            if not self._pauses:
                self._lost += time.monotonic() - self._paused_at


work_seconds = _Stopwatch()
"""A monotonic clock by which work takes as long the first time as the next."""


@contextmanager
def once_a_process() -> Iterator[None]:
    work_seconds.pause()
    try:
        yield
    finally:
        work_seconds.resume()


@dataclass(frozen=True)
class Deadline:
    """Work that starts now may have `share` of the time until `end`, on the monotonic clock.

    What is done once a process is paid for by all the shares, since they all gain by it.
    """

    end: float
    share: float = 1.0
    started: float = field(default_factory=work_seconds)

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds)

    def part(self, share: float) -> "Deadline":
        return Deadline(self.end, self.share * share)

    def seconds_left(self) -> float:
        used = work_seconds() - self.started
        return (self.end - time.monotonic() + used) * self.share - used


class OutOfTime(Exception):
    pass


_cut_off: ContextVar[float | None] = ContextVar("cut_off", default=None)


@contextmanager
def cut_off_after(seconds: float | None) -> Iterator[None]:
    """Past that much work, `check_time` raises `OutOfTime` inside the block, on any thread."""
    token = _cut_off.set(None if seconds is None else work_seconds() + seconds)
    try:
        yield
    finally:
        _cut_off.reset(token)


def check_time() -> None:
    """For a loop whose length a tuned setting decides."""
    if (end := _cut_off.get()) is not None and work_seconds() > end:
        raise OutOfTime
