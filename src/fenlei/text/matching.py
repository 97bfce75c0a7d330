"""A regular expression as a program that kernels run on codes, with the matches that `re` finds.

It is for fenlei's own patterns, and knows only what they use. Users' are in `patterns.py`.
"""

import re
from importlib import import_module
from typing import Any

import numpy as np

from fenlei.runtime.kernels import step
from fenlei.text.codes import POINT_MASK

_CHARACTER, _EITHER, _JUMP, _GROUP, _BACK, _UNLESS, _REFUTED, _MATCHED = range(8)
_OTHER = "\uffff"
"""It stands for every character beyond ASCII that the pattern does not name."""


class Program:
    """`steps` has (operation, argument, argument). `opens[step, symbols[point]]` says whether the
    rest of a match, from that step on, may start with a character. All characters beyond `symbols`
    are like its last, and the last column of `opens` is for the text's end."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._flags, self._steps, self._sets = pattern.flags, list[list[int]](), dict[str, int]()
        self._alphabet = sorted({*map(chr, range(128)), *pattern.pattern, _OTHER})
        self._accepts: list[list[bool]] = []
        self._tree = import_module("re._parser").parse(pattern.pattern, pattern.flags)
        self._add_all(self._tree)
        self._add(_MATCHED)
        symbols = np.full(ord(_OTHER) + 1, len(self._alphabet) - 1, np.uint8)
        symbols[list(map(ord, self._alphabet))] = range(len(self._alphabet))
        self.arrays = np.array(self._steps, np.int64), self._opens(), symbols

    def _opens(self) -> np.ndarray:
        opens = np.zeros((len(self._steps), len(self._alphabet) + 1), bool)
        known = -1
        while known < (known := int(opens.sum())):  # Again for the jumps that lead back.
            for at, (operation, first, second) in reversed(list(enumerate(self._steps))):
                if operation == _CHARACTER:
                    opens[at, :-1] = self._accepts[first]
                elif operation == _EITHER:
                    opens[at] = opens[first] | opens[second]
                elif operation in (_JUMP, _UNLESS, _GROUP):
                    opens[at] = opens[at + 1 if operation == _GROUP else first]
                else:
                    opens[at] = True
        return opens

    def _add(self, operation: int, first: int = 0, second: int = 0) -> list[int]:
        self._steps.append([operation, first, second])
        return self._steps[-1]

    def _add_all(self, nodes: Any) -> None:
        for kind, value in nodes:
            if kind.name in ("LITERAL", "NOT_LITERAL", "IN"):
                self._add(_CHARACTER, self._set_number((kind, value)))
            elif kind.name == "SUBPATTERN":
                self._add(_GROUP, value[0])
                self._add_all(value[-1])
            elif kind.name == "BRANCH":
                self._add_branches(value[1])
            elif kind.name in ("MAX_REPEAT", "MIN_REPEAT"):
                self._add_repeat(*value, is_greedy=kind.name == "MAX_REPEAT")
            else:
                self._add_look(*value, refusals={"ASSERT_NOT": 1, "ASSERT": 2}[kind.name])

    def _add_branches(self, branches: Any) -> None:
        jumps = []
        for branch in branches[:-1]:
            choice = self._add(_EITHER, len(self._steps) + 1)
            self._add_all(branch)
            jumps.append(self._add(_JUMP))
            choice[2] = len(self._steps)
        self._add_all(branches[-1])
        for jump in jumps:
            jump[1] = len(self._steps)

    def _add_repeat(self, least: int, most: int, nodes: Any, *, is_greedy: bool) -> None:
        for _ in range(least):
            self._add_all(nodes)
        is_endless, places = str(most) == "MAXREPEAT", []
        for _ in range(1 if is_endless else most - least):
            places.append(len(self._steps))
            self._add(_EITHER)
            self._add_all(nodes)
        if is_endless:
            self._add(_JUMP, places[0])
        for place in places:
            self._steps[place][1:] = [place + 1, len(self._steps)][:: 1 if is_greedy else -1]

    def _add_look(self, direction: int, nodes: Any, *, refusals: int) -> None:
        """To require something is to refuse its absence."""
        unless = self._add(_UNLESS)
        if refusals > 1:
            self._add_look(direction, nodes, refusals=1)
        else:
            if direction < 0:
                self._add(_BACK, nodes.getwidth()[0])
            self._add_all(nodes)
        self._add(_REFUTED)
        unless[1] = len(self._steps)

    def _set_number(self, node: Any) -> int:
        if (key := repr(node)) not in self._sets:
            alone = type(self._tree)(self._tree.state, [node])
            matches = import_module("re._compiler").compile(alone, self._flags).match
            self._sets[key] = len(self._accepts)
            self._accepts.append([bool(matches(each)) for each in self._alphabet])
        return self._sets[key]


@step
def choices_for(length: int) -> int:
    """How many choices a match in a text of this length may leave open."""
    return 2 * length + 64


@step
def match_at(
    text: np.ndarray, start: int, program: tuple[np.ndarray, ...], choices: np.ndarray
) -> tuple[int, Any, int]:
    """The end of the match, or -1; and the last group that it entered, with that group's start."""
    steps, opens, symbols = program
    at, next_step, depth, group, group_start = start, np.int64(0), np.int64(0), np.int64(0), start
    while True:
        symbol, own = np.int64(opens.shape[1] - 1), np.uint64(next_step)
        if at < len(text):
            point = np.int64(text[np.uint64(at)] & POINT_MASK)
            symbol = np.int64(
                symbols[np.uint64(point if point < len(symbols) else len(symbols) - 1)]
            )
        operation, argument, fits = steps[own, 0], steps[own, 1], opens[own, np.uint64(symbol)]
        next_step += 1
        if not fits or operation == _CHARACTER:
            at += 1
        elif operation == _EITHER:
            other, is_first = steps[own, 2], opens[argument, symbol]
            choices[depth, 0], choices[depth, 1] = other, at
            next_step, depth = (
                argument if is_first else other,
                depth + (is_first & opens[other, symbol]),
            )
        elif operation == _UNLESS:  # Its choice is told from others by its sign.
            choices[depth, 0], choices[depth, 1] = -argument, at
            depth += 1
        elif operation == _REFUTED:
            depth, fits = depth - 1, False
            while choices[depth, 0] > 0:
                depth -= 1
        elif operation == _BACK:
            fits, at = at >= argument, at - argument
        elif operation == _JUMP:
            next_step = argument
        elif operation == _GROUP:
            group, group_start = argument, at
        else:
            return at, group, group_start
        if not fits:
            if depth == 0:
                return -1, group, group_start
            depth -= 1
            next_step, at = abs(choices[depth, 0]), choices[depth, 1]
