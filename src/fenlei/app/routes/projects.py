"""Projects, and the files that go into them."""

import json
import shutil
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request

from fenlei.app import requests
from fenlei.app.classes import STALE_AFTER
from fenlei.app.overview import overview
from fenlei.app.project import Project, storing
from fenlei.app.requests import Id, Name
from fenlei.app.routes import Services
from fenlei.messages import app_errors
from fenlei.server import uploads
from fenlei.server.files import receive
from fenlei.server.schemas import MAX_UPLOAD_BYTES, Reading

_EXAMPLES = Path(__file__).parent.parent / "example"


def add_project_routes(routes: APIRouter, services: Services) -> None:
    workspace, jobs = services.workspace, services.jobs

    async def look(project: Project, file: int, encoding: str | None = None) -> None:
        upload, columns = project.upload(file), project.setting("text_columns", [])
        seen = await services.apart(
            uploads.preview,
            upload,
            Reading(name=upload.name, sheet=None, encoding=encoding),
            columns,
        )
        preview = seen.model_dump() | {"given_encoding": encoding}
        with project.changing() as db:
            db.execute("UPDATE files SET preview = ? WHERE id = ?", [json.dumps(preview), file])

    @routes.get("/projects")
    async def projects() -> dict[str, Any]:
        about = {"folder": str(workspace.folder), "upload_bytes": MAX_UPLOAD_BYTES}
        return about | {"projects": workspace.listing()}

    @routes.post("/projects")
    async def create(named: requests.Named) -> dict[str, str]:
        return {"id": workspace.create(named.name)}

    @routes.get("/{id}")
    async def state(id: str) -> dict[str, Any]:
        project = workspace.project(id)
        # Labels that were given while suggestions were being made must not wait for the next one.
        if "suggest" in jobs.of(project) and not jobs.is_running(project, "train"):
            services.keep_suggestions_fresh(project)
        return overview(project, jobs)

    @routes.post("/{id}/delete")
    async def delete(id: str) -> None:
        jobs.cancel_all(workspace.folder / id)
        workspace.delete(id)

    @routes.post("/{id}/files", max_body_size=MAX_UPLOAD_BYTES)
    async def add_file(
        id: str, name: Name, is_month: bool, request: Request, example: bool = False
    ) -> int:
        project = workspace.project(id)
        with project.changing():
            file = project.value(
                "INSERT INTO files (name, is_month) VALUES (?, ?) RETURNING id", name, is_month
            )
        upload = project.upload(file)
        try:
            with storing():
                upload.folder.mkdir(parents=True)
                await receive(request, upload)
                if example:
                    shutil.copyfile(
                        _EXAMPLES / ("month.csv" if is_month else "start.csv"), upload.source
                    )
        except BaseException:
            _remove(project, file)
            raise
        return file

    @routes.post("/{id}/files/{file}/look")
    async def look_at_file(id: str, file: Id, given: requests.Encoding) -> None:
        await look(workspace.project(id), file, given.encoding)

    @routes.post("/{id}/files/{file}/read")
    async def read_file(id: str, file: Id, reading: requests.Reading) -> None:
        project = workspace.project(id)
        seen = project.row("SELECT preview FROM files WHERE id = ? AND preview IS NOT NULL", file)
        if reading.sheets.keys() - {each["name"] for each in json.loads(seen[0])["tables"]}:
            raise app_errors.GONE()
        jobs.start(project, "read", file, reading.model_dump())

    @routes.post("/{id}/files/{file}/delete")
    async def delete_file(id: str, file: Id) -> None:
        project = workspace.project(id)
        if jobs.is_running(project, "read"):
            raise app_errors.BUSY()
        jobs.of(project).pop("read", None)
        _remove(project, file)


def _remove(project: Project, file: int) -> None:
    folder, own = project.upload(file).folder, "(SELECT id FROM rows WHERE file = ?)"
    if project.value("SELECT reading IS NULL FROM files WHERE id = ?", file):
        shutil.rmtree(folder, ignore_errors=True)  # First, since the disk may be full.
    with project.changing() as db:
        for table in ("queue", "history"):
            db.execute(f"DELETE FROM {table} WHERE row IN {own}", [file])
        db.execute("DELETE FROM rows WHERE file = ?", [file])
        db.execute("DELETE FROM files WHERE id = ?", [file])
        project.count_changes(STALE_AFTER)
    shutil.rmtree(folder, ignore_errors=True)
