"""The trends of a project's months."""

import re
from pathlib import Path

from fenlei.api import trends
from fenlei.app.exports import label_cell, review_sheet
from fenlei.app.project import Project
from fenlei.io.write.output import write_table
from fenlei.messages import app_errors


def trends_page(project: Project, folder: Path, language: str) -> Path:
    """Each month's file is a period."""
    periods = []
    with project.unchanging():
        model, cell = project.setting("model"), label_cell(project)
        for file, name in project.rows("SELECT id, name FROM files WHERE model IS NOT NULL"):
            stem = re.sub(r"[^\w\- ]", "_", Path(name).stem)[:60]
            (own := folder / str(file)).mkdir()
            sheet = review_sheet(project, file, cell).drop("reason")
            write_table(sheet, own / stem, format="csv")
            periods.append(own / stem)
    if not periods:
        raise app_errors.NO_MONTH()
    separator = None if project.setting("multilabel") else "none"
    trends(project.model_file(model), periods, label_sep=separator).save(
        folder / "trends.html", language
    )
    return folder / "trends.html"
