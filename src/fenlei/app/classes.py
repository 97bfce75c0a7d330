"""A project's classes, and the changes that a person can make to them. The store keeps them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from fenlei.data.class_tree import SEPARATOR, ClassTree, Node, old_names, path_of
from fenlei.io import limits
from fenlei.io.columns.levels import level_named
from fenlei.io.table import column_names
from fenlei.messages import app_errors
from fenlei.reading.codebook import read_codebook
from fenlei.text.normalise import normalise

_PASTED = {
    **dict.fromkeys(("class", "name", "类别", "名称", "类别名称"), "class"),
    **dict.fromkeys(("description", "说明", "描述"), "description"),
    **dict.fromkeys(("parent", "上级", "上级类别"), "parent"),
}


@dataclass
class Class:
    id: int
    name: str
    parent: int | None = None
    is_level: bool = False
    description: str = ""
    catch: float | None = None
    formerly: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    became: int | None = None


class Classes:
    """`all` has them by id, and `live` those that are neither merged nor deleted. The `project`
    goes into each identity, since a model may be compared with another project's."""

    def __init__(self, classes: Iterable[Class] = (), project: str = "") -> None:
        self.all, self.project = {each.id: each for each in classes}, project
        self.refresh()

    def refresh(self) -> None:
        """After the classes in `all` have been changed directly."""
        self.live = {id: each for id, each in self.all.items() if each.became is None}
        self._by_key: dict[str, int] = {}

    def is_whole(self) -> bool:
        """Whether every class is reached from the top, and every merged one has a place."""
        reached: set[int | None] = {None}
        while below := {id for id, each in self.live.items() if each.parent in reached} - reached:
            reached |= below
        merged = {each.became for each in self.all.values() if each.became}
        return reached >= self.live.keys() >= merged

    def present(self, ids: Iterable[int]) -> list[int]:
        now = (self.all[id].became or id for id in ids if id in self.all)
        return [id for id in dict.fromkeys(now) if id in self.live]

    def read(self, stored: str | None) -> list[int] | None:
        return None if stored is None else self.present(json.loads(stored))

    def path(self, id: int | None) -> tuple[str, ...]:
        return () if id is None else (*self.path(self.all[id].parent), self.all[id].name)

    def shown(self, id: int) -> str:
        """As the page calls it."""
        return " / ".join(self.path(self._live(id).id))

    def parents(self) -> set[int]:
        return {each.parent for each in self.live.values() if each.parent}

    def labels(self) -> dict[int, str]:
        """Each class as a model calls it."""
        has_levels = self.parents()
        return {id: path_of(self.path(id)) if has_levels else c.name for id, c in self.live.items()}

    def tree(self) -> ClassTree:
        """An old name is left out if it, or a part of it, would now mean another class."""
        taken = {normalise(label): id for id, label in self.labels().items()}
        taken |= {normalise(each.name): id for id, each in self.live.items()}
        ids, nodes = {id: [f"{self.project}/{id}"] for id in self.live}, []
        for id, each in self.all.items():
            ids.get(each.became or 0, []).append(f"{self.project}/{id}")
        for id, each in self.live.items():
            kept: list[str] = []
            for old in each.formerly:
                keys = list(map(normalise, old_names("|".join([*kept, old]))))
                if normalise(old) not in taken and all(taken.get(key, id) == id for key in keys):
                    kept.append(old)
                    taken |= dict.fromkeys(keys, id)
            nodes.append(
                Node(self.path(id), each.description, tuple(kept), tuple(ids[id]), each.fields)
            )
        return ClassTree((), SEPARATOR if self.parents() else None).with_nodes(nodes)

    def add(self, path: Sequence[str], description: str = "", is_level: bool = False) -> int:
        """The id of the class at this path, which is new unless there is one."""
        self._by_key = self._by_key or {_key(self.path(id)): id for id in self.live}
        if (id := self._by_key.get(_key(path))) is None:
            parent = self.add(path[:-1], is_level=True) if path[1:] else None
            id = self._new(Class(0, _checked(path[-1]), parent, is_level=True))
            self._by_key[_key(path)] = id
        if self.live[id].is_level and not is_level:
            self.live[id].is_level, self.live[id].description = False, description.strip()
        return id

    def add_lines(self, lines: Sequence[str]) -> list[int]:
        """Typed names, or cells pasted from a sheet. With no header, those are a name, a
        description and a parent; or levels, if the first column repeats or has blanks."""
        rows = [[cell.strip() for cell in line.split("\t")] for line in lines if line.strip()]
        width = max(map(len, rows), default=0)
        rows = [row + [""] * (max(width, 3) - len(row)) for row in rows]
        if len(rows) < 2 or (width < 2 and not _is_header(rows[0][0])):
            headers = []
        elif any(map(level_named, rows[0])) or _is_header(rows[0][0]):
            headers = column_names(_PASTED.get(normalise(cell), cell) for cell in rows.pop(0))
        else:
            tops = [row[0] for row in rows if row[1] or not row[0]]
            is_tree = "" in tops or len(set(tops)) < len(tops)
            headers = [f"level {at + 1}" for at in range(len(rows[0]))] * is_tree
        if not headers:
            return [
                self.add([*self.parent_path(up, name), name], words) for name, words, up, *_ in rows
            ]
        tree = read_codebook(pl.DataFrame(rows, headers, orient="row"))
        leaves = set(tree.leaves)
        ids = []
        for node in tree.nodes:
            if node in leaves or node.description or node.fields:
                ids.append(self.add(node.path, node.description))
                self.live[ids[-1]].fields |= node.fields
        return ids

    def cells_of(self, labels: Iterable[Sequence[str]], comma: str) -> dict[str, list[str | None]]:
        """Each of the classes' other columns, with a cell for each list of class names."""
        names, labels = list(self.labels().values()), list(labels)
        found = {}
        for column, cells in self.tree().fields_of(names).items():
            cell_of = dict(zip(names, cells, strict=True)).get
            found[column] = [
                comma.join(dict.fromkeys(filter(None, map(cell_of, own)))) or None for own in labels
            ]
        return found

    def parent_path(self, typed: str, child: str = "") -> tuple[str, ...]:
        """A parent is given by its path, or by its name if no other class has that."""
        key = normalise(typed) if normalise(typed) != normalise(child) else ""
        named = [id for id, each in self.live.items() if key and normalise(each.name) == key]
        return self.path(named[0]) if len(named) == 1 else _split(typed)

    def edit(self, id: int, changes: Mapping[str, Any]) -> None:
        """Only the fields that are given change, so that two tabs undo nothing of each other's."""
        own, was, changes = self._live(id), self.labels().get(id, ""), dict(changes)
        if "fields" in changes:
            cells = (own.fields | changes["fields"]).items()
            changes["fields"] = {column: cell.strip() for column, cell in cells if cell.strip()}
        if "parent" in changes:
            changes["parent"] = self._parent_for(id, self.parent_path(changes["parent"], own.name))
        vars(own).update(changes, formerly=list(dict.fromkeys([*own.formerly, was])))
        own.name, self._by_key = _checked(own.name), {}
        for other in list(self.live.values()):
            if (
                other.is_level
                and other is not own
                and _key(self.path(other.id)) == _key(self.path(id))
            ):
                self._adopt(other.id, id)
                self._retire(other.id, id)

    def place(self, parents: Mapping[int, str]) -> None:
        """Put classes of a flat list under parents that are given by their paths."""
        self._by_key = {"": 0} | {
            _key([c.name]): id for id, c in self.live.items() if id not in parents
        }
        for id, typed in sorted(parents.items(), key=lambda each: len(_split(each[1]))):
            path = _split(typed)
            self.live[id].parent = self.add(path, is_level=True) if path else None
            self._by_key[_key(self.path(id))] = id

    def _parent_for(self, id: int, path: Sequence[str]) -> int | None:
        """A path that leads through the class itself, or below it, makes new levels."""
        outside = (each for each in self.live if not self._is_within(each, id))
        self._by_key = {"": 0} | {_key(self.path(each)): each for each in outside}
        return self.add(path, is_level=True) if path else None

    def merge(self, id: int, into: int) -> None:
        gone, kept = self._live(id), self._live(into)
        if gone is kept:
            raise app_errors.GONE()
        kept.formerly = list(dict.fromkeys([*kept.formerly, *gone.formerly, self.labels()[id]]))
        kept.catch, kept.fields = kept.catch or gone.catch, gone.fields | kept.fields
        self.remove(id, into)

    def remove(self, id: int, into: int = 0) -> None:
        """Its children stay where they are, under a level of its name."""
        own = self._live(id)
        if id in self.parents():
            self._adopt(id, self._new(Class(0, own.name, own.parent, is_level=True)))
        self._retire(id, into)

    def empty_levels(self) -> list[int]:
        parents = self.parents()
        return [id for id, each in self.live.items() if each.is_level and id not in parents]

    def check(self) -> None:
        if len(self.live) > limits.MAX_CLASSES:
            raise app_errors.TOO_MANY_CLASSES(limit=limits.MAX_CLASSES)
        seen: dict[str, int] = {}
        for id, each in self.live.items():
            if seen.setdefault(_key(self.path(id)), id) != id:
                raise app_errors.NAME_TAKEN(name=each.name)

    def _live(self, id: int) -> Class:
        if id not in self.live:
            raise app_errors.GONE()
        return self.live[id]

    def _is_within(self, id: int | None, other: int) -> bool:
        return id is not None and (id == other or self._is_within(self.all[id].parent, other))

    def _new(self, own: Class) -> int:
        id = next(reversed(self.all), 0) + 1
        self.all[id] = self.live[id] = replace(own, id=id)
        return id

    def _adopt(self, old: int, new: int) -> None:
        for each in self.live.values():
            each.parent = new if each.parent == old else each.parent

    def _retire(self, id: int, into: int) -> None:
        del self.live[id]
        self._by_key = {}
        for each in self.all.values():
            each.became = into if id in (each.id, each.became) else each.became


def stored_label(label: Any, ids: Mapping[str, int]) -> str:
    """A model's answer as a project keeps it. `ids` has each class's id by the model's name."""
    names = label if isinstance(label, list) else [label]
    return json.dumps([ids[name] for name in names if name in ids])


def _is_header(cell: str) -> bool:
    return normalise(cell) in _PASTED


def _checked(name: str) -> str:
    if not normalise(name):
        raise app_errors.BLANK_NAME()
    return name.strip()


def _split(typed: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in typed.split(SEPARATOR) if normalise(name))


def _key(path: Sequence[str]) -> str:
    return normalise(path_of([name.strip() for name in path]))
