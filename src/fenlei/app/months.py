"""A month's file: labelling it, and handing it back with its final classes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fenlei.app.classes import Classes, stored_label
from fenlei.app.exports import label_cell, review_sheet
from fenlei.app.project import Project
from fenlei.classifier import load
from fenlei.data.options import ReadOptions
from fenlei.inference.answers import REASONS
from fenlei.inference.explanations import explanations
from fenlei.io.sources import extension
from fenlei.messages import Message, app_errors
from fenlei.review.annotate import Annotated, annotate_file
from fenlei.runtime.progress import task
from fenlei.server.guard import for_the_page
from fenlei.server.uploads import as_sent, reading_of
from fenlei.workflows.predict import Labeller, PredictOptions, blank_notes

_MOST_EXPLAINED = 500


def add_month(
    project: Project, scratch: Path, file: int, reading: dict[str, Any], groups: dict[str, Any]
) -> None:
    """`groups` has each text's group, where it has one."""
    if (model := project.setting("model")) is None:
        raise app_errors.NO_MODEL()
    ids = json.loads(project.row("SELECT classes FROM models WHERE id = ?", model)[0])
    predictor = load(project.model_file(model)).predictor
    labeller, frames = Labeller(predictor, PredictOptions(), "csv"), []

    def answer(texts: list[str | None]) -> pl.DataFrame:
        frames.append(labeller.columns(texts).with_columns(text=pl.Series(texts, dtype=pl.String)))
        return frames[-1].drop("text").with_columns(final_class="predicted")

    # A workbook is written as it will be handed back, for the notes on what becomes of its sheets.
    upload, has_sheets = project.upload(file), any(reading["sheets"])
    unused = _output(scratch, upload.name) if has_sheets else scratch / "unused.parquet"
    read = _pass_through(project, file, reading, unused, answer)
    rows = pl.concat(frames).drop_nulls("text")
    reasons = predictor.decisions.reasons
    numbers = [None if why is None else reasons.index(why) for why in rows["reason"]]
    predicted = [stored_label(own, ids) for own in rows["predicted"].to_list()]
    # Those that may be of a class to catch, or that a rule sends, come first; spot checks last.
    is_urgent = np.array([(number or 0) >= len(REASONS) for number in numbers], bool)
    turns = np.where(rows["review"], rows["confidence"].to_numpy() + ~is_urgent, 3)
    waiting = np.flatnonzero(rows["review"] | rows["spot_check"])
    waiting = waiting[np.argsort(turns[waiting], kind="stable")].tolist()
    explained = [at for at in waiting[:_MOST_EXPLAINED] if rows["review"][at]]
    with task(Message("Explaining")):
        found = explanations(predictor, [rows["text"][at] for at in explained])
    phrases, tally = dict(zip(explained, found, strict=True)), labeller.tally
    notes = read.notes + blank_notes(tally, read) + tally.notes(predictor, None)
    notes = [as_sent(note, upload) for note in notes]
    columns = (
        rows["text"],
        predicted,
        rows["confidence"],
        rows["review"],
        numbers,
        rows["spot_check"],
        map(groups.get, rows["text"]),
    )
    with project.changing() as db:
        db.executemany(
            "INSERT INTO rows (file, normalised, text, predicted, confidence, review, reason, "
            f"spot_check, group_name) VALUES ({file}, '', ?, ?, ?, ?, ?, ?, ?)",
            zip(*columns, strict=True),
        )
        first = project.value("SELECT min(id) FROM rows WHERE file = ?", file)
        is_spot = rows["spot_check"]
        db.executemany(
            "INSERT INTO queue (list, row, turn, is_random, suggested, phrases) VALUES (?, ?, ?,"
            " ?, ?, ?)",
            (
                (
                    file,
                    first + at,
                    turn,
                    is_spot[at],
                    predicted[at],
                    json.dumps(phrases.get(at, [])),
                )
                for turn, at in enumerate(waiting)
            ),
        )
        worded = ([each and for_the_page(each) for each in own] for own in (notes, reasons))
        db.execute(
            "UPDATE files SET reading = ?, notes = ?, reasons = ?, model = ?, preview = NULL "
            "WHERE id = ?",
            [*map(json.dumps, (reading, *worded)), model, file],
        )


def final_workbook(project: Project, folder: Path, file: int, language: str) -> Path:
    """The user's own file with our columns. The final class is a person's, or else the model's."""
    with project.unchanging():
        entry = project.row("SELECT * FROM files WHERE id = ? AND model IS NOT NULL", file)
        sheet, paths = review_sheet(project, file, label_cell(project)), Classes.of(project).paths()
        choices = None if project.setting("multilabel") else list(paths.values())
    reasons = pl.Series(
        [each and each[language] for each in json.loads(entry["reasons"])], dtype=pl.String
    )
    sheet = sheet.with_columns(
        reason=reasons.gather(sheet["reason"]), final_class=pl.coalesce("corrected", "predicted")
    )
    done = 0

    def stored(texts: list[str | None]) -> pl.DataFrame:
        nonlocal done
        places = pl.Series([text and 1 for text in texts], dtype=pl.Int64).cum_sum() + (done - 1)
        done += places.count()
        if done > len(sheet) or (own := sheet[places])["text"].to_list() != texts:
            raise app_errors.FILE_CHANGED(name=entry["name"])
        return own.drop("text")

    output = _output(folder, entry["name"])
    _pass_through(
        project,
        file,
        json.loads(entry["reading"]),
        output,
        stored,
        choices=choices,
        language=language,
    )
    return output


def _output(folder: Path, name: str) -> Path:
    kind = extension(name)
    return folder / f"labelled.{kind if kind in ('csv', 'xlsm') else 'xlsx'}"


def _pass_through(
    project: Project,
    file: int,
    reading: dict[str, Any],
    output: Path,
    annotate: Callable[[list[str | None]], pl.DataFrame],
    **how: Any,
) -> Annotated:
    upload = project.upload(file)
    with reading_of(upload):
        return annotate_file(
            upload.source,
            output,
            annotate,
            options=ReadOptions(encoding=reading["encoding"]),
            trained_columns=project.setting("text_columns", []),
            sheets={name: chosen["text"] for name, chosen in reading["sheets"].items()},
            **how,
        )
