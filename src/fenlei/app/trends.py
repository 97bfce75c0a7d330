"""The trends of a project's months, as a page or a workbook."""

import json
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from fenlei.app.store import Project
from fenlei.classifier import load
from fenlei.io.table import column_names
from fenlei.messages import abridged, app_errors, app_notes
from fenlei.messages.message import COMMA, Audience
from fenlei.reading.periods import PeriodRows
from fenlei.report.trends import save_trends
from fenlei.workflows.trends import trends_in


def trends_report(
    project: Project, folder: Path, format: str, language: str, by: str | None
) -> Path:
    """Of the final classes, so that it agrees with the workbooks. It may be broken down `by` a
    column of the months' files or, if they have none of that name, of the classes."""
    classes, lacking = project.classes(), defaultdict[str, list[str]](list)
    labels, periods = classes.labels(), []
    leaves = sorted(labels.keys() - classes.parents())
    in_files = (project.setting(f"columns of {file['id']}", []) for _, file in project.months())
    is_of_files, comma = any(by in own for own in in_files), Audience(language)(COMMA)
    for name, rows in _by_period(project).items():
        texts, days, people, given, predicted, fields, models = map(list, zip(*rows, strict=True))
        stored = (label or other for label, other in zip(given, predicted, strict=True))
        final = [[labels[id] for id in classes.read(each) or ()] for each in stored]
        dates = [datetime.fromisoformat(day) if day and day[8:] else None for day in days]
        parts = None
        if is_of_files:
            parts = [json.loads(own or "{}").get(by) for own in fields]
        elif by and (parts := classes.cells_of(final, comma).get(by)) is None:
            raise app_errors.GONE()
        periods.append(
            PeriodRows(
                name, texts, [None] * len(texts), final, people=people, times=dates, parts=parts
            )
        )
        used = {model for model, label in zip(models, given, strict=True) if label is None}
        known = [
            classes.present(json.loads(project.entry("models", id)["classes"]).values())
            for id in used
        ]
        for id in leaves:
            lacking[labels[id]] += [name] * any(id not in own for own in known)
    notes: list[str] = [
        app_notes.MODEL_LACKED(label=label, periods=abridged(own))
        for label, own in lacking.items()
        if own
    ]
    predictor = load(project.model_file(project.setting("model"))).predictor
    found = trends_in(predictor, periods, notes, by)
    save_trends(found, path := folder / f"trends.{format}", language)
    return path


def _by_period(project: Project) -> dict[str, list[tuple[Any, ...]]]:
    """The months' rows in order of time. A file with no dates is a period of its own."""
    if not (files := project.months()):
        raise app_errors.NO_MONTH()
    found = defaultdict(list)
    names = column_names(Path(file["name"]).stem for _, file in files)
    for (place, file), name in zip(files, names, strict=True):
        for row in project.rows(
            ["text", "time", "group_name", "label", "predicted", "fields"], file["id"]
        ):
            key = (row[1][:7], 0, row[1][:7]) if row[1] else (place, file["id"], name)
            found[key].append((*row, file["model"]))
    keys = sorted(found)
    return dict(
        zip(column_names(key[2] for key in keys), map(found.__getitem__, keys), strict=True)
    )
