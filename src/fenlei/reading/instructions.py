"""Reading and checking what an office lays down, and putting a dataset under it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fenlei.data.class_tree import (
    ClassTree,
    classes_in,
    parent_levels,
)
from fenlei.data.dataset import Dataset, Skipped
from fenlei.data.policy import Rule, phrases
from fenlei.io.columns.names import name_key
from fenlei.io.small_tables import is_table, small_tables
from fenlei.messages import Message, policy_errors, policy_notes
from fenlei.reading.codebook import read_codebook
from fenlei.text.normalise import normalise
from fenlei.text.patterns import pattern_fault

_SPELLINGS = {
    "contains": "contains 包含 含有 关键词 关键字 keyword keywords",
    "unless": "unless 不包含 不含 排除 排除词 除非 except exclude excludes",
    "class": "class 类别 類別 分类 标签 label category",
    # For the people who keep the file.
    "note": "note notes comment comments remark remarks description id no 备注 说明 序号 编号",
}
_HEADERS = {name: header for header, names in _SPELLINGS.items() for name in names.split()}
_MOST_RULES = 10_000


class _PlacedRule(NamedTuple):
    where: Message
    rule: Rule


@dataclass(frozen=True)
class Instructions:
    """A policy as it was given, checked as far as that can be done without the data."""

    codebook: ClassTree
    levels: str | None
    ignore: list[str]
    rules: list[_PlacedRule]
    catch: dict[Any, float]
    options: dict[str, Any]
    """The same, as `train` takes it on the command line."""

    @classmethod
    def read(
        cls,
        codebook: Any = None,
        levels: str | None = None,
        ignore: str | Sequence[str] | None = None,
        rules: Any = None,
        catch: Mapping[Any, Any] | None = None,
    ) -> "Instructions":
        patterns = [ignore] if isinstance(ignore, str) else list(ignore or ())
        for pattern in patterns:
            if fault := pattern_fault(pattern):
                raise policy_errors.BAD_IGNORE(pattern=pattern, cause=fault)
        recalls = {label: _recall(label, share) for label, share in dict(catch or {}).items()}
        placed = [] if rules is None else _read_rules(rules)
        book, is_named = read_codebook(codebook), isinstance(rules, str | os.PathLike | None)
        options: dict[str, Any] = {"levels": levels, "ignore": patterns, "catch": recalls}
        options["codebook"] = book.source or ("CODEBOOK" if book else None)
        options["rules"] = rules if is_named else "RULES"
        return cls(book, levels, patterns, placed, recalls, options)

    def applied(self, data: Dataset) -> Dataset:
        """The data with its classes under their present names, and its policy complete."""
        given, codebook = data.policy, self.codebook or data.codebook
        levels = self.levels or given.levels or codebook.separator
        if codebook.separator not in (None, levels):
            raise policy_errors.PARENTS_AND_LEVELS(separator=codebook.separator)
        tree = (codebook or given.tree).split_by(levels)
        machine = data.machine
        if tree.has_other_names:
            own = classes_in(data.labels) + (classes_in(machine.labels) if machine else [])
            codebook = codebook and tree.cut_at(own)
            tree = (codebook or tree).with_labels(own)
            machine = machine and replace(machine, labels=tree.renamed(machine.labels))
            data = replace(data, labels=tree.renamed(data.labels), machine=machine)
        policy = replace(given, tree=tree, ignore=[*given.ignore, *self.ignore])
        if self.rules or self.catch:
            own = classes_in(data.labels) + (classes_in(machine.labels) if machine else [])
            classes = own + codebook.beyond(own)
            parents = [path for level in parent_levels(classes, levels) for path in level.names]
            rules = [
                rule._replace(label=tree.class_named(rule.label, classes, where))
                if rule.label is not None
                else rule
                for where, rule in self.rules
            ]
            where, choices = Message("{--catch}"), list(dict.fromkeys(parents + classes))
            catch = [
                (tree.class_named(label, choices, where), share)
                for label, share in self.catch.items()
            ]
            policy = replace(policy, rules=rules, catch=catch)
        return _with_something_left(replace(data, codebook=codebook, policy=policy))


def _with_something_left(data: Dataset) -> Dataset:
    if not data.policy.ignore:
        return data
    left = [bool(text.strip()) for text in data.policy.visible(data.texts)]
    if len(data) and not any(left):
        raise policy_errors.ALL_IGNORED()
    kept, why = data.take([at for at, own in enumerate(left) if own]), policy_notes.ALL_IGNORED()
    gone = [Skipped(row, why) for row, own in zip(data.rows, left, strict=True) if not own]
    kept.skipped = data.skipped + gone
    return kept


def _recall(label: Any, share: Any) -> float:
    text = normalise(str(share))
    try:
        recall = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        recall = 0
    if not 0 < recall < 1:
        raise policy_errors.BAD_RECALL(label=label, share=share)
    return recall


def _read_rules(source: Any) -> list[_PlacedRule]:
    """From a path, a frame, or a list of mappings."""
    rules = []
    for where, cells in _rows(source):
        contains, unless, label = (cells.get(name) for name in ("contains", "unless", "class"))
        rule = Rule(str(contains or ""), str(unless or ""), None if label == "" else label)
        if phrases(rule.contains):
            rules.append(_PlacedRule(where, rule))
        elif rule.unless or rule.label is not None:
            raise policy_errors.RULE_WITHOUT_PHRASE(where=where)
    if not 0 < len(rules) <= _MOST_RULES:
        raise policy_errors.NUMBER_OF_RULES(rules=len(rules), limit=_MOST_RULES)
    return rules


def _header(name: Any) -> str:
    return _HEADERS.get(name_key(str(name)), "")


def _check_columns(where: str, names: list[Any]) -> None:
    """A column that is not understood would change what every rule means."""
    headers = [header for header in map(_header, names) if header != "note"]
    if "contains" not in headers or "" in headers or len(set(headers)) < len(headers):
        raise policy_errors.RULE_COLUMNS(name=where, columns=names)


def _rows(source: Any) -> Iterator[tuple[Message, Mapping[str, Any]]]:
    if not is_table(source):
        for number, given in enumerate(source, 1):
            where = Message("rule {number}", number=number)
            _check_columns(where, list(dict(given)))
            yield where, {_header(name): cell for name, cell in dict(given).items()}
        return
    for table, rows, columns in small_tables(source, _HEADERS):
        named = [name for name in table.frame.columns if any(columns.get(name, [True]))]
        _check_columns(table.name, named if table.frame.width > 1 else list(columns))
        for at, row in enumerate(rows):
            where = Message("{name}, row {row}", name=table.name, row=row)
            yield where, {name: cells[at] for name, cells in columns.items()}
