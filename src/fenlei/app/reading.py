"""Taking a file's rows into a project, once a person has confirmed its sheets and columns."""

import json
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fenlei.app.classes import add_classes, allow_several
from fenlei.app.months import add_month
from fenlei.app.project import Project
from fenlei.data.class_tree import classes_in
from fenlei.data.dataset import Dataset, by_reason
from fenlei.data.options import ReadOptions
from fenlei.messages import Message, abridged, score_errors, terminal
from fenlei.messages.message import Topic, findings
from fenlei.reading.read import as_unlabelled, read_partly_labelled, read_with
from fenlei.runtime.progress import task
from fenlei.server.guard import for_the_page
from fenlei.server.uploads import as_sent, reading_of
from fenlei.text.codes import encode
from fenlei.text.scripts import Scripts
from fenlei.text.texts import Texts, language

_FEWEST_GROUPS = 10


def add_rows(project: Project, scratch: Path, file: int, reading: dict[str, Any]) -> None:
    """`reading` has the `encoding`, and for each of the `sheets` its columns in each role."""
    entry, upload = project.row("SELECT * FROM files WHERE id = ?", file), project.upload(file)
    if entry["reading"] is not None:
        return
    seen = {each["name"]: each for each in json.loads(entry["preview"])["tables"]}
    grouped = [name for name, chosen in reading["sheets"].items() if chosen["group"]]
    with task(Message("Reading {name}", name=upload.name)), reading_of(upload):
        parts = [
            _read(upload.source, name, chosen, seen[name], reading["encoding"])
            for name, chosen in reading["sheets"].items()
            if name in grouped or not entry["is_month"]
        ]
    groups = _groups(parts)
    if entry["is_month"]:
        add_month(project, scratch, file, reading, groups)
        return
    if grouped and len(set(groups.values())) < _FEWEST_GROUPS:
        raise score_errors.TOO_FEW_GROUPS(fewest=_FEWEST_GROUPS)
    notes = [for_the_page(as_sent(note, upload)) for data in parts for note in _notes(data)]
    with project.changing() as db:
        for data in parts:
            _insert(project, file, data)
        if grouped:
            project.set("group_column", reading["sheets"][grouped[0]]["group"][0])
        project.set("text_columns", project.setting("text_columns") or parts[0].text_columns)
        project.set("language", language(Texts(parts[0].texts + parts[0].unlabelled)))
        stored = json.dumps(reading), json.dumps(notes), file
        db.execute("UPDATE files SET reading = ?, notes = ?, preview = NULL WHERE id = ?", stored)


def _read(
    path: Path, sheet: str, chosen: dict[str, Any], seen: dict[str, Any], encoding: str | None
) -> Dataset:
    # Naming a column makes the reader look for a table, even among lines of plain text.
    is_named = bool(sheet) or any(
        chosen[role] not in (seen[role], []) for role in ("text", "label")
    )
    options = ReadOptions(
        group=next(iter(chosen["group"]), None), sheet=sheet or None, encoding=encoding
    )
    if is_named or not set(seen["columns"]) <= {"text", "label", "file"}:
        options = replace(options, text=chosen["text"], label=chosen["label"])
    if chosen["label"] or seen["has_corrections"]:
        return as_unlabelled(read_partly_labelled(path, options))
    return as_unlabelled(read_with(path, options, labelled=False))


def _row_groups(data: Dataset) -> list[Any]:
    """Those of its labelled rows, and then of the others."""
    return [
        *(data.groups or [None] * len(data)),
        *(data.unlabelled_groups or [None] * len(data.unlabelled)),
    ]


def _groups(parts: list[Dataset]) -> dict[str, Any]:
    rows = (zip(data.texts + data.unlabelled, _row_groups(data), strict=True) for data in parts)
    return dict(chain.from_iterable(rows))


def _notes(data: Dataset) -> list[str]:
    kept = set(data.unlabelled_rows)
    lost = by_reason([each for each in data.skipped if each.row not in kept])
    skipped = [
        terminal.SKIPPED(count=len(rows), reason=reason, rows=abridged(rows, 50))
        for reason, rows in lost.items()
    ]
    # The person has seen the other columns, and left them out.
    return [*skipped, *(note for note in data.notes if not findings([note], Topic.COLUMNS))]


def _insert(project: Project, file: int, data: Dataset) -> None:
    names, random = classes_in(data.labels), np.random.default_rng(file)
    paths = (str(name).rpartition(data.policy.levels or "\0") for name in names)
    ids = dict(zip(names, add_classes(project, ((a, b, "") for a, _, b in paths)), strict=True))
    if data.multilabel:
        allow_several(project, True)
    lists = (label if data.multilabel else [label] for label in data.labels or ())
    labels: list[Any] = [json.dumps(sorted({ids[name] for name in own})) for own in lists]
    # A corrected sheet's rows stand for unequal numbers, so only a fair sample of them is scored.
    weights = np.array(data.sampling_weights or [1.0] * len(data))
    is_fair = random.random(len(data)) * weights.max(initial=0) < weights
    blanks = [None] * len(data.unlabelled)
    texts = data.texts + data.unlabelled
    columns = (
        texts,
        encode(texts, Scripts.AS_WRITTEN).texts(),
        [*(time and time.isoformat(" ") for time in data.times or [None] * len(data)), *blanks],
        labels + blanks,
        [*np.where(is_fair, "file", "chosen").tolist(), *blanks],
        [None] * len(data) + random.random(len(blanks)).tolist(),
        _row_groups(data),
    )
    project.db.executemany(
        "INSERT INTO rows (file, text, normalised, time, label, origin, lot, group_name) "
        f"VALUES ({file}, ?, ?, ?, ?, ?, ?, ?)",
        zip(*columns, strict=True),
    )
