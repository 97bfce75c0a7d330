"""The lists of rows that wait for a person: to label, to mend, or to review in a month."""

from collections.abc import Iterable, Sequence
from sqlite3 import Row
from typing import Any

from fenlei.app.store import TO_LABEL, TO_MEND, Project, to_json


def next_row(project: Project, queue: int, characters: int) -> Row | None:
    """While no picked row is ready, the list to label goes on with random ones."""
    query = (
        "SELECT id, file, substr(text, 1, ?) AS text, length(text) AS length, label, revision, "
        "reason, confidence, is_random, suggested, phrases, "
        "(SELECT label FROM annotations WHERE row = id AND source = 'machine') AS machine "
        "FROM queue JOIN rows ON id = row "
        "WHERE list = ? AND state = 'waiting' ORDER BY turn LIMIT 1"
    )
    if not (found := project.query(query, characters, queue)) and queue == TO_LABEL:
        with project.changing():
            _draw(project, [1.0] * 10)
        found = project.query(query, characters, queue)
    return found[0] if found else None


def _draw(project: Project, turns: Sequence[float]) -> None:
    """From the rows that came with no label, even those labelled by search since: they are the
    easy ones, and a draw from the rest would be no fair sample."""
    if project.value("SELECT 1 FROM rows WHERE lot IS NOT NULL AND label IS NULL LIMIT 1"):
        query = "SELECT id FROM rows WHERE lot IS NOT NULL ORDER BY lot LIMIT ?"
        for (row,), turn in zip(project.query(query, len(turns)), turns, strict=False):
            project.update("rows", row, lot=None)
            project.insert("queue", list=TO_LABEL, row=row, turn=turn, is_random=True)


def offer(
    project: Project, picked: Iterable[tuple[int | None, str, Any]], turns: list[float]
) -> None:
    """Each (row, suggestion, phrases) replaces those to label, shuffled with random rows."""
    waiting = f"list = {TO_LABEL} AND state = 'waiting'"
    project.run(f"DELETE FROM queue WHERE {waiting} AND NOT is_random")
    drawn = project.query(f"SELECT row FROM queue WHERE {waiting}")
    for row, suggested, own in picked:
        query = (
            "INSERT OR IGNORE INTO queue (list, row, turn, suggested, phrases) "
            "SELECT ?, id, ?, ?, ? FROM rows WHERE id = ? AND label IS NULL"
        )
        project.run(query, TO_LABEL, turns.pop(), suggested, to_json(own), row)
    for (row,), turn in zip(drawn, turns, strict=False):
        project.run(
            f"UPDATE queue SET turn = ? WHERE {waiting} AND row = ? AND turn > 0", turn, row
        )
    _draw(project, turns[len(drawn) :])


def doubt(project: Project, doubts: Iterable[tuple[int, int, str]]) -> None:
    """Each is (row, turn, suggestion). A label that was checked is not doubted again."""
    project.run("DELETE FROM queue WHERE list = ? AND state != 'done'", TO_MEND)
    query = f"INSERT OR IGNORE INTO queue (list, row, turn, suggested) VALUES ({TO_MEND}, ?, ?, ?)"
    project.run_many(query, doubts)


def count_in(project: Project, queue: int, state: str) -> int:
    return project.value("SELECT count(*) FROM queue WHERE list = ? AND state = ?", queue, state)


def bring_back_skipped(project: Project, queue: int) -> None:
    with project.changing():
        project.run(
            "UPDATE queue SET state = 'waiting' WHERE list = ? AND state = 'skipped'", queue
        )
