"""A project as what `train` takes, and as the files from which the command line learns the same."""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from fenlei.app.store import Project
from fenlei.calibration.selective import Target
from fenlei.data.annotations import Annotations, Rows, Sampling, Source, resolve
from fenlei.data.class_tree import ClassTree
from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.io.headers import header
from fenlei.io.write.output import write_table
from fenlei.messages.shell import command_line
from fenlei.workflows.commands import Command

COMPARISON = "comparison.csv"
_NO_CLASS = "{}"  # An empty list would be read as no label yet.
_REVIEWED_SHARE = 0.9
_GIVEN, _PICKED = -1, 0
_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("id", "file", "reason", "review", "spot_check"), pl.Int64),
    **dict.fromkeys(("text", "group_name", "time", "label", "sampling", "predicted"), pl.String),
    "confidence": pl.Float64,
}
_MACHINE: dict[str, Any] = {"id": pl.Int64, "machine_label": pl.String, "labelled_by": pl.String}
_LABELS = ("label", "predicted", "machine_label")
_SHEET = ("text", "predicted", "confidence", "review", "reason", "corrected", "spot_check")


@dataclass(frozen=True)
class Snapshot:
    """A project at one moment. `rows` go by `batch`: those as they came, those that were picked,
    and each month. Their labels are as a sheet has them, and `meanings` has each one's classes.
    `options` are those of `train`, and `classes` has each class's id by its name there."""

    rows: pl.DataFrame
    meanings: dict[str, Any]
    several: bool
    options: dict[str, Any]
    classes: dict[str, int]
    changes: int
    target: Target | None
    categories: list[str]

    @classmethod
    def of(cls, project: Project, file: int | None = None) -> "Snapshot":
        with project.unchanging():
            rows = pl.DataFrame(project.rows(_COLUMNS, file), _COLUMNS, orient="row")
            machine = pl.DataFrame(project.machine_labels(), _MACHINE, orient="row")
            rows = rows.join(machine, "id", "left", maintain_order="left")
            classes, rules = project.classes(), project.entries("rules")
            keys = ("multilabel", "vectors", "changes", "target")
            several, vectors, changes, target = map(project.setting, keys)
            categories = project.setting("categories", [])
        labels, cells, meanings = classes.labels(), {}, dict[str, Any]()
        for stored in pl.concat(rows[name] for name in _LABELS).drop_nulls().unique():
            if (names := [labels[id] for id in classes.read(stored) or ()]) or several:
                listed = json.dumps(names, ensure_ascii=False) if names else _NO_CLASS
                cells[stored] = listed if several else names[0]
                meanings[cells[stored]] = names if several else names[0]
        named = pl.col(_LABELS).replace_strict(cells, default=None, return_dtype=pl.String)
        options = {
            "codebook": classes.tree(),
            "rules": [
                {"contains": a, "unless": b, "class": labels.get(id)} for _, a, b, id in rules
            ]
            or None,
            "catch": {labels[id]: each.catch for id, each in classes.live.items() if each.catch},
            "settings": {"vectors": vectors} if vectors else {},
        }
        rows, ids = _in_batches(rows.with_columns(named)), {name: id for id, name in labels.items()}
        target = target and Target.restore(target)
        return cls(rows, meanings, bool(several), options, ids, changes or 0, target, categories)

    @cached_property
    def labelled(self) -> list[int]:
        return self.rows.drop_nulls("label")["id"].to_list()

    def names(self, cell: str) -> list[str]:
        return self.meanings[cell] if self.several else [self.meanings[cell]]

    def dataset(self) -> Dataset:
        """Its `rows` are the rows' ids."""
        rows = self.rows.select(
            "text",
            "group",
            "flagged",
            place="id",
            time=pl.col("date").str.to_datetime(time_unit="us")
            if self.rows["date"].count()
            else None,
            batch=pl.col("batch").rank("dense") - 1,
        )
        source = pl.when(batch=_GIVEN).then(pl.lit(Source.FILE)).otherwise(pl.lit(Source.PERSON))
        labels = self.rows.with_row_index("row").with_columns(source=source, by=pl.lit(""))
        batches = [_name(batch) for batch in self.rows["batch"].unique(maintain_order=True)]
        machine = labels.with_columns(
            label="machine_label",
            by="labelled_by",
            source=pl.lit(Source.MACHINE),
            sampling=pl.lit(Sampling.AS_FOUND),
        )
        annotations = Annotations.joined(each.drop_nulls("label") for each in (labels, machine))
        resolved = resolve(Rows.of(rows, batches), annotations)
        data = resolved.dataset(self.meanings, self.rows["group"].count() > 0)
        data.sources, data.text_columns, data.label_columns = batches, ["text"], ["label"]
        data.time_column = "date" if data.times else None
        data.categories = self.categories
        return data

    def review_sheet(self) -> pl.DataFrame:
        """A month's rows, as `predict` writes them and a person corrects them."""
        return self.rows.rename({"label": "corrected"}).select(_SHEET)


def _in_batches(rows: pl.DataFrame) -> pl.DataFrame:
    """A month's review goes by urgency, so until it is about done, its rows are no fair sample."""
    review, spot_check, sampling = map(pl.col, ("review", "spot_check", "sampling"))
    is_given = sampling.fill_null(Sampling.AS_FOUND) == Sampling.AS_FOUND
    checked = (review & pl.col("label").is_not_null()).sum()
    is_done = (checked >= _REVIEWED_SHARE * review.sum()).over("file")
    rows = rows.with_columns(review.cast(pl.Boolean), spot_check.cast(pl.Boolean))
    return rows.rename({"group_name": "group"}).with_columns(
        batch=pl.when(review.is_not_null()).then("file").when(is_given).then(_GIVEN).otherwise(_PICKED),
        flagged=pl.when(is_done).then(review),
        date=pl.when(review.is_null() & is_given).then("time"),
        sampling=pl.when(review.is_null()).then(sampling)
        .when(~is_done).then(pl.lit(Sampling.CHOSEN))
        .when(review).then(pl.lit(Sampling.FLAGGED))
        .when(spot_check).then(pl.lit(Sampling.SPOT_CHECK))
        .otherwise(pl.lit(Sampling.AS_FOUND)),
    ).sort("batch", "id")  # fmt: skip


def _name(batch: int) -> str:
    return {_GIVEN: "rows.csv", _PICKED: "picked.csv"}.get(batch, f"month-{batch}.csv")


def export_archive(project: Project, folder: Path, language: str) -> Path:
    snapshot, data = Snapshot.of(project), []
    (files := folder / "labels").mkdir()
    group = header("group", language) if snapshot.rows["group"].count() else None
    for (batch,), rows in snapshot.rows.group_by("batch", maintain_order=True):
        data.append(_name(batch))
        sheet = _sheet(rows, batch).drop([] if group else "group")
        if rows["machine_label"].count():
            by = pl.when(pl.col("machine_label").is_not_null()).then("labelled_by")
            sheet = sheet.hstack(rows.select("machine_label", by))
        write_table(sheet, files / data[-1], language=language)
    options = snapshot.options
    given = {"codebook": "classes.xlsx", "rules": "rules.xlsx", "catch": options["catch"]}
    given |= {
        "set": options["settings"],
        "target-accuracy": snapshot.target and snapshot.target.accuracy,
    }
    rules = pl.DataFrame(options["rules"], infer_schema_length=None)
    for name, frame in (("codebook", codebook_table(options["codebook"])), ("rules", rules)):
        if frame.is_empty():
            del given[name]
        else:
            write_table(frame, files / given[name])
    reading = ReadOptions(group=group, label_sep=None if snapshot.several else "none")
    words = Command("train", data, given, reading).words()
    (files / "command.txt").write_text(command_line([*words, "-o", "model.fenlei"]) + "\n", "utf-8")
    _add_comparison(project, files)
    return Path(shutil.make_archive(str(files), "zip", files))


def _add_comparison(project: Project, folder: Path) -> None:
    """The rows on which the latest model was compared with the one before, and that one."""
    for id, _, _, result in project.entries("models")[-1:]:
        if (sheet := project.model_file(id).with_name(COMPARISON)).is_file():
            against = json.loads(result)["against"]
            shutil.copyfile(sheet, folder / COMPARISON)
            shutil.copyfile(project.model_file(against["model"]), folder / "old.fenlei")
            if against["names_are_same"]:
                options = {"against-column": "new"}
                reading = ReadOptions(text="text", label="label", weight="weight", group="group")
                line = Command("evaluate", ["old.fenlei", COMPARISON], options, reading).line()
                (folder / "comparison.txt").write_text(line + "\n", "utf-8")


def _sheet(rows: pl.DataFrame, batch: int) -> pl.DataFrame:
    if batch == _GIVEN:
        return rows.select(
            "text", "group", *(name for name in ("label", "date") if rows[name].count())
        )
    rows = rows.rename({"label": "corrected"})
    if rows["flagged"].count():
        return rows.select("text", "group", *(name for name in _SHEET[1:] if name != "reason"))
    nothing, is_random = pl.lit(None, pl.String), pl.col("sampling") == Sampling.RANDOM
    return rows.select(
        "text", "group", nothing.alias("suggested"), "corrected", spot_check=is_random
    )


def codebook_table(tree: ClassTree) -> pl.DataFrame:
    """Levels get a column each, since a parent's name alone may not say which class it is."""
    depth = max((len(node.path) for node in tree.nodes), default=1)
    levels = [f"level {at}" for at in range(1, depth + 1)] if depth > 1 else ["class"]
    blank = dict.fromkeys([*levels, "description", *["parent"] * (depth == 1)], "")
    others = {column: "" for node in tree.nodes for column in node.fields}
    return pl.DataFrame(
        blank
        | dict(zip(levels, node.path, strict=False))
        | {"description": node.description, "formerly": "|".join(node.formerly)}
        | others
        | dict(node.fields)
        for node in tree.nodes
    )
