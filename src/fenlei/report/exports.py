"""The charts as SVG and the tables as CSV, for a paper."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from fenlei.io.table import cell_text
from fenlei.io.write.output import write_table
from fenlei.messages import write_errors
from fenlei.report.drawing import Chart
from fenlei.report.mistakes import each_row_once, mistaken
from fenlei.report.outputs import is_export
from fenlei.runtime.files import replacing
from fenlei.text.identifiers import masked
from fenlei.workflows.commands import without_folders
from fenlei.workflows.results import Result, Trial


def export(result: Result, charts: Iterable[Chart], folder: Path, quote: bool) -> None:
    """The charts and tables of an earlier run go, so that none can be taken for this one's."""
    try:
        folder.mkdir(exist_ok=True)
        for older in filter(is_export, list(folder.iterdir())):
            older.unlink()
    except OSError as error:
        raise write_errors.CANNOT_MAKE_FOLDER(folder=folder, cause=error) from error
    for chart in charts:
        with replacing(folder / f"{chart.name}.svg") as temporary:
            temporary.write_text(chart.svg, encoding="utf-8")
    per_class = each_row_once(result.evaluation).per_class
    tables = {
        "ranking.csv": [_ranking_row(trial, result) for trial in result.trials],
        "per-class.csv": [asdict(each) | {"label": str(each.label)} for each in per_class],
    }
    if mistakes := result.scores and _mistake_rows(result, quote):
        tables["mistakes.csv"] = mistakes
    for name, rows in tables.items() if result.scores else ():
        frame = pl.DataFrame(rows, infer_schema_length=None)
        write_table(frame.with_columns(pl.col(pl.Float64).round(4)), folder / name)


def _mistake_rows(result: Result, quote: bool) -> list[dict[str, Any]]:
    once = each_row_once(result.evaluation)
    wrong, data = once.outcomes.take(mistaken(once)), once.data
    columns = wrong.positions.tolist(), wrong.truth.labels(), wrong.best, wrong.confidence.tolist()
    return [
        {
            "row": without_folders(data.rows[at], result.sources),
            "label": cell_text(label),
            "predicted": str(once.classes[best]),
            "confidence": confidence,
        }
        | ({"text": masked(data.texts[at])} if quote else {})
        for at, label, best, confidence in zip(*columns, strict=True)
    ]


def _ranking_row(trial: Trial, result: Result) -> dict[str, Any]:
    row: dict[str, Any] = {"trial": trial.label, "model": trial.model}
    row |= {key: trial.varied.get(key) for key in result.varied}
    for measure in result.evaluation.scores:
        low, high = trial.intervals.get(measure, (None, None))
        row |= {measure: trial.scores.get(measure), f"{measure}_low": low, f"{measure}_high": high}
    if result.kind != "compare":
        return row
    return row | {
        "tied_with_best": trial.tied,
        "train_seconds": trial.train_seconds,
        "texts_per_second": trial.texts_per_second and round(trial.texts_per_second),
        "file_bytes": trial.file_bytes,
        "failed": trial.error is not None,
    }
