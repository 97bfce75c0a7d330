"""Picking the next rows to label and suggesting their classes, while a person goes on labelling."""

import json
from pathlib import Path

import numpy as np

from fenlei.app.classes import stored_label
from fenlei.app.exports import Exported, export
from fenlei.app.labelling import draw_rows
from fenlei.app.project import TO_LABEL, Project
from fenlei.data.dataset import Dataset
from fenlei.evaluation.learning_curve import LearningCurve
from fenlei.inference.explanations import explanations
from fenlei.server.guard import for_the_page
from fenlei.workflows.pick import pick_rows
from fenlei.workflows.spec import TrainSpec
from fenlei.workflows.train import train

_BATCH = 50
_FEWEST_FOR_A_CURVE, _MOST_FOR_A_CURVE, _GROWTH_FOR_A_NEW_CURVE = 40, 5000, 1.2


def suggest(project: Project, scratch: Path, changes: int) -> None:
    exported = export(project, scratch)
    data, options = exported.read(), exported.options
    _fill_the_list(project, exported, data)
    labels, last = len(exported.labelled), project.setting("curve_labels", 0)
    if max(_FEWEST_FOR_A_CURVE, _GROWTH_FOR_A_NEW_CURVE * last) <= labels <= _MOST_FOR_A_CURVE:
        spec = TrainSpec.of(settings=options["settings"], codebook=options["codebook"], folds=5)
        curve = train(spec, data).learning_curve
        with project.changing():
            keep_curve(project, curve, labels)


def keep_curve(project: Project, curve: LearningCurve | None, labels: int) -> None:
    project.set("curve", curve and curve.to_dict() | {"verdict": for_the_page(curve.verdict)})
    project.set("curve_labels", labels)


def _fill_the_list(project: Project, exported: Exported, data: Dataset) -> None:
    options = exported.options
    picked = pick_rows(data, _BATCH, options["codebook"], options["settings"], exported.changes)
    central = [at for at, is_random in enumerate(picked.random) if not is_random]
    texts = [picked.texts[at] for at in central]
    phrases = explanations(picked.suggester, texts) if picked.suggester else [[]] * len(texts)
    among = ", ".join("?" * len(texts))
    query = (
        "SELECT text, min(id) FROM rows WHERE label IS NULL AND review IS NULL AND text IN "
        f"({among}) GROUP BY text"
    )
    ids = dict(map(tuple, project.rows(query, *texts)))
    turns = np.random.default_rng(exported.changes).random(len(picked)).tolist()
    with project.changing() as db:
        waiting = "list = ? AND state = 'waiting'"
        db.execute(f"DELETE FROM queue WHERE {waiting} AND NOT is_random", [TO_LABEL])
        drawn = project.rows(f"SELECT row FROM queue WHERE {waiting}", TO_LABEL)
        for at, text, own in zip(central, texts, phrases, strict=True):
            suggested = stored_label(picked.suggested[at], exported.classes)
            db.execute(
                "INSERT OR IGNORE INTO queue (list, row, turn, suggested, phrases) "
                "SELECT ?, id, ?, ?, ? FROM rows WHERE id = ? AND label IS NULL",
                [TO_LABEL, turns.pop(), suggested, json.dumps(own), ids.get(text)],
            )
        for (row,), turn in zip(drawn, turns, strict=False):
            db.execute(
                "UPDATE queue SET turn = ? WHERE list = ? AND row = ? AND turn > 0",
                [turn, TO_LABEL, row],
            )
        draw_rows(project, turns[len(drawn) :])
        project.set("suggested_at", exported.changes)
