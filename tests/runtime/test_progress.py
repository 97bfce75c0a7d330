import time

from fenlei.runtime.clock import once_a_process, work_seconds
from fenlei.runtime.progress import seconds_left


def test_the_time_left_does_not_expect_compiling_to_go_on(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(work_seconds, "_lost", 0)
    started = work_seconds()
    with once_a_process():
        now[0] += 30
    now[0] += 2
    assert seconds_left(started, 0.01) is None
    assert seconds_left(started, 0.25) == 6
