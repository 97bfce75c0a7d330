"""Sheets of rows for colleagues to label in Excel, and taking those back."""

import re
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fenlei.app import history, votes
from fenlei.app.corrections import meanings_of
from fenlei.app.exports import Snapshot
from fenlei.app.store import HANDED_OUT, Project, normalised
from fenlei.data.options import ReadOptions
from fenlei.io.formats.sheet_names import ALL_SHEETS
from fenlei.io.hints import ReadHints
from fenlei.io.table import filled_text
from fenlei.messages import Audience, abridged, app_errors, app_notes
from fenlei.messages.language import LANGUAGES
from fenlei.reading.read import whole_tables
from fenlei.review.corrections import with_ticks_read
from fenlei.review.own_columns import take_apart
from fenlei.server.uploads import reading_of
from fenlei.workflows.pick import Picked, pick_rows, rows_in_round

_NOT_IN_FILE_NAMES = re.compile(r"[^\w -]")
_IS_OUT = f"id IN (SELECT row FROM queue WHERE list = {HANDED_OUT})"


def hand_out(project: Project, folder: Path, names: list[str], rows: int, language: str) -> Path:
    """A sheet for each person, in a zip if they are several. Each says whose it is."""
    picked = _picked(project, rows_in_round(rows, len(names)))
    (sheets := folder / "sheets").mkdir()
    column = Audience(language)(app_notes.COLLEAGUE())
    for at, (name, own) in enumerate(zip(names, picked.among(len(names)), strict=True), 1):
        path = sheets / f"{at}-{_NOT_IN_FILE_NAMES.sub('_', name)[:40]}.xlsx"
        replace(own, kept={column: dict.fromkeys(own.rows, name)}).save(path, language)
    with project.changing():
        entries = {"list": [HANDED_OUT] * len(picked), "turn": range(len(picked))}
        project.insert_columns("queue", **entries, row=picked.rows, is_random=picked.random)
    return Path(shutil.make_archive(str(sheets), "zip", sheets)) if names[1:] else path


def _picked(project: Project, count: int) -> Picked:
    """Rows that are out already go out again only when too few others are left."""
    snapshot = Snapshot.of(project)
    out = [id for (id,) in project.query(f"SELECT id FROM rows WHERE {_IS_OUT}")]
    is_free = pl.col("label").is_null() & pl.col("review").is_null()
    is_new = is_free & ~pl.col("id").is_in(out)
    is_free = is_new if len(snapshot.rows.filter(is_new)) >= count else is_free
    if snapshot.rows.filter(is_free).is_empty():
        raise app_errors.NOTHING_TO_HAND_OUT()
    own = replace(snapshot, rows=snapshot.rows.filter(is_free | pl.col("label").is_not_null()))
    options = snapshot.options
    picked = pick_rows(own.dataset(), count, options["codebook"], options["settings"], len(out))
    # Rows that were labelled by search are the easy ones, so the rest are no fair sample. The
    # random rows are drawn by lot instead, from the end that the owner reaches last.
    query = f"SELECT id, text FROM rows WHERE lot IS NOT NULL AND NOT {_IS_OUT} ORDER BY lot DESC"
    drawn = dict(map(tuple, project.query(f"{query} LIMIT ?", sum(picked.random))))
    texts = dict(zip(picked.rows, picked.texts, strict=True))
    chosen = sorted(range(len(picked)), key=picked.random.__getitem__)
    hints = {picked.rows[at]: picked.suggested[at] for at in chosen if picked.rows[at] not in drawn}
    ids = sorted([*drawn, *hints][: len(picked)])
    unswayed = set(out)
    return replace(
        picked,
        positions=list(range(len(ids))),
        rows=ids,
        texts=[drawn.get(id) or texts[id] for id in ids],
        suggested=[None if id in unswayed else hints.get(id) for id in ids],
        random=[id in drawn for id in ids],
        groups=None,
    )


def take_sheet(project: Project, file: int, encoding: str | None) -> dict[str, Any] | None:
    """None if the file is no sheet of rows that this project handed out."""
    copies = defaultdict(list)
    for id, text in project.query(f"SELECT id, normalised FROM rows WHERE {_IS_OUT}"):
        copies[text].append(id)
    if not copies:
        return None
    cells, by = _read(project, file, encoding)
    rows = [copies.get(text, []) for text in normalised(cells["text"].to_list())]
    if 2 * sum(map(bool, rows)) <= len(rows):
        return None
    with project.changing():
        meanings = meanings_of(project.classes(), cells["label"], project.setting("multilabel"))
        before = {
            id: ballot.votes[by].label
            for id, ballot in votes.ballots(project).items()
            if by in ballot.votes
        }
        labels = {
            id: label
            for ids, cell in zip(rows, cells["label"], strict=True)
            for id in ids
            if (label := meanings.get(cell)) and label != before.get(id)
        }
        said = (app_notes.SHEET_TAKEN if labels else app_notes.SHEET_EMPTY)(
            count=len(labels), name=by
        )
        action = history.vote(project, labels, by, said) if labels else None
    unknown = [cell for cell, label in meanings.items() if label is None]
    revised = len(labels.keys() & before.keys())
    notes = (
        (unknown, app_notes.NO_SUCH_CLASSES(names=abridged(unknown))),
        (revised, app_notes.SHEET_REVISED(count=revised, name=by)),
        ([] in rows, app_notes.NOT_HANDED_OUT(count=rows.count([]))),
    )
    return {"action": action, "said": said, "notes": [note for has, note in notes if has]}


def _read(project: Project, file: int, encoding: str | None) -> tuple[pl.DataFrame, str]:
    """Each text with its label; and whose they are, by the sheet or else by the file's name."""
    upload, names = project.upload(file), list[str]()
    frames = [pl.DataFrame(schema={"text": pl.String, "label": pl.String})]
    headers = {Audience(language)(app_notes.COLLEAGUE()) for language in LANGUAGES}
    hints = ReadHints(ReadOptions(sheet=ALL_SHEETS, encoding=encoding), False, [])
    with reading_of(upload):
        for table in whole_tables(upload.source, hints):
            if (sheet := take_apart(table.frame)).is_picked:
                labels, _ = with_ticks_read(sheet, project.classes().tree().names)
                own = pl.select(text=filled_text(sheet.frame["text"]), label=labels)
                frames.append(own.drop_nulls("text"))
                for column in headers.intersection(table.frame.columns):
                    names += filled_text(table.frame[column]).drop_nulls().head(1).to_list()
    return pl.concat(frames), names[0].strip() if names else Path(upload.name).stem
