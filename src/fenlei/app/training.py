"""Training a project's next model, and saying how it did."""

import json
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from fenlei.app.classes import stored_label
from fenlei.app.exports import Exported, export
from fenlei.app.project import TO_MEND, Project
from fenlei.app.suggesting import keep_curve
from fenlei.calibration.selective import Target
from fenlei.classifier import load
from fenlei.data.dataset import Dataset
from fenlei.evaluation.against import compare_on
from fenlei.messages import FenleiError, Message, app_errors, plain_words
from fenlei.messages.language import LANGUAGES
from fenlei.report.page import save_report
from fenlei.report.sections import notes_on_verdict
from fenlei.report.verdict import Verdict
from fenlei.runtime.progress import task
from fenlei.search.plan import SMALL_DATA
from fenlei.server.guard import for_the_page
from fenlei.text.normalise import normalise
from fenlei.workflows.audit import audit
from fenlei.workflows.spec import TrainSpec
from fenlei.workflows.train import Training, train

_MOST_DOUBTS, _FEWEST_TO_DOUBT = 30, 50


def train_model(project: Project, scratch: Path) -> None:
    exported = export(project, scratch)
    if len(exported.classes) < 2 or not exported.data:
        raise app_errors.NOT_READY_TO_TRAIN()
    with task(Message("Training and scoring"), worth=0.8, total=1):
        training = train(
            TrainSpec.of(**exported.options, target_accuracy=exported.target), exported.read()
        )
    (made := scratch / "model").mkdir()
    training.classifier.save(made / "model.fenlei")
    verdict = Verdict(plain_words.NO_SCORE(), [(plain_words.NEXT(), training.notes)])
    result: dict[str, Any] = {"labels": len(exported.labelled), "changes": exported.changes}
    doubts = []
    if training.has_labels:
        with task(Message("Looking for doubtful labels"), 5, worth=0.1):
            doubts = _doubts(project, exported, training.summary.data)
        for language in LANGUAGES:
            with task(Message("Writing the report"), worth=0.05):
                save_report(
                    training,
                    made / f"{language}.html",
                    language=language,
                    quote=True,
                    medium="page",
                )
        verdict = Verdict.of(training)
        result |= {
            "score": training.scores.get(training.measure),
            "has_report": True,
            "notes": list(map(for_the_page, notes_on_verdict(training))),
            "against": _against(project, training),
        }
    result["headline"] = for_the_page(verdict.headline)
    result["points"] = [[for_the_page(a), list(map(for_the_page, b))] for a, b in verdict.points]
    with project.changing() as db:
        now = datetime.now().isoformat(" ", "minutes")
        values = now, json.dumps(exported.classes), json.dumps(result)
        model = project.value("INSERT INTO models VALUES (NULL, ?, ?, ?) RETURNING id", *values)
        shutil.rmtree(project.model_folder(model), ignore_errors=True)  # A killed job's.
        project.model_folder(model).parent.mkdir(exist_ok=True)
        made.rename(project.model_folder(model))
        learnt = "UPDATE rows SET learnt_by = ? WHERE id = ? AND learnt_by IS NULL"
        db.executemany(learnt, ((model, row) for row in exported.labelled))
        # A label that a person has already looked at twice is not doubted again.
        db.execute("DELETE FROM queue WHERE list = ? AND state != 'done'", [TO_MEND])
        db.executemany(
            "INSERT OR IGNORE INTO queue (list, row, turn, suggested) VALUES (?, ?, ?, ?)", doubts
        )
        if not project.value("SELECT 1 FROM files WHERE model IS NOT NULL"):
            project.set("model", model)  # Once one is in use, a person decides.
        if training.has_labels:
            _keep_target(project, training)
            keep_curve(project, training.learning_curve, len(exported.labelled))


def _keep_target(project: Project, training: Training) -> None:
    """The first target that a model can promise stays, so that later models compare with it."""
    target = training.evaluation.target
    if target and training.evaluation.unflagged.share and not project.setting("target"):
        project.set("target", Target(target.accuracy, "earlier model"))


def _doubts(project: Project, exported: Exported, data: Dataset) -> list[tuple[Any, ...]]:
    """The entries of the list to mend."""
    if len(data) < _FEWEST_TO_DOUBT:
        return []
    every_row = replace(data, sampling_weights=None, unlabelled=[])
    suspects = audit(TrainSpec.of("auto" if len(data) <= SMALL_DATA else "linear"), every_row)[
        :_MOST_DOUBTS
    ]
    labelled = project.rows("SELECT text, id FROM rows WHERE label IS NOT NULL ORDER BY id DESC")
    rows: dict[str, list[int]] = {each["text"]: [] for each in suspects}
    for text, id in labelled:
        rows.get(text, []).append(id)
    doubts = []
    for turn, each in enumerate(suspects):
        suggested = stored_label(each["suggested"], exported.classes)
        doubts += [(TO_MEND, row, turn, suggested) for row in rows[each["text"]][-5:]]
    return doubts


def _against(project: Project, training: Training) -> dict[str, Any] | None:
    """The model in use, against the held-out answers for rows that were labelled after it."""
    old, evaluation = project.setting("model"), training.evaluation
    if old is None:
        return None
    seen = {
        normalise(text)
        for (text,) in project.rows("SELECT text FROM rows WHERE learnt_by <= ?", old)
    }
    texts = (evaluation.data.texts[at] for at in evaluation.outcomes.positions)
    unseen = np.array([normalise(text) not in seen for text in texts], bool)
    try:
        if not unseen.any():
            raise app_errors.NOTHING_NEW()
        found = compare_on(unseen, evaluation, training.classifier, load(project.model_file(old)))
    except FenleiError as error:
        return {"model": old, "verdict": "unknown", "sentences": [for_the_page(error.message)]}
    sentences = list(map(for_the_page, found.sentences()))
    return {
        "model": old,
        "verdict": found.verdict if found.passes else "worse",
        "sentences": sentences,
    }
