"""The ways in which a cell holds several labels: lists, marks for each class, and joining signs."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from fenlei.io.cells import cell_text
from fenlei.messages import read_errors
from fenlei.messages.message import option

# The value of `--label-sep` that keeps every cell whole.
WHOLE = "none"
# What people type between labels, in any mix.
TYPED_SIGNS = re.compile(r"[,;|，；、]+")
# The first two only ever make lists; the others are also found inside a class's name.
_SIGNS = (TYPED_SIGNS, re.compile(r"#+|\n+"), *map(re.compile, (r"[/／]+", r"\+", r"&", r" +")))
_LIST_SIGNS = _SIGNS[:2]
_BRACKETS = ("[]", "{}", "()")
_ITEM = r"""'[^']*'|"[^"]*"|[\d.]++"""
_is_numpy_list = re.compile(rf"\[\s*(?:(?:{_ITEM})\s*)+\]").fullmatch
_is_flag = re.compile(r"(?i)([01])(?:\.0*)?|(true)|false").fullmatch


class Listed(NamedTuple):
    labels: list[str]
    # True if the cell says yes or no to each class, so that an empty one is an answer too.
    is_marked: bool = False


def listed_cells(cells: Collection[str]) -> dict[str, Listed]:
    """The cells that are written as a list or an object."""
    bracketed = [cell for cell in cells if cell.strip()[:1] + cell.strip()[-1:] in _BRACKETS]
    found = {cell: each for cell in bracketed if (each := _parsed(cell.strip())) is not None}
    bare = {cell: cell.strip()[1:-1] for cell in bracketed if cell not in found and "[" in cell[:2]}
    # A lone `[other]` is a class's name.
    if (len(found) + len(bare)) * 2 > len(cells) and (found or TYPED_SIGNS.search("".join(bare))):
        found |= {cell: Listed(TYPED_SIGNS.split(inner)) for cell, inner in bare.items()}
    rows = {cell: each.labels for cell, each in found.items() if each.labels and not each.is_marked}
    marks = {cell: list(map(_is_flag, labels)) for cell, labels in rows.items()}
    marks = {cell: row for cell, row in marks.items() if len(row) > 1 and all(row)}
    if len(marks) * 2 > len(rows) and len(set(map(len, marks.values()))) == 1:
        for cell, row in marks.items():  # An indicator list: the classes are its places, from 0.
            places = [at for at, mark in enumerate(row) if mark and (mark[1] == "1" or mark[2])]
            found[cell] = Listed(list(map(str, places)), is_marked=True)
    return found


def _parsed(cell: str) -> Listed | None:
    if (
        _is_numpy_list(cell) and "\\" not in cell
    ):  # Python would read ['a' 'b'] as the one label ab.
        cell = f"[{','.join(re.findall(_ITEM, cell))}]"
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return _as_listed(cell, value)
    return None


def class_scores(value: dict[Any, Any]) -> dict[str, float] | None:
    """An object such as spaCy's `{"sport": 1.0, "art": 0.0}`; None for any other."""
    try:
        scores = {str(name): float(score or 0) for name, score in value.items()}
    except (TypeError, ValueError, OverflowError):
        return None
    is_record = scores.keys() & {"id", "value", "index", "code", "label"}
    return None if is_record or any(each < 0 or each > 1 for each in scores.values()) else scores


def chosen_labels(value: Any) -> list[str] | None:
    """The classes in Label Studio's `{"choices": [...]}` or `{"taxonomy": [[level, ...], ...]}`."""
    chosen = value.get("choices", value.get("taxonomy")) if isinstance(value, dict) else None
    paths = chosen if isinstance(chosen, list) else [chosen]
    if chosen is None or any(isinstance(path, dict) for path in paths):
        return None
    return ["/".join(map(str, path)) if isinstance(path, list) else str(path) for path in paths]


def _as_listed(cell: str, value: Any) -> Listed | None:
    choices = list(map(chosen_labels, value if isinstance(value, list) else [value]))
    if choices and None not in choices:
        return Listed([label for labels in choices for label in labels or []])
    if isinstance(value, dict):
        if (scores := class_scores(value)) is None:
            raise read_errors.OBJECT_AS_LABEL(cell=cell[:60])
        return Listed([name for name in scores if scores[name] >= 0.5], is_marked=True)
    if not isinstance(value, list | tuple | set):
        return None
    if any(isinstance(item, list | tuple | dict) for item in value):
        raise read_errors.OBJECT_AS_LABEL(cell=cell[:60])
    labels = [cell_text(item) or "" for item in value]
    return Listed(sorted(labels) if isinstance(value, set) else labels)


def is_stray(rows: int, of: int) -> bool:
    """Whether so few rows are slips in single-label data, and no sign of multi-label data."""
    return rows <= (max(1, of // 100) if of >= 20 else 0)


def joining_sign(counts: Mapping[str, int]) -> re.Pattern[str] | None:
    """The sign that plainly joins labels, if any. Where one only may, this stops."""
    doubt = None
    for sign in _SIGNS:
        split = {cell: parts_of(cell, sign) for cell in counts}
        joined = {cell: parts for cell, parts in split.items() if len(parts) > 1}
        if not joined:
            continue
        is_list_sign = sign in _LIST_SIGNS
        if not is_list_sign and any(len(set(parts)) < len(parts) for parts in joined.values()):
            continue  # A grade such as 3+3 names one thing twice, which a list has no need to.
        alone = {parts[0] for parts in split.values() if len(parts) == 1}
        # The levels of a path, and the words of a name, keep to their own places.
        later = {part for parts in joined.values() for part in parts[1:]}
        free = later & (alone | {parts[0] for parts in joined.values()})
        share = sum(map((alone | free).issuperset, joined.values())) / len(joined)
        orders = Counter(map(frozenset, set(map(tuple, joined.values()))))
        is_swapped = max(orders.values()) > 1
        is_rare = is_stray(sum(counts[cell] for cell in joined), sum(counts.values()))
        if is_list_sign and (
            (is_swapped and (alone or len(orders) > 3))
            or (share >= 0.8 and alone and (len(joined) > 1 or is_rare))
        ):
            return sign
        if is_swapped and share >= 0.8 and alone & later:
            return sign
        if (share >= 0.5 and not is_rare) or (is_list_sign and len(free) > 2):
            doubt = doubt or (sign, joined, split)
    if doubt:
        sign, joined, split = doubt
        example = max(joined, key=lambda cell: (counts[cell], cell))
        raise read_errors.JOINED_LABELS(
            cell=example[:60],
            option=option("label-sep", sign.findall(example)[0]),
            whole=len(counts),
            parts=len({part for parts in split.values() for part in parts}),
        )
    return None


def parts_of(cell: str, sign: re.Pattern[str]) -> list[str]:
    return [part.strip() for part in sign.split(cell) if part.strip()]
