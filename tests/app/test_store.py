"""A project's database, with no app running: its classes, its history and its older formats."""

import errno
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
import samples
from app_client import GOLDEN
from hypothesis import given, settings
from hypothesis import strategies as st

import fenlei
from fenlei.app import history
from fenlei.app.classes import Classes
from fenlei.app.exports import Snapshot, codebook_table
from fenlei.app.store import DATABASE, Project, storing
from fenlei.app.workspace import Workspace
from fenlei.data.examples import Examples
from fenlei.inference.decisions import Decisions
from fenlei.reading.instructions import Instructions

TEXTS = samples.noisy(150)[0]


NAMES = st.sampled_from(
    ["a", "A", "b", "a/b", "a、b", "b|a", "None", "1", "其他", " ", "a/b/a", ""]
)


CHANGES = st.tuples(
    st.sampled_from(
        ["add", "name", "parent", "merge", "delete", "rule", "catch", "label", "undo", "undo"]
    ),
    st.integers(1, 6),
    NAMES,
    NAMES,
)


def change(project, kind, id, name, parent):
    if kind == "undo":
        return history.undo(
            project, project.value("SELECT id FROM actions ORDER BY -id LIMIT 1 OFFSET ?", id - 1)
        )
    if kind == "label":
        return history.label(project, {id: project.entry("rows", id)["revision"]}, [id])
    with history.editing(project):
        return edit(project, kind, id, name, parent)


def edit(project, kind, id, name, parent):
    if kind == "delete":
        return project.delete_class(id)
    if kind == "rule":
        return project.add_rule("球", "", id)
    with project.changing_classes() as classes:
        if kind == "add":
            return classes.add([*classes.parent_path(parent, name), name])
        if kind == "merge":
            return classes.merge(id, len(name))
        return classes.edit(id, {kind: 0.9 if kind == "catch" else name})


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(CHANGES, min_size=4, max_size=14))
def test_any_classes_that_the_app_accepts_can_be_trained_on_and_exported(changes):
    with tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder), "")) as project:
        project.run("PRAGMA synchronous = OFF")
        project.insert_columns("rows", file=[1] * 6, text=TEXTS[:6], normalised=TEXTS[:6])
        for each in [("add", 0, "a、b", ""), ("add", 0, "x", ""), ("label", 2, "", ""), *changes]:
            with suppress(fenlei.FenleiError):
                change(project, *each)
        snapshot = Snapshot.of(project)
    tree, rules, catch = (snapshot.options[key] for key in ("codebook", "rules", "catch"))
    found = []
    for codebook in (tree, codebook_table(tree)):
        data = Instructions.read(codebook, rules=rules, catch=catch).applied(snapshot.dataset())
        examples = Examples.of(data)
        assert all(Decisions.of(examples).caught)
        assert data.labels == snapshot.dataset().labels
        assert set(examples.classes) <= set(snapshot.classes)
        found.append((examples.classes, data.policy.rules, data.policy.catch))
    assert found[0] == found[1]


@pytest.mark.parametrize("golden", GOLDEN[:2], ids=lambda path: path.name)
def test_a_migrated_project_is_like_a_new_one_and_keeps_its_history(golden, tmp_path):
    shutil.unpack_archive(golden / "projects.zip", tmp_path)
    (folder,) = tmp_path.iterdir()
    with closing(sqlite3.connect(folder / DATABASE)) as db, db:
        db.execute("UPDATE classes SET parent = '生活/' || name WHERE id < 3")
        names = dict(db.execute("SELECT id, name FROM classes"))
        labels = db.execute("SELECT id, label FROM rows ORDER BY id").fetchall()
    (tmp_path / "new").mkdir()
    with closing(Project(folder)) as old, closing(Project(tmp_path / "new", "")) as new:
        query = "SELECT name, sql FROM sqlite_master ORDER BY name"
        assert list(map(tuple, old.query(query))) == list(map(tuple, new.query(query)))
        assert old.classes().path(1) == ("生活", names[1], names[1])
        assert old.rows(["id", "label"]) == labels
        assert all(text for (text,) in old.rows(["normalised"]))
        history.undo(old, old.value("SELECT max(id) FROM actions WHERE list = 0"))
        assert len(set(labels) - set(old.rows(["id", "label"]))) == 1


def test_a_migration_that_fails_leaves_the_project_as_it_was(tmp_path, monkeypatch):
    shutil.unpack_archive(GOLDEN[0] / "projects.zip", tmp_path)
    (folder,) = tmp_path.iterdir()
    with closing(sqlite3.connect(folder / DATABASE)) as db:
        before = list(db.iterdump())
        monkeypatch.setattr(Project, "_keep", lambda self, classes: self.run("no SQL"))
        with pytest.raises(fenlei.FenleiError, match="cannot be opened"):
            Project(folder)
        assert list(db.iterdump()) == before


def test_too_old_a_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    with pytest.raises(fenlei.FenleiError, match=r"needs SQLite 3\.19"):
        Workspace(tmp_path)


@settings(max_examples=60)
@given(st.data())
def test_a_row_has_the_last_label_that_was_not_undone(data):
    with tempfile.TemporaryDirectory() as folder, closing(Project(Path(folder), "")) as project:
        project.run("PRAGMA synchronous = OFF")
        project.insert_columns(
            "rows", file=[1] * 4, text="abcd", normalised="abcd", label=["[1]", None] * 2
        )
        with project.changing_classes() as classes:
            classes.add_lines(["a", "b", "c"])
        standing = {0: dict(project.rows(["id", "label"]))}
        for _ in range(12):
            with suppress(fenlei.FenleiError):
                if action := data.draw(st.sampled_from([0, *standing])):
                    history.undo(project, action)
                    del standing[action]
                else:
                    ids, label = (
                        data.draw(st.sets(st.integers(1, 4))),
                        data.draw(st.sampled_from([None, [1], [2], [3]])),
                    )
                    before = project.rows(["id", "label", "revision"])
                    action = history.label(
                        project, {id: own for id, _, own in before if id in ids}, label
                    ).id
                    stored = label and json.dumps(label)
                    standing[action] = {
                        id: stored for id, old, _ in before if id in ids and old != stored
                    }
            expected = {id: label for own in standing.values() for id, label in own.items()}
            assert dict(project.rows(["id", "label"])) == expected


@pytest.mark.parametrize(
    ("pasted", "paths"),
    [
        ("a\tb\tc\na\tb\td", ["a/b/c", "a/b/d"]),
        ("大类\t小类\na\tb\nc\td", ["a/b", "c/d"]),
        ("a\tb\n\tc", ["a/b", "a/c"]),
        ("名称\t说明\t上级\nb\twords\ta", ["a/b"]),
        ("类别\na\nb", ["a", "b"]),
        ("b\twords\ta\nc\tmore", ["a/b", "c"]),
        ("其他\t\ta\n其他\t\tb", ["a/其他", "b/其他"]),
    ],
)
def test_pasted_classes(pasted, paths):
    ids = (classes := Classes()).add_lines(pasted.splitlines())
    assert ["/".join(classes.path(id)) for id in ids] == paths


def test_a_network_drive_is_not_called_a_full_disk():
    unlockable = sqlite3.OperationalError("disk I/O error")
    unlockable.sqlite_errorname = "SQLITE_IOERR_SHMMAP"
    for error, said in (
        (unlockable, "on a network drive"),
        (OSError(errno.ENOSPC, "x"), "is full"),
    ):
        with pytest.raises(fenlei.FenleiError, match=said) as raised, storing():
            raise error
        assert ("full" in str(raised.value)) == (error is not unlockable)
