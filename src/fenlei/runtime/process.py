"""What a whole process shares: its signals, to stop tidily, and its cycle collector."""

import gc
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def let_ctrl_c_interrupt() -> None:
    """Importing Polars makes a wait on a pipe resume after Ctrl+C, so that Python never sees it."""
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)


@contextmanager
def unwinding_when_stopped() -> Iterator[None]:
    """In this block, a request to stop runs the `finally` clauses that remove temporary files."""
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [stop for stop in _STOPS if is_main and signal.getsignal(stop) == signal.SIG_DFL]
    for stop in unhandled:
        signal.signal(stop, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        for stop in unhandled:
            signal.signal(stop, signal.SIG_DFL)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Otherwise each few thousand new lists send it through all of Numba's objects."""
    if was_on := gc.isenabled():  # If it is off, another thread may be about to turn it on.
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
