"""Classes and rules."""

from fastapi import APIRouter

from fenlei.app import classes, requests
from fenlei.app.requests import Id
from fenlei.app.routes import Services


def add_class_routes(routes: APIRouter, services: Services) -> None:
    opened = services.workspace.project

    @routes.post("/{id}/classes")
    async def add(id: str, new: requests.NewClasses) -> list[int]:
        project = opened(id)
        cells = [f"{line}\t\t".split("\t") for line in new.lines if line.strip()]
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
