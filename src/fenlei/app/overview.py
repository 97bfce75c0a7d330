"""All that the page shows of a project, apart from its rows."""

import json
from collections import Counter
from typing import Any

from fenlei.app import lists
from fenlei.app.classes import Classes
from fenlei.app.jobs import Jobs
from fenlei.app.store import TO_MEND, Project, parsed
from fenlei.data.class_tree import path_of
from fenlei.features.vectors import DEFAULT_VECTORS
from fenlei.messages import Message, app_errors, policy_notes
from fenlei.messages.message import Finding
from fenlei.models.cascade import DEFAULT_ENCODERS
from fenlei.models.registry import CASCADE, CHOICES
from fenlei.runtime.hub import is_bundled
from fenlei.server.guard import for_the_page

_PROSE = ("notes", "reasons", "headline", "points", "sentences")
_SETTINGS = (
    "name", "multilabel", "vectors", "target", "model", "curve", "changes", "group_column", "llm",
    "discovery", "cascade",
)  # fmt: skip
_COUNTS = ("rows", "labelled", "flagged", "spot_checks", "checked", "unclassed")


def overview(project: Project, jobs: Jobs) -> dict[str, Any]:
    # The jobs come first, so that the result of one that has ended is in what follows.
    running = worded({kind: job.to_dict() for kind, job in jobs.of(project).items()})
    with project.unchanging():
        if project.setting("is_training") and "train" not in running:
            running["train"] = {"problem": for_the_page(app_errors.TRAINING_LOST().message)}
        classes = project.classes()
        files, sizes = _files(project, classes)
        months = [file["id"] for _, file in project.months()]
        listed = [
            vars(each) | {"rows": sizes[id], "parent": path_of(classes.path(each.parent))}
            for id, each in classes.live.items()
        ]
        columns = [name for id in months for name in project.setting(f"columns of {id}", [])]
        language = project.setting("language", "other")
        return worded({key: project.setting(key) for key in _SETTINGS}) | {
            "jobs": running,
            "files": files,
            "months": months,
            "month_columns": list(dict.fromkeys(columns)),
            "classes": [each for each in listed if each["rows"] or not each["is_level"]],
            "levels": [each for each in listed if each["is_level"] and not each["rows"]],
            "rules": list(map(dict, project.entries("rules"))),
            "models": _models(project, classes),
            "doubts": sum(
                lists.count_in(project, TO_MEND, each) for each in ("waiting", "skipped")
            ),
            "machine_labels": project.count_machine_labels(),
            "vectors_to_download": _to_download(language),
            "encoder": DEFAULT_ENCODERS[language] if CHOICES[CASCADE].installed else None,
        }


def _files(project: Project, classes: Classes) -> tuple[list[dict[str, Any]], Counter[int]]:
    """With their `counts`; and how many rows each class has."""
    sizes, files = Counter[int](), {}
    for row in project.entries("files"):
        facts = worded({key: parsed(row[key]) for key in ("notes", "reasons")})
        read = {
            key: json.loads(row[key] or "null") for key in ("preview", "reading", "twin", "months")
        }
        files[row["id"]] = dict(row) | read | facts | {"counts": dict.fromkeys(_COUNTS, 0)}
    for file, label, _, review, spot_check, predicted, count in project.tally():
        sizes.update(dict.fromkeys(classes.read(label) or (), count))
        unclassed = predicted and not classes.read(label or predicted)
        kinds = (True, label, review, spot_check, label and (review or spot_check), unclassed)
        for kind, is_of_kind in zip(_COUNTS, kinds, strict=True):
            files[file]["counts"][kind] += count * bool(is_of_kind)
    return list(files.values()), sizes


def _models(project: Project, classes: Classes) -> list[dict[str, Any]]:
    """The latest first. One `is_outdated` if the classes or the rules have changed since."""
    present, policy = {name: id for id, name in classes.labels().items()}, project.policy()
    models = []
    for id, made, then, stored in reversed(project.entries("models")):
        result = parsed(stored)
        is_outdated = json.loads(then) != present or result.pop("policy", policy) != policy
        models.append({"id": id, "made": made, "is_outdated": is_outdated, **worded(result)})
    return models


def worded(value: Any, is_prose: bool = False) -> Any:
    """The stored facts, with each message among them in every language. A note `is_warning` if it
    is something that a check found, and not only a description."""
    if isinstance(value, dict):
        return {key: worded(each, key in _PROSE) for key, each in value.items()}
    if isinstance(value, list):
        return [worded(each, is_prose) for each in value]
    if isinstance(value, Finding) and value.template != policy_notes.CATCH_COST:
        return {**for_the_page(value), "is_warning": True}
    return for_the_page(value) if isinstance(value, str if is_prose else Message) else value


def _to_download(language: str) -> str | None:
    return None if is_bundled(name := DEFAULT_VECTORS[language]) else name
