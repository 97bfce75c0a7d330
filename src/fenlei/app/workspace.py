"""The folder of projects, which one app at a time may have open."""

import secrets
import shutil
import sqlite3
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from fenlei.app.store import DATABASE, Project, advice_on, check_sqlite, storing
from fenlei.messages import FenleiError, app_errors, write_errors
from fenlei.runtime.files import move, try_lock
from fenlei.server.guard import for_the_page

_DELETED, _LOCK, _ADDRESS = ".deleted-", ".lock", ".address"
_SECONDS_TO_START = 20


class Workspace:
    def __init__(self, folder: Path) -> None:
        check_sqlite()
        self.folder, self._open = folder.resolve(), dict[str, Project]()
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise write_errors.CANNOT_MAKE_FOLDER(folder=folder, cause=error) from error
        self._held = ExitStack()

    def claim(self) -> str | None:
        """Take the folder, or return the address of the app that has it."""
        address, deadline = self.folder / _ADDRESS, time.monotonic() + _SECONDS_TO_START
        with storing():
            lock = self._held.enter_context((self.folder / _LOCK).open("ab"))
            while not try_lock(lock):
                time.sleep(0.2)  # An app that has just started removes the last one's address.
                with suppress(FileNotFoundError):
                    if found := address.read_text("utf-8"):
                        return found
                if time.monotonic() > deadline:
                    raise app_errors.FOLDER_IN_USE(folder=self.folder)
            address.unlink(missing_ok=True)
            self._held.callback(address.unlink, missing_ok=True)
        for left in self.folder.glob(f"{_DELETED}*"):
            shutil.rmtree(left, ignore_errors=True)
        return None

    def publish(self, address: str) -> None:
        """For a second app to open. It has the key in it, so only the owner may read it."""
        with storing():
            (self.folder / _ADDRESS).touch(0o600)
            (self.folder / _ADDRESS).write_text(address, "utf-8")

    def listing(self) -> list[dict[str, Any]]:
        """The latest first. One that cannot be opened is listed with the cause."""
        found = sorted(self._folders().values(), key=lambda each: -each.stat().st_mtime)
        return [self._summary(each.name) for each in found]

    def create(self, name: str) -> str:
        id = f"project-{secrets.token_hex(4)}"
        try:
            with storing():
                (self.folder / id).mkdir(0o700)
            self._open[id] = Project(self.folder / id, name)
        except FenleiError:
            shutil.rmtree(self.folder / id, ignore_errors=True)
            raise
        return id

    def project(self, id: str) -> Project:
        if id not in self._open:
            self._open[id] = Project(self._folder_of(id))
        return self._open[id]

    def delete(self, id: str) -> None:
        """It is renamed first, so that no half of a project is ever left to open."""
        folder = self._folder_of(id)
        if id in self._open:
            self._open.pop(id).close()
        with storing():
            move(folder, deleted := self.folder / f"{_DELETED}{id}")
            shutil.rmtree(deleted)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
        self._held.close()

    def _folders(self) -> dict[str, Path]:
        """Any folder with a database, so that a backup may be copied in under another name."""
        found = (each.parent for each in self.folder.glob(f"*/{DATABASE}"))
        return {each.name: each for each in found if not each.name.startswith(".")}

    def _folder_of(self, id: str) -> Path:
        if id not in self._folders():
            raise app_errors.GONE()
        return self.folder / id

    def _summary(self, id: str) -> dict[str, Any]:
        try:
            project = self.project(id)
            name, tally = project.setting("name"), project.tally()
        except FenleiError as error:
            return {"id": id, "name": id, "problem": for_the_page(error.message)}
        except (sqlite3.Error, ValueError) as error:
            problem = app_errors.CANNOT_OPEN(
                folder=self.folder / id, cause=error, advice=advice_on(error)
            )
            return {"id": id, "name": id, "problem": for_the_page(problem.message)}
        rows, labelled = (
            sum(each["rows"] for each in tally if each[key]) for key in ("file", "label")
        )
        is_copy = id != project.setting("identity")
        return {"id": id, "name": name, "is_copy": is_copy, "rows": rows, "labelled": labelled}
