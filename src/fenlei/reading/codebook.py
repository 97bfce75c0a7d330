"""Reading a codebook: a table of classes, a bare list of names, or a mapping."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from fenlei.data.class_tree import SEPARATOR, ClassTree, Node, old_names
from fenlei.data.values import as_labels, as_list, as_texts
from fenlei.io.columns.levels import level_named
from fenlei.io.formats.frames import is_frame
from fenlei.io.small_tables import is_table, small_tables
from fenlei.io.table import Table, is_unnamed
from fenlei.messages import few_labels, policy_errors
from fenlei.text.normalise import normalise

_HEADERS = {"类别": "class", "说明": "description", "上级": "parent", "原名": "formerly"}
_HEADERS |= {name: name for name in _HEADERS.values()}


class _Entry(NamedTuple):
    """A row with a `parent` has only its own name for a path, until the parent is looked up."""

    row: int | str
    node: Node
    parent: str


def read_codebook(source: Any) -> ClassTree:
    """From a path, a frame, a mapping of classes to descriptions, or a list of classes."""
    if source is None or isinstance(source, ClassTree):
        return source or ClassTree()
    if isinstance(source, Mapping):
        pairs = zip(as_labels(list(source)), as_texts(source.values()), strict=True)
        return ClassTree([Node((label,), description) for label, description in pairs])
    if not is_table(source):
        return read_codebook(dict.fromkeys(as_list(source, "codebook")))
    tables = list(small_tables(source, _HEADERS))
    entries, name = [entry for table in tables for entry in _entries(*table)], tables[0].table.name
    if not entries:
        raise few_labels.EMPTY_CODEBOOK(name=name)
    _check_old_names(entries, name)
    nodes, path = _placed(entries, name), None if is_frame(source) else source
    if all(len(node.path) == 1 for node in nodes):
        return ClassTree(nodes, None, path)
    return ClassTree((), SEPARATOR, path).with_nodes(nodes)


def _entries(table: Table, rows: list[Any], columns: dict[str, list[str]]) -> Iterator[_Entry]:
    levels = sorted(filter(level_named, columns), key=level_named)
    if "class" in columns and ("parent" in columns or len(levels) < 2):
        levels = []
    if not levels and "class" not in columns and len(columns) == 1:
        ((title, names),) = columns.items()
        if not (table.fixed_columns or is_unnamed(title)):  # The first name, taken for a header.
            rows, names = [1, *rows], [title, *names]
        columns = {"class": names}
    levels += ["class"] * ("class" in columns)
    if not levels and len(table):
        raise few_labels.NO_CLASS_COLUMN(name=table.name, columns=table.frame.columns)
    path: tuple[str, ...] = ()
    for at, row in enumerate(rows):
        cells = {name: column[at] for name, column in columns.items() if column[at]}
        if normalise("".join(cells.get(level, "") for level in levels)):
            path = _filled(path, {level: cells.pop(level, "") for level in levels}, table, row)
            description, parent, old = (cells.pop(name, "") for name in list(_HEADERS)[-3:])
            fields = {name: cell for name, cell in cells.items() if not is_unnamed(name)}
            yield _Entry(row, Node(path, description, old_names(old), (), fields), parent)
        elif cells.keys() & _HEADERS.values():
            raise few_labels.BLANK_CLASS(row=row, name=table.name)


def _filled(
    above: tuple[str, ...], cells: dict[str, str], table: Table, row: Any
) -> tuple[str, ...]:
    """A blank parent, as under a merged cell, is that of the row above, if they share its own."""
    path: tuple[str, ...] = ()
    deepest = max(at for at, name in enumerate(cells.values()) if name)
    for at, (column, name) in enumerate(list(cells.items())[: deepest + 1]):
        if not name and (above[:at] != path or len(above) <= at):
            raise policy_errors.CHILD_WITHOUT_PARENT(name=table.name, row=row, column=column)
        path = (*path, name or above[at])
    return path


def _placed(entries: list[_Entry], name: str) -> list[Node]:
    """Each row's node, with its whole path. A class may be named like its parent."""
    parents = {normalise(entry.parent) for entry in entries if entry.parent}
    inner: dict[str, _Entry] = {}
    for entry in entries:
        key = normalise(label := entry.node.path[-1])
        is_parent = key in parents and key != normalise(entry.parent)
        if is_parent and inner.setdefault(key, entry) is not entry:
            raise few_labels.REPEATED_CLASS(row=entry.row, name=name, label=label)
    nodes: dict[tuple[str, ...], Node] = {}
    for row, node, parent in entries:
        path, seen = node.path, set[str]()
        while parent:
            above = inner.get(normalise(parent), _Entry("", Node((parent,)), ""))
            if normalise(parent) in seen:
                raise policy_errors.PARENT_CYCLE(row=row, name=name, cycle=path[::-1])
            seen.add(normalise(parent))
            path, parent = above.node.path + path, above.parent
        if path in nodes:
            # A table of levels may go on to columns of finer things, a row for each.
            if len(node.path) == 1:
                raise few_labels.REPEATED_CLASS(row=row, name=name, label=path[-1])
            words = dict.fromkeys([nodes[path].description, node.description])
            node = replace(nodes[path], description=" ".join(words).strip())
        nodes[path] = replace(node, path=path)
    return list(nodes.values())


def _check_old_names(entries: list[_Entry], name: str) -> None:
    taken = {normalise(entry.node.path[-1]): entry.row for entry in entries}
    for row, node, _ in entries:
        for old in node.formerly:
            if (key := normalise(old)) != normalise(node.path[-1]) and (
                other := taken.setdefault(key, row)
            ) != row:
                raise policy_errors.NAME_TAKEN(row=row, name=name, old=old, other=other)
