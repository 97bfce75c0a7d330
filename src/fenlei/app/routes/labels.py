"""Classes, rules and labels."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from fenlei.app import classes, labelling, requests
from fenlei.app.project import TO_LABEL, Project
from fenlei.app.requests import Id
from fenlei.app.routes import Services
from fenlei.messages import policy_errors


def add_class_routes(routes: APIRouter, services: Services) -> None:
    opened = services.workspace.project

    @routes.post("/{id}/classes")
    async def add(id: str, new: requests.NewClasses) -> list[int]:
        project, cells = (
            opened(id),
            [f"{line}\t\t".split("\t") for line in new.lines if line.strip()],
        )
        if project.setting("multilabel") and any(own[2].strip() for own in cells):
            raise policy_errors.LEVELS_AND_SEVERAL_LABELS()
        with project.changing():
            return classes.add_classes(project, [(own[2], own[0], own[1]) for own in cells])

    @routes.post("/{id}/classes/{number}")
    async def edit(id: str, number: Id, change: requests.ClassChange) -> None:
        classes.edit_class(opened(id), number, change.model_dump(exclude_unset=True))

    @routes.post("/{id}/classes/{number}/merge")
    async def merge(id: str, number: Id, merging: requests.Merging) -> None:
        classes.merge_class(opened(id), number, merging.into)

    @routes.post("/{id}/classes/{number}/delete")
    async def delete(id: str, number: Id) -> None:
        classes.delete_class(opened(id), number)

    @routes.post("/{id}/several")
    async def allow_several(id: str, several: requests.Several) -> None:
        with opened(id).changing():
            classes.allow_several(opened(id), several.allowed)

    @routes.post("/{id}/rules")
    async def add_rule(id: str, rule: requests.NewRule) -> None:
        classes.add_rule(opened(id), rule.contains, rule.unless, rule.label)

    @routes.post("/{id}/rules/{number}/delete")
    async def delete_rule(id: str, number: Id) -> None:
        with opened(id).changing() as db:
            db.execute("DELETE FROM rules WHERE id = ?", [number])
            opened(id).count_changes()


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
