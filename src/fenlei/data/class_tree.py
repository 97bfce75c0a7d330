"""The classes as a tree of any depth: what each is called, what it was called and what it means."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from fenlei.data.targets import SingleLabel, Targets
from fenlei.data.values import number_values
from fenlei.messages import abridged, policy_errors
from fenlei.runtime.checks import State
from fenlei.text.normalise import normalise
from fenlei.text.scripts import Scripts

SEPARATOR = "/"
"""What joins the levels that came from columns or a codebook."""
_BETWEEN_NAMES = re.compile(r"[,;|，；、\n]+")


@dataclass(frozen=True, eq=False)
class Node:
    """A class or a level above some. `path` has the names from the top down to its own."""

    path: tuple[Any, ...]
    description: str = ""
    formerly: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    """Its identity, then those of the classes merged into it. With none, its names identify it."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """The codebook's other columns."""

    def is_within(self, other: "Node") -> bool:
        return self.path[: len(other.path)] == other.path


@dataclass(frozen=True)
class ClassTree:
    """A node's label is its path, joined by the `separator`. Without one, the tree is flat."""

    nodes: Sequence[Node] = ()
    separator: str | None = None
    source: str | PathLike[str] | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.nodes)

    def label(self, node: Node) -> Any:
        return path_of(node.path, self.separator) if self.separator else node.path[0]

    @cached_property
    def by_label(self) -> dict[str, Node]:
        return {str(self.label(node)): node for node in self.nodes}

    @cached_property
    def _by_id(self) -> dict[str, Node]:
        return {id: node for node in self.nodes for id in node.ids}

    @cached_property
    def leaves(self) -> list[Node]:
        inner = {node.path[:-1] for node in self.nodes}
        return [node for node in self.nodes if node.path not in inner]

    @property
    def descriptions(self) -> dict[Any, str]:
        """Those of the leaves, which are classes whether or not a row has them."""
        return {self.label(node): node.description for node in self.leaves}

    @property
    def names(self) -> list[str]:
        """Present and old: all that a sheet may call its classes."""
        return [*self.by_label, *(old for node in self.nodes for old in node.formerly)]

    def fields_of(self, classes: Sequence[Any]) -> dict[str, list[str | None]]:
        """Each of the codebook's other columns, with a cell for each class. A blank cell has the
        nearest one above it."""
        by_path = {node.path: node for node in self.nodes if node.fields}
        names = dict.fromkeys(name for node in by_path.values() for name in node.fields)
        inherited = []
        for node in map(self.find, classes) if names else ():
            above = (
                (by_path.get(node.path[:end]) for end in range(1, len(node.path) + 1))
                if node
                else ()
            )
            inherited.append({k: str(v) for each in above if each for k, v in each.fields.items()})
        return {name: [own.get(name) for own in inherited] for name in names}

    def beyond(self, classes: Sequence[Any]) -> list[Any]:
        """Its leaves that are not among these. A file's "1" is the label 1."""
        known = set(map(str, classes))
        return [label for label in self.descriptions if str(label) not in known]

    def lacking(self, classes: Sequence[Any]) -> list[Any]:
        return [label for label in classes if str(label) not in self.by_label]

    def with_nodes(self, nodes: Iterable[Node]) -> "ClassTree":
        """With those that it lacks, and their ancestors, each spelt as it was first met."""
        if not (given := [(_key(node.path), node) for node in nodes]):
            return self
        found = {_key(node.path): node for node in self.nodes}
        described = dict(reversed(given))
        for key, node in given:
            above: tuple[Any, ...] = ()
            for depth, name in enumerate(node.path, 1):
                own = replace(described.get(key[:depth], Node(())), path=(*above, name))
                above = found.setdefault(key[:depth], own).path
        return replace(self, nodes=list(found.values()))

    def split_by(self, separator: str | None) -> "ClassTree":
        """A flat tree whose names are paths, in its levels."""
        if self.separator or not separator:
            return self
        empty = replace(self, nodes=(), separator=separator)
        return empty.with_nodes(replace(n, path=empty._typed(n.path[0])) for n in self.nodes)

    def with_labels(self, labels: Iterable[Any]) -> "ClassTree":
        """With a node for each label that is no other name for one. A leaf may be named alone."""
        paths = [self._typed(label) for label in labels if not self.find(label)]
        deep = self.with_nodes(Node(path) for path in paths if len(path) > 1)
        leaves = set(deep.leaves)
        return deep.with_nodes(
            Node(path) for path in paths if len(path) == 1 and deep.find(path[0]) not in leaves
        )

    def cut_at(self, labels: Iterable[Any]) -> "ClassTree":
        """Where labels stop above the leaves, the nodes below merge into the labelled one, and
        describe it. A branch with no label then goes no deeper than the deepest label."""
        labelled = {node.path for node in map(self.find, labels) if node}
        passed = {path[:depth] for path in labelled for depth in range(1, len(path))}
        if not (stops := labelled - passed - {node.path for node in self.leaves}):
            return self
        deepest = max(map(len, labelled))
        kept: dict[tuple[Any, ...], list[Node]] = {}
        for node in sorted(self.nodes, key=lambda node: len(node.path)):
            ends = [depth for depth in range(1, deepest) if node.path[:depth] in stops]
            kept.setdefault(node.path[: min(ends, default=deepest)], []).append(node)
        return replace(self, nodes=[self._merged(*nodes) for nodes in kept.values()])

    def _merged(self, kept: Node, *below: Node) -> Node:
        words, formerly, ids = [kept.description], [*kept.formerly], [*kept.ids]
        for node in below:
            words += [node.path[-1], node.description]
            names = [self.label(node), node.path[-1], *node.formerly]
            formerly += [name for name in names if self.find(name) is node]
            ids += node.ids
        description = " ".join(dict.fromkeys(filter(None, words)))
        return replace(kept, description=description, formerly=tuple(formerly), ids=tuple(ids))

    @cached_property
    def _spellings(self) -> dict[str, Node]:
        """Each node by its label, by its old names, and by any end of its path that is clear."""
        names = {
            n.path: {normalise(str(each)) for each in (n.path[-1], *n.formerly)} for n in self.nodes
        }
        meanings: dict[str, list[Node]] = {}
        for node in sorted(self.nodes, key=lambda node: len(node.path)):
            ends: set[str] = set()
            for depth in range(1, len(node.path) + 1):
                own = names[node.path[:depth]]
                ends = own | {normalise(f"{a}{self.separator}{b}") for a in ends for b in own}
            for end in ends:
                meanings.setdefault(end, []).append(node)
        clear = {end: n[0] for end, n in meanings.items() if all(m.is_within(n[0]) for m in n)}
        old = {normalise(name): node for node in self.nodes for name in node.formerly}
        return clear | old | {normalise(label): node for label, node in self.by_label.items()}

    def _typed(self, label: Any) -> tuple[Any, ...]:
        """A typed path may have spaces around its separators, or end with one."""
        names = tuple(filter(None, map(str.strip, parts(label, self.separator))))
        return names if self.separator and names else (str(label) if self.separator else label,)

    def _tidied(self, label: Any) -> str:
        return (self.separator or "").join(map(str, self._typed(label)))

    def find(self, label: Any) -> Node | None:
        return self.by_label.get(str(label)) or self._spellings.get(normalise(self._tidied(label)))

    def present(self, label: Any, then: "ClassTree | None" = None) -> Any:
        """Today's label for this one. `then` is the tree in which it was given, if that is known:
        a name may since have passed to another class, but an identity cannot."""
        old = then.by_label.get(str(label)) if then else None
        node = self._by_id.get(old.ids[0]) if old and old.ids else None
        node = node or self.find(label)
        return self.label(node) if node else label

    @property
    def has_other_names(self) -> bool:
        return bool(self.separator) or any(node.formerly for node in self.nodes)

    def renamed(self, labels: list[Any] | None) -> list[Any] | None:
        """Rows' labels, single or several, under their classes' present names."""
        names = {old: self.present(old) for old in classes_in(labels) if self.has_other_names}
        if not labels or all(str(old) == str(new) for old, new in names.items()):
            return labels
        if len({type(new) for new in names.values()}) > 1:  # A codebook's names are text.
            names = {old: str(new) for old, new in names.items()}
        if isinstance(labels[0], list):
            return [list(dict.fromkeys(map(names.get, label))) for label in labels]
        return list(map(names.get, labels))

    def class_named(self, name: Any, classes: Sequence[Any], where: str) -> Any:
        """The class that a user means by this name. `where` is the place that they gave it in."""
        by_name, found = {str(label): label for label in classes}, str(name)
        if found not in by_name:
            tree = self.with_labels(classes)
            node = spelt_as(self._tidied(name), tree._spellings)
            found = str(tree.label(node)) if node else found
        if found not in by_name:
            choices = abridged(sorted(by_name), 30)
            raise policy_errors.UNKNOWN_CLASS(where=where, label=name, classes=choices)
        return by_name[found]

    def state(self) -> State:
        return {"separator": self.separator, "nodes": list(map(asdict, self.nodes))}

    @classmethod
    def restore(cls, state: State) -> "ClassTree":
        nodes = (
            Node(**each | {key: tuple(each[key]) for key in ("path", "formerly", "ids")})
            for each in state["nodes"]
        )
        return cls((), state["separator"] and str(state["separator"])).with_nodes(nodes)


class Level(NamedTuple):
    """What the classes are called at one depth, and the number of each class's name, or -1."""

    names: list[str]
    of_class: np.ndarray

    @classmethod
    def of(cls, own: Sequence[str | None]) -> "Level":
        names = [name for name in dict.fromkeys(own) if name is not None]
        return cls(names, number_values(own, [None, *names]) - 1)

    def joined(self, probabilities: np.ndarray, by: np.ufunc = np.add) -> np.ndarray:
        order = np.argsort(self.of_class, kind="stable")
        starts = np.searchsorted(self.of_class[order], np.arange(len(self.names)))
        return by.reduceat(probabilities[:, order], starts, axis=1)

    def targets(self, leaves: Targets) -> Targets:
        if not leaves.multilabel:
            return SingleLabel(self.names, np.append(self.of_class, -1)[leaves.values])
        rows, numbers = leaves.pairs()
        named = self.of_class[numbers] >= 0
        pairs = rows[named], self.of_class[numbers[named]]
        return leaves.from_pairs(self.names, len(leaves), pairs)


def parts(label: Any, separator: str | None) -> list[str]:
    return str(label).split(separator) if separator else [str(label)]


def path_of(names: Sequence[str], separator: str = SEPARATOR) -> str:
    """A slash inside a name becomes a full-width one, so that it starts no level."""
    return separator.join(name.replace("/", "／") if separator == "/" else name for name in names)


def parent_levels(classes: Sequence[Any], separator: str | None, depth: int = 0) -> list[Level]:
    """The paths down to every level but the last, the top first. A shorter path stays whole.
    `depth` is by default that of the longest."""
    paths = [parts(label, separator) for label in classes]
    kept = range(1, depth or max(map(len, paths), default=0))
    return [Level.of([(separator or "").join(path[:end]) for path in paths]) for end in kept]


def under(label: Any, classes: Sequence[Any], separator: str | None) -> list[int]:
    """The numbers of a class and of those below it."""
    own = parts(label, separator)
    return [at for at, each in enumerate(classes) if parts(each, separator)[: len(own)] == own]


def classes_in(labels: list[Any] | None) -> list[Any]:
    several = labels and isinstance(labels[0], list)
    return list(dict.fromkeys(chain.from_iterable(labels or ()) if several else labels or ()))


def old_names(cell: str) -> tuple[str, ...]:
    """The cell may be one name with a comma in it, or several."""
    names = map(str.strip, [cell, *_BETWEEN_NAMES.split(cell)])
    return tuple(dict.fromkeys(name for name in names if normalise(name)))


def spelt_as(name: str, spellings: Mapping[str, Any]) -> Any:
    """What a name stands for among normalised ones, or None. It may be in the other Chinese script,
    if that leaves no doubt: 后 and 後 can be two classes."""
    if (key := normalise(name)) in spellings:
        return spellings[key]
    simplified = Scripts.FOLDED.simplified
    alike = {meant for own, meant in spellings.items() if simplified(own) == simplified(key)}
    return alike.pop() if len(alike) == 1 else None


def _key(path: Sequence[Any]) -> tuple[str, ...]:
    return tuple(normalise(str(name)) for name in path)
