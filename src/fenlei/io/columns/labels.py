"""From labels as written to classes. Each distinct spelling is looked at once."""

import ast
import json
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from os import PathLike

from fenlei.data.options import LabelNames, ReadOptions
from fenlei.io import limits
from fenlei.io.decode import read_text
from fenlei.io.table import cell_text
from fenlei.messages import FenleiError, Message, read_errors, read_notes
from fenlei.messages.usage_errors import unknown
from fenlei.text.normalise import normalise

# What each cell means: its classes, or None if it has no label.
Meanings = dict[str, list[str] | None]

_is_spreadsheet_error = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)").fullmatch
_TYPED_SEPARATORS = re.compile(r"[,;|，；、]")


def interpret(
    counts: Mapping[str, int], corrections: Collection[str], options: ReadOptions
) -> tuple[Meanings, bool, list[str]]:
    """The meaning of each cell, whether the data is multi-label, and notes for the user."""
    lists = {cell: items for cell in counts if (items := _as_list(cell)) is not None}
    multilabel = bool(lists or options.label_sep)
    names = _label_names(options.label_names, options.encoding)
    meanings: Meanings = {}
    for cell in counts:
        parts = lists.get(cell, cell.split(options.label_sep) if options.label_sep else [cell])
        labels = [label for part in parts if (label := _cleaned(part))]
        meanings[cell] = labels if labels or cell in lists else None
    if multilabel:
        _split_typed_lists(meanings, corrections)
    if names is not None:
        meanings = {cell: labels and _named(labels, names) for cell, labels in meanings.items()}
    spellings, notes = _commonest_spellings(meanings, counts)
    for cell, found in meanings.items():
        meanings[cell] = found and list(dict.fromkeys(spellings[label] for label in found))
    return meanings, multilabel, notes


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


def _cleaned(label: str) -> str | None:
    label = label.strip().strip("\0\u200b\ufeff").strip()
    return None if _is_spreadsheet_error(label) else label


def _as_list(cell: str) -> list[str] | None:
    """A JSON list, or a Python one as pandas writes it into a CSV file."""
    cell = cell.strip()
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                items = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return [cell_text(item) or "" for item in items] if isinstance(items, list) else None
    return None


def _split_typed_lists(meanings: Meanings, corrections: Collection[str]) -> None:
    """A correction typed as `a, b` means two classes, unless `a, b` is itself a known one."""
    known = classes_of({cell: found for cell, found in meanings.items() if cell not in corrections})
    keys = set(map(normalise, known))
    for cell in corrections:
        parts = [part.strip() for part in _TYPED_SEPARATORS.split(cell) if part.strip()]
        if meanings[cell] == [cell.strip()] and parts and normalise(cell) not in keys:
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


def _label_names(source: LabelNames, encoding: str | None) -> dict[str, str] | None:
    """A file has one name a line, counted from 0, or a number and a name on every line."""
    if source is None:
        return None
    if isinstance(source, Mapping):
        return {str(number): name for number, name in source.items()}
    if not isinstance(source, str | PathLike):
        return {str(number): name for number, name in enumerate(source)}
    try:
        text = read_text(source)
    except FenleiError:
        # --encoding describes the data, and the names may have been saved another way.
        text = read_text(source, encoding)
    lines = [line.strip() for line in text.strip().split("\n")]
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
