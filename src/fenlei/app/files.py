"""A project's files: taking their rows in, labelling a month's, and handing that back."""

import json
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fenlei.app.classes import stored_label
from fenlei.app.exports import Snapshot
from fenlei.app.store import Project, parsed
from fenlei.classifier import load
from fenlei.data.annotations import Sampling
from fenlei.data.class_tree import classes_in
from fenlei.data.class_tree import parts as label_parts
from fenlei.data.dataset import Dataset, by_reason
from fenlei.data.options import ReadOptions
from fenlei.inference.answers import REASONS
from fenlei.inference.explanations import explanations
from fenlei.io.sources import extension
from fenlei.messages import Message, abridged, app_errors, score_errors, terminal
from fenlei.messages.message import Audience, Topic, findings
from fenlei.reading.read import as_unlabelled, read_partly_labelled, read_with
from fenlei.review.annotate import Annotated, annotate_file
from fenlei.runtime.progress import task
from fenlei.server.uploads import as_sent, reading_of
from fenlei.text.codes import encode
from fenlei.text.scripts import Scripts
from fenlei.text.texts import Texts, language
from fenlei.workflows.predict import Labeller, PredictOptions, blank_notes

_FEWEST_GROUPS = 10

_MOST_EXPLAINED = 500


def add_rows(project: Project, scratch: Path, file: int, reading: dict[str, Any]) -> None:
    """`reading` has the `encoding`, and for each of the `sheets` its columns in each role."""
    entry, upload = project.entry("files", file), project.upload(file)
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
    notes = [as_sent(note, upload) for data in parts for note in _notes(data)]
    with project.changing():
        for data in parts:
            _insert(project, file, data)
        if grouped:
            project.set("group_column", reading["sheets"][grouped[0]]["group"][0])
        project.set("text_columns", project.setting("text_columns") or parts[0].text_columns)
        project.set("language", language(Texts(parts[0].texts + parts[0].unlabelled)))
        project.update("files", file, reading=reading, notes=notes, preview=None)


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
        normalised=encode(texts, Scripts.AS_WRITTEN).texts(),
        time=[
            *(time and time.isoformat(" ") for time in data.times or [None] * len(data)),
            *blanks,
        ],
        group_name=_row_groups(data),
        label=labels + blanks,
        sampling=[*np.where(is_fair, Sampling.AS_FOUND, Sampling.CHOSEN).tolist(), *blanks],
        lot=[None] * len(data) + random.random(len(blanks)).tolist(),
    )


def add_month(
    project: Project, scratch: Path, file: int, reading: dict[str, Any], groups: dict[str, Any]
) -> None:
    """`groups` has each text's group, where it has one."""
    if (model := project.setting("model")) is None:
        raise app_errors.NO_MODEL()
    ids = json.loads(project.entry("models", model)["classes"])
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
    texts = rows["text"].to_list()
    with project.changing():
        project.insert_columns(
            "rows",
            file=[file] * len(rows),
            text=texts,
            normalised=encode(texts, Scripts.AS_WRITTEN).texts(),
            group_name=map(groups.get, texts),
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
        facts = {"reading": reading, "notes": notes, "reasons": reasons, "model": model}
        project.update("files", file, **facts, preview=None)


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
    reasons = pl.Series(worded, dtype=pl.String)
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
