"""What a person does to a project. Each action says what it did, and can be undone at any time."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fenlei.app import votes
from fenlei.app.classes import Classes
from fenlei.app.store import TO_LABEL, TO_MEND, Project, now, parsed
from fenlei.messages import app_errors, app_notes, joined

PAGE = 50
_QUOTED_CHARACTERS = 24
_OF_ACTION = "(SELECT row FROM history WHERE action = ?)"
_TABLES = ("classes", "rules")


@dataclass
class Action:
    said: str = ""
    id: int | None = None


def listing(project: Project, page: int) -> dict[str, Any]:
    """The latest first."""
    query = (
        "SELECT id, made, said, undone, (SELECT count(*) FROM history WHERE action = id) AS rows "
        "FROM actions ORDER BY id DESC LIMIT ? OFFSET ?"
    )
    found = project.query(query, PAGE, page * PAGE)
    actions = [dict(each) | {"said": _said(each)} for each in found]
    return {"actions": actions, "total": project.value("SELECT count(*) FROM actions")}


def label(
    project: Project, revisions: Mapping[int, int], ids: list[int] | None, queue: int | None = None
) -> Action:
    """Give rows these classes, or with None clear them. `revisions` has each as the page saw it."""
    with project.changing():
        classes, ids = project.classes(), ids and sorted(set(ids))
        if ids is not None and not (len(ids) == 1 or project.setting("multilabel")):
            raise app_errors.CLASSES_CHANGED()
        if not classes.live.keys() >= set(ids or ()):
            raise app_errors.CLASSES_CHANGED()
        stored, rows = None if ids is None else json.dumps(ids), []
        for id, revision in revisions.items():
            row = project.entry("rows", id)
            if row["revision"] != revision and row["label"] not in (None, stored):
                raise app_errors.CHANGED_ELSEWHERE()
            # In a list, the same label is an answer too: it confirms.
            rows += [id] * (queue is not None or row["label"] != stored)
        if not rows:
            raise app_errors.NOTHING_TO_CHANGE()
        which = _described(project, rows)
        if ids is None:
            said = app_notes.CLEARED(rows=which)
        else:
            names = joined([classes.live[id].name for id in ids]) if ids else app_notes.NO_CLASS()
            said = app_notes.LABELLED(rows=which, label=names)
        return give(project, dict.fromkeys(rows, stored), "label", said, queue)


def give(
    project: Project,
    labels: Mapping[int, str | None],
    kind: str,
    said: str,
    queue: int | None = None,
) -> Action:
    """`labels` has each row's new label as it is stored."""
    with project.changing():
        action = _record(project, kind, said, queue, labels)
        project.run(
            "UPDATE rows SET revision = revision + 1, labelled_by = '', "
            "label = (SELECT given FROM history WHERE action = ?1 AND row = id), "
            "sampling = CASE WHEN id IN (SELECT row FROM queue WHERE list = ?2 AND is_random) "
            "THEN 'random' ELSE ifnull(sampling, 'chosen') END, "
            f"lot = CASE WHEN ?2 IS NOT {TO_LABEL} THEN lot END "
            "WHERE id IN (SELECT row FROM history WHERE action = ?1)",
            action,
            queue,
        )
        _settle_lists(project, action, doubts="done")
        if queue is not None:
            _mark(project, min(labels), queue, "done")
        project.count_changes(len(labels) - 1)
    return Action(said, action)


def vote(project: Project, labels: Mapping[int, str], by: str, said: str) -> int:
    """A colleague's labels. They never overrule the owner's, but fill a row that was cleared."""
    with project.changing():
        action = _record(project, "sheet", said, None, labels)
        project.update("actions", action, details={"by": by})
        cleared = f"label IS NULL AND id IN {_OF_ACTION}"
        project.run(f"UPDATE rows SET labelled_by = NULL WHERE {cleared}", action)
        votes.recount(project)
        project.count_changes(len(labels) - 1)
    return action


def skip(project: Project, row: int, queue: int) -> Action:
    with project.changing():
        said = app_notes.SKIPPED(rows=_described(project, [row]))
        action = _record(project, "skip", said, queue, {row: None})
        _mark(project, row, queue, "skipped")
    return Action(said, action)


def former_labels(project: Project, file: int) -> list[Any]:
    """(row, label) for all that a file's rows have had, but for corrections that were undone."""
    own = (
        "FROM history JOIN actions ON actions.id = action JOIN rows ON rows.id = row "
        "WHERE file = ?1 AND NOT (kind = 'corrections' AND undone IS NOT NULL)"
    )
    return project.query(f"SELECT row, given {own} UNION SELECT row, history.label {own}", file)


@contextmanager
def editing(project: Project) -> Iterator[Action]:
    """What the block does to the classes and the rules is one action. It sets what is `said`."""
    with project.changing():
        before, action = _entries(project), Action()
        yield action
        after = _entries(project)
        changes = [
            [*key, before.get(key), after.get(key)]
            for key in sorted(before.keys() | after.keys())
            if before.get(key) != after.get(key)
        ]
        if changes:
            action.id = _record(project, "classes", action.said, None, {})
            project.update("actions", action.id, details={"changes": changes})
            votes.recount(project)  # A merger may end a tie.


def undo(project: Project, id: int) -> str:
    """Returns what was undone. A row that has been labelled again since keeps its later label."""
    with project.changing():
        action, kept = project.entry("actions", id), 0
        if action["undone"]:
            raise app_errors.ALREADY_UNDONE(action=_said(action))
        if action["kind"] == "classes":
            _undo_changes(project, json.loads(action["details"])["changes"])
        elif action["kind"] not in ("skip", "sheet"):
            kept = _undo_labels(project, id)
        rows, turn = (
            project.value(f"SELECT count(*) FROM {_OF_ACTION}", id),
            project.count_changes(),
        )
        if not kept:  # It comes next in its list.
            back = "UPDATE queue SET state = 'waiting', turn = ? WHERE list = ? AND row IN"
            project.run(f"{back} {_OF_ACTION}", -turn, action["list"], id)
        elif kept == rows:
            raise app_errors.ALL_CHANGED_SINCE(action=_said(action))
        project.update("actions", id, undone=now())
        votes.recount(project)
    undone = app_notes.UNDONE_IN_PART if kept else app_notes.UNDONE
    return undone(action=_said(action), kept=kept)


def _undo_labels(project: Project, action: int) -> int:
    """Returns how many rows keep a later label. Undoing that will go back past this action."""
    query = (
        "SELECT label, labelled_by, sampling, row, (SELECT min(later.action) FROM history later "
        "JOIN actions ON id = later.action WHERE later.row = own.row AND id > own.action "
        "AND undone IS NULL AND kind NOT IN ('skip', 'sheet')) AS later "
        "FROM history own WHERE action = ?"
    )
    rows, classes = project.query(query, action), project.classes()
    for stored in {each["label"] for each in rows} - {None}:
        if any(classes.all[id].became == 0 for id in json.loads(stored)):
            raise app_errors.CLASSES_CHANGED_SINCE()
    as_before = "SET label = ?, labelled_by = ?, sampling = ?"
    kept = [tuple(each) for each in rows if each["later"]]
    project.run_many(f"UPDATE history {as_before} WHERE row = ? AND action = ?", kept)
    project.run_many(
        f"UPDATE rows {as_before}, revision = revision + 1 WHERE id = ?",
        (each[:4] for each in rows if not each["later"]),
    )
    _settle_lists(project, action, doubts="waiting")
    return len(kept)


def _undo_changes(project: Project, changes: list[Any]) -> None:
    """Each field goes back, unless a later action has changed the same one."""
    present = _entries(project)
    with project.changing_classes() as classes:
        labels, added = classes.labels(), []
        for table, id, before, after in changes:
            own = present.get((table, id))
            fields = [key for key in after or () if before and before[key] != after[key]]
            if (own is None) != (after is None) or any(
                own and own[key] != after[key] for key in fields if key != "formerly"
            ):
                raise app_errors.CLASSES_CHANGED_SINCE()
            if table == "rules":
                project.run("DELETE FROM rules WHERE id = ?", id)
                if before:
                    project.insert("rules", **before)
            elif before is None:
                added.append(id)
            else:
                _revert(classes, id, {key: before[key] for key in fields}, labels.get(id))
        if project.used(classes) & set(added):
            raise app_errors.CLASSES_CHANGED_SINCE()
        for id in added:
            classes.all[id].became = 0
        classes.refresh()
        ruled = (rule["class"] for rule in project.entries("rules") if rule["class"])
        if not classes.is_whole() or any(classes.all[id].became == 0 for id in ruled):
            raise app_errors.CLASSES_CHANGED_SINCE()


def _revert(classes: Classes, id: int, fields: dict[str, Any], label: str | None) -> None:
    """A workbook may have gone out under the name that is taken back, so that stays known."""
    own = classes.all[id]
    formerly = json.loads(fields.pop("formerly")) if "formerly" in fields else own.formerly
    if "fields" in fields:
        fields["fields"] = json.loads(fields["fields"])
    is_renamed = label and fields.keys() & {"name", "parent"}
    vars(own).update(fields, formerly=[*own.formerly, label] if is_renamed else formerly)


def _entries(project: Project) -> dict[tuple[str, int], dict[str, Any]]:
    return {(table, each["id"]): dict(each) for table in _TABLES for each in project.entries(table)}


def _record(
    project: Project, kind: str, said: str, queue: int | None, labels: Mapping[int, str | None]
) -> int:
    id = project.count_changes()
    project.insert("actions", id=id, kind=kind, made=now(), list=queue, said=[said])
    project.run_many(
        f"INSERT INTO history SELECT {id:d}, id, label, labelled_by, sampling, ?2 "
        "FROM rows WHERE id = ?1",
        labels.items(),
    )
    return id


def _settle_lists(project: Project, action: int, doubts: str) -> None:
    """A row with no label waits again. A random one to label is asked for, whatever it has."""
    own = f"UPDATE queue SET state = ? WHERE row IN {_OF_ACTION} AND"
    has_label = "(SELECT label FROM rows WHERE id = row) IS NOT NULL"
    is_drawn = f"(list = {TO_LABEL} AND is_random)"
    project.run(f"{own} list != {TO_MEND} AND NOT {has_label}", "waiting", action)
    project.run(f"{own} list != {TO_MEND} AND {has_label} AND NOT {is_drawn}", "done", action)
    project.run(f"{own} list = {TO_MEND}", doubts, action)


def _mark(project: Project, row: int, queue: int, state: str) -> None:
    query = "UPDATE queue SET state = ? WHERE list = ? AND row = ?"
    if not project.run(query, state, queue, row).rowcount:
        # A picked row may have left the list while it was on show, and undoing brings it back.
        project.insert("queue", list=queue, row=row, turn=0, state=state)


def _described(project: Project, rows: list[int]) -> str:
    if len(rows) > 1:
        return app_notes.ROWS(count=len(rows))
    text = " ".join(project.entry("rows", rows[0])["text"].split())
    return app_notes.QUOTED(text=text[:_QUOTED_CHARACTERS] + "…" * (len(text) > _QUOTED_CHARACTERS))


def _said(action: Any) -> str:
    return parsed(action["said"])[0] if action["said"] else app_notes.EARLIER_ACTION()
