"""Reading a codebook: a table of classes, a bare list of names, or a mapping."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from fenlei.data.codebook import Codebook
from fenlei.data.levels import SEPARATOR, path_of
from fenlei.data.values import as_labels, as_list, as_texts
from fenlei.io.formats.frames import is_frame
from fenlei.io.small_tables import is_table, small_tables
from fenlei.io.table import Table, is_unnamed
from fenlei.messages import few_labels, policy_errors
from fenlei.text.normalise import normalise

_HEADERS = {"类别": "class", "说明": "description", "上级": "parent", "原名": "formerly"}
_HEADERS |= {name: name for name in _HEADERS.values()}
_BETWEEN_NAMES = re.compile(r"[,;|，；、\n]+")


class _Entry(NamedTuple):
    row: int | str
    label: str
    description: str
    parent: str
    formerly: str


def read_codebook(source: Any) -> Codebook:
    """From a path, a frame, a mapping of classes to descriptions, or a list of classes."""
    if source is None or isinstance(source, Codebook):
        return source or Codebook()
    if isinstance(source, Mapping):
        return Codebook(dict(zip(as_labels(list(source)), as_texts(source.values()), strict=True)))
    if not is_table(source):
        return read_codebook(dict.fromkeys(as_list(source, "codebook")))
    tables = list(small_tables(source, _HEADERS))
    entries = [entry for table in tables for entry in _entries(*table) if any(entry[1:])]
    name = tables[0].table.name
    if not entries:
        raise few_labels.EMPTY_CODEBOOK(name=name)
    return replace(_codebook(entries, name), source=None if is_frame(source) else source)


def _codebook(entries: list[_Entry], name: str) -> Codebook:
    """A class that is another's parent is only a level, and no class itself."""
    parents = {normalise(entry.parent) for entry in entries if entry.parent}
    inner: dict[str, _Entry] = {}
    for entry in entries:
        key = normalise(entry.label)
        if not key:
            raise few_labels.BLANK_CLASS(row=entry.row, name=name)
        if key in parents and inner.setdefault(key, entry) is not entry:
            raise few_labels.REPEATED_CLASS(row=entry.row, name=name, label=entry.label)
    paths = [_path(entry, inner, name) if parents else entry.label for entry in entries]
    descriptions: dict[Any, str] = {}
    for entry, path in zip(entries, paths, strict=True):
        if path in descriptions:
            raise few_labels.REPEATED_CLASS(row=entry.row, name=name, label=entry.label)
        if normalise(entry.label) not in inner:
            descriptions[path] = entry.description
    return Codebook(descriptions, _renames(entries, paths, name), bool(parents))


def _path(entry: _Entry, inner: dict[str, _Entry], name: str) -> str:
    names, parent = [entry.label], entry.parent
    while parent:
        above = inner.get(normalise(parent), _Entry("", parent, "", "", ""))
        if above.label in names:
            cycle = [*names, above.label]
            raise policy_errors.PARENT_CYCLE(row=entry.row, name=name, cycle=cycle)
        names, parent = [*names, above.label], above.parent
    return path_of(names[::-1])


def _renames(entries: list[_Entry], paths: list[str], name: str) -> dict[str, str]:
    """A class is known by its old names, alone and under its parent's present or old name."""
    taken = {normalise(entry.label): entry.row for entry in entries}
    names: dict[str, list[str]] = {}
    for entry, path in zip(entries, paths, strict=True):
        names[path] = [normalise(entry.label)]
        for old in dict.fromkeys([entry.formerly, *_BETWEEN_NAMES.split(entry.formerly)]):
            if (key := normalise(old)) and key not in names[path]:
                if key in taken:
                    raise policy_errors.NAME_TAKEN(
                        row=entry.row, name=name, old=old.strip(), other=taken[key]
                    )
                taken[key] = entry.row
                names[path].append(key)
    renames = {old: path for path in paths for old in names[path][1:]}
    for entry, path in zip(entries, paths, strict=True):
        if entry.parent:
            parent = path.rpartition(SEPARATOR)[0]
            above = [normalise(parent), *names.get(parent, ())]
            renames |= {f"{a}{SEPARATOR}{b}": path for a in above for b in names[path]}
    return renames


def _entries(table: Table, rows: list[Any], columns: dict[str, list[str]]) -> Iterator[_Entry]:
    if "class" not in columns and len(columns) == 1:
        ((title, names),) = columns.items()
        if not (table.fixed_columns or is_unnamed(title)):  # The first name, taken for a header.
            rows, names = [1, *rows], [title, *names]
        columns = {"class": names}
    if "class" not in columns and len(table):
        raise few_labels.NO_CLASS_COLUMN(name=table.name, columns=table.frame.columns)
    blank = [""] * len(rows)
    return map(
        _Entry, rows, *(columns.get(name, blank) for name in dict.fromkeys(_HEADERS.values()))
    )
