"""One project: a SQLite database, beside its files and its models.

The app's SQL, here and in its other files, keeps to what SQLite 3.19 has: no
RETURNING, upsert, iif or JSON functions.
"""

import errno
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
from fenlei.messages import Message, app_errors, app_notes, policy_errors
from fenlei.runtime.files import move
from fenlei.server.uploads import Upload
from fenlei.text.codes import encode
from fenlei.text.scripts import Scripts

FORMAT_VERSION = 3
DATABASE = "project.sqlite"
TO_LABEL, TO_MEND, HANDED_OUT = 0, -1, -2
STALE_AFTER = 20
"""So many changes make the suggestions stale. A change to the classes counts as that many."""
_OLDEST_SQLITE = (3, 19)
_SECONDS_TO_WAIT = 30
# By the name of SQLite's error or the system's. A write-ahead log needs locks and shared memory.
_CAUSES = {
    ("SQLITE_FULL", "ENOSPC", "EDQUOT"): app_errors.DISK_FULL,
    ("SQLITE_READONLY", "SQLITE_PERM", "EACCES", "EPERM", "EROFS"): app_errors.READ_ONLY,
    (
        "SQLITE_IOERR_SHM",
        "SQLITE_IOERR_LOCK",
        "SQLITE_PROTOCOL",
        "SQLITE_BUSY",
        "SQLITE_CANTOPEN",
        "ESTALE",
    ): app_errors.NO_LOCKS,
}
_CARRIED = ("label", "labelled_by", "sampling")
_ANSWERS = ("predicted", "confidence", "review", "spot_check")


class Project:
    def __init__(self, folder: Path, new_name: str | None = None) -> None:
        """With a `new_name`, the project is made."""
        self.folder = folder
        if new_name is None and not (folder / DATABASE).is_file():
            raise app_errors.GONE()
        try:
            self._db = sqlite3.connect(
                folder / DATABASE,
                timeout=_SECONDS_TO_WAIT,
                isolation_level=None,
                check_same_thread=False,
            )
            self._db.row_factory = Row
            self._db.executescript(
                "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"
            )
            if new_name is not None:
                self._db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {_script('schema')}")
                self.set("name", new_name)
                self.set("identity", folder.name)
                self.run("COMMIT")
            if (version := self.value("PRAGMA user_version")) in (1, 2):
                self._migrate(version)
        except sqlite3.Error as error:
            if hasattr(self, "_db"):
                self.close()
            raise app_errors.CANNOT_OPEN(
                folder=folder, cause=error, advice=advice_on(error)
            ) from error
        if version not in range(1, FORMAT_VERSION + 1):
            self.close()
            raise app_errors.OTHER_FORMAT(folder=folder, format=version)

    def _migrate(self, version: int) -> None:
        first = "ALTER TABLE rows ADD group_name TEXT;" * (version == 1)
        script = _script("from_format_2").replace("{schema}", _script("schema"))
        self._db.create_function("normalise", 1, Scripts.FOLDED.normalise)
        with self._db:  # It commits, or rolls all back.
            self._db.executescript(f"BEGIN IMMEDIATE; {first} {script}")
            self.set("identity", self.folder.name)
            classes = self.classes()
            query = "SELECT id, parent FROM old_classes WHERE parent != '' AND became IS NULL"
            classes.place(dict(map(tuple, self.query(query))))
            self._keep(classes)
            self.run("DROP TABLE old_classes")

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
        self.run(f"BEGIN {kind}")
        try:
            yield
            self.run("COMMIT")
        finally:
            with suppress(sqlite3.Error):
                self._db.rollback()

    def run(self, query: str, *values: Any) -> sqlite3.Cursor:
        return self._db.execute(query, values)

    def run_many(self, query: str, values: Iterable[Sequence[Any]]) -> None:
        self._db.executemany(query, values)

    def query(self, query: str, *values: Any) -> list[Row]:
        return self.run(query, *values).fetchall()

    def value(self, query: str, *values: Any) -> Any:
        found = self.query(query, *values)
        return found[0][0] if found else None

    def entries(self, table: str) -> list[Row]:
        return self.query(f"SELECT * FROM {table} ORDER BY id")

    def entry(self, table: str, id: int) -> Row:
        """One that must be there, unless another tab has removed it."""
        if not (found := self.query(f"SELECT * FROM {table} WHERE id = ?", id)):
            raise app_errors.GONE()
        return found[0]

    def insert(self, table: str, **cells: Any) -> int:
        query = f"REPLACE INTO {table} ({', '.join(cells)}) VALUES ({_marks(cells)})"
        with self.changing():
            return self.run(query, *map(_cell, cells.values())).lastrowid or 0

    def insert_columns(self, table: str, **columns: Iterable[Any]) -> None:
        """An entry that is there already stays as it is."""
        query = f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) VALUES ({_marks(columns)})"
        self._db.executemany(query, zip(*columns.values(), strict=True))

    def update(self, table: str, id: int, **cells: Any) -> None:
        query = f"UPDATE {table} SET {' = ?, '.join(cells)} = ? WHERE id = ?"
        with self.changing():
            self.run(query, *map(_cell, cells.values()), id)

    def setting(self, key: str, default: Any = None) -> Any:
        stored = self.value("SELECT value FROM settings WHERE key = ?", key)
        return default if stored is None else parsed(stored)

    def set(self, key: str, value: Any) -> None:
        self.insert("settings", key=key, value=to_json(value))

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
        return Classes((Class(**each) for each in stored), self.setting("identity"))

    @contextmanager
    def changing_classes(self) -> Iterator[Classes]:
        """What the block leaves is stored, if a model can be trained on it."""
        with self.changing():
            classes = self.classes()
            before = self._ruled(classes) & classes.parents()
            yield classes
            while empty := classes.empty_levels():
                used = self.used(classes)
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
                self.run("UPDATE rules SET class = ? WHERE class = ?", each.became, each.id)

    def _ruled(self, classes: Classes) -> frozenset[int]:
        return frozenset(classes.present(rule["class"] for rule in self.entries("rules")))

    def used(self, classes: Classes) -> frozenset[int]:
        labels = self.query("SELECT label FROM rows UNION SELECT predicted FROM rows")
        return self._ruled(classes).union(*(classes.read(label) or () for (label,) in labels))

    def policy(self) -> list[Any]:
        """The rules and the shares to catch, by which a model knows whether it has the latest."""
        catch = self.query("SELECT id, catch FROM classes WHERE catch AND became IS NULL")
        return [list(each[-3:]) for each in (*self.entries("rules"), *catch)]

    def delete_class(self, id: int) -> None:
        with self.changing_classes() as classes:
            if id in self.used(classes):
                raise app_errors.CLASS_IN_USE()
            classes.remove(id)

    def allow_several(self, allowed: bool) -> None:
        with self.changing_classes() as classes:
            labels = self.query("SELECT DISTINCT label FROM rows WHERE label IS NOT NULL")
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
            self.run("DELETE FROM rules WHERE id = ?", id)
            self.count_changes()

    # Files, rows and models

    def upload(self, file: int) -> Upload:
        return Upload(self.folder / "files" / str(file), self.entry("files", file)["name"])

    def months(self) -> list[tuple[str, Row]]:
        """The labelled files by date, each after its first month. One with no month stays after
        those that were added before it."""
        found, latest = [], ""
        for file in self.query("SELECT * FROM files WHERE model IS NOT NULL ORDER BY id"):
            months = json.loads(file["months"]) or [latest]
            found.append((months[0], file))
            latest = max(latest, months[-1])
        return sorted(found, key=lambda each: each[0])

    def list_months(self, file: int) -> None:
        query = "SELECT DISTINCT substr(time, 1, 7) FROM rows WHERE file = ? AND time IS NOT NULL"
        self.update("files", file, months=sorted(month for (month,) in self.query(query, file)))

    def set_month(self, file: int, month: str | None) -> None:
        with self.changing():
            if (entry := self.entry("files", file))["has_dates"] or not entry["is_month"]:
                raise app_errors.GONE()
            self.run("UPDATE rows SET time = ? WHERE file = ?", month, file)
            self.list_months(file)

    def replace_file(self, old: int, new: int, pairs: list[tuple[int, int]]) -> int:
        """Each of the `pairs` is a row of the old file and the same in the new, which takes over
        all that was done to it. Of the others, those that have a label stay, as a file to
        learn from and no month. Returns how many those are."""
        was, file = self.entry("files", old), self.entry("files", new)
        reasons, is_month = parsed(file["reasons"]), file["is_month"]
        for before, after in pairs:
            row = self.entry("rows", before)
            keys = ["learnt_by", *_CARRIED * (row["labelled_by"] is not None), *_ANSWERS]
            keys += ["lot"] * (self.entry("rows", after)["label"] is None)
            reason = row["reason"] and row["reason"] + len(reasons)
            self.update("rows", after, **{key: row[key] for key in keys}, reason=reason)
        self.run_many("DELETE FROM queue WHERE row = ?", (pair[1:] for pair in pairs))
        for table in ("queue", "history", "annotations"):
            self.run_many(f"UPDATE {table} SET row = ?2 WHERE row = ?1", pairs)
        self.run_many("DELETE FROM rows WHERE id = ?", (pair[:1] for pair in pairs))
        self._remove_rows("file = ? AND label IS NULL", old)
        self.run(
            "DELETE FROM queue WHERE list = ?1 AND row IN (SELECT id FROM rows WHERE file = ?1)",
            old,
        )
        for table in ("queue", "actions"):
            self.run(f"UPDATE {table} SET list = ? WHERE list = ?", new, old)
        if is_month:
            unset = ", ".join(f"{key} = NULL" for key in (*_ANSWERS, "reason", "time"))
            self.run(f"UPDATE rows SET {unset}, sampling = 'chosen' WHERE file = ?", old)
            if file["months"] == "[]" and not was["has_dates"]:
                self.set_month(new, next(iter(json.loads(was["months"])), None))
        self.update("files", new, reasons=reasons + parsed(was["reasons"]))
        notes = [app_notes.LEFT_OVER(name=file["name"])]
        self.update("files", old, is_month=False, model=None, months=[], blank=0, notes=notes)
        return self.value("SELECT count(*) FROM rows WHERE file = ?", old)

    def remove_file(self, file: int) -> None:
        folder = self.upload(file).folder
        if self.entry("files", file)["reading"] is None:
            shutil.rmtree(folder, ignore_errors=True)  # First, since the disk may be full.
        with self.changing():
            if self.value("SELECT 1 FROM rows WHERE file = ? LIMIT 1", file):
                self.set("discovery", {})  # It quotes rows.
            self._remove_rows("file = ?", file)
            self.run("DELETE FROM files WHERE id = ?", file)
            self.count_changes(STALE_AFTER)
        shutil.rmtree(folder, ignore_errors=True)

    def _remove_rows(self, where: str, file: int) -> None:
        for table in ("queue", "history", "annotations"):
            self.run(f"DELETE FROM {table} WHERE row IN (SELECT id FROM rows WHERE {where})", file)
        self.run(
            "DELETE FROM actions WHERE kind != 'classes' AND id NOT IN (SELECT action FROM history)"
        )
        self.run(f"DELETE FROM rows WHERE {where}", file)

    def rows(self, columns: Iterable[str], file: int | None = None) -> list[tuple[Any, ...]]:
        where = "" if file is None else f"WHERE file = {file:d}"
        query = f"SELECT {', '.join(columns)} FROM rows {where} ORDER BY id"
        return list(map(tuple, self.run(query)))

    def tally(self) -> list[Row]:
        """How many `rows` there are of each kind."""
        kind = "file, label, sampling, review, spot_check, predicted"
        return self.query(f"SELECT {kind}, count(*) AS rows FROM rows GROUP BY {kind}")

    def labels_of_copies(self, row: int) -> list[str]:
        copies = "normalised = (SELECT normalised FROM rows WHERE id = ?) AND label IS NOT NULL"
        return [label for (label,) in self.query(f"SELECT label FROM rows WHERE {copies}", row)]

    def machine_labels(self) -> list[tuple[int, str, str]]:
        query = "SELECT row, label, labelled_by FROM annotations WHERE source = 'machine'"
        return list(map(tuple, self.run(query)))

    def count_machine_labels(self) -> int:
        return self.value("SELECT count(*) FROM annotations WHERE source = 'machine'")

    def keep_machine_label(self, rows: list[int], by: str, label: str) -> None:
        """It takes the place of any earlier machine's. A row may have been removed meanwhile."""
        query = "INSERT INTO annotations SELECT id, 'machine', ?, ? FROM rows WHERE id = ?"
        with self.changing():
            for row in rows:
                self.run("DELETE FROM annotations WHERE row = ? AND source = 'machine'", row)
                self.run(query, by, label, row)

    def remove_machine_labels(self) -> None:
        with self.changing():
            self.run("DELETE FROM annotations WHERE source = 'machine'")
            self.count_changes(STALE_AFTER)

    def texts_learnt_by(self, model: int) -> list[str]:
        return [text for (text,) in self.query("SELECT text FROM rows WHERE learnt_by <= ?", model)]

    def model_file(self, model: int) -> Path:
        return self.folder / "models" / str(model) / "model.fenlei"

    def add_model(self, made: Path, classes: Any, result: Any, learnt: Iterable[int]) -> int:
        """`made` is the folder of its files, which is moved into the project."""
        model = self.insert("models", made=now()[:-3], classes=classes, result=result)
        folder = self.model_file(model).parent
        shutil.rmtree(folder, ignore_errors=True)  # A killed job's.
        folder.parent.mkdir(exist_ok=True)
        move(made, folder)
        query = "UPDATE rows SET learnt_by = ? WHERE id = ? AND learnt_by IS NULL"
        self._db.executemany(query, ((model, row) for row in learnt))
        return model


@contextmanager
def storing() -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        raise app_errors.CANNOT_STORE(cause=error, advice=advice_on(error)) from error


def advice_on(error: Exception) -> str:
    system = errno.errorcode.get(getattr(error, "errno", 0), "")
    name = getattr(error, "sqlite_errorname", system)
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
        return app_errors.DAMAGED()
    found = (advice for names, advice in _CAUSES.items() if name.startswith(names))
    return next(found, app_errors.DISK_FAULT)()


def normalised(texts: list[str]) -> list[str]:
    return encode(texts, Scripts.FOLDED).texts()


def check_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        needed = ".".join(map(str, _OLDEST_SQLITE))
        raise app_errors.OLD_SQLITE(found=sqlite3.sqlite_version, needed=needed)


def parsed(stored: str | None) -> Any:
    return json.loads(stored or "null", object_hook=Message.from_json)


def to_json(value: Any) -> str:
    def plain(own: Any) -> Any:
        if isinstance(own, dict):
            return {key: plain(each) for key, each in own.items()}
        if isinstance(own, list | tuple):
            return list(map(plain, own))
        return own.to_json() if isinstance(own, Message) else own

    return json.dumps(plain(value), default=lambda own: getattr(own, "tolist", own.__str__)())


def _cell(value: Any) -> Any:
    return to_json(value) if isinstance(value, list | dict) else value


def _marks(columns: Mapping[str, Any]) -> str:
    return ", ".join("?" * len(columns))


def _script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text("utf-8")


def now() -> str:
    return datetime.now().isoformat(" ", "seconds")
