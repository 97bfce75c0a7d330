"""Long work runs in a process of its own, and stores only what is whole."""

import multiprocessing
import os
import shutil
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread
from typing import Any

from fenlei.app.store import Project, storing
from fenlei.messages import FenleiError, app_errors, usage_errors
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


class Job:
    def __init__(self, kind: str, folder: Path, *arguments: Any) -> None:
        self.arguments, self.scratch = arguments, folder / f"working-{kind}"
        self.started, self.share, self.step = time.monotonic(), 0.0, ""
        self.problem: str | None = None
        self.outcome: dict[str, Any] | None = None
        self._is_cancelled = False
        context = multiprocessing.get_context("spawn")
        self._news, sender = context.Pipe(duplex=False)
        work = kind, folder, self.scratch, arguments, sender
        self._process = context.Process(target=_work, args=work, daemon=True)
        self._process.start()
        sender.close()
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def is_running(self) -> bool:
        return self._listener.is_alive()

    def cancel(self) -> None:
        self._is_cancelled = True
        self._process.kill()
        self._listener.join()

    def to_dict(self) -> dict[str, Any]:
        return {
            "running": self.is_running,
            "share": self.share,
            "step": for_the_page(self.step),
            "seconds_left": seconds_left(self.started, self.share),
            "problem": self.problem and for_the_page(self.problem),
            "outcome": self.outcome,
        }

    def _listen(self) -> None:
        # The pipe alone may never end: on Windows, the handle that a new process is to take stays
        # open here if that is killed before it has taken it.
        with suppress(EOFError, OSError), self._news:
            while wait([self._news, self._process.sentinel]) and self._news.poll():
                vars(self).update(self._news.recv())
        self._process.join()
        shutil.rmtree(self.scratch, ignore_errors=True)
        if self._process.exitcode and not (self.problem or self._is_cancelled):
            self.problem = app_errors.STOPPED().message


class Jobs:
    """The latest job of each kind for each project."""

    def __init__(self) -> None:
        self._latest: dict[Path, dict[str, Job]] = {}

    def of(self, project: Project) -> dict[str, Job]:
        return self._latest.setdefault(project.folder, {})

    def is_running(self, project: Project, kind: str) -> bool:
        return kind in self.of(project) and self.of(project)[kind].is_running

    def start(self, project: Project, kind: str, *arguments: Any) -> None:
        if self.is_running(project, kind):
            raise app_errors.BUSY()
        self.of(project)[kind] = Job(kind, project.folder, *arguments)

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


def _work(kind: str, folder: Path, scratch: Path, arguments: tuple[Any, ...], news: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server stops its jobs.
    warnings.simplefilter("ignore")
    if hasattr(os, "nice"):
        os.nice(10)  # Whoever is labelling comes first.
    Thread(target=_end_with_the_server, daemon=True).start()
    try:
        with storing():
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
        with shown_by(_Reporter(news.send).task), task("", 1):
            news.send({"outcome": in_project(_WORK[kind], folder, scratch, *arguments)})
    except FenleiError as error:
        news.send({"problem": error.message})
    except MemoryError:
        news.send({"problem": usage_errors.OUT_OF_MEMORY().message})


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)


class _Reporter:
    """The outermost task gives the share that is done, and the next two the name of the step."""

    def __init__(self, send: Callable[[dict[str, Any]], None]) -> None:
        self.send, self.depth, self.share, self.sent = send, 0, 0.0, 0.0

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        if 0 < self.depth <= 2:
            self.send({"step": with_cause_of_delay(description)})
        self.depth += 1
        try:
            yield self._advance if self.depth == 1 else lambda amount: None
        finally:
            self.depth -= 1

    def _advance(self, amount: float) -> None:
        self.share += amount
        if time.monotonic() > self.sent + _SECONDS_BETWEEN_NEWS:
            self.sent = time.monotonic()
            self.send({"share": self.share})
