"""Choosing the text and label columns: by the user's word, then by name, then by content."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from fenlei.data.options import Columns, listed
from fenlei.io.columns.names import LABEL_NAMES, TEXT_NAMES, called, is_detail, name_key
from fenlei.io.table import Table, as_text, is_blank, is_unnamed
from fenlei.messages import FenleiError, Message, read_errors
from fenlei.messages.message import ErrorTemplate, option
from fenlei.messages.usage_errors import unknown

_SAMPLE_ROWS = 2000
_FIGURE = r"\A[-+]?[0-9][0-9.,:/\-eE+ T%Z]*\z"
_CODE = r"\A(?:[A-Za-z_\-./#]*[0-9][A-Za-z0-9_\-./#]*|https?://[!-~]+)\z"
_DATE = r"\A[0-9]{4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,2}[日 T0-9:.+Z]*\z"
FLAGS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


@dataclass(frozen=True)
class _Profile:
    name: str
    filled: int
    distinct: int
    # Averaged over all rows, so that an occasional remark does not rival the text.
    length: float
    is_code: bool
    is_word: bool
    is_date: bool
    is_flag: bool
    example: str

    @property
    def repeats(self) -> bool:
        return 1 < self.distinct <= 0.7 * self.filled


class Chooser:
    """Picks columns of one table. Each method's error shows the choices and the option to pass."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._sample = table.frame.gather_every(len(table) // _SAMPLE_ROWS + 1)
        self._profiles: dict[str, _Profile] = {}

    def named(self, columns: Columns, role: str) -> list[str]:
        found = []
        for wanted in listed(columns):
            name = self._find(wanted)
            if name is None and wanted.isdecimal() and 0 < int(wanted) <= self._sample.width:
                name = self._sample.columns[int(wanted) - 1]
            if name is None:
                choices = unknown(
                    Message("{option} column", option=option(role)), wanted, self._sample.columns
                )
                raise read_errors.IN_TABLE(name=self._table.name, cause=choices)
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
        if len(best := called(free, TEXT_NAMES[0])) == 1:
            return best
        if len(free) == 1:
            return free
        labels = called(free, LABEL_NAMES[0] | LABEL_NAMES[1])
        named = best or called(free, TEXT_NAMES[1])
        others = [self._profile(name) for name in free if name not in labels]
        prose = [p for p in others if p.filled and not p.is_code and not is_detail(p.name)]
        if not prose and len(named) == 1:
            return named
        if not prose:
            raise read_errors.NO_TEXT_COLUMN(
                name=self._table.name, columns=self._sample.columns[:50]
            )
        # A column that repeats itself is a text only if nothing more varied is there.
        prose = [p for p in prose if p.distinct * 3 > max(q.distinct for q in prose)]
        longest = max(p.length for p in prose)
        rivals = [p for p in prose if p.length * 3 > longest]
        rivals = [p for p in rivals if not p.repeats] or rivals
        rivals = [p for p in rivals if not p.is_word] or rivals
        if needs_label and not labels and len(rivals) == sum(p.filled > 0 for p in others) == 2:
            # One of the two has to be the label.
            rivals = [p for p in rivals if p.length * 1.5 > longest]
        if (
            len(by_name := [p for p in rivals if p.name in named]) == 1
            and by_name[0].length == longest
        ):
            rivals = by_name
        if len(rivals) > 1:
            raise self._ambiguous(read_errors.AMBIGUOUS_TEXT, "text", rivals)
        return [rivals[0].name]

    def label(self, taken: Sequence[str]) -> list[str]:
        """No column where nothing looks like a label; several where they are 0/1 flags."""
        if self._table.fixed_columns:
            return ["label"] if "label" in self._sample.columns else []
        free = [name for name in self._sample.columns if name not in taken]
        named = called(free, LABEL_NAMES[0]) or called(free, LABEL_NAMES[1])
        if len(named) == 1:
            return named
        profiles = [p for p in map(self._profile, named or free) if p.filled]
        if not named:
            profiles = [p for p in profiles if not p.is_date and not is_detail(p.name)]
            flags = [p.name for p in profiles if p.is_flag]
            rivals = [p for p in profiles if p.repeats and p.filled * 4 >= len(self._sample)]
            if len(flags) > 2 and all(p.is_flag for p in rivals):
                return flags
            # In a few rows, even labels may all differ.
            possible = [p for p in profiles if p.filled < 10 or p.distinct < p.filled]
            profiles = rivals or (possible if len(profiles) == 1 else [])
        if len(profiles) > 1:
            both = all(p.is_flag for p in profiles)
            error = read_errors.AMBIGUOUS_FLAGS if both else read_errors.AMBIGUOUS_LABEL
            raise self._ambiguous(error, "label", profiles)
        return [p.name for p in profiles]

    def _trained(self, trained: Sequence[str]) -> list[str]:
        found = [name for name in map(self._find, trained) if name is not None]
        if found and len(found) < len(trained):
            raise read_errors.TRAINED_COLUMNS_MISSING(
                trained=trained, name=self._table.name, found=found
            )
        return found

    def _find(self, wanted: str) -> str | None:
        if wanted in self._sample.columns:
            return wanted
        key = name_key(wanted)
        return next((name for name in self._sample.columns if name_key(name) == key), None)

    def _profile(self, name: str) -> _Profile:
        if name not in self._profiles:
            column = as_text(self._sample[name])
            cells = column.filter(~is_blank(column)).str.strip_chars()

            def mostly(pattern: str) -> bool:
                return cells.str.contains(pattern).sum() > 0.9 * len(cells)

            self._profiles[name] = _Profile(
                name,
                filled=len(cells),
                distinct=cells.n_unique(),
                length=int(cells.str.len_bytes().sum()) / max(len(column), 1),
                is_code=mostly(f"{_FIGURE}|{_CODE}|{_DATE}"),
                is_word=mostly(r"\A[A-Za-z0-9_:/\-]+\z"),
                is_date=mostly(_DATE),
                is_flag=bool(cells.str.to_lowercase().is_in(list(FLAGS)).all()),
                example=cells[0][:30] if len(cells) else "",
            )
        return self._profiles[name]

    def _ambiguous(self, error: ErrorTemplate, role: str, rivals: list[_Profile]) -> FenleiError:
        columns, options = [], []
        for p in rivals[:8]:
            columns.append(Message("{name} (such as {cell!r})", name=p.name, cell=p.example))
            options.append(option(role, p.name.split()[1] if is_unnamed(p.name) else p.name))
        return error(name=self._table.name, columns=columns, options=options)


def joined_text(frame: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """The cells of the text columns, joined with a space; null where all are blank."""
    parts = [as_text(frame[name]).alias(str(index)) for index, name in enumerate(columns)]
    parts = [part.set(blank, None) if (blank := is_blank(part)).any() else part for part in parts]
    if len(parts) == 1:
        return parts[0]
    joined = pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()
    return joined.set(joined == "", None)
