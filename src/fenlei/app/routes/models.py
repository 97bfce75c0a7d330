"""Training, the models, and all that can be downloaded."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from fenlei.app import requests
from fenlei.app.requests import Id, Language
from fenlei.app.routes import Services
from fenlei.calibration.selective import Target
from fenlei.messages import app_errors
from fenlei.server.files import Folder

_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_REPORT = _PRIVATE | {"Content-Security-Policy": "sandbox; frame-ancestors 'none'"}


def add_model_routes(routes: APIRouter, services: Services) -> None:
    opened, jobs = services.workspace.project, services.jobs

    @routes.post("/{id}/train")
    async def train(id: str, asked: requests.Training) -> None:
        with opened(id).changing():
            opened(id).set("vectors", asked.vectors)
            if "target" in asked.model_fields_set:
                opened(id).set("target", asked.target and Target(asked.target))
        if suggesting := jobs.of(opened(id)).pop("suggest", None):
            suggesting.cancel()  # A laptop has too few cores for both.
        jobs.start(opened(id), "train")

    @routes.post("/{id}/jobs/{kind}/cancel")
    async def cancel(id: str, kind: str) -> None:
        if job := jobs.of(opened(id)).pop(kind, None):
            job.cancel()

    @routes.post("/{id}/models/{model}/use")
    async def use(id: str, model: Id) -> None:
        with opened(id).changing():
            opened(id).set("model", opened(id).row("SELECT id FROM models WHERE id = ?", model)[0])

    @routes.get("/{id}/models/{model}/file")
    async def model_file(id: str, model: Id) -> FileResponse:
        return _download(opened(id).model_file(model))

    @routes.get("/{id}/models/{model}/report")
    async def report(id: str, model: Id, lang: Language) -> FileResponse:
        return _page(opened(id).model_folder(model) / f"{lang}.html")

    @routes.get("/{id}/trends")
    async def trends(id: str, lang: Language, folder: Folder) -> FileResponse:
        return _page(await services.made("trends:trends_page", opened(id), folder, lang))

    @routes.get("/{id}/files/{file}/workbook")
    async def workbook(id: str, file: Id, lang: Language, folder: Folder) -> FileResponse:
        return _download(
            await services.made("months:final_workbook", opened(id), folder, file, lang)
        )

    @routes.get("/{id}/labels")
    async def labels(id: str, lang: Language, folder: Folder) -> FileResponse:
        return _download(await services.made("exports:export_archive", opened(id), folder, lang))


def _download(path: Path) -> FileResponse:
    return FileResponse(
        _present(path), headers=_PRIVATE, media_type="application/octet-stream", filename=path.name
    )


def _page(path: Path) -> FileResponse:
    return FileResponse(_present(path), headers=_REPORT, media_type="text/html")


def _present(path: Path) -> Path:
    if not path.is_file():
        raise app_errors.GONE()
    return path
