"""A project's classes and rules."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fenlei.app.project import Project
from fenlei.data.class_tree import path_of
from fenlei.data.policy import phrases
from fenlei.io import limits
from fenlei.messages import Message, app_errors, policy_errors
from fenlei.text.normalise import normalise

STALE_AFTER = 20
"""So many changes make the suggestions stale. A change to the classes counts as that many."""


@dataclass(frozen=True)
class Classes:
    """`live` has the classes that are neither merged nor deleted, by id."""

    live: dict[int, dict[str, Any]]
    became: dict[int, int]

    @classmethod
    def of(cls, project: Project) -> "Classes":
        rows = project.rows("SELECT * FROM classes ORDER BY id")
        live = {row["id"]: dict(row) for row in rows if row["became"] is None}
        return cls(live, {row["id"]: row["became"] for row in rows if row["became"] is not None})

    def present(self, ids: Iterable[int]) -> list[int]:
        now = (self.became.get(each, each) for each in ids)
        return [each for each in dict.fromkeys(now) if each in self.live]

    def read(self, stored: str | None) -> list[int] | None:
        return None if stored is None else self.present(json.loads(stored))

    def paths(self) -> dict[int, str]:
        """Each class as a model calls it."""
        if not any(each["parent"] for each in self.live.values()):
            return {id: each["name"] for id, each in self.live.items()}
        return {id: _path(each["parent"], each["name"]) for id, each in self.live.items()}

    def by_key(self) -> dict[str, int]:
        return {_key(each["parent"], each["name"]): id for id, each in self.live.items()}


def stored_label(label: Any, ids: Mapping[str, int]) -> str:
    """A model's answer as a project keeps it. `ids` has each class's id by the model's name."""
    names = label if isinstance(label, list) else [label]
    return json.dumps([ids[name] for name in names if name in ids])


def add_classes(project: Project, entries: Iterable[tuple[str, str, str]]) -> list[int]:
    """The id of each (parent, name, description), which is new unless there is such a class."""
    known, ids = Classes.of(project).by_key(), []
    for parent, name, description in entries:
        if (key := _key(parent, _checked(name))) not in known:
            insert = "INSERT INTO classes (parent, name, description) VALUES (?, ?, ?) RETURNING id"
            known[key] = project.value(insert, parent.strip(), name.strip(), description.strip())
        ids.append(known[key])
    if len(known) > limits.MAX_CLASSES:
        raise app_errors.TOO_MANY_CLASSES(limit=limits.MAX_CLASSES)
    project.count_changes(STALE_AFTER)
    return ids


def edit_class(project: Project, id: int, changes: dict[str, Any]) -> None:
    """Only the fields that are given change, so that two tabs undo nothing of each other's."""
    with project.changing() as db:
        classes = Classes.of(project)
        old = dict(project.row("SELECT * FROM classes WHERE id = ? AND became IS NULL", id))
        new = old | changes
        new["name"], new["parent"] = _checked(new["name"]).strip(), new["parent"].strip()
        if classes.by_key().get(_key(new["parent"], new["name"]), id) != id:
            raise app_errors.NAME_TAKEN(name=new["name"])
        new["formerly"] = _with_old_names(old, old, classes)
        db.execute(
            "UPDATE classes SET name = :name, description = :description, parent = :parent, "
            "catch = :catch, formerly = :formerly WHERE id = :id",
            new,
        )
        project.count_changes(STALE_AFTER)


def merge_class(project: Project, id: int, into: int) -> None:
    with project.changing() as db:
        classes = Classes.of(project)
        if id == into or not classes.live.keys() >= {id, into}:
            raise app_errors.GONE()
        gone, kept = classes.live[id], classes.live[into]
        values = [_with_old_names(kept, gone, classes), kept["catch"] or gone["catch"], into]
        db.execute("UPDATE classes SET formerly = ?, catch = ? WHERE id = ?", values)
        db.execute("UPDATE classes SET became = ? WHERE ? IN (id, became)", [into, id])
        db.execute("UPDATE rules SET class = ? WHERE class = ?", [into, id])
        project.count_changes(STALE_AFTER)


def delete_class(project: Project, id: int) -> None:
    with project.changing() as db:
        classes = Classes.of(project)
        used = project.rows("SELECT label FROM rows UNION SELECT predicted FROM rows")
        ruled = project.value("SELECT 1 FROM rules WHERE class = ?", id)
        if ruled or any(id in (classes.read(label) or ()) for (label,) in used):
            raise app_errors.CLASS_IN_USE()
        db.execute("UPDATE classes SET became = 0 WHERE ? IN (id, became)", [id])
        project.count_changes(STALE_AFTER)


def allow_several(project: Project, allowed: bool) -> None:
    classes = Classes.of(project)
    labels = project.rows("SELECT DISTINCT label FROM rows WHERE label IS NOT NULL")
    if not allowed and any(len(classes.read(label) or ()) != 1 for (label,) in labels):
        raise app_errors.HAS_SEVERAL_LABELS()
    project.set("multilabel", allowed)
    project.count_changes(STALE_AFTER)


def add_rule(project: Project, contains: str, unless: str, id: int | None) -> None:
    if not phrases(contains):
        raise policy_errors.RULE_WITHOUT_PHRASE(where=Message("rule"))
    with project.changing() as db:
        if id is not None and id not in Classes.of(project).live:
            raise app_errors.GONE()
        db.execute("INSERT INTO rules VALUES (NULL, ?, ?, ?)", [contains, unless, id])
        project.count_changes()


def _checked(name: str) -> str:
    if not normalise(name):
        raise app_errors.BLANK_NAME()
    return name


def _path(parent: str, name: str) -> str:
    return path_of([parent, name] if parent else [name])


def _key(parent: str, name: str) -> str:
    return normalise(_path(parent.strip(), name.strip()))


def _with_old_names(kept: dict[str, Any], old: dict[str, Any], classes: Classes) -> str:
    names = [
        *json.loads(kept["formerly"]),
        *json.loads(old["formerly"]),
        classes.paths()[old["id"]],
    ]
    return json.dumps(list(dict.fromkeys(names)))
