"""Taking a file's rows in, and knowing a file that the project has already."""

import filecmp
import json
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fenlei.app.colleagues import take_sheet
from fenlei.app.corrections import take_corrections
from fenlei.app.months import add_month, paired, read_cells
from fenlei.app.store import Project, normalised
from fenlei.data.annotations import Sampling
from fenlei.data.class_tree import classes_in
from fenlei.data.class_tree import parts as label_parts
from fenlei.data.dataset import Dataset, skipped_notes
from fenlei.data.options import ReadOptions
from fenlei.messages import Message, app_notes, score_errors
from fenlei.messages.message import Topic, findings
from fenlei.reading.read import as_unlabelled, read_partly_labelled, read_with
from fenlei.runtime.progress import task
from fenlei.server.uploads import as_sent, reading_of
from fenlei.text.texts import Texts, language

_FEWEST_GROUPS = 10
_SHARED_BY_TWINS = 0.5  # Of the smaller file's different rows.


def add_rows(
    project: Project, scratch: Path, file: int, reading: dict[str, Any], twin: str | None
) -> dict[str, Any] | None:
    """`reading` has the `encoding`, and for each of the `sheets` its columns in each role. `twin`
    is a person's answer on an earlier file with the same rows: `replace` or `separate`. Returns
    what became of the file, unless it was simply added."""
    entry, upload = project.entry("files", file), project.upload(file)
    if entry["reading"] is not None:
        return None
    seen = {each["name"]: each for each in json.loads(entry["preview"])["tables"]}
    grouped = [name for name, chosen in reading["sheets"].items() if chosen["group"]]
    is_month, is_ours = (
        entry["is_month"],
        any(seen[name]["has_corrections"] for name in reading["sheets"]),
    )
    with task(Message("Reading {name}", name=upload.name)):
        if is_ours and (outcome := take_sheet(project, file, reading["encoding"])):
            project.remove_file(file)
            return outcome
        cells = read_cells(project, file, reading) if is_month or is_ours else pl.DataFrame()
        if is_ours and (month := _twin(project, cells, is_month=True)):
            outcome = take_corrections(project, month["file"], cells)
            project.remove_file(file)
            return outcome
        with reading_of(upload):
            parts = [
                _read(upload.source, name, chosen, seen[name], reading["encoding"])
                for name, chosen in reading["sheets"].items()
                if name in grouped or not is_month
            ]
    if not is_month:
        texts = [text for data in parts for text in data.texts + data.unlabelled]
        cells = pl.DataFrame({"text": texts, "day": None})
    earlier = None if twin == "separate" else _twin(project, cells, is_month)
    if earlier and _is_same(project, earlier["file"], file, reading):
        project.remove_file(file)
        return {"said": app_notes.ALREADY_ADDED(name=upload.name, earlier=earlier["name"])}
    if earlier and not twin:
        project.update("files", file, twin=earlier)
        return None
    if is_month:
        store = add_month(project, scratch, file, reading, cells, _groups(parts))
    elif grouped and len(set(_groups(parts).values())) < _FEWEST_GROUPS:
        raise score_errors.TOO_FEW_GROUPS(fewest=_FEWEST_GROUPS)
    else:
        store = partial(_store, project, file, parts, reading)
    with project.changing():
        store()
        project.update("files", file, reading=reading, preview=None, twin=None)
        project.count_changes()
        if not earlier:
            return take_corrections(project, file, cells) if is_month and is_ours else None
        left = _replace(project, earlier["file"], file)
    if not left:
        project.remove_file(earlier["file"])
    kept = sum(None not in row for row in project.rows(["label", "labelled_by"], file))
    said = app_notes.REPLACED(name=earlier["name"], kept=kept)
    return {"said": said, "notes": [app_notes.SET_ASIDE(count=left)] * bool(left)}


def _twin(project: Project, cells: pl.DataFrame, is_month: bool) -> dict[str, Any] | None:
    """The file that has most of these rows, if any. Where both have dates, those must agree too,
    since a routine text comes again each month."""
    texts, days, best = normalised(cells["text"].to_list()), cells["day"].to_list(), None
    for file in project.entries("files"):
        if file["reading"] is None or file["is_month"] != is_month:
            continue
        is_dated = file["has_dates"] and any(days)
        rows = project.rows(["normalised", "time", "label", "labelled_by"], file["id"])
        theirs = {(text, is_dated and time) for text, time, *_ in rows}
        own = {(text, is_dated and day) for text, day in zip(texts, days, strict=True)}
        shared = len(own & theirs)
        if shared > _SHARED_BY_TWINS * min(len(own), len(theirs)) and (
            not best or shared >= best["shared"]
        ):
            answers = sum(None not in row[2:] for row in rows)
            best = {"file": file["id"], "name": file["name"], "shared": shared, "answers": answers}
            best["lacking"] = len(theirs) - shared
    return best


def _is_same(project: Project, earlier: int, file: int, reading: dict[str, Any]) -> bool:
    sources = [project.upload(each).source for each in (earlier, file)]
    is_read_alike = json.loads(project.entry("files", earlier)["reading"]) == reading
    return is_read_alike and sources[0].is_file() and filecmp.cmp(sources[0], sources[1], False)


def _replace(project: Project, old: int, new: int) -> int:
    rows = project.rows(["normalised", "id"], new)
    before = paired((text for text, _ in rows), project.rows(["normalised", "id"], old))
    pairs = [(was, id) for was, (_, id) in zip(before, rows, strict=True) if was]
    return project.replace_file(old, new, pairs)


def _store(project: Project, file: int, parts: list[Dataset], reading: dict[str, Any]) -> None:
    for data in parts:
        _insert(project, file, data)
    for chosen in reversed(reading["sheets"].values()):
        if chosen["group"]:
            project.set("group_column", chosen["group"][0])
    project.set("text_columns", project.setting("text_columns") or parts[0].text_columns)
    categories = chain(project.setting("categories", []), *(data.categories for data in parts))
    project.set("categories", list(dict.fromkeys(categories)))
    project.set("language", language(Texts(parts[0].texts + parts[0].unlabelled)))
    notes = [as_sent(note, project.upload(file)) for data in parts for note in _notes(data)]
    project.update("files", file, notes=notes)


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
    skipped = skipped_notes([each for each in data.skipped if each.row not in kept], 50)
    # The person has seen the other columns, and left them out.
    return [*skipped, *(note for note in data.notes if not findings([note], Topic.COLUMNS))]


def _insert(project: Project, file: int, data: Dataset) -> None:
    random, ids = np.random.default_rng(file), {}
    with project.changing_classes() as classes:
        tree = classes.tree()
        for name in classes_in(data.labels):
            known = tree.find(name)
            ids[name] = classes.add(known.path if known else label_parts(name, data.policy.levels))
    if data.multilabel:
        project.allow_several(True)
    lists = (label if data.multilabel else [label] for label in data.labels or ())
    labels: list[Any] = [json.dumps(sorted({ids[name] for name in own})) for own in lists]
    # A corrected sheet's rows stand for unequal numbers, so only a fair sample of them is scored.
    weights = np.array(data.sampling_weights or [1.0] * len(data))
    is_fair = random.random(len(data)) * weights.max(initial=0) < weights
    blanks = [None] * len(data.unlabelled)
    texts = data.texts + data.unlabelled
    project.insert_columns(
        "rows",
        file=[file] * len(texts),
        place=data.rows + data.unlabelled_rows,
        text=texts,
        normalised=normalised(texts),
        time=[
            *(time and time.isoformat(" ") for time in data.times or [None] * len(data)),
            *blanks,
        ],
        group_name=_row_groups(data),
        label=labels + blanks,
        sampling=[*np.where(is_fair, Sampling.AS_FOUND, Sampling.CHOSEN).tolist(), *blanks],
        lot=[None] * len(data) + random.random(len(blanks)).tolist(),
    )
