"""Having a language model label a project's rows. Its labels teach, and are never the truth."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fenlei.app.classes import stored_label
from fenlei.app.exports import Snapshot
from fenlei.app.store import Project
from fenlei.labelling.llm_client import LanguageModel
from fenlei.text.normalise import normalise
from fenlei.workflows.label import label_rows


def ask(project: Project, scratch: Path, llm: LanguageModel, rows: int) -> dict[str, Any]:
    """About `rows` texts that it has not labelled yet. Each label is stored as it arrives."""
    snapshot, copies = Snapshot.of(project), defaultdict(list)
    is_new = pl.col("label").is_not_null() | pl.col("labelled_by").ne_missing(llm.name)
    snapshot = replace(snapshot, rows=snapshot.rows.filter(is_new))
    for id, text in snapshot.rows.select("id", "text").iter_rows():
        copies[normalise(text)].append(id)

    def keep(text: str, label: Any) -> None:
        if label is not None:
            stored = stored_label(label, snapshot.classes)
            project.keep_machine_label(copies[normalise(text)], llm.name, stored)

    data, codebook = snapshot.dataset(), snapshot.options["codebook"]
    found = label_rows(data, codebook, llm, project.folder, rows, snapshot.several, on_label=keep)
    return {"said": found.usage.sentence(), "notes": found.notes}
