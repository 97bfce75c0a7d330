"""Where the rows of delimited text end. Polars splits them into cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import polars as pl

# Stands in for a separator that Polars cannot take, and for that of a table with one column.
UNIT_SEPARATOR = "\x1f"
_QUOTE, _LF, _CR = b'"\n\r'
_MANY_LINES = 4
# One opens some words, the other follows a word, and the row has no more.
_has_two_stray_quotes = re.compile(r'[^"]*"[^\s"][^\t\n"]{2}[^"]*[^\s"]"[^"]*').fullmatch


@dataclass(frozen=True)
class Dialect:
    separator: str
    # True where a space follows every separator.
    spaced: bool = False


@dataclass(frozen=True)
class Records:
    """Whole rows. `quoted` is false if their quotes break RFC 4180, and so are plain characters."""

    content: bytes
    separator: str
    quoted: bool
    quotes: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(
        cls, content: bytes, dialect: Dialect, quoted: bool = True, final: bool = True
    ) -> "Records":
        """Unless the text is `final`, it may end inside a quoted cell, whose row is left over."""
        separator = dialect.separator
        if len(separator) > 1:
            content = content.replace(separator.encode(), UNIT_SEPARATOR.encode())
            separator = UNIT_SEPARATOR
        if content and not content.endswith(b"\n") and (final or not content.endswith(b"\r")):
            content += b"\n"
        quotes = _places(content, _QUOTE)
        quoted = quoted and _is_well_quoted(content, quotes, separator, final)
        if _CR in content and content.count(b"\r") > content.count(b"\r\n"):
            cell = rb'("[^"]*"?)' if quoted else rb"((?!))"
            content = re.sub(cell + rb"|\r*\n|\r", lambda found: found[1] or b"\n", content)
            quotes = _places(content, _QUOTE)
        quotes = quotes if quoted else quotes[:0]
        records = cls(content, separator, quoted, quotes, _outside(quotes, content, _LF) + 1)
        # Many programs write tabs without any quoting, and few texts hold tabs.
        is_stray = separator == "\t" and records.swallowing()
        return cls.of(content, dialect, False, final) if is_stray else records

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def left_over(self) -> bytes:
        return self.content[self._starts[-1] :]

    @cached_property
    def widths(self) -> np.ndarray:
        separators = _outside(self.quotes, self.content, ord(self.separator))
        return np.diff(np.searchsorted(separators, self._starts)) + 1

    def swallowing(self) -> list[int]:
        """The rows in which two stray quotes seem to have made one cell of several rows."""
        if not (len(self.quotes) and len(self)):
            return []
        lines = self._counts(_LF)
        if lines.max() < (2 if self.separator == "\t" else _MANY_LINES):
            return []
        separators = self._counts(ord(self.separator))
        width = int(np.median(self.widths))
        is_even = abs(separators - lines * (width - 1)) <= lines * (width - 1) // 5
        suspects = np.flatnonzero(is_even & (lines > 1) & (width > 1)).tolist()
        if not suspects:
            return []
        others = self.cells(np.flatnonzero((lines == 1) & (self.widths == width))[:300].tolist())
        known = [set(map(_shape, column)) for column in zip(*others, strict=True)]

        def holds_rows(index: int) -> bool:
            text = self.source(index).decode()
            rows = [line.split(self.separator) for line in text.splitlines()]
            rows = [row for row in rows if len(row) == width]
            is_alike = any(
                sum(_shape(row[at]) in cells for row in rows) >= 0.8 * lines[index]
                for at, cells in enumerate(known)
            )
            if len(rows) < 0.8 * lines[index]:
                return False
            signs = is_alike + (self.separator == "\t") + (len(rows) >= _MANY_LINES)
            return signs > 1 and bool(_has_two_stray_quotes(text))

        return list(filter(holds_rows, suspects))

    def source(self, index: int) -> bytes:
        return self.content[self._starts[index] : self.ends[index]]

    def frame(self, width: int, first: int = 0, cut: bool = False) -> pl.DataFrame:
        """The rows from `first` on. One with too many cells is an error, unless it is `cut`."""
        return self._parse(self.content[self._starts[first] : self._starts[-1]], width, cut)

    def cells(self, indexes: Iterable[int], most: int | None = None) -> list[list[str]]:
        """Each of these rows at its own width."""
        widths = {index: int(self.widths[index]) for index in indexes}
        rows = {}
        # Rows of like width go together, or one very wide row would pad all the others.
        by_width = sorted(widths, key=widths.__getitem__)
        for _, run in groupby(by_width, lambda index: (widths[index] // 16).bit_length()):
            alike = list(run)
            widest = min(widths[alike[-1]], most or widths[alike[-1]])
            frame = self._parse(b"".join(map(self.source, alike)), widest, cut=True)
            for index, row in zip(alike, frame.rows(), strict=True):
                rows[index] = [cell or "" for cell in row[: widths[index]]]
        return [rows[index] for index in widths]

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.concatenate([[0], self.ends])

    def _counts(self, byte: int) -> np.ndarray:
        """How often each row has it, inside quotes too."""
        return np.diff(np.searchsorted(_places(self.content, byte), self._starts))

    def _parse(self, content: bytes, width: int, cut: bool) -> pl.DataFrame:
        # Polars takes the width from the first line, and some first bytes for a packed file.
        names = list(map(str, range(width)))
        return pl.read_csv(
            f"{self.separator.join(names)}\n".encode() + content,
            separator=self.separator,
            quote_char='"' if self.quoted else None,
            schema=dict.fromkeys(names, pl.String),
            truncate_ragged_lines=cut,
        )


def unquoted(cell: str) -> str:
    """A cell that was read with quoting off, without the quotes around it."""
    inner = cell.strip(" ")
    is_enclosed = len(inner) > 1 and inner[0] == inner[-1] == '"'
    return inner[1:-1].replace('""', '"') if is_enclosed else cell


def _shape(cell: str) -> str:
    """Equal for two cells of one class, and for two IDs or dates of one kind."""
    return re.sub(r"\d+", "0", cell.strip())


def _is_well_quoted(content: bytes, quotes: np.ndarray, separator: str, final: bool) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled inside one."""
    data = np.frombuffer(content, np.uint8)
    outside = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
    is_closed = len(quotes) % 2 == 0 or not final
    return is_closed and bool(np.isin(outside, (ord(separator), _QUOTE, _LF, _CR)).all())


def _outside(quotes: np.ndarray, content: bytes, byte: int) -> np.ndarray:
    places = _places(content, byte)
    return places[np.searchsorted(quotes, places) % 2 == 0] if len(quotes) else places


def _places(content: bytes, byte: int) -> np.ndarray:
    return np.flatnonzero(np.frombuffer(content if byte in content else b"", np.uint8) == byte)
