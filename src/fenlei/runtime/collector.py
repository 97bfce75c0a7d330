"""Python's cycle collector, which has nothing to find in a large list of new answers."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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
