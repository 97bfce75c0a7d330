"""Long work runs in other processes, and stores only what is whole."""

import ctypes
import gc
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock, Thread, Timer
from typing import Any

from fenlei.app.store import Project, storing
from fenlei.messages import FenleiError, app_errors, usage_errors
from fenlei.messages.message import Notice
from fenlei.runtime import progress
from fenlei.runtime.clock import work_seconds
from fenlei.runtime.progress import Advance, seconds_left, shown_by, task, with_cause_of_delay
from fenlei.server.guard import for_the_page

# Each takes the project, a folder for its scratch files, and its own arguments. It may return
# what to tell the person: what is `said`, any `notes`, and an `action` that can be undone.
_WORK = {
    "ask": "fenlei.app.teaching:ask",
    "discover": "fenlei.app.topics:discover",
    "read": "fenlei.app.files:add_rows",
    "suggest": "fenlei.app.training:suggest",
    "train": "fenlei.app.training:train_model",
}
_SECONDS_BETWEEN_NEWS = 0.2
_MOST_IDLE, _MOST_IDLE_SECONDS = 2, 600
# A long job gains little from a process that is ready, and may leave much memory in it.
_MOST_SECONDS_TO_KEEP = 60

_Order = tuple[str, Path, Path, tuple[Any, ...]]
"""A job's kind, its project's folder, its scratch folder and its arguments."""


class _Worker:
    """A process that does one job after another, and so loads its libraries only once."""

    def __init__(self, first: _Order) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, its_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(first, its_end), daemon=True)
        self.process.start()
        its_end.close()

    def news(self) -> Iterator[dict[str, Any]]:
        # The pipe alone may never end: on Windows, the handle that a new process is to take stays
        # open here if that is killed before it has taken it.
        with suppress(EOFError, OSError):
            while wait([self.pipe, self.process.sentinel]) and self.pipe.poll():
                yield self.pipe.recv()

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class Workers:
    """A few whose last job went well wait a while for the next. None is lent to two jobs."""

    def __init__(self) -> None:
        self._idle: dict[_Worker, Timer] = {}
        self._lock = Lock()

    def give(self, order: _Order) -> _Worker:
        with self._lock:
            while self._idle:
                worker, retirement = self._idle.popitem()
                retirement.cancel()
                with suppress(OSError):
                    if worker.process.is_alive():
                        worker.pipe.send(order)
                        return worker
                worker.end()
        return _Worker(order)

    def keep(self, worker: _Worker) -> None:
        with self._lock:
            if len(self._idle) >= _MOST_IDLE:
                return worker.end()
            self._idle[worker] = retirement = Timer(_MOST_IDLE_SECONDS, self._retire, [worker])
            retirement.daemon = True
            return retirement.start()

    def _retire(self, worker: _Worker) -> None:
        with self._lock:
            if self._idle.pop(worker, None):
                worker.end()


class Job:
    def __init__(self, workers: Workers, kind: str, folder: Path, *arguments: Any) -> None:
        self.arguments, self.scratch = arguments, folder / f"working-{kind}"
        self.started, self.share, self.step = time.monotonic(), 0.0, ""
        self.seconds_left: float | None = None
        self.problem: str | None = None
        self.outcome: dict[str, Any] | None = None
        self._worker = workers.give((kind, folder, self.scratch, arguments))
        self._last_word = Lock()  # Whoever takes it decides the worker's fate.
        self._listener = Thread(target=self._listen, args=[workers], daemon=True)
        self._listener.start()

    @property
    def is_running(self) -> bool:
        return self._listener.is_alive()

    def cancel(self) -> None:
        if self._last_word.acquire(blocking=False):
            self._worker.process.kill()
        self._listener.join()

    def to_dict(self) -> dict[str, Any]:
        return {
            "running": self.is_running,
            "share": self.share,
            "step": for_the_page(self.step),
            "seconds_left": self.seconds_left,
            "problem": self.problem and for_the_page(self.problem),
            "outcome": self.outcome,
        }

    def _listen(self, workers: Workers) -> None:
        is_done = False
        for news in self._worker.news():
            vars(self).update(news)
            if is_done := "outcome" in news:
                break
        is_wanted = self._last_word.acquire(blocking=False)
        if is_wanted and is_done and time.monotonic() < self.started + _MOST_SECONDS_TO_KEEP:
            workers.keep(self._worker)
        else:
            self._worker.end()
        shutil.rmtree(self.scratch, ignore_errors=True)
        if is_wanted and not (is_done or self.problem):
            self.problem = app_errors.STOPPED().message


class Jobs:
    """The latest job of each kind for each project."""

    def __init__(self) -> None:
        self._latest: dict[Path, dict[str, Job]] = {}
        self._workers = Workers()

    def of(self, project: Project) -> dict[str, Job]:
        return self._latest.setdefault(project.folder, {})

    def is_running(self, project: Project, kind: str) -> bool:
        return kind in self.of(project) and self.of(project)[kind].is_running

    def start(self, project: Project, kind: str, *arguments: Any) -> None:
        if self.is_running(project, kind):
            raise app_errors.BUSY()
        self.of(project)[kind] = Job(self._workers, kind, project.folder, *arguments)

    def cancel(self, project: Project, kind: str) -> None:
        if job := self.of(project).pop(kind, None):
            job.cancel()

    def cancel_all(self, folder: Path | None = None) -> None:
        for own in list(self._latest) if folder is None else [folder]:
            for job in self._latest.pop(own, {}).values():
                job.cancel()


def in_project(work: str, folder: Path, *arguments: Any) -> Any:
    """Call a function by its name with the open project. The server never imports these."""
    with closing(Project(folder)) as project, storing():
        return resolve_name(work)(project, *arguments)


def _serve(order: _Order, pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server stops its jobs.
    warnings.simplefilter("ignore")
    _yield_to_whoever_is_labelling()
    Thread(target=_end_with_the_server, daemon=True).start()
    try:
        while True:
            pipe.send({"outcome": _work(*order, pipe.send)})
            try:
                order = pipe.recv()
            except (EOFError, OSError):  # The server has gone.
                return
    except FenleiError as error:
        pipe.send({"problem": error.message})
    except MemoryError:
        pipe.send({"problem": usage_errors.OUT_OF_MEMORY().message})


def _work(
    kind: str, folder: Path, scratch: Path, arguments: tuple[Any, ...], tell: Callable[[Any], None]
) -> Any:
    progress.compiled_here.clear()
    with storing():
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
    with shown_by(_Reporter(tell).task), task("", 1):
        outcome = in_project(_WORK[kind], folder, scratch, *arguments)
    gc.collect()  # Windows could not delete a project while this still had one of its files open.
    return outcome


def _yield_to_whoever_is_labelling() -> None:
    if sys.platform == "win32":
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(
            this_process, subprocess.BELOW_NORMAL_PRIORITY_CLASS
        )
    else:
        os.nice(10)


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)


class _Reporter:
    """The outermost task gives the share that is done, and the next two, or a notice, the step."""

    def __init__(self, send: Callable[[dict[str, Any]], None]) -> None:
        self.send, self.depth, self.share, self.sent = send, 0, 0.0, 0.0
        self.paced_from = work_seconds()

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        if 0 < self.depth <= 2 or isinstance(description, Notice):
            self.send({"step": with_cause_of_delay(description)})
        if isinstance(description, Notice):  # Loading, before it, says nothing of the pace.
            self.paced_from = work_seconds()
        self.depth += 1
        try:
            yield self._advance if self.depth == 1 else lambda amount: None
        finally:
            self.depth -= 1

    def _advance(self, amount: float) -> None:
        self.share += amount
        if time.monotonic() > self.sent + _SECONDS_BETWEEN_NEWS:
            self.sent = time.monotonic()
            left = seconds_left(self.paced_from, self.share)
            self.send({"share": self.share, "seconds_left": left})
