"""The lists of rows to answer, search, and undoing."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from fenlei.app import labelling, requests
from fenlei.app.project import TO_LABEL, Project
from fenlei.app.requests import Id
from fenlei.app.routes import Services


def add_label_routes(routes: APIRouter, services: Services) -> None:
    opened = services.workspace.project

    def what_is_next(project: Project, queue: int, action: int | None = None) -> JSONResponse:
        row = labelling.next_row(project, queue)
        if queue == TO_LABEL:
            services.keep_suggestions_fresh(project)
        counts = {each: labelling.count_in(project, queue, each) for each in ("waiting", "skipped")}
        return JSONResponse({"row": row, "action": action, **counts})

    @routes.post("/{id}/lists/{queue}/answer")
    async def answer(id: str, queue: Id, given: requests.Answer) -> JSONResponse:
        project = opened(id)
        if given.classes is None:
            return what_is_next(project, queue, labelling.skip(project, min(given.rows), queue))
        action = labelling.give_label(project, given.rows, given.classes, queue)
        return what_is_next(project, queue, action)

    @routes.post("/{id}/lists/{queue}")
    async def next_row(id: str, queue: Id) -> JSONResponse:
        last = opened(id).value(
            "SELECT action FROM history WHERE list = ? ORDER BY action DESC LIMIT 1", queue
        )
        return what_is_next(opened(id), queue, last)

    @routes.post("/{id}/lists/{queue}/skipped")
    async def bring_back_skipped(id: str, queue: Id) -> None:
        labelling.bring_back_skipped(opened(id), queue)

    @routes.post("/{id}/undo/{action}")
    async def undo(id: str, action: Id) -> None:
        labelling.undo(opened(id), action)

    @routes.post("/{id}/search")
    async def search(id: str, asked: requests.Search) -> dict[str, Any]:
        return labelling.search(opened(id), asked.words)

    @routes.post("/{id}/search/label")
    async def label_matches(id: str, asked: requests.Search) -> int:
        return labelling.label_matches(opened(id), asked.words, asked.classes)

    @routes.post("/{id}/labels")
    async def label_rows(id: str, given: requests.Answer) -> int:
        return labelling.give_label(opened(id), given.rows, given.classes or [], None)
