"""One project: a SQLite database, beside its files and its models. All of the app's SQL is here.

It keeps to what SQLite 3.19 has, so no RETURNING, upsert, iif or JSON functions.
"""

import json
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from sqlite3 import Row
from typing import Any

from fenlei.app.classes import Class, Classes
from fenlei.data.policy import phrases
from fenlei.messages import Message, app_errors, policy_errors
from fenlei.server.uploads import Upload
from fenlei.text.normalise import normalise

FORMAT_VERSION = 3
DATABASE = "project.sqlite"
TO_LABEL, TO_MEND = 0, -1
STALE_AFTER = 20
"""So many changes make the suggestions stale. A change to the classes counts as that many."""
_OLDEST_SQLITE = (3, 19)
_SECONDS_TO_WAIT = 30


class Project:
    def __init__(self, folder: Path, new_name: str | None = None) -> None:
        """With a `new_name`, the project is made."""
        self.folder = folder
        uri = (
            f"{(folder / DATABASE).absolute().as_uri()}?mode={'rw' if new_name is None else 'rwc'}"
        )
        try:
            self._db = sqlite3.connect(
                uri, _SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False, uri=True
            )
            self._db.row_factory = Row
            self._db.executescript(
                "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"
            )
            if new_name is not None:
                self._db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {_script('schema')}")
                self.set("name", new_name)
                self._run("COMMIT")
            if (version := self._value("PRAGMA user_version")) in (1, 2):
                self._migrate(version)
        except sqlite3.Error as error:
            raise app_errors.CANNOT_OPEN(folder=folder, cause=error) from error
        if version not in range(1, FORMAT_VERSION + 1):
            self.close()
            raise app_errors.OTHER_FORMAT(folder=folder, format=version)

    def _migrate(self, version: int) -> None:
        first = "ALTER TABLE rows ADD group_name TEXT;" * (version == 1)
        script = _script("from_format_2").replace("{schema}", _script("schema"))
        self._db.create_function("normalise", 1, normalise)
        with self._db:  # It commits, or rolls all back.
            self._db.executescript(f"BEGIN IMMEDIATE; {first} {script}")
            classes = self.classes()
            query = "SELECT id, parent FROM old_classes WHERE parent != '' AND became IS NULL"
            classes.place(dict(map(tuple, self._rows(query))))
            self._keep(classes)
            self._run("DROP TABLE old_classes")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """All of the block is stored by the time that it ends, or none of it is."""
        with storing(), self._transaction("IMMEDIATE"):
            yield

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """The block sees the project as it was at one moment."""
        with self._transaction("DEFERRED"):
            yield

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        if self._db.in_transaction:
            yield
            return
        self._run(f"BEGIN {kind}")
        try:
            yield
            self._run("COMMIT")
        finally:
            with suppress(sqlite3.Error):
                self._db.rollback()

    def _run(self, query: str, *values: Any) -> sqlite3.Cursor:
        return self._db.execute(query, values)

    def _rows(self, query: str, *values: Any) -> list[Row]:
        return self._run(query, *values).fetchall()

    def _value(self, query: str, *values: Any) -> Any:
        found = self._rows(query, *values)
        return found[0][0] if found else None

    def entries(self, table: str) -> list[Row]:
        return self._rows(f"SELECT * FROM {table} ORDER BY id")

    def entry(self, table: str, id: int) -> Row:
        """One that must be there, unless another tab has removed it."""
        if not (found := self._rows(f"SELECT * FROM {table} WHERE id = ?", id)):
            raise app_errors.GONE()
        return found[0]

    def insert(self, table: str, **cells: Any) -> int:
        query = f"REPLACE INTO {table} ({', '.join(cells)}) VALUES ({_marks(cells)})"
        with self.changing():
            return self._run(query, *map(_cell, cells.values())).lastrowid or 0

    def insert_columns(self, table: str, **columns: Iterable[Any]) -> None:
        """An entry that is there already stays as it is."""
        query = f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) VALUES ({_marks(columns)})"
        self._db.executemany(query, zip(*columns.values(), strict=True))

    def update(self, table: str, id: int, **cells: Any) -> None:
        query = f"UPDATE {table} SET {' = ?, '.join(cells)} = ? WHERE id = ?"
        with self.changing():
            self._run(query, *map(_cell, cells.values()), id)

    def setting(self, key: str, default: Any = None) -> Any:
        stored = self._value("SELECT value FROM settings WHERE key = ?", key)
        return default if stored is None else parsed(stored)

    def set(self, key: str, value: Any) -> None:
        self.insert("settings", key=key, value=_json(value))

    def count_changes(self, amount: int = 1) -> int:
        """A running total, by which suggestions and models know how stale they are."""
        self.set("changes", total := self.setting("changes", 0) + amount)
        return total

    # Classes and rules

    def classes(self) -> Classes:
        stored = (
            dict(row) | {key: json.loads(row[key]) for key in ("formerly", "fields")}
            for row in self.entries("classes")
        )
        return Classes((Class(**each) for each in stored), self.folder.name)

    @contextmanager
    def changing_classes(self) -> Iterator[Classes]:
        """What the block leaves is stored, if a model can be trained on it."""
        with self.changing():
            classes = self.classes()
            before = self._ruled(classes) & classes.parents()
            yield classes
            while empty := classes.empty_levels():
                used = self._used(classes)
                for id in empty:
                    classes.live[id].is_level = False
                    if id not in used:
                        classes.remove(id)
            classes.check()
            if ruled := self._ruled(classes) & classes.parents() - before:
                raise app_errors.RULE_FOR_A_PARENT(name=classes.live[min(ruled)].name)
            self._keep(classes)
            self.count_changes(STALE_AFTER)

    def _keep(self, classes: Classes) -> None:
        for each in classes.all.values():
            self.insert("classes", **vars(each))
            if each.became:
                self._run("UPDATE rules SET class = ? WHERE class = ?", each.became, each.id)

    def _ruled(self, classes: Classes) -> frozenset[int]:
        return frozenset(classes.present(rule["class"] for rule in self.entries("rules")))

    def _used(self, classes: Classes) -> frozenset[int]:
        labels = self._rows("SELECT label FROM rows UNION SELECT predicted FROM rows")
        return self._ruled(classes).union(*(classes.read(label) or () for (label,) in labels))

    def delete_class(self, id: int) -> None:
        with self.changing_classes() as classes:
            if id in self._used(classes):
                raise app_errors.CLASS_IN_USE()
            classes.remove(id)

    def allow_several(self, allowed: bool) -> None:
        with self.changing_classes() as classes:
            labels = self._rows("SELECT DISTINCT label FROM rows WHERE label IS NOT NULL")
            if not allowed and any(len(classes.read(label) or ()) != 1 for (label,) in labels):
                raise app_errors.HAS_SEVERAL_LABELS()
            self.set("multilabel", allowed)

    def add_rule(self, contains: str, unless: str, id: int | None) -> None:
        if not phrases(contains):
            raise policy_errors.RULE_WITHOUT_PHRASE(where=Message("rule"))
        with self.changing_classes() as classes:
            if id is not None and id not in classes.live:
                raise app_errors.GONE()
            self.insert("rules", contains=contains, unless=unless, **{"class": id})

    def delete_rule(self, id: int) -> None:
        with self.changing():
            self._run("DELETE FROM rules WHERE id = ?", id)
            self.count_changes()

    # Files, rows and models

    def upload(self, file: int) -> Upload:
        return Upload(self.folder / "files" / str(file), self.entry("files", file)["name"])

    def months(self) -> list[Row]:
        return self._rows("SELECT id, name FROM files WHERE model IS NOT NULL ORDER BY id")

    def remove_file(self, file: int) -> None:
        folder, own = self.upload(file).folder, "(SELECT id FROM rows WHERE file = ?)"
        if self.entry("files", file)["reading"] is None:
            shutil.rmtree(folder, ignore_errors=True)  # First, since the disk may be full.
        with self.changing():
            for table in ("queue", "history", "annotations"):
                self._run(f"DELETE FROM {table} WHERE row IN {own}", file)
            self._run("DELETE FROM actions WHERE id NOT IN (SELECT action FROM history)")
            self._run("DELETE FROM rows WHERE file = ?", file)
            self._run("DELETE FROM files WHERE id = ?", file)
            self.count_changes(STALE_AFTER)
        shutil.rmtree(folder, ignore_errors=True)

    def rows(self, columns: Iterable[str], file: int | None = None) -> list[tuple[Any, ...]]:
        where = "" if file is None else f"WHERE file = {file:d}"
        query = f"SELECT {', '.join(columns)} FROM rows {where} ORDER BY id"
        return list(map(tuple, self._run(query)))

    def tally(self) -> list[Row]:
        """How many `rows` there are of each kind."""
        kind = "file, label, sampling, review, spot_check"
        return self._rows(f"SELECT {kind}, count(*) AS rows FROM rows GROUP BY {kind}")

    def texts_learnt_by(self, model: int) -> list[str]:
        return [text for (text,) in self._rows("SELECT text FROM rows WHERE learnt_by <= ?", model)]

    def model_file(self, model: int) -> Path:
        return self.folder / "models" / str(model) / "model.fenlei"

    def add_model(self, made: Path, classes: Any, result: Any, learnt: Iterable[int]) -> int:
        """`made` is the folder of its files, which is moved into the project."""
        model = self.insert("models", made=_now()[:-3], classes=classes, result=result)
        shutil.rmtree(
            folder := self.model_file(model).parent, ignore_errors=True
        )  # A killed job's.
        folder.parent.mkdir(exist_ok=True)
        made.rename(folder)
        query = "UPDATE rows SET learnt_by = ? WHERE id = ? AND learnt_by IS NULL"
        self._db.executemany(query, ((model, row) for row in learnt))
        return model

    # The lists of rows that wait for a person

    def next_row(self, queue: int, characters: int) -> Row | None:
        """While no picked row is ready, the list to label goes on with random ones."""
        query = (
            "SELECT id, file, substr(text, 1, ?) AS text, length(text) AS length, label, revision, "
            "reason, confidence, is_random, suggested, phrases FROM queue JOIN rows ON id = row "
            "WHERE list = ? AND state = 'waiting' ORDER BY turn LIMIT 1"
        )
        if not (found := self._rows(query, characters, queue)) and queue == TO_LABEL:
            with self.changing():
                self._draw([1.0] * 10)
            found = self._rows(query, characters, queue)
        return found[0] if found else None

    def _draw(self, turns: Sequence[float]) -> None:
        """From the rows that came with no label, even those labelled by search since: they are the
        easy ones, and a draw from the rest would be no fair sample."""
        if self._value("SELECT 1 FROM rows WHERE lot IS NOT NULL AND label IS NULL LIMIT 1"):
            query = "SELECT id FROM rows WHERE lot IS NOT NULL ORDER BY lot LIMIT ?"
            for (row,), turn in zip(self._rows(query, len(turns)), turns, strict=False):
                self.update("rows", row, lot=None)
                self.insert("queue", list=TO_LABEL, row=row, turn=turn, is_random=True)

    def offer(self, picked: Iterable[tuple[int | None, str, Any]], turns: list[float]) -> None:
        """Each (row, suggestion, phrases) replaces those to label, shuffled with random rows."""
        waiting = f"list = {TO_LABEL} AND state = 'waiting'"
        self._run(f"DELETE FROM queue WHERE {waiting} AND NOT is_random")
        drawn = self._rows(f"SELECT row FROM queue WHERE {waiting}")
        for row, suggested, own in picked:
            query = (
                "INSERT OR IGNORE INTO queue (list, row, turn, suggested, phrases) "
                "SELECT ?, id, ?, ?, ? FROM rows WHERE id = ? AND label IS NULL"
            )
            self._run(query, TO_LABEL, turns.pop(), suggested, _json(own), row)
        for (row,), turn in zip(drawn, turns, strict=False):
            self._run(
                f"UPDATE queue SET turn = ? WHERE {waiting} AND row = ? AND turn > 0", turn, row
            )
        self._draw(turns[len(drawn) :])

    def doubt(self, doubts: Iterable[tuple[int, int, str]]) -> None:
        """Each is (row, turn, suggestion). A label that was checked is not doubted again."""
        self._run("DELETE FROM queue WHERE list = ? AND state != 'done'", TO_MEND)
        query = (
            f"INSERT OR IGNORE INTO queue (list, row, turn, suggested) VALUES ({TO_MEND}, ?, ?, ?)"
        )
        self._db.executemany(query, doubts)

    def count_in(self, queue: int, state: str) -> int:
        return self._value("SELECT count(*) FROM queue WHERE list = ? AND state = ?", queue, state)

    def bring_back_skipped(self, queue: int) -> None:
        with self.changing():
            self._run(
                "UPDATE queue SET state = 'waiting' WHERE list = ? AND state = 'skipped'", queue
            )

    # Searching, labelling and undoing

    def search(self, words: str, most: int) -> tuple[int, int, list[Row]]:
        """How many rows have all the words, how many of those have a label, and the first ones."""
        where, values = _matching(words)
        total, labelled = self._rows(f"SELECT count(*), count(label) {where}", *values)[0]
        query = (
            f"SELECT *, instr(normalised, ?) - 1 AS start {where} ORDER BY label IS NOT NULL, id"
        )
        return total, labelled, self._rows(f"{query} LIMIT ?", values[0], *values, most)

    def label_matches(self, words: str, ids: list[int]) -> int:
        """Every unlabelled row that the search finds."""
        where, values = _matching(words)
        with self.changing():
            found = self._rows(f"SELECT id, revision {where} AND label IS NULL", *values)
            return self.label(dict(map(tuple, found)), ids, None)

    def label(self, revisions: Mapping[int, int], ids: list[int], queue: int | None) -> int:
        """`revisions` has each row as the page saw it. Returns the number by which to undo it."""
        with self.changing():
            present = sorted(self.classes().present(ids))
            if (ids and not present) or not (len(present) == 1 or self.setting("multilabel")):
                raise app_errors.GONE()
            label, action = _json(present), self._action("label", queue, classes=present)
            for row, revision in revisions.items():
                old = self._remember(row, action)
                if old["revision"] != revision and old["label"] not in (None, label):
                    raise app_errors.CHANGED_ELSEWHERE()
                query = "SELECT is_random FROM queue WHERE list = ? AND row = ?"
                sampling = (
                    "random" if self._value(query, queue, row) else old["sampling"] or "chosen"
                )
                lot = None if queue == TO_LABEL else old["lot"]
                self.update("rows", row, label=label, labelled_by="", sampling=sampling, lot=lot)
                self._mark(row, queue, "done")
        return action

    def skip(self, row: int, queue: int) -> int:
        with self.changing():
            self._remember(row, action := self._action("skip", queue))
            self._mark(row, queue, "skipped")
        return action

    def last_action(self, queue: int) -> int | None:
        return self._value("SELECT max(id) FROM actions WHERE list = ? AND undone IS NULL", queue)

    def undo(self, action: int) -> None:
        """The rows get their earlier labels back, and come next in their list."""
        query = "SELECT * FROM history JOIN actions ON id = action WHERE id = ? AND undone IS NULL"
        with self.changing():
            for old in self._rows(query, action):
                if self.entry("rows", old["row"])["revision"] != old["revision"] + 1:
                    raise app_errors.CHANGED_ELSEWHERE()
                kept = ("label", "labelled_by", "sampling", "revision")
                self.update("rows", old["row"], **{key: old[key] for key in kept})
                back = (
                    "UPDATE queue SET state = 'waiting', turn = ifnull(?, turn) WHERE row = ? AND"
                )
                self._run(f"{back} list = ?", -self.count_changes(), old["row"], old["list"])
                self._run(f"{back} list = ? AND NOT is_random", None, old["row"], TO_LABEL)
            self.update("actions", action, undone=_now())

    def _action(self, kind: str, queue: int | None, **details: Any) -> int:
        id = self.count_changes()
        return self.insert("actions", id=id, kind=kind, made=_now(), list=queue, details=details)

    def _remember(self, row: int, action: int) -> Row:
        old, kept = self.entry("rows", row), ("label", "labelled_by", "sampling", "revision")
        self.insert("history", action=action, row=row, **{key: old[key] for key in kept})
        self.update("rows", row, revision=old["revision"] + 1)
        return old

    def _mark(self, row: int, queue: int | None, state: str) -> None:
        query = "UPDATE queue SET state = ? WHERE list = ? AND row = ?"
        if queue is None:
            self._run(f"{query} AND NOT is_random", state, TO_LABEL, row)
        elif not self._run(query, state, queue, row).rowcount:
            # A picked row may have left the list while it was on show, and undoing brings it back.
            self.insert("queue", list=queue, row=row, turn=0, state=state)


@contextmanager
def storing() -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        raise app_errors.CANNOT_STORE(cause=error) from error


def check_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        needed = ".".join(map(str, _OLDEST_SQLITE))
        raise app_errors.OLD_SQLITE(found=sqlite3.sqlite_version, needed=needed)


def parsed(stored: str | None) -> Any:
    return json.loads(stored or "null", object_hook=Message.from_json)


def _json(value: Any) -> str:
    def plain(own: Any) -> Any:
        if isinstance(own, dict):
            return {key: plain(each) for key, each in own.items()}
        if isinstance(own, list | tuple):
            return list(map(plain, own))
        return own.to_json() if isinstance(own, Message) else own

    return json.dumps(plain(value), default=lambda own: getattr(own, "tolist", own.__str__)())


def _cell(value: Any) -> Any:
    return _json(value) if isinstance(value, list | dict) else value


def _marks(columns: Mapping[str, Any]) -> str:
    return ", ".join("?" * len(columns))


def _script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text("utf-8")


def _now() -> str:
    return datetime.now().isoformat(" ", "seconds")


def _matching(words: str) -> tuple[str, list[str]]:
    """A month's rows are left out: each is checked alone, since they are weighted in the score."""
    if not (values := normalise(words).split()[:20]):
        raise app_errors.NOTHING_TO_SEARCH()
    return "FROM rows WHERE review IS NULL" + " AND instr(normalised, ?)" * len(values), values
