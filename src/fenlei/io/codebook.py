"""Reading a codebook: a table of classes, a bare list of names, or a mapping."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from fenlei.data.codebook import Codebook
from fenlei.data.options import ReadOptions
from fenlei.data.values import as_labels, as_list, as_texts
from fenlei.io.formats.detect import ReadHints
from fenlei.io.formats.frames import is_frame
from fenlei.io.inputs import source_list, tables_of
from fenlei.io.table import Table, as_text, is_unnamed
from fenlei.messages import few_labels

_HEADERS = {"class": "class", "类别": "class", "description": "description", "说明": "description"}

Entry = tuple[int | str, Any, str]
"""A row's number, its class and its description."""


def read_codebook(source: Any) -> Codebook:
    """From a path, a frame, a mapping of classes to descriptions, or a list of classes."""
    if source is None or isinstance(source, Codebook):
        return source or Codebook()
    if isinstance(source, Mapping):
        return Codebook(dict(zip(as_labels(list(source)), as_texts(source.values()), strict=True)))
    if not (isinstance(source, str | os.PathLike) or is_frame(source)):
        return read_codebook(dict.fromkeys(as_list(source, "codebook")))
    hints = ReadHints(ReadOptions(), trained_columns=list(_HEADERS))
    descriptions: dict[Any, str] = {}
    for table in tables_of(source_list(source)[0], hints):
        for row, label, description in _entries(table):
            if description and not label:
                raise few_labels.BLANK_CLASS(row=row, name=table.name)
            if label in descriptions:
                raise few_labels.REPEATED_CLASS(row=row, name=table.name, label=label)
            if label:
                descriptions[label] = description
    if not descriptions:
        raise few_labels.EMPTY_CODEBOOK(name=table.name)
    return Codebook(descriptions)


def _entries(table: Table) -> Iterator[Entry]:
    rows = table.rows.to_list()
    columns = {
        _HEADERS.get(name.casefold(), name): [
            (cell or "").strip() for cell in as_text(table.frame[name])
        ]
        for name in table.frame.columns
    }
    if "class" not in columns and len(columns) == 1:
        ((title, names),) = columns.items()
        if not (table.fixed_columns or is_unnamed(title)):  # The first name, taken for a header.
            rows, names = [1, *rows], [title, *names]
        if names and _HEADERS.get(names[0].casefold()) == "class":
            rows, names = rows[1:], names[1:]
        columns = {"class": names}
    if "class" not in columns and len(table):
        raise few_labels.NO_CLASS_COLUMN(name=table.name, columns=table.frame.columns)
    blank = [""] * len(rows)
    return zip(rows, columns.get("class", blank), columns.get("description", blank), strict=True)
