"""The app's HTTP routes. Those that use a project run on the event loop, one at a time."""

from dataclasses import dataclass, field
from pathlib import Path

from fenlei.app.classes import STALE_AFTER
from fenlei.app.jobs import Jobs, in_project
from fenlei.app.project import Project
from fenlei.app.workspace import Workspace
from fenlei.server.files import Processes


@dataclass(frozen=True)
class Services:
    workspace: Workspace
    jobs: Jobs = field(default_factory=Jobs)
    apart: Processes = field(default_factory=Processes)

    async def made(self, work: str, project: Project, *arguments: object) -> Path:
        """The file that a function of the app writes, in another process."""
        return await self.apart(in_project, f"fenlei.app.{work}", project.folder, *arguments)

    def keep_suggestions_fresh(self, project: Project) -> None:
        last, changes = self.jobs.of(project).get("suggest"), project.setting("changes", 0)
        tried = last.arguments[0] if last else project.setting("suggested_at", -STALE_AFTER)
        if changes - tried >= STALE_AFTER and not self.jobs.is_running(project, "suggest"):
            self.jobs.start(project, "suggest", changes)
