"""A project as the files that the command line takes. The app learns from these very files."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from fenlei.app.classes import Classes
from fenlei.app.project import Project
from fenlei.calibration.selective import Target
from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.io.headers import header
from fenlei.io.write.output import write_table
from fenlei.messages.shell import command_line
from fenlei.reading.codebook import read_codebook
from fenlei.reading.read import read_partly_labelled
from fenlei.text.normalise import normalise
from fenlei.workflows.commands import Command

_NO_CLASS = "{}"  # An empty list would be read as no label yet.
_REVIEWED_SHARE = 0.9
Cell = Callable[[str | None], str | None]


@dataclass(frozen=True)
class Exported:
    """`options` are those of `train`. `classes` has each class's id by its name there."""

    data: list[Path]
    reading: ReadOptions
    options: dict[str, Any]
    classes: dict[str, int]
    labelled: list[int]
    changes: int
    target: Target | None

    def read(self) -> Dataset:
        return read_partly_labelled(
            self.data, self.reading, read_codebook(self.options["codebook"]).names
        )

    def command(self) -> str:
        given = {name: getattr(value, "name", value) for name, value in self.options.items()}
        given["set"] = given.pop("settings")
        given["target-accuracy"] = self.target and self.target.accuracy
        words = Command("train", [each.name for each in self.data], given, self.reading).words()
        return command_line([*words, "-o", "model.fenlei"])


def export(project: Project, folder: Path, language: str = "en") -> Exported:
    with project.unchanging():
        classes, cell = Classes.of(project), label_cell(project)
        tables = {"rows": _given(project, cell), "picked": _picked(project, cell)}
        for (file,) in project.rows("SELECT id FROM files WHERE is_month AND reading IS NOT NULL"):
            tables[f"month-{file}"] = _month(project, file, cell)
        paths = classes.paths()
        rules = [
            {"contains": contains, "unless": unless, "class": paths.get(id)}
            for _, contains, unless, id in project.rows("SELECT * FROM rules ORDER BY id")
        ]
        labelled = [id for (id,) in project.rows("SELECT id FROM rows WHERE label IS NOT NULL")]
        vectors, changes = project.setting("vectors"), project.setting("changes", 0)
        target = project.setting("target")
        separator = None if project.setting("multilabel") else "none"
        has_groups = project.value("SELECT 1 FROM rows WHERE group_name IS NOT NULL LIMIT 1")
    if not has_groups:
        tables = {name: frame.drop("group") for name, frame in tables.items()}

    def written(name: str, frame: pl.DataFrame, language: str = "en") -> Path | None:
        if frame.is_empty():
            return None
        write_table(frame, folder / name, language=language)
        return folder / name

    options = {
        "codebook": written("classes.xlsx", _codebook(classes)),
        "rules": written("rules.xlsx", pl.DataFrame(rules, infer_schema_length=None)),
        "catch": {paths[id]: each["catch"] for id, each in classes.live.items() if each["catch"]},
        "settings": {"vectors": vectors} if vectors else {},
    }
    data = list(
        filter(None, (written(f"{name}.csv", frame, language) for name, frame in tables.items()))
    )
    ids = {path: id for id, path in paths.items()}
    reading = ReadOptions(group=has_groups and header("group", language), label_sep=separator)
    return Exported(
        data, reading, options, ids, labelled, changes, target and Target.restore(target)
    )


def export_archive(project: Project, folder: Path, language: str) -> Path:
    (files := folder / "labels").mkdir()
    (files / "command.txt").write_text(export(project, files, language).command() + "\n", "utf-8")
    return Path(shutil.make_archive(str(files), "zip", files))


def label_cell(project: Project) -> Cell:
    """From a stored label to what a sheet holds."""
    classes, several = Classes.of(project), project.setting("multilabel")
    paths = classes.paths()

    @cache
    def cell(stored: str | None) -> str | None:
        if (ids := classes.read(stored)) is None:
            return None
        names = [paths[id] for id in ids]
        if several:
            return json.dumps(names, ensure_ascii=False) if names else _NO_CLASS
        return names[0] if names else None

    return cell


def review_sheet(project: Project, file: int, cell: Cell) -> pl.DataFrame:
    """A month's rows, as `predict` writes them and a person corrects them."""
    rows = project.rows(
        "SELECT text, predicted, confidence, review, reason, label, spot_check FROM rows "
        "WHERE file = ? ORDER BY id",
        file,
    )
    kinds = {
        "text": pl.String,
        "predicted": pl.String,
        "confidence": pl.Float64,
        "review": pl.Boolean,
    }
    kinds |= {"reason": pl.Int64, "corrected": pl.String, "spot_check": pl.Boolean}
    cells = [
        (t, cell(p), c, bool(r), why, cell(label), bool(s)) for t, p, c, r, why, label, s in rows
    ]
    return pl.DataFrame(cells, kinds, orient="row")


def _given(project: Project, cell: Cell) -> pl.DataFrame:
    """The rows that came with their labels, and those that still have none."""
    query = (
        "SELECT text, group_name, label, time FROM rows "
        "WHERE review IS NULL AND (origin IS NULL OR origin = 'file') ORDER BY id"
    )
    cells = [(text, group, cell(label), time) for text, group, label, time in project.rows(query)]
    kinds = dict.fromkeys(("text", "group", "label", "date"), pl.String)
    frame = pl.DataFrame(cells, kinds, orient="row")
    return frame.drop(name for name in ("label", "date") if not frame[name].count())


def _picked(project: Project, cell: Cell) -> pl.DataFrame:
    query = (
        "SELECT text, group_name, label, origin = 'random' FROM rows "
        "WHERE review IS NULL AND origin != 'file' ORDER BY id"
    )
    rows = [(text, group, cell(label), bool(s)) for text, group, label, s in project.rows(query)]
    kinds = {
        "text": pl.String,
        "group": pl.String,
        "corrected": pl.String,
        "spot_check": pl.Boolean,
    }
    return _as_picked(pl.DataFrame(rows, kinds, orient="row"))


def _month(project: Project, file: int, cell: Cell) -> pl.DataFrame:
    """Review goes by urgency, so until it is about done, the checked rows are no fair sample."""
    sheet = review_sheet(project, file, cell).drop("reason")
    groups = project.rows("SELECT group_name FROM rows WHERE file = ? ORDER BY id", file)
    sheet.insert_column(1, pl.Series("group", [name for (name,) in groups], pl.String))
    flagged = sheet.filter("review")
    if flagged["corrected"].count() >= _REVIEWED_SHARE * len(flagged):
        return sheet
    return _as_picked(sheet.with_columns(spot_check=False))


def _as_picked(rows: pl.DataFrame) -> pl.DataFrame:
    nothing = pl.lit(None, pl.String).alias("suggested")
    return rows.select("text", "group", nothing, "corrected", "spot_check")


def _codebook(classes: Classes) -> pl.DataFrame:
    paths = classes.paths()
    taken = {
        normalise(each[field]) for each in classes.live.values() for field in ("name", "parent")
    }
    taken |= set(map(normalise, paths.values()))
    rows = []
    for each in classes.live.values():
        old = [name for name in json.loads(each["formerly"]) if normalise(name) not in taken]
        taken |= set(map(normalise, old))
        rows.append((each["name"], each["description"], each["parent"], "|".join(old)))
    return pl.DataFrame(rows, ["class", "description", "parent", "formerly"], orient="row")
