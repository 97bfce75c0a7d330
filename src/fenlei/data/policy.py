"""What an office lays down beside its labels. A model file keeps all of it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fenlei.data.levels import parts
from fenlei.messages import abridged, policy_errors
from fenlei.runtime.checks import State, require
from fenlei.text.normalise import normalise
from fenlei.text.patterns import Matcher, pattern_fault
from fenlei.text.scripts import Scripts

if TYPE_CHECKING:  # Reading a file needs no kernel.
    from fenlei.text.texts import Texts


class Rule(NamedTuple):
    """`contains` and `unless` are phrases parted by |. With no `label`, it sends rows to review."""

    contains: str
    unless: str
    label: Any


@dataclass(frozen=True)
class Policy:
    """`levels` is the separator in class names. `renames` has classes by their old names, which
    are normalised. `catch` has classes with the share of each that must be given or flagged."""

    levels: str | None = None
    renames: Mapping[str, Any] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    rules: Sequence[Rule] = ()
    catch: Sequence[tuple[Any, float]] = ()

    def visible(self, texts: Sequence[str]) -> Sequence[str]:
        """The texts with spaces for what is ignored, so that the rest keeps its places."""
        for pattern in self.ignore:
            texts = list(map(Matcher(pattern).blanked, texts))
        return texts

    def first_rules(self, texts: "Texts") -> np.ndarray:
        """The number of the first rule that each text matches, or -1."""
        numbers = np.full(len(texts), -1)
        if not self.rules:
            return numbers
        normalised = texts.unmasked().normalised()
        rules = [[phrases(cell, texts.scripts) for cell in rule[:2]] for rule in self.rules]
        may_match = re.compile("|".join(re.escape(each) for own, _ in rules for each in own)).search
        for row, text in enumerate(normalised):
            for number, (wanted, unless) in enumerate(rules if may_match(text) else ()):
                if any(each in text for each in wanted) and not any(
                    each in text for each in unless
                ):
                    numbers[row] = number
                    break
        return numbers

    def spellings(self, classes: Sequence[Any]) -> dict[str, Any]:
        """Each class by its normalised name, by its old names, and by its leaf if that is clear."""
        paths = [[normalise(name) for name in parts(label, self.levels)] for label in classes]
        leaves = Counter(path[-1] for path in paths if len(path) > 1)
        leaves.update({name: 2 for path in paths for name in path[:-1]})
        found = {normalise(str(label)): label for label in classes}
        for label, path in zip(classes, paths, strict=True):
            if len(path) > 1 and leaves[path[-1]] == 1:
                found[path[-1]] = label
        return found | dict(self.renames)

    def tidied(self, label: Any) -> str:
        """A typed path may have spaces around its separators, or end with one."""
        names = filter(None, map(str.strip, parts(label, self.levels)))
        return (self.levels or "").join(names) or str(label)

    def class_named(self, name: Any, classes: Sequence[Any], where: str) -> Any:
        """The class that a user means by this name. `where` is the place that they gave it in."""
        by_name = {str(label): label for label in classes}
        found = str(name)
        if found not in by_name:
            found = str(spelt_as(self.tidied(name), self.spellings(classes)))
        if found not in by_name:
            choices = abridged(sorted(by_name), 30)
            raise policy_errors.UNKNOWN_CLASS(where=where, label=name, classes=choices)
        return by_name[found]

    def state(self) -> State:
        return vars(self) | {"renames": dict(self.renames)}

    @classmethod
    def restore(cls, state: State) -> "Policy":
        rules = [Rule(str(wanted), str(unless), label) for wanted, unless, label in state["rules"]]
        catch = [(label, float(recall)) for label, recall in state["catch"]]
        levels, ignore = state["levels"] and str(state["levels"]), list(map(str, state["ignore"]))
        require(not any(map(pattern_fault, ignore)), "a pattern is invalid")
        return cls(levels, dict(state["renames"]), ignore, rules, catch)


def spelt_as(name: str, spellings: Mapping[str, Any]) -> Any:
    """What a name stands for among normalised ones, or None. It may be in the other Chinese script,
    if that leaves no doubt: 后 and 後 can be two classes."""
    if (key := normalise(name)) in spellings:
        return spellings[key]
    simplified = Scripts.FOLDED.simplified
    alike = {meant for own, meant in spellings.items() if simplified(own) == simplified(key)}
    return alike.pop() if len(alike) == 1 else None


def phrases(cell: str, scripts: Scripts = Scripts.FOLDED) -> list[str]:
    return list(filter(None, map(str.strip, scripts.normalise(cell.replace("\n", "|")).split("|"))))
