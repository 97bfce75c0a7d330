"""A month's file: reading it, labelling it, and handing it back."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fenlei.app.classes import Classes, stored_label
from fenlei.app.exports import Snapshot
from fenlei.app.store import Project, normalised, parsed
from fenlei.classifier import load
from fenlei.data.options import ReadOptions
from fenlei.inference.answers import REASONS
from fenlei.inference.explanations import explanations
from fenlei.inference.predictor import Predictor
from fenlei.io.columns.choose import text_columns, texts_and_faults
from fenlei.io.columns.fields import categories_in, obvious_time_column, times
from fenlei.io.formats.sheet_names import ALL_SHEETS
from fenlei.io.headers import beside_ours, header
from fenlei.io.hints import ReadHints
from fenlei.io.sources import extension
from fenlei.io.table import filled_text
from fenlei.messages import Message, app_errors, app_notes
from fenlei.messages.language import LANGUAGES
from fenlei.messages.message import COMMA, Audience
from fenlei.reading.read import whole_tables
from fenlei.review.annotate import Annotated, annotate_file
from fenlei.review.corrections import with_ticks_read
from fenlei.review.own_columns import take_apart
from fenlei.runtime.progress import task
from fenlei.server.uploads import as_sent, reading_of
from fenlei.workflows.predict import Labeller, PredictOptions

_MOST_EXPLAINED = 500
ANSWER_CELLS = ("predicted", "corrected", "final_class")
_NAMED_MONTH = re.compile(r"(?<!\d)(20\d\d)[-_. 年]?(1[0-2]|0?[1-9])(?:[0-3]\d)?(?!\d)")


def read_cells(project: Project, file: int, reading: dict[str, Any]) -> pl.DataFrame:
    """Each row's text, its `day` if the sheet has dates, and any cells of ours beside them.
    `fields` has its cells of the columns that a report can be broken down by."""
    sheets = {name: chosen["text"] for name, chosen in reading["sheets"].items()}
    options, upload = (
        ReadOptions(sheet=ALL_SHEETS, encoding=reading["encoding"]),
        project.upload(file),
    )
    hints = ReadHints(options, False, project.setting("text_columns", []), sheets=sheets)
    frames = [
        pl.DataFrame(schema=dict.fromkeys(("text", "day", *ANSWER_CELLS, "fields"), pl.String))
    ]
    names = project.classes().tree().names
    with reading_of(upload):
        for table in whole_tables(upload.source, hints):
            if not (named := sheets.get(table.sheet or "")):
                continue
            sheet = take_apart(table.frame)
            own = replace(table, frame=sheet.frame)
            columns = text_columns(own, replace(options, text=named), hints.trained_columns)
            dated = obvious_time_column(own, columns)
            finals = {header("final_class", language) for language in LANGUAGES}
            final = next((name for name in sheet.added_later if name in finals), None)
            others = (filled_text(each) for each in own.frame if each.name not in (dated, final))
            parts = [each.str.strip_chars() for each in others if categories_in(each)]
            frame = pl.select(
                text=texts_and_faults(own, columns)[0],
                day=dated and times(own, dated, strict=False).dt.strftime("%Y-%m-%d"),
                predicted=sheet.predicted,
                corrected=None if sheet.corrected is None else with_ticks_read(sheet, names)[0],
                final_class=final and filled_text(table.frame[final]),
                fields=pl.DataFrame(parts).to_struct().struct.json_encode() if parts else None,
            )
            frames.append(frame.cast(pl.String).drop_nulls("text"))
    return pl.concat(frames)


def paired(keys: Iterable[Any], known: Iterable[tuple[Any, Any]]) -> list[Any]:
    """For each key, the next of the values that `known` has under it, or None."""
    waiting: dict[Any, deque[Any]] = defaultdict(deque)
    for key, value in known:
        waiting[key].append(value)
    return [waiting[key].popleft() if waiting[key] else None for key in keys]


def add_month(
    project: Project,
    scratch: Path,
    file: int,
    reading: dict[str, Any],
    cells: pl.DataFrame,
    groups: dict[str, Any],
) -> Callable[[], None]:
    """Label the file, and return what stores it. `groups` has each text's group, if any."""
    if (model := project.setting("model")) is None:
        raise app_errors.NO_MODEL()
    ids = json.loads(project.entry("models", model)["classes"])
    predictor = load(project.model_file(model)).predictor
    labeller, frames = Labeller(predictor, PredictOptions(), "csv"), []

    def answer(texts: pl.Series) -> pl.DataFrame:
        frames.append(labeller.columns(texts).with_columns(text=texts.cast(pl.String)))
        return frames[-1].drop("text").with_columns(final_class="predicted")

    # A workbook is written as it will be handed back, for the notes on what becomes of its sheets.
    upload, has_sheets = project.upload(file), any(reading["sheets"])
    unused = _output(scratch, upload.name) if has_sheets else scratch / "unused.parquet"
    read = _pass_through(project, file, reading, unused, answer)
    reasons = [*predictor.decisions.reasons, app_notes.CLASS_DELETED()]
    rows = pl.concat(frames).drop_nulls("text")
    rows = _without_deleted_classes(rows, predictor, ids, project.classes())
    numbers = [None if why is None else reasons.index(why) for why in rows["reason"]]
    predicted = [stored_label(own, ids) for own in rows["predicted"].to_list()]
    # Those that may be of a class to catch, or that a rule sends, come first; spot checks last.
    is_urgent = np.array([(number or 0) >= len(REASONS) for number in numbers], bool)
    turns = np.where(rows["review"], rows["confidence"].to_numpy() + ~is_urgent, 3)
    waiting = np.flatnonzero(rows["review"] | rows["spot_check"])
    waiting = waiting[np.argsort(turns[waiting], kind="stable")].tolist()
    is_explained = rows["review"] & (rows["reason"] != reasons[-1]).fill_null(True)
    explained = [at for at in waiting[:_MOST_EXPLAINED] if is_explained[at]]
    with task(Message("Explaining")):
        found = explanations(predictor, [rows["text"][at] for at in explained])
    phrases, tally = dict(zip(explained, found, strict=True)), labeller.tally
    notes = [as_sent(note, upload) for note in read.notes + tally.notes(predictor, None)]
    texts = rows["text"].to_list()
    days = pl.Series(paired(texts, cells.select("text", "day").iter_rows()), dtype=pl.String)
    fields = paired(texts, cells.select("text", "fields").iter_rows())
    columns = [name for own in dict.fromkeys(fields) if own for name in json.loads(own)]
    # A row with no date is of the month that most have, or that the file is named for.
    month = days.drop_nulls().str.head(7).mode().min() or _month_named(upload.name)

    def store() -> None:
        project.insert_columns(
            "rows",
            file=[file] * len(rows),
            text=texts,
            normalised=normalised(texts),
            time=[day or month for day in days],
            group_name=map(groups.get, texts),
            fields=fields,
            predicted=predicted,
            reason=numbers,
            **{name: rows[name] for name in ("confidence", "review", "spot_check")},
        )
        stored = project.rows(["id", "spot_check"], file)
        project.insert_columns(
            "queue",
            list=[file] * len(waiting),
            row=[stored[at][0] for at in waiting],
            turn=range(len(waiting)),
            is_random=[stored[at][1] for at in waiting],
            suggested=[predicted[at] for at in waiting],
            phrases=[json.dumps(phrases.get(at, [])) for at in waiting],
        )
        facts = {"notes": notes, "reasons": reasons, "model": model, "blank": tally.blank}
        project.update("files", file, **facts, has_dates=days.count() > 0)
        project.list_months(file)
        project.set(f"columns of {file}", list(dict.fromkeys(columns)))

    return store


def _month_named(name: str) -> str | None:
    found = _NAMED_MONTH.search(name)
    return found and f"{found[1]}-{found[2]:0>2}"


def _without_deleted_classes(
    rows: pl.DataFrame, predictor: Predictor, ids: dict[str, int], classes: Classes
) -> pl.DataFrame:
    """A row that the model puts in a deleted class gets its likeliest other one, and is flagged."""
    names = np.array(list(map(str, predictor.classes)), object)
    is_gone = np.array([not classes.present([ids.get(name, 0)]) for name in names])
    if predictor.multilabel or is_gone.all() or not is_gone.any():
        return rows
    rows, lost = rows.clone(), rows["predicted"].is_in(names[is_gone].tolist()).arg_true()
    if len(lost):
        shares = predictor.answer(rows["text"].gather(lost).to_list()).probabilities[:, ~is_gone]
        changed = {
            "predicted": names[~is_gone][shares.argmax(axis=1)].tolist(),
            "confidence": shares.max(axis=1),
            "review": True,
            "spot_check": False,
            "reason": str(app_notes.CLASS_DELETED()),
        }
        return rows.with_columns(rows[name].scatter(lost, own) for name, own in changed.items())
    return rows


def final_workbook(project: Project, folder: Path, file: int, language: str) -> Path:
    """The user's own file with our columns. The final class is a person's, or else the model's."""
    entry, snapshot = project.entry("files", file), Snapshot.of(project, file)
    if entry["model"] is None:
        raise app_errors.GONE()
    sheet, say = snapshot.review_sheet(), Audience(language, "page")
    choices = None if snapshot.several else list(snapshot.options["codebook"].descriptions)
    worded = [
        each[language] if isinstance(each, dict) else say(each) for each in parsed(entry["reasons"])
    ]
    plain = {cell: say(COMMA).join(snapshot.names(cell)) or None for cell in snapshot.meanings}
    sheet = sheet.with_columns(
        reason=pl.Series(worded, dtype=pl.String).gather(sheet["reason"]),
        final_class=pl.coalesce("corrected", "predicted").replace(plain),
    )
    finals = sheet.select(pl.coalesce("corrected", "predicted")).to_series()
    names = (snapshot.names(cell) if cell else [] for cell in finals)
    for column, cells in project.classes().cells_of(names, say(COMMA)).items():
        place = sheet.get_column_index("corrected")
        sheet.insert_column(place, pl.Series(beside_ours(column), cells, pl.String))
    done = 0

    def stored(texts: pl.Series) -> pl.DataFrame:
        nonlocal done
        places = pl.Series([text and 1 for text in texts], dtype=pl.Int64).cum_sum() + (done - 1)
        done += places.count()
        if done > len(sheet) or (own := sheet[places])["text"].to_list() != texts.to_list():
            raise app_errors.FILE_CHANGED(name=entry["name"])
        return own.drop("text")

    output, reading = _output(folder, entry["name"]), json.loads(entry["reading"])
    _pass_through(project, file, reading, output, stored, choices=choices, language=language)
    return output


def _output(folder: Path, name: str) -> Path:
    kind = extension(name)
    return folder / f"labelled.{kind if kind in ('csv', 'xlsm') else 'xlsx'}"


def _pass_through(
    project: Project,
    file: int,
    reading: dict[str, Any],
    output: Path,
    annotate: Callable[[pl.Series], pl.DataFrame],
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
