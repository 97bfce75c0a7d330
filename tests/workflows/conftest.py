from types import SimpleNamespace

import pytest

from fenlei.runtime import clock
from fenlei.search.folds import Folds


@pytest.fixture
def ticking(monkeypatch):
    """A clock on which only candidates take time, 1,000 s each, so the machine's speed is moot."""
    time, try_out = SimpleNamespace(now=0, monotonic=lambda: time.now), Folds.try_out

    def timed(folds, candidates, *arguments, **options):
        time.now += 1000 * len(candidates)
        return try_out(folds, candidates, *arguments, **options)

    monkeypatch.setattr(Folds, "try_out", timed)
    for module in ("runtime.clock", "workflows.train"):
        monkeypatch.setattr(f"fenlei.{module}.time", time)
    monkeypatch.setattr(clock.work_seconds, "_lost", 0)
    return time
