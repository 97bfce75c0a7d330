"""One project: a SQLite database, beside its files and its models."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fenlei.messages import app_errors
from fenlei.server.uploads import Upload

FORMAT_VERSION = 2
DATABASE = "project.sqlite"
TO_LABEL, TO_MEND = 0, -1
_SECONDS_TO_WAIT = 30
_FROM_FORMAT_1 = "BEGIN; ALTER TABLE rows ADD group_name TEXT; PRAGMA user_version = 2; COMMIT"


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.db = _connect(f"{(folder / DATABASE).absolute().as_uri()}?mode=rw")
            if self.value("PRAGMA user_version") == 1:
                self.db.executescript(_FROM_FORMAT_1)
            version = self.value("PRAGMA user_version")
        except sqlite3.Error as error:
            raise app_errors.CANNOT_OPEN(folder=folder, cause=error) from error
        if version != FORMAT_VERSION:
            self.close()
            raise app_errors.OTHER_FORMAT(folder=folder, format=version)

    @classmethod
    def created(cls, folder: Path, name: str) -> "Project":
        with storing():
            folder.mkdir(0o700)
            db = _connect((folder / DATABASE).absolute().as_uri())
            schema = Path(__file__).with_name("schema.sql").read_text("utf-8")
            db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {schema}")
            db.execute("INSERT INTO settings VALUES ('name', ?)", [json.dumps(name)])
            db.execute("COMMIT")
            db.close()
        return cls(folder)

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def changing(self) -> Iterator[sqlite3.Connection]:
        """All of the block is stored by the time that it ends, or none of it is."""
        with storing(), self._transaction("IMMEDIATE"):
            yield self.db

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """The block sees the project as it was at one moment."""
        with self._transaction("DEFERRED"):
            yield

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[None]:
        self.db.execute(f"BEGIN {kind}")
        try:
            yield
            self.db.execute("COMMIT")
        finally:
            with suppress(sqlite3.Error):
                self.db.rollback()

    def rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        return self.db.execute(query, values).fetchall()

    def row(self, query: str, *values: Any) -> sqlite3.Row:
        """One that must be there, unless another tab has removed it."""
        if not (found := self.rows(query, *values)):
            raise app_errors.GONE()
        return found[0]

    def value(self, query: str, *values: Any) -> Any:
        found = self.rows(query, *values)
        return found[0][0] if found else None

    def setting(self, key: str, default: Any = None) -> Any:
        stored = self.value("SELECT value FROM settings WHERE key = ?", key)
        return default if stored is None else json.loads(stored)

    def set(self, key: str, value: Any) -> None:
        self.db.execute("REPLACE INTO settings VALUES (?, ?)", [key, json.dumps(value)])

    def count_changes(self, amount: int = 1) -> int:
        """A running total, by which suggestions and models know how stale they are."""
        self.set("changes", total := self.setting("changes", 0) + amount)
        return total

    def upload(self, file: int) -> Upload:
        name = self.row("SELECT name FROM files WHERE id = ?", file)["name"]
        return Upload(self.folder / "files" / str(file), name)

    def model_folder(self, model: int) -> Path:
        return self.folder / "models" / str(model)

    def model_file(self, model: int) -> Path:
        return self.model_folder(model) / "model.fenlei"


@contextmanager
def storing() -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        raise app_errors.CANNOT_STORE(cause=error) from error


def _connect(uri: str) -> sqlite3.Connection:
    db = sqlite3.connect(
        uri, timeout=_SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False, uri=True
    )
    db.row_factory = sqlite3.Row
    db.executescript(
        "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"
    )
    return db
