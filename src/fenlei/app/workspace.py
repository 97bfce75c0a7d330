"""The folder of projects."""

import re
import secrets
import shutil
from pathlib import Path
from typing import Any

from fenlei.app.store import DATABASE, Project, check_sqlite, storing
from fenlei.messages import FenleiError, app_errors, write_errors
from fenlei.server.guard import for_the_page

_is_id = re.compile("project-[0-9a-f]{8}").fullmatch
_DELETED = ".deleted-"


class Workspace:
    def __init__(self, folder: Path) -> None:
        check_sqlite()
        self.folder, self._open = folder.resolve(), dict[str, Project]()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(0o700)
        except OSError as error:
            raise write_errors.CANNOT_MAKE_FOLDER(folder=folder, cause=error) from error
        for left in folder.glob(f"{_DELETED}project-*"):
            shutil.rmtree(left, ignore_errors=True)

    def listing(self) -> list[dict[str, Any]]:
        """The latest first. One that cannot be opened is listed with the cause."""
        found = [each for each in self.folder.glob(f"*/{DATABASE}") if _is_id(each.parent.name)]
        found.sort(key=lambda each: -each.parent.stat().st_mtime)
        return [self._summary(each.parent.name) for each in found]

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
            shutil.rmtree(folder.rename(self.folder / f"{_DELETED}{id}"))

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _folder_of(self, id: str) -> Path:
        if not (_is_id(id) and (self.folder / id / DATABASE).is_file()):
            raise app_errors.GONE()
        return self.folder / id

    def _summary(self, id: str) -> dict[str, Any]:
        try:
            project = self.project(id)
        except FenleiError as error:
            return {"id": id, "name": id, "problem": for_the_page(error.message)}
        tally = project.tally()
        rows, labelled = (
            sum(each["rows"] for each in tally if each[key]) for key in ("file", "label")
        )
        return {"id": id, "name": project.setting("name"), "rows": rows, "labelled": labelled}
