"""Colleagues' labels for the rows that were handed out: which of them stands, and who agrees.

A vote is what the history says that a sheet gave a row, so undoing a sheet takes its votes away.
"""

import json
from dataclasses import replace
from typing import Any

from fenlei.app.store import HANDED_OUT, TO_LABEL, Project, parsed
from fenlei.data.annotations import Sampling
from fenlei.data.votes import Agreement, Ballot, Vote

_MOST_DISPUTES, _SHOWN_CHARACTERS = 30, 2000


def ballots(project: Project) -> dict[int, Ballot]:
    """By row, with labels as they are stored. A person's latest vote counts."""
    query = (
        "SELECT row, given, details FROM actions JOIN history ON action = id "
        "WHERE kind = 'sheet' AND undone IS NULL ORDER BY id"
    )
    classes, several, found = project.classes(), project.setting("multilabel"), dict[int, Ballot]()
    for row, given, details in project.query(query):
        ids, by = sorted(classes.read(given) or ()), parsed(details)["by"]
        if several or len(ids) == 1:
            found.setdefault(row, Ballot("", "")).votes[by] = Vote(by, json.dumps(ids), row)
    return found


def _handed_out(project: Project) -> list[Any]:
    query = (
        "SELECT id, label, labelled_by, revision, is_random, substr(text, 1, ?) AS text "
        "FROM queue JOIN rows ON id = row WHERE list = ? ORDER BY id"
    )
    return project.query(query, _SHOWN_CHARACTERS, HANDED_OUT)


def _is_settled(row: Any) -> bool:
    """The owner's word stands, and so does a label that came with the file."""
    return row["labelled_by"] == "" or (row["labelled_by"] is None and row["label"] is not None)


def recount(project: Project) -> None:
    """Give each row the majority's label, or for a tie none."""
    rows = [row for row in _handed_out(project) if not _is_settled(row)]
    cast = ballots(project) if rows else {}
    for row in rows:
        ballot = cast.get(row["id"])
        label = ballot.label if ballot else None
        by = ballot and label and ", ".join(v.by for v in ballot.votes.values() if v.label == label)
        if (label, by) == (row["label"], row["labelled_by"]):
            continue
        sampling = label and (Sampling.RANDOM if row["is_random"] else Sampling.CHOSEN).value
        cells = {"label": label, "labelled_by": by, "sampling": sampling}
        project.update("rows", row["id"], **cells, revision=row["revision"] + 1)
        query = "UPDATE queue SET state = ? WHERE list = ? AND row = ? AND NOT is_random"
        project.run(query, "done" if label else "waiting", TO_LABEL, row["id"])


def summary(project: Project) -> dict[str, Any]:
    """Each person's labels, the agreement, and the disputes that are open, the ties first."""
    cast, classes = ballots(project), project.classes()
    rows, people = {row["id"]: row for row in _handed_out(project)}, dict[str, int]()
    shared = []
    for id, ballot in cast.items():
        people |= {by: people.get(by, 0) + 1 for by in ballot.votes}
        if len(ballot.votes) > 1:
            named = {
                by: Vote(by, ", ".join(map(classes.shown, json.loads(label))) or "-", id)
                for by, label, _ in ballot.votes.values()
            }
            settled = "" if _is_settled(rows[id]) else None
            shared.append(replace(ballot, votes=named, settled=settled))
    disputes = [
        {key: rows[id][key] for key in ("id", "text", "revision")}
        | {"is_tied": ballot.label is None, "votes": _by_label(ballot)}
        for id, ballot in sorted(cast.items(), key=lambda each: each[1].label is not None)
        if len(ballot.counts) > 1 and not _is_settled(rows[id])
    ]
    return {
        "people": [{"name": name, "count": count} for name, count in people.items()],
        "notes": Agreement(shared).notes() if shared else [],
        "disputes": disputes[:_MOST_DISPUTES],
        "disputed": len(disputes),
    }


def _by_label(ballot: Ballot) -> list[dict[str, Any]]:
    people: dict[str, list[str]] = {}
    for by, label, _ in ballot.votes.values():
        people.setdefault(label, []).append(by)
    return [{"classes": json.loads(label), "by": names} for label, names in people.items()]
