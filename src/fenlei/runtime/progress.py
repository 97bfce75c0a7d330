"""Progress of long work. The library reports it; the command line and the app show it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from threading import Event

from fenlei.messages import terminal
from fenlei.runtime.clock import work_seconds

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]
"""Shows one task. An exception from its `Advance` stops the work."""

_LEAST_SHARE_TO_JUDGE = 0.02

compiled_here = Event()
"""Set when this process first has to compile a kernel."""

_display: ContextVar[Display | None] = ContextVar("display", default=None)
_enclosing: ContextVar[Advance | None] = ContextVar("enclosing", default=None)


@contextmanager
def task(description: str, total: float | None = None, worth: float = 0) -> Iterator[Advance]:
    """A stretch of work: `with task(Message("Reading"), 10) as advance: advance(1)`.

    As it goes, it advances the task around it by `worth` in all.
    """
    display, outer, passed_on = _display.get(), _enclosing.get(), 0.0
    if display is None:
        yield lambda amount: None
        return
    with display(description, total) as show:

        def advance(amount: float) -> None:
            nonlocal passed_on
            show(amount)
            if outer:
                part = min(worth * amount / total, worth - passed_on) if total else 0
                passed_on += part
                outer(part)

        token = _enclosing.set(advance)
        try:
            yield advance
        finally:
            _enclosing.reset(token)
    if outer:
        outer(worth - passed_on)


def check_wanted() -> None:
    """Give the display a chance to stop the work, where there is no progress to tell."""
    if advance := _enclosing.get():
        advance(0)


@contextmanager
def shown_by(display: Display | None) -> Iterator[None]:
    tokens = _display.set(display), _enclosing.set(None)
    try:
        yield
    finally:
        _display.reset(tokens[0])
        _enclosing.reset(tokens[1])


def with_cause_of_delay(description: str) -> str:
    return terminal.FIRST_RUN(step=description) if compiled_here.is_set() else description


def seconds_left(started: float, share_done: float) -> float | None:
    """At the pace since `started`, by `work_seconds`; None while it is too early to say."""
    if share_done < _LEAST_SHARE_TO_JUDGE:
        return None
    return (work_seconds() - started) * max(1 / share_done - 1, 0)
