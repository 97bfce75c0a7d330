"""What an office lays down beside its labels. A model file keeps all of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fenlei.data.class_tree import ClassTree
from fenlei.runtime.checks import State, require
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
    """`tree` has the classes that a codebook named or that have levels. `catch` has classes with
    the share of each that must be given or flagged."""

    tree: ClassTree = field(default_factory=ClassTree)
    ignore: Sequence[str] = ()
    rules: Sequence[Rule] = ()
    catch: Sequence[tuple[Any, float]] = ()

    @property
    def levels(self) -> str | None:
        """The separator in class names."""
        return self.tree.separator

    def visible(self, texts: Sequence[str], scripts: Scripts = Scripts.FOLDED) -> Sequence[str]:
        """The texts with spaces for what is ignored, so that the rest keeps its places."""
        for pattern in self.ignore:
            texts = list(map(Matcher(pattern, scripts).blanked, texts))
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

    def state(self) -> State:
        return vars(self) | {"tree": self.tree.state()}

    @classmethod
    def restore(cls, state: State) -> "Policy":
        rules = [Rule(str(wanted), str(unless), label) for wanted, unless, label in state["rules"]]
        catch = [(label, float(recall)) for label, recall in state["catch"]]
        ignore = list(map(str, state["ignore"]))
        require(not any(map(pattern_fault, ignore)), "a pattern is invalid")
        return cls(ClassTree.restore(state["tree"]), ignore, rules, catch)


def phrases(cell: str, scripts: Scripts = Scripts.FOLDED) -> list[str]:
    """A phrase with an apostrophe comes in both forms, since phones and Word type ’ for '."""
    found = list(
        filter(None, map(str.strip, scripts.normalise(cell.replace("\n", "|")).split("|")))
    )
    others = [each.replace(*pair) for each in found for pair in ("'’", "’'") if scripts.folds]
    return list(dict.fromkeys(found + others))
