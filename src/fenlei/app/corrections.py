"""Taking what a person typed in a month's workbook."""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl

from fenlei.app import history
from fenlei.app.classes import Classes
from fenlei.app.months import (
    ANSWER_CELLS,
    paired,
)
from fenlei.app.store import Project, normalised
from fenlei.io.columns.labels import TYPED_SIGNS, listed_cells, parts_of
from fenlei.messages import abridged, app_notes


def take_corrections(project: Project, file: int, cells: pl.DataFrame) -> dict[str, Any]:
    """From a month's workbook that comes back. A person may type in `corrected`, or over the final
    class. A cell that only repeats an answer which was changed here since is left out."""
    with project.changing():
        classes, several = project.classes(), project.setting("multilabel")
        stored = project.rows(["normalised", "id", "label"], file)
        rows = paired(normalised(cells["text"].to_list()), ((key, own) for key, *own in stored))
        former = {
            (row, label and _key(classes, label))
            for row, label in history.former_labels(project, file)
        }
        meanings = meanings_of(classes, pl.concat(cells[name] for name in ANSWER_CELLS), several)
        labels, unknown, outdated = {}, [], 0
        for row, (predicted, corrected, final) in zip(
            rows, cells.select(ANSWER_CELLS).iter_rows(), strict=True
        ):
            if row is None:
                continue
            id, present = row[0], row[1] and _key(classes, row[1])
            # Where it was not typed over, the final class repeats the prediction or an answer.
            is_typed = (meanings.get(final) or final) != (meanings.get(predicted) or predicted)
            typed = [cell for cell in (corrected, final if is_typed else None) if cell]
            unknown += [cell for cell in typed if meanings[cell] is None]
            others = [own for own in map(meanings.get, typed) if own not in (None, present)]
            if new := [own for own in others if (id, own) not in former]:
                labels[id] = new[0]
            outdated += bool(others and not new and present != meanings.get(corrected))
        name = project.entry("files", file)["name"]
        said = app_notes.CORRECTED(count=len(labels), name=name)
        action = history.give(project, labels, "corrections", said).id if labels else None
    notes = (
        (unknown, app_notes.NO_SUCH_CLASSES(names=abridged(list(dict.fromkeys(unknown))))),
        (outdated, app_notes.OUTDATED(count=outdated)),
        (None in rows, app_notes.NOT_IN_MONTH(count=rows.count(None), name=name)),
    )
    said = said if labels else app_notes.NOT_CORRECTED(name=name)
    return {"action": action, "said": said, "notes": [note for has, note in notes if has]}


def _key(classes: Classes, stored: str) -> str:
    return json.dumps(sorted(classes.read(stored) or ()))


def meanings_of(classes: Classes, cells: pl.Series, several: bool) -> dict[str, str | None]:
    """Each cell as a stored label, by present or old names; or None, if it names no class."""
    tree, ids = classes.tree(), {name: id for id, name in classes.labels().items()}
    written = cells.drop_nulls().unique().to_list()
    lists = listed_cells(written) if several else {}

    def names_in(cell: str) -> Sequence[str]:
        if not several or tree.find(cell):
            return [cell]
        return lists[cell].labels if cell in lists else parts_of(cell, TYPED_SIGNS)

    found = {cell: {ids.get(tree.present(name), 0) for name in names_in(cell)} for cell in written}
    return {cell: None if 0 in own else json.dumps(sorted(own)) for cell, own in found.items()}
