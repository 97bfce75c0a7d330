"""Exports in which a row is a verdict on one label, and not a text with all its labels."""

import json
from collections.abc import Sequence

import polars as pl

from fenlei.io.cells import filled_text
from fenlei.io.columns.label_lists import is_stray
from fenlei.io.columns.names import called, is_annotator, is_id
from fenlei.io.table import Table
from fenlei.messages import read_notes

_ANSWERS = ["accept", "reject", "ignore"]


def accepted(table: Table, labels: Sequence[str], cells: pl.Series) -> pl.Series:
    """In Prodigy's exports, a label holds only where the `answer` accepts it."""
    for name in called([n for n in table.frame.columns if n not in labels], frozenset({"answer"})):
        answers = filled_text(table.frame[name]).str.normalize("NFKC").str.to_lowercase()
        answers = answers.str.strip_chars(" .")
        if answers.is_in(_ANSWERS).sum() * 2 > answers.count():
            table.no_label_reason = read_notes.NOT_ACCEPTED()
            return cells.set(answers.ne_missing("accept"), None)
    return cells


def with_labels_gathered(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each ID, if a text is repeated under its ID once for each of its labels.

    Where several people labelled each text, its rows are opinions, and stay as they are.
    """
    columns = table.frame.columns
    if table.fixed_columns or any(map(is_annotator, columns)):
        return rows
    for name in filter(is_id, columns):
        ids = table.frame[name].alias("id")
        if name in table.structured or is_stray(len(ids) - ids.hash().n_unique(), len(ids)):
            continue
        own = rows.with_columns(filled_text(ids), at=pl.int_range(pl.len())).drop_nulls(
            ["id", "text", "label"]
        )
        own = own.filter(pl.col("label").str.strip_chars() != "")
        texts = own.group_by("id", "text").agg(pl.col("label").unique(maintain_order=True), "at")
        several = texts.filter(pl.col("label").list.len() > 1)
        copies = len(own) - int(texts["label"].list.len().sum())
        is_key = is_stray(len(texts) - texts["id"].n_unique(), len(texts))
        is_plain = is_key and copies < len(several) and not own["label"].str.contains(r"\A\[").any()
        if is_plain and not is_stray(len(several), len(texts)):
            note = read_notes.LABELS_GATHERED(name=table.name, column=name, texts=len(several))
            table.notes.append(note)
            lists = [json.dumps(each, ensure_ascii=False) for each in several["label"].to_list()]
            cells = rows["label"].clone().scatter(several["at"].list.first(), lists)
            later = several["at"].list.slice(1).explode().implode()
            return rows.with_columns(cells).filter(~pl.int_range(pl.len()).is_in(later))
    return rows
