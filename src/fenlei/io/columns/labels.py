"""From labels as written to classes. Each distinct spelling is looked at once."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from os import PathLike

from fenlei.data.options import LabelNames, ReadOptions
from fenlei.io import limits
from fenlei.io.cells import trimmed
from fenlei.io.columns.label_lists import (
    TYPED_SIGNS,
    WHOLE,
    is_stray,
    joining_sign,
    listed_cells,
    parts_of,
)
from fenlei.io.decode import read_text
from fenlei.messages import Message, read_errors, read_notes
from fenlei.messages.usage_errors import unknown
from fenlei.text.normalise import normalise

# What each cell means: its classes, or None if it has no label.
Meanings = dict[str, list[str] | None]

_is_spreadsheet_error = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)").fullmatch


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
