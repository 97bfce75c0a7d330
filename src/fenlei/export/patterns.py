"""One of fenlei's own regular expressions, as arithmetic on a text's codes.

ONNX has no operator that replaces a match, and RE2 cannot look around. So a pattern is read from
its end to its start, at every place of the text at once. Each part turns "what the rest gives from
here" into "what this part and the rest give from here": the match that Python's backtracking would
find first, or 0.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np

from fenlei.export.graph import Value, joined
from fenlei.text.codes import POINT_MASK

# A match is one number, whose digits in this base are its group, the group's start and its end.
_BASE = 1 << 28
_PADDING = 4  # Line breaks, which no normalised text has. Looking behind the start wraps to them.
_MOST_REPEATS = 20  # Of a group, such as the parts of a domain. Each is a pass over the text.
_CATEGORIES = {_parser.CATEGORY_DIGIT: r"\d", _parser.CATEGORY_WORD: r"\w"}
_ONE_CHARACTER = _parser.LITERAL, _parser.IN
_REPEATS = _parser.MAX_REPEAT, _parser.MIN_REPEAT

Item = tuple[Any, Any]


class Search:
    """For patterns of ASCII classes, in case-folded text, whose every match ends with a group."""

    def __init__(self, codes: Value) -> None:
        self._codes = joined(codes, [0] * _PADDING)
        self._points = joined(codes & POINT_MASK, [ord("\n")] * _PADDING)
        self._places = self._points.places()
        self._last = self._points.size() - 1

    def finds(self, pattern: re.Pattern[str]) -> Value:
        return self._matches(pattern).max() > 0

    def sub(self, pattern: re.Pattern[str], codes: Mapping[str, int]) -> Value:
        """The text with a code, by the group's name, in the place of each match's group."""
        matches, graph = self._matches(pattern), self._codes.graph
        found = matches[matches > 0]
        # For each match, the number of the first that starts after it.
        after = joined((matches > 0).running_count()[found % _BASE - 1], found.size())

        def twice_as_many(chosen: Value, after: Value) -> list[Value]:
            more = after[chosen][after[chosen] < found.size()]
            return [more.size() > 0, joined(chosen, more), after[after]]

        chosen = found[graph.repeat(found.size() > 0, twice_as_many, found.places()[:1], after)[0]]
        groups, starts, ends = chosen / _BASE**2, chosen / _BASE % _BASE, chosen % _BASE
        ones = (chosen > 0).astype(np.int64)
        edges = (self._places * 0).scattered(joined(starts + 1, ends), joined(ones, 0 - ones))
        signs = graph.constant([0, *map(codes.__getitem__, pattern.groupindex)])[groups]
        return self._codes.scattered(starts, signs)[(edges.running_count() < 1) & (self._codes > 0)]

    def _matches(self, pattern: re.Pattern[str]) -> Value:
        return self._before(_parser.parse(pattern.pattern, pattern.flags), self._places)

    def _before(self, items: Sequence[Item], rest: Value) -> Value:
        for item, run in groupby(reversed(list(items))):
            if item[0] in _ONE_CHARACTER:
                rest = self._before_run(item, len(list(run)), rest)
                continue
            for _ in run:
                rest = self._before_one(*item, rest)
        return rest

    def _before_one(self, kind: Any, content: Any, rest: Value) -> Value:
        if kind is _parser.BRANCH:
            *others, found = (self._before(each, rest) for each in content[1])
            for other in reversed(others):
                found = _first(other, found)
            return found
        if kind is _parser.SUBPATTERN:
            found = self._before(content[-1], rest)
            return (found > 0).where(found + (self._places + content[0] * _BASE) * _BASE, 0)
        if kind in _REPEATS:
            fewest, most, body = content
            return self._before_repeat(fewest, most, body, rest, is_lazy=kind is _parser.MIN_REPEAT)
        direction, looked_for = content
        found = self._before(looked_for, self._places + 1)
        if direction < 0:
            found = found[self._places - looked_for.getwidth()[0]]
        return {_parser.ASSERT: found > 0, _parser.ASSERT_NOT: found < 1}[kind].where(rest, 0)

    def _before_repeat(
        self, fewest: int, most: int, body: Sequence[Item], rest: Value, is_lazy: bool
    ) -> Value:
        def one_more(found: Value) -> Value:
            longer = self._before(body, found)
            return _first(rest, longer) if is_lazy else _first(longer, rest)

        def settle(found: Value) -> list[Value]:
            changed = ~one_more(found).equals(found)
            return [changed.astype(np.int64).max() > 0, one_more(found)]

        found = rest
        if most is not _parser.MAXREPEAT:
            for _ in range(most - fewest):
                found = one_more(found)
        elif len(body) == 1 and body[0][0] in _ONE_CHARACTER and not is_lazy:
            found = self._before_longest_run(body[0], rest)
        else:
            always = rest.graph.constant([True])
            (found,) = rest.graph.repeat(always, settle, rest, most=_MOST_REPEATS)
        return self._before([*body] * fewest, found)

    def _before_run(self, item: Item, length: int, rest: Value) -> Value:
        return self._has_run(item, length) * self._ahead(rest, length)

    def _before_longest_run(self, item: Item, rest: Value) -> Value:
        """The last place that the rest matches from, up to where the run stops."""
        fits = self._has_run(item, 1)
        stops = (fits < 1).nonzero()[(1 - fits).running_count() - (1 - fits)]
        last = (rest > 0).latest()[stops]
        return (last < self._places).where(0, rest[last])

    def _has_run(self, item: Item, length: int) -> Value:
        if length > 1:
            half = length // 2
            return self._before_run(item, half, self._has_run(item, length - half))
        kind, content = item
        parts = content if kind is _parser.IN else [item]
        found = self._points.among(point for part in parts for point in _members(*part))
        return 1 - found if parts[0][0] is _parser.NEGATE else found

    def _ahead(self, values: Value, distance: int) -> Value:
        return values[(self._places + distance).at_most(self._last)]


def _first(preferred: Value, other: Value) -> Value:
    return preferred.astype(bool).where(preferred, other)


def _members(kind: Any, content: Any) -> Sequence[int]:
    if kind is _parser.CATEGORY:
        return [point for point in range(128) if re.match(_CATEGORIES[content], chr(point))]
    if kind is _parser.RANGE:
        return range(content[0], content[1] + 1)
    return {_parser.LITERAL: [content], _parser.NEGATE: []}[kind]
