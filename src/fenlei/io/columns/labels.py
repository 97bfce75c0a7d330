"""From labels as written to classes. Each distinct spelling is looked at once."""

import ast
import json
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple

import polars as pl

from fenlei.data.class_tree import SEPARATOR
from fenlei.data.options import LabelNames, ReadOptions
from fenlei.io import limits
from fenlei.io.columns.names import LABEL_NAMES, called
from fenlei.io.decode import read_text
from fenlei.io.table import cell_text, is_unnamed, trimmed
from fenlei.messages import Message, read_errors, read_notes
from fenlei.messages.message import option
from fenlei.messages.usage_errors import unknown
from fenlei.text.normalise import normalise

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

# What each cell means: its classes, or None if it has no label.
Meanings = dict[str, list[str] | None]

_is_spreadsheet_error = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)").fullmatch

_MOST_CELLS = 50_000
_BETWEEN_LABELS = re.compile(r"""[\[\]{}"',;|#，；、]|: ?[\d.]+(?=[,}])""")


# The ways in which a cell holds several labels: lists, marks for each class, and joining signs.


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
    # Python would read ['a' 'b'] as the one label ab.
    if _is_numpy_list(cell) and "\\" not in cell:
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


@dataclass
class Labels:
    meanings: Meanings
    multilabel: bool
    notes: list[str]
    # The few cells with several labels in single-label data, which are given no meaning.
    strays: list[str] = field(default_factory=list)


def interpret(
    counts: Mapping[str, int], corrections: Collection[str], options: ReadOptions
) -> Labels:
    """`corrections` are the cells that occur only as corrections, and so were typed."""
    lists = listed_cells(counts)
    plain = {cell: rows for cell, rows in counts.items() if cell not in lists and _cleaned(cell)}
    is_all_typed = not lists and all(cell in corrections for cell in plain)
    exported = {cell: plain[cell] for cell in plain if is_all_typed or cell not in corrections}
    if options.levels:  # What parts the levels joins no labels.
        exported = {cell.replace(options.levels, "_"): rows for cell, rows in exported.items()}
    sign, sign_notes = _sign(exported, options.label_sep)
    meanings: Meanings = dict.fromkeys(counts)
    for cell in plain:
        meanings[cell] = _all_cleaned(sign.split(cell) if sign else [cell]) or None
    meanings |= {cell: _all_cleaned(each.labels) for cell, each in lists.items()}
    takes_several = bool(lists or sign)
    _split_typed_lists(meanings, corrections, takes_several)
    if (names := label_names(options.label_names)) is not None:
        meanings = {cell: labels and _named(labels, names) for cell, labels in meanings.items()}
    spellings, notes = _commonest_spellings(meanings, counts)
    for cell, found in meanings.items():
        meanings[cell] = found and list(dict.fromkeys(spellings[label] for label in found))
    several = [cell for cell, found in meanings.items() if len(found or []) > 1]
    none = [cell for cell, each in lists.items() if each.is_marked and not each.labels]
    odd_rows = sum(counts[cell] for cell in several + none)
    rows = sum(counts[cell] for cell, found in meanings.items() if found)
    if (options.label_sep and sign) or (takes_several and not is_stray(odd_rows, rows)):
        return Labels(meanings, True, sign_notes + notes)
    # An empty list is what a labelling tool writes for a row that nobody has reached yet.
    meanings |= {cell: None for cell, found in meanings.items() if len(found or []) != 1}
    return Labels(meanings, False, notes, several)


def classes_of(meanings: Meanings) -> set[str]:
    return {label for labels in meanings.values() for label in labels or []}


def chosen_classes(wanted: str | Collection[str], classes: set[str], must_exist: bool) -> set[str]:
    by_key = {normalise(label): label for label in classes}
    if isinstance(wanted, str):
        wanted = [wanted] if normalise(wanted) in by_key else re.split("[,，]", wanted)
    names = [name for name in map(str, wanted) if name.strip()]
    for name in names:
        if must_exist and normalise(name) not in by_key:
            raise unknown(Message("class in {--classes}"), name, sorted(classes)[:50])
    return {by_key[key] for key in map(normalise, names) if key in by_key}


def refuse_identifiers(column: str, classes: int, rows: int) -> None:
    if (rows >= 10 and classes >= rows) or (rows >= 30 and classes > 0.9 * rows):
        raise read_errors.LABELS_ARE_IDS(column=column, classes=classes, rows=rows)


def refuse_too_many(classes: int) -> None:
    if classes > limits.MAX_CLASSES:
        raise read_errors.TOO_MANY_CLASSES(classes=classes, limit=limits.MAX_CLASSES)


def _sign(counts: Mapping[str, int], given: str | None) -> tuple[re.Pattern[str] | None, list[str]]:
    if given:
        return None if given == WHOLE else re.compile(re.escape(given)), []
    sign = joining_sign(counts)
    if sign is None:
        return None, []
    example = max(filter(sign.search, counts), key=lambda cell: (counts[cell], cell))
    return sign, [read_notes.LABELS_SPLIT(cell=example[:60])]


def _all_cleaned(labels: list[str]) -> list[str]:
    return list(filter(None, map(_cleaned, labels)))


def _cleaned(label: str) -> str | None:
    label = trimmed(label)
    return None if _is_spreadsheet_error(label) else label


def _split_typed_lists(
    meanings: Meanings, corrections: Collection[str], takes_several: bool
) -> None:
    """A correction typed as `a, b` means two classes, unless `a, b` is itself a known one."""
    known = classes_of({cell: found for cell, found in meanings.items() if cell not in corrections})
    keys = set(map(normalise, known))
    for cell in corrections:
        parts = parts_of(cell, TYPED_SIGNS)
        is_list = parts and (takes_several or keys.issuperset(map(normalise, parts)))
        if meanings[cell] == [cell.strip()] and is_list and normalise(cell) not in keys:
            meanings[cell] = parts


def _commonest_spellings(
    meanings: Meanings, counts: Mapping[str, int]
) -> tuple[dict[str, str], list[str]]:
    variants: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, labels in meanings.items():
        for label in labels or []:
            variants[normalise(label)][label] += counts[cell]
    spellings: dict[str, str] = {}
    notes: list[str] = []
    for key, seen in sorted(variants.items()):
        best, *others = sorted(seen, key=lambda label: (-seen[label], label))
        spellings |= dict.fromkeys(seen, best)
        if others:
            notes.append(read_notes.SPELLINGS_MERGED(others=list(map(repr, others)), label=best))
        if (plain := re.sub(r"\.0+$|[.,;。]$", "", key)) != key and plain in variants:
            notes.append(read_notes.LABELS_ALIKE(one=plain, other=best))
    if variants and all(re.fullmatch(r"-?\d+(\.0+|(\.\d+)?e\+\d+)", key) for key in variants):
        notes.append(read_notes.LABELS_AS_WRITTEN(label=min(spellings)))
    return spellings, notes


def label_names(source: LabelNames) -> dict[str, str] | None:
    """A file has one name a line, counted from 0, or a number and a name on every line."""
    if source is None:
        return None
    if isinstance(source, Mapping):
        return {str(number): name for number, name in source.items()}
    if not isinstance(source, str | PathLike):
        return {str(number): name for number, name in enumerate(source)}
    # --encoding describes the data, and the names may have been saved another way.
    lines = [line.strip() for line in read_text(source).strip().split("\n")]
    for form in (
        r"(?P<number>\d+)[\s,:=：]+(?P<name>.+)",
        r"(?P<name>.+?)\s*[\t,:=：]\s*(?P<number>\d+)",
    ):
        pairs = [re.fullmatch(form, line) for line in lines if line]
        if pairs and all(pairs):
            return {pair["number"]: pair["name"] for pair in pairs if pair}
    return {str(number): name for number, name in enumerate(filter(None, lines))}


def _named(labels: list[str], names: dict[str, str]) -> list[str]:
    """A label that is already a name, as in a corrected sheet, stays."""
    for label in labels:
        if label not in names and normalise(label) not in map(normalise, names.values()):
            raise read_errors.UNNAMED_LABEL(label=label)
    return [names.get(label, label) for label in labels]


# Files that are read together must label the same thing.


@dataclass(frozen=True)
class Lead:
    """The table that sets the columns and the classes which the others are held to."""

    name: str
    text_columns: list[str]
    label_columns: list[str]
    labels: pl.Series

    def takes(self, columns: list[str], cells: pl.Series) -> bool:
        """Whether a column of another name holds the same kind of label."""
        own, other = (
            all(is_unnamed(name) or called([name], LABEL_NAMES[0]) for name in names)
            for names in (self.label_columns, columns)
        )
        if own and other and (columns == self.label_columns or not is_unnamed(columns[0])):
            return True
        return bool(are_same_classes(self.labels, cells))


def are_same_classes(one: pl.Series, other: pl.Series) -> bool | None:
    """Whether half of the fewer classes are shared. None if either column is empty."""
    first, second = _classes(one), _classes(other)
    if not first or not second:
        return None
    return len(first & second) * 2 >= min(len(first), len(second))


def _classes(cells: pl.Series) -> set[str]:
    return classes_in(cells.drop_nulls().unique(maintain_order=True).head(_MOST_CELLS))


def classes_in(cells: Iterable[str]) -> set[str]:
    """Roughly: the parts of joined labels, and the leaves of paths."""
    parts = {part for cell in cells for part in _BETWEEN_LABELS.split(cell)}
    return {normalise(part).rpartition(SEPARATOR)[2].strip() for part in parts} - {""}
