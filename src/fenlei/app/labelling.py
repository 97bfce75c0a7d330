"""Giving rows their labels: the next row of a list, search, skipping and undoing."""

import json
from collections.abc import Mapping
from typing import Any

from fenlei.app.classes import Classes
from fenlei.app.project import TO_LABEL, Project
from fenlei.messages import app_errors
from fenlei.text.normalise import normalise

_SHOWN_CHARACTERS, _MATCH_CHARACTERS = 20_000, 300
_MATCHES_SHOWN = 50


def next_row(project: Project, queue: int) -> dict[str, Any] | None:
    """While no picked row is ready, the list to label goes on with random ones."""
    query = (
        "SELECT id, file, substr(text, 1, ?) AS text, length(text) AS length, label, revision, "
        "reason, confidence, is_random, suggested, phrases FROM queue JOIN rows ON id = row "
        "WHERE list = ? AND state = 'waiting' ORDER BY turn LIMIT 1"
    )
    found = project.rows(query, _SHOWN_CHARACTERS, queue)
    if not found and queue == TO_LABEL:
        with project.changing():
            draw_rows(project, [1.0] * 10)
        found = project.rows(query, _SHOWN_CHARACTERS, queue)
    if not found:
        return None
    row, classes = dict(found[0]), Classes.of(project)
    # Nothing may sway the answer for a row that the score rests on.
    label, suggested = (None, None) if row["is_random"] else (row["label"], row["suggested"])
    shown = {"label": classes.read(label), "suggested": classes.read(suggested)}
    return row | shown | {"phrases": json.loads(row["phrases"])}


def draw_rows(project: Project, turns: list[float]) -> None:
    """From the rows that came with no label, even those labelled by search since: they are the
    easy ones, and a draw from the rest would be no fair sample."""
    if not project.value("SELECT 1 FROM rows WHERE lot IS NOT NULL AND label IS NULL LIMIT 1"):
        return
    drawn = project.rows(
        "SELECT id FROM rows WHERE lot IS NOT NULL ORDER BY lot LIMIT ?", len(turns)
    )
    for (row,), turn in zip(drawn, turns, strict=False):
        project.db.execute("UPDATE rows SET lot = NULL WHERE id = ?", [row])
        project.db.execute(
            "REPLACE INTO queue (list, row, turn, is_random) VALUES (?, ?, ?, 1)",
            [TO_LABEL, row, turn],
        )


def count_in(project: Project, queue: int, state: str) -> int:
    return project.value("SELECT count(*) FROM queue WHERE list = ? AND state = ?", queue, state)


def give_label(
    project: Project, revisions: Mapping[int, int], ids: list[int], queue: int | None
) -> int:
    """`revisions` has each row as the page saw it. Returns the number by which to undo it."""
    with project.changing():
        label, action = _label(project, ids), project.count_changes()
        for row, revision in revisions.items():
            _give(project, row, revision, label, queue, action)
    return action


def label_matches(project: Project, words: str, ids: list[int]) -> int:
    """Every unlabelled row that the search finds."""
    where, values = _matching(words)
    with project.changing():
        label, action = _label(project, ids), project.count_changes()
        query = f"SELECT id, revision FROM rows WHERE label IS NULL AND {where}"
        for row, revision in project.rows(query, *values):
            _give(project, row, revision, label, None, action)
    return action


def skip(project: Project, row: int, queue: int) -> int:
    with project.changing():
        _remember(project, row, queue, action := project.count_changes())
        _mark(project, row, queue, "skipped")
    return action


def bring_back_skipped(project: Project, queue: int) -> None:
    with project.changing() as db:
        db.execute(
            "UPDATE queue SET state = 'waiting' WHERE list = ? AND state = 'skipped'", [queue]
        )


def undo(project: Project, action: int) -> None:
    """The rows get their earlier labels back, and come next in their list."""
    with project.changing() as db:
        for old in project.rows("SELECT * FROM history WHERE action = ?", action):
            row = old["row"]
            if project.value("SELECT revision FROM rows WHERE id = ?", row) != old["revision"] + 1:
                raise app_errors.CHANGED_ELSEWHERE()
            db.execute(
                "UPDATE rows SET label = :label, origin = :origin, revision = :revision WHERE id"
                " = :row",
                dict(old),
            )
            db.execute(
                "UPDATE queue SET state = 'waiting', turn = iif(list IS ?1, ?2, turn) "
                "WHERE row = ?3 AND list IN (?1, ?4) AND (list IS ?1 OR NOT is_random)",
                [old["list"], -project.count_changes(), row, TO_LABEL],
            )
        db.execute("DELETE FROM history WHERE action = ?", [action])


def search(project: Project, words: str) -> dict[str, Any]:
    """The rows that have all the words: how many there are, and the first ones."""
    (where, values), classes = _matching(words), Classes.of(project)
    total, labelled = project.row(f"SELECT count(*), count(label) FROM rows WHERE {where}", *values)
    rows = project.rows(
        f"SELECT id, text, normalised, label, revision FROM rows WHERE {where} "
        f"ORDER BY label IS NOT NULL, id LIMIT {_MATCHES_SHOWN}",
        *values,
    )
    shown = [
        {"id": row["id"], "revision": row["revision"], "label": classes.read(row["label"])}
        | {"text": _around(row["text"], row["normalised"].find(values[0]))}
        for row in rows
    ]
    return {"rows": shown, "total": total, "unlabelled": total - labelled}


def _around(text: str, place: int) -> str:
    start = max(min(place - _MATCH_CHARACTERS // 2, len(text) - _MATCH_CHARACTERS), 0)
    end = start + _MATCH_CHARACTERS
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def _matching(words: str) -> tuple[str, list[str]]:
    """A month's rows are left out: each is checked alone, since they are weighted in the score."""
    if not (values := normalise(words).split()[:20]):
        raise app_errors.NOTHING_TO_SEARCH()
    return " AND ".join(["review IS NULL", *["instr(normalised, ?)"] * len(values)]), values


def _label(project: Project, ids: list[int]) -> str:
    present = Classes.of(project).present(ids)
    if (ids and not present) or not (len(present) == 1 or project.setting("multilabel")):
        raise app_errors.GONE()
    return json.dumps(sorted(present))


def _give(
    project: Project, row: int, revision: int, label: str, queue: int | None, action: int
) -> None:
    old = _remember(project, row, queue, action)
    if old["revision"] != revision and old["label"] not in (None, label):
        raise app_errors.CHANGED_ELSEWHERE()
    is_random = project.value("SELECT is_random FROM queue WHERE list = ? AND row = ?", queue, row)
    origin = "random" if is_random else old["origin"] or "chosen"
    project.db.execute("UPDATE rows SET label = ?, origin = ? WHERE id = ?", [label, origin, row])
    if queue == TO_LABEL:
        project.db.execute("UPDATE rows SET lot = NULL WHERE id = ?", [row])
    if queue is not None:
        _mark(project, row, queue, "done")
    else:
        done = "UPDATE queue SET state = 'done' WHERE list = ? AND row = ? AND NOT is_random"
        project.db.execute(done, [TO_LABEL, row])


def _remember(project: Project, row: int, queue: int | None, action: int) -> Any:
    old = project.row("SELECT label, origin, revision FROM rows WHERE id = ?", row)
    project.db.execute("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?)", [action, row, queue, *old])
    project.db.execute("UPDATE rows SET revision = revision + 1 WHERE id = ?", [row])
    return old


def _mark(project: Project, row: int, queue: int, state: str) -> None:
    # A picked row may have left the list while it was on show, and undoing must bring it back.
    project.db.execute(
        "INSERT INTO queue (list, row, turn, state) VALUES (?1, ?2, 0, ?3) "
        "ON CONFLICT DO UPDATE SET state = ?3",
        [queue, row, state],
    )
