"""Learning from a project: its next model, and the next rows to label with their suggestions."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fenlei.app import lists
from fenlei.app.classes import stored_label
from fenlei.app.exports import COMPARISON, Snapshot
from fenlei.app.store import Project
from fenlei.calibration.selective import Target
from fenlei.classifier import load
from fenlei.data.dataset import Dataset
from fenlei.evaluation.against import Against, compare_on
from fenlei.evaluation.learning_curve import LearningCurve
from fenlei.evaluation.scores import Evaluation
from fenlei.inference.explanations import explanations
from fenlei.io.write.output import write_table
from fenlei.messages import FenleiError, Message, app_errors, plain_words
from fenlei.messages.language import LANGUAGES
from fenlei.messages.message import Topic, findings
from fenlei.models.registry import AUTO, CASCADE, CHOICES
from fenlei.report.page import save_report
from fenlei.report.verdict import Verdict
from fenlei.runtime.progress import task
from fenlei.search.plan import SMALL_DATA
from fenlei.text.normalise import normalise
from fenlei.workflows.audit import audit
from fenlei.workflows.pick import pick_rows
from fenlei.workflows.spec import TrainSpec
from fenlei.workflows.train import Training, train

_MOST_DOUBTS, _FEWEST_TO_DOUBT = 30, 50

_BATCH = 50
_FEWEST_FOR_A_CURVE, _MOST_FOR_A_CURVE, _GROWTH_FOR_A_NEW_CURVE = 40, 5000, 1.2


def train_model(project: Project, scratch: Path) -> None:
    try:
        _train_model(project, scratch)
    finally:  # A killed app leaves it set, and so the next one can say what was lost.
        project.set("is_training", False)


def _train_model(project: Project, scratch: Path) -> None:
    with project.unchanging():
        snapshot, policy = Snapshot.of(project), project.policy()
    if len(snapshot.classes) < 2 or snapshot.rows.is_empty():
        raise app_errors.NOT_READY_TO_TRAIN()
    with task(Message("Training and scoring"), worth=0.8, total=1):
        dataset = snapshot.dataset()
        # The project may have come from a computer that has PyTorch.
        is_able = CHOICES[CASCADE].installed and len(dataset.to_learn_from()) > 0
        name = CASCADE if project.setting("cascade") and is_able else AUTO
        spec = TrainSpec.of(name, **snapshot.options, target_accuracy=snapshot.target)
        training = train(spec, dataset)
    (made := scratch / "model").mkdir()
    training.classifier.save(made / "model.fenlei")
    verdict = Verdict(plain_words.NO_SCORE(), [(plain_words.NEXT(), training.notes)])
    result: dict[str, Any] = {"labels": len(snapshot.labelled), "changes": snapshot.changes}
    result |= {"machine_labels": snapshot.rows["machine_label"].count(), "policy": policy}
    doubts, data = [], training.summary.data
    if training.has_labels:
        with task(Message("Looking for doubtful labels"), 5, worth=0.1):
            doubts = [] if data.labelled_by else _doubts(snapshot, data)
        for language in LANGUAGES:
            with task(Message("Writing the report"), worth=0.05):
                path = made / f"{language}.html"
                save_report(training, path, language=language, quote=True, medium="page")
        verdict = Verdict.of(training)
        result |= {
            "score": training.scores.get(training.measure),
            "has_report": True,
            "notes": findings(training.notes, Topic.SCORE, Topic.POLICY),
            "against": _against(project, training, snapshot, made / COMPARISON),
        }
    result |= {"headline": verdict.headline, "points": verdict.points}
    with project.changing():
        model = project.add_model(made, snapshot.classes, result, snapshot.labelled)
        lists.doubt(project, doubts)
        if not project.months():
            project.set("model", model)  # Once one is in use, a person decides.
        if training.evaluation.scores:
            _keep_target(project, training)
            keep_curve(project, training.learning_curve, len(snapshot.labelled))


def _keep_target(project: Project, training: Training) -> None:
    """The first target that a model can promise stays, so that later models compare with it."""
    target = training.evaluation.target
    if target and training.evaluation.unflagged.share and not project.setting("target"):
        project.set("target", Target(target.accuracy, "earlier model"))


def _doubts(snapshot: Snapshot, data: Dataset) -> list[tuple[int, int, str]]:
    """The entries of the list to mend."""
    if len(data) < _FEWEST_TO_DOUBT:
        return []
    every_row = replace(data, sampling_weights=None, unlabelled=[], machine=None)
    spec = TrainSpec.of("auto" if len(data) <= SMALL_DATA else "linear")
    suspects = audit(spec, every_row)[:_MOST_DOUBTS]
    rows: dict[str, list[int]] = {each["text"]: [] for each in suspects}
    for text, id in snapshot.rows.drop_nulls("label").sort("id").select("text", "id").iter_rows():
        rows.get(text, []).append(id)
    doubts = []
    for turn, each in enumerate(suspects):
        suggested = stored_label(each["suggested"], snapshot.classes)
        doubts += [(row, turn, suggested) for row in rows[each["text"]][:5]]
    return doubts


def _against(
    project: Project, training: Training, snapshot: Snapshot, sheet: Path
) -> dict[str, Any] | None:
    """The model in use, against the held-out answers for rows that were labelled after it."""
    old, evaluation = project.setting("model"), training.evaluation
    if old is None or training.summary.data.labelled_by:
        return None
    seen = set(map(normalise, project.texts_learnt_by(old)))
    texts = (evaluation.data.texts[at] for at in evaluation.outcomes.positions)
    unseen = np.array([normalise(text) not in seen for text in texts], bool)
    try:
        if not unseen.any():
            raise app_errors.NOTHING_NEW()
        found = compare_on(unseen, evaluation, training.classifier, load(project.model_file(old)))
    except FenleiError as error:
        return {"model": old, "verdict": "unknown", "sentences": [error.message]}
    verdict = found.verdict if found.passes else "worse"
    write_table(_compared_rows(evaluation, unseen, found), sheet)
    then = json.loads(project.entry("models", old)["classes"])
    facts = {"names_are_same": then.items() <= snapshot.classes.items()}
    return facts | {"model": old, "verdict": verdict, "sentences": found.sentences()}


def _compared_rows(evaluation: Evaluation, unseen: np.ndarray, found: Against) -> pl.DataFrame:
    """Each with both answers and its weight, from which anyone can work out the two scores."""
    rows = evaluation.outcomes.take(unseen)
    data, new = evaluation.data.take(rows.positions.tolist()), rows.predicted.labels()
    changed = dict(found.changed.select("row", "old").iter_rows())
    answers = {
        "label": rows.truth.labels(),
        "old": list(map(changed.get, data.rows, new)),
        "new": new,
    }
    return pl.DataFrame(
        {"text": data.texts, **answers, "weight": rows.weights, "group": rows.groups}
    )


def suggest(project: Project, scratch: Path, changes: int) -> None:
    snapshot = Snapshot.of(project)
    data, options = snapshot.dataset(), snapshot.options
    _fill_the_list(project, snapshot, data)
    labels, last = len(snapshot.labelled), project.setting("curve_labels", 0)
    if max(_FEWEST_FOR_A_CURVE, _GROWTH_FOR_A_NEW_CURVE * last) <= labels <= _MOST_FOR_A_CURVE:
        spec = TrainSpec.of(settings=options["settings"], codebook=options["codebook"], folds=5)
        curve = train(spec, replace(data, machine=None)).learning_curve
        with project.changing():
            keep_curve(project, curve, labels)


def keep_curve(project: Project, curve: LearningCurve | None, labels: int) -> None:
    project.set("curve", curve and curve.to_dict() | {"verdict": curve.verdict})
    project.set("curve_labels", labels)


def _fill_the_list(project: Project, snapshot: Snapshot, data: Dataset) -> None:
    options = snapshot.options
    picked = pick_rows(data, _BATCH, options["codebook"], options["settings"], snapshot.changes)
    central = [at for at, is_random in enumerate(picked.random) if not is_random]
    texts = [picked.texts[at] for at in central]
    phrases = explanations(picked.suggester, texts) if picked.suggester else [[]] * len(texts)
    free = snapshot.rows.filter(pl.col("label").is_null(), pl.col("review").is_null())
    ids = dict(free.filter(pl.col("text").is_in(texts)).select("text", "id").reverse().iter_rows())
    suggested = (stored_label(picked.suggested[at], snapshot.classes) for at in central)
    turns = np.random.default_rng(snapshot.changes).random(len(picked)).tolist()
    with project.changing():
        lists.offer(project, zip(map(ids.get, texts), suggested, phrases, strict=True), turns)
        project.set("suggested_at", snapshot.changes)
