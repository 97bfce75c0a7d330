"""Suggesting classes from a project's texts, and finding the matters that recur in them."""

from datetime import datetime
from pathlib import Path

from fenlei.app.store import Project
from fenlei.data.dataset import Dataset
from fenlei.labelling.llm_client import LanguageModel
from fenlei.workflows.discover import discover_in
from fenlei.workflows.tables import excerpt

_MOST_TEXTS, _MOST_MATTERS, _SHOWN_CHARACTERS = 100_000, 10, 120


def discover(project: Project, scratch: Path, count: int | None, llm: LanguageModel | None) -> None:
    """What is found waits in the project until a person has kept some of it, or none."""
    rows = project.rows(["text", "group_name", "time"])[-_MOST_TEXTS:]
    data = Dataset(
        [text for text, _, _ in rows],
        None,
        groups=[group for _, group, _ in rows],
        times=[datetime.fromisoformat(day) if day and day[8:] else None for *_, day in rows],
    )
    found = discover_in(data, count, {"vectors": project.setting("vectors") or "off"}, llm)
    descriptions = found.codebook()
    topics = [
        {"name": each.name, "size": each.size, "description": descriptions[each.name]}
        | {"typical": [excerpt(text, _SHOWN_CHARACTERS) for text in each.typical]}
        for each in found.topics
    ]
    recurring = [
        {key: getattr(each, key) for key in ("name", "size", "people", "first", "last")}
        | {"typical": [excerpt(each.typical[0], _SHOWN_CHARACTERS)]}
        for each in found.recurring[:_MOST_MATTERS]
    ]
    project.set("discovery", {"topics": topics, "recurring": recurring, "notes": found.notes})
