"""Choosing the text and label columns: by the user's word, then by name, then by content."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from fenlei.data.options import Columns, ReadOptions, listed
from fenlei.io import limits
from fenlei.io.columns.fields import MONTH
from fenlei.io.columns.names import (
    ALL_LABEL_NAMES,
    LABEL_NAMES,
    TEXT_NAMES,
    are_a_pair,
    called,
    hints_at_classes,
    is_body,
    is_count,
    is_detail,
    is_reply,
    is_subject,
    is_title,
    label_fields,
    name_key,
)
from fenlei.io.table import Table, as_text, filled_text, is_unnamed, trimmed
from fenlei.messages import FenleiError, Message, abridged, read_errors, read_notes
from fenlei.messages.message import ErrorTemplate, option
from fenlei.messages.usage_errors import unknown

_FIGURE = r"[-+]?[0-9][0-9.,:/\-eE+ T%Z]*"
_CODE = r"[A-Za-z_\-./#]*[0-9][A-Za-z0-9_\-./#]*|https?://[!-~]+"
_DATE = (
    r"(?:[0-9]{4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}"
    rf"|(?i:(?:\w+, )?(?:\d+[- ])?(?:{MONTH})[-., ]+(?:\d+\w*,? )?\d\d+))[日 ,T0-9:.+ZAPM]*"
)
_NUMBER = r"[-+]?[0-9][0-9.,]*"
_WORD = r"[A-Za-z0-9_:/\-]+"
_KINDS = list(map(re.compile, (f"{_FIGURE}|{_CODE}|{_DATE}", _WORD, _DATE, _NUMBER)))
FLAGS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}

_SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_ROWS = 2000, 200_000, 50
_MOST_SCREENED = 100

# In bytes, so a few Chinese words or several English ones.
_SHORTEST_TITLE = 12
_SHORTEST_PROSE = 24


@dataclass(frozen=True)
class Profile:
    name: str
    filled: int
    distinct: int
    # In bytes, averaged over all rows, so that an occasional remark does not rival the text.
    length: float
    filled_length: float
    is_code: bool
    is_word: bool
    is_date: bool
    is_number: bool
    is_flag: bool
    example: str

    @classmethod
    def of(cls, column: pl.Series) -> "Profile":
        # In plain Python: with thousands of short columns, each call into Polars would tell.
        cells = [cell.strip() for cell in as_text(column).to_list() if cell and trimmed(cell)]
        size = len("".join(cells).encode())
        is_code, is_word, is_date, is_number = (
            sum(map(bool, map(kind.fullmatch, cells))) > 0.9 * len(cells) for kind in _KINDS
        )
        return cls(
            column.name,
            filled=len(cells),
            distinct=len(set(cells)),
            length=size / max(len(column), 1),
            filled_length=size / max(len(cells), 1),
            is_code=is_code,
            is_word=is_word,
            is_date=is_date,
            is_number=is_number,
            is_flag=all(cell.lower() in FLAGS for cell in cells),
            example=cells[0][:30] if cells else "",
        )

    @property
    def repeats(self) -> bool:
        return 1 < self.distinct <= 0.7 * self.filled


class Chooser:
    """Picks columns of one table. Each method's error shows the choices and the option to pass."""

    def __init__(self, table: Table) -> None:
        self._table = table
        rows = max(_FEWEST_ROWS, min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(table.frame.width, 1)))
        self._sample = table.frame[:: len(table) // rows + 1]
        self._profiles: dict[str, Profile] = {}

    def named(self, columns: Columns, role: str) -> list[str]:
        found = []
        for wanted in listed(columns):
            name = self.find(wanted)
            if name is None and wanted.isdecimal() and 0 < int(wanted) <= self._sample.width:
                name = self._sample.columns[int(wanted) - 1]
            if name is None:
                what = Message("{option} column", option=option(role))
                choices = unknown(what, wanted, self._sample.columns)
                error = read_errors.IN_TABLE(name=self._table.name, cause=choices)
                error.asks = role if role == "text" else None
                raise error
            found.append(name)
        return list(dict.fromkeys(found))

    def text(
        self, taken: Sequence[str], trained: Sequence[str], needs_label: bool = False
    ) -> list[str]:
        if self._table.fixed_columns:
            return ["text"]
        if known := self._trained([name for name in trained if not is_unnamed(name)]):
            return known
        free = [name for name in self._sample.columns if name not in taken]
        plain = [name for name in free if name not in self._table.structured]
        best = called(plain, TEXT_NAMES[0]) or called(free, TEXT_NAMES[0])
        if len(best) == 1 or len(free) == len(plain) == 1:
            body = self._profile((best or free)[0])
            # Profiling every column of a very wide table would take longer than reading it.
            near = plain if len(plain) <= _MOST_SCREENED else list(filter(is_title, plain))
            profiles = [self._profile(name) for name in near]
        else:
            profiles = [self._profile(name) for name in plain]
            rivals = likely_bodies(profiles, needs_label and plain == free)
            if not rivals:
                columns = self._sample.columns[:50]
                raise read_errors.NO_TEXT_COLUMN(name=self._table.name, columns=columns)
            # Where no header names them, the columns' places in training settle a tie.
            if len(rivals) > 1 and trained and set(trained) <= {p.name for p in rivals}:
                return list(trained)
            if len(rivals) > 1:
                raise self._ambiguous(read_errors.AMBIGUOUS_TEXT, "text", rivals)
            body = rivals[0]
        twins = [p for p in profiles if are_a_pair(p.name, body.name) and not p.is_code]
        if twins := [p for p in twins if p.filled * 2 > body.filled]:
            pair = sorted([body, *twins], key=lambda p: free.index(p.name))
            raise self._ambiguous(read_errors.AMBIGUOUS_TEXT, "text", pair)
        title = title_of(body, profiles, needs_label and plain == free)
        return [title.name, body.name] if title and list(trained) != [body.name] else [body.name]

    def text_notes(self, texts: Sequence[str], taken: Sequence[str]) -> list[str]:
        """What to say about text columns that the user did not name."""
        if self._table.fixed_columns:
            return []
        notes: list[str] = []
        if len(texts) == 2:
            body = _as_option("text", texts[1])
            notes.append(read_notes.TITLE_USED(title=texts[0], body=texts[1], option=body))
        unused = [name for name in self._sample.columns if name not in (*texts, *taken)]
        unused = [name for name in unused[:_MOST_SCREENED] if name not in self._table.structured]
        if prose := [name for name in unused if is_prose(self._profile(name))]:
            notes.append(read_notes.PROSE_UNUSED(columns=abridged(prose)))
        return notes

    def label(self, taken: Sequence[str]) -> list[str]:
        """No column where nothing looks like a label; several where they are 0/1 flags."""
        if self._table.fixed_columns:
            return ["label"] if "label" in self._sample.columns else []
        return self.only(self.label_candidates(taken))

    def only(self, found: list[list[str]]) -> list[str]:
        """The one reading of the labels, or none. Several are an error."""
        names = [each[0] for each in found if len(each) == 1]
        if names and all(map(self._is_mere_number, names)):
            self._table.notes.append(
                read_notes.NOT_THE_LABELS(name=self._table.name, columns=names)
            )
            return []
        if len(found) > 1:
            profiles = [self._profile(name) for (name,) in found]
            both = all(p.is_flag for p in profiles)
            error = read_errors.AMBIGUOUS_FLAGS if both else read_errors.AMBIGUOUS_LABEL
            raise self._ambiguous(error, "label", profiles)
        return found[0] if found else []

    def label_candidates(self, taken: Sequence[str]) -> list[list[str]]:
        """Each equally likely reading of the labels, as the columns that it takes."""
        free = [name for name in self._sample.columns if name not in taken]
        named = self._table.annotations or called(free, LABEL_NAMES[0])
        named = named or called(free, LABEL_NAMES[1]) or label_fields(free)
        if len(named) == 1:
            return [named]
        profiles = [p for p in map(self._profile, named or free) if p.filled]
        if not named:
            profiles = [p for p in profiles if not p.is_date and not is_detail(p.name)]
            profiles = [p for p in profiles if not (p.is_number and is_count(p.name))]
            flags = [p.name for p in profiles if p.is_flag]
            rivals = [p for p in profiles if p.repeats and p.filled * 4 >= len(self._sample)]
            if len(flags) > 2 and all(p.is_flag for p in rivals):
                return [flags]
            # In a few rows, even labels may all differ.
            possible = [p for p in profiles if p.filled < 10 or p.distinct < p.filled]
            profiles = rivals or (possible if len(profiles) == 1 else [])
        if len(profiles) == 2:
            profiles = self._name_before_number(*profiles)
        return [[p.name] for p in profiles]

    def _is_mere_number(self, name: str) -> bool:
        """Likes and scores repeat as classes do. Only a header can tell them apart."""
        is_bare = is_unnamed(name) or name.isdecimal() or name in self._table.annotations
        is_label = is_bare or hints_at_classes(name) or called([name], ALL_LABEL_NAMES)
        return self._profile(name).is_number and not is_label

    def _name_before_number(self, one: Profile, other: Profile) -> list[Profile]:
        """A class's number and its name are the same label twice."""
        pairs = pl.DataFrame([as_text(self._sample[p.name]) for p in (one, other)]).n_unique()
        is_same = pairs == one.distinct == other.distinct and one.filled >= max(20, 3 * pairs)
        names = [p for p in (one, other) if not p.is_code]
        return names if is_same and len(names) == 1 else [one, other]

    def _trained(self, trained: Sequence[str]) -> list[str]:
        found = [name for name in map(self.find, trained) if name is not None]
        missing = [name for name in trained if self.find(name) is None]
        if found and missing and all(is_title(n) or is_subject(n) for n in missing):
            self._table.notes.append(read_notes.NO_TITLE(name=self._table.name, title=missing))
        elif found and missing:
            raise read_errors.TRAINED_COLUMNS_MISSING(
                trained=trained, name=self._table.name, found=found
            )
        return found

    def find(self, wanted: str) -> str | None:
        if wanted in self._sample.columns:
            return wanted
        key = name_key(wanted)
        return next((name for name in self._sample.columns if name_key(name) == key), None)

    def _profile(self, name: str) -> Profile:
        if name not in self._profiles:
            self._profiles[name] = Profile.of(self._sample[name])
        return self._profiles[name]

    def _ambiguous(self, error: ErrorTemplate, role: str, rivals: list[Profile]) -> FenleiError:
        columns, options = [], []
        for p in rivals[:8]:
            columns.append(Message("{name} (such as {cell!r})", name=p.name, cell=p.example))
            options.append(_as_option(role, p.name))
        return error(name=self._table.name, columns=columns, options=options)


def _as_option(role: str, column: str) -> Message:
    return option(role, column.split()[1] if is_unnamed(column) else column)


def joined_text(frame: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """The cells of the text columns, joined with a space; null where all are blank."""
    parts = [filled_text(frame[name]).alias(str(index)) for index, name in enumerate(columns)]
    if len(parts) == 1:
        return parts[0]
    joined = pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()
    return joined.set(joined == "", None)


def text_columns(table: Table, options: ReadOptions, trained: Sequence[str]) -> list[str]:
    """The text columns among the user's own, where labels are not needed."""
    chooser = Chooser(table)
    if listed(options.text):
        return chooser.named(options.text, "text")
    others = [name for name in listed(options.label) + listed(options.group) if name in table.frame]
    return chooser.text(others, trained)


def checked_text(table: Table, columns: Sequence[str]) -> pl.Series:
    texts, faults = texts_and_faults(table, columns)
    if faults:
        raise faults[min(faults)]
    return texts


def texts_and_faults(
    table: Table, columns: Sequence[str]
) -> tuple[pl.Series, dict[int, FenleiError]]:
    """Each row's text, and by their places the rows whose text cannot be used."""
    faults: dict[int, FenleiError] = {}
    cells = [
        _words(table, name, faults) if name in table.structured else table.frame[name]
        for name in columns
    ]
    for column in (each for each in cells if each.dtype == pl.Binary):
        for at, cell in enumerate(column):
            if cell and cell.decode(errors="ignore").encode() != cell:
                faults[at] = read_errors.BINARY_TEXT(
                    name=table.name, row=table.rows[at], column=column.name
                )
    texts = joined_text(pl.DataFrame(cells), columns)
    if (texts.str.len_bytes() > limits.MAX_TEXT_CHARACTERS).any():
        for at in (texts.str.len_chars() > limits.MAX_TEXT_CHARACTERS).arg_true():
            place = Message("{name}, row {row}", name=table.name, row=table.rows[at])
            faults[at] = limits.text_too_long(place)
    return texts, faults


def _words(table: Table, column: str, faults: dict[int, FenleiError]) -> pl.Series:
    """A list of sentences or words is one text. Any other list or object is none."""
    texts = []
    for at, cell in enumerate(as_text(table.frame[column])):
        value = cell
        if cell and cell[0] in "[{":
            with suppress(ValueError):
                value = json.loads(cell)
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = " ".join(value)
        if isinstance(value, list | dict):
            where = {"name": table.name, "row": table.rows[at], "column": column}
            faults[at] = read_errors.OBJECT_AS_TEXT(**where)
        texts.append(value if isinstance(value, str) else cell)
    return pl.Series(column, texts, pl.String)


# Choosing the text columns by their names and their content.


def likely_bodies(free: Sequence[Profile], needs_label: bool) -> list[Profile]:
    """The columns that may be the main text: none, one, or several that are equally likely."""
    names = [p.name for p in free]
    labels = called(names, ALL_LABEL_NAMES)
    named = called(names, TEXT_NAMES[0]) or called(names, TEXT_NAMES[1])
    others = [p for p in free if p.name not in labels]
    prose = [p for p in others if p.filled and not p.is_code and not is_detail(p.name)]
    if not prose:
        return [p for p in free if p.name in named] if len(named) == 1 else []
    # A column that repeats itself is a text only if nothing more varied is there.
    prose = [p for p in prose if p.distinct * 3 > max(q.distinct for q in prose)]
    longest = max(prose, key=lambda p: p.length)
    bodies = [p for p in prose if is_body(p.name) and not p.is_word]
    has_title = any(is_title(p.name) or _is_title(p) for p in others)
    if len(bodies) == 1 and (has_title or is_reply(longest.name)):
        return bodies
    rivals = [p for p in prose if p.length * 3 > longest.length]
    rivals = [p for p in rivals if not p.repeats] or rivals
    rivals = [p for p in rivals if not p.is_word] or rivals
    rivals = [p for p in rivals if p is longest or not is_title(p.name)] or rivals
    if needs_label and not labels and len(rivals) == sum(p.filled > 0 for p in others) == 2:
        # One of the two has to be the label.
        rivals = [p for p in rivals if p.length * 1.5 > longest.length]
    most = max(p.length for p in rivals)
    if [p.length for p in rivals if p.name in named] == [most]:
        return [p for p in rivals if p.name in named]
    if len(rivals) == 2 and title_of(rivals[1], free, needs_label) is rivals[0]:
        return rivals[1:]
    return rivals


def title_of(body: Profile, free: Sequence[Profile], needs_label: bool) -> Profile | None:
    """The column that is called a title or, with no header, the shorter prose before the body."""
    others = [p for p in free if p is not body and p.filled]
    if needs_label and len(others) < 2:
        return None
    worded = [p for p in others if not p.is_code and p.distinct > 1]
    if is_unnamed(body.name):
        before = free[: free.index(body)][-1:]
        titles = [
            p
            for p in before
            if p in worded and not p.is_word and p.distinct * 2 > p.filled
            if _SHORTEST_TITLE <= p.length <= body.length / 1.5
        ]
    else:
        titles = list(filter(_is_title, worded))
        titles = [p for p in titles if is_title(p.name)] or titles
    return titles[0] if len(titles) == 1 else None


def _is_title(p: Profile) -> bool:
    """A subject may as well be a class, and a title a job's."""
    if is_subject(p.name):
        is_varied = p.distinct > 0.7 * p.filled
        return (is_varied and p.distinct > 9) or (is_prose(p) and p.distinct * 2 > p.filled)
    return is_title(p.name) and p.distinct * 5 > p.filled


def is_prose(p: Profile) -> bool:
    is_long = p.filled and p.filled_length >= _SHORTEST_PROSE
    return bool(is_long) and p.distinct > 1 and not (p.is_code or p.is_word or is_detail(p.name))
