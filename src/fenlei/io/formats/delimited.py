"""Reading CSV and its kin: as RFC 4180 says, or with quoting off if the quotes break its rules."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import polars as pl

from fenlei.io import limits
from fenlei.io.decode import line_feeds
from fenlei.io.headers import are_our_headers
from fenlei.io.sources import Stream, skip
from fenlei.io.table import Table, column_names, is_blank, numbered
from fenlei.io.write.formulas import restored
from fenlei.messages import read_errors, read_notes

# Stands in for a separator that Polars cannot take, and for that of a table with one column.
UNIT_SEPARATOR = "\x1f"
_QUOTE, _LF, _CR = b'"\n\r'
_MANY_LINES = 4
# One opens some words, the other follows a word, and the row has no more.
_has_two_stray_quotes = re.compile(r'[^"]*"[^\s"][^\t\n"]{2}[^"]*[^\s"]"[^"]*').fullmatch

# How `convert` signs a file in which it had to guard a cell: only the first name is quoted.
_is_signed = re.compile(r'"(?:text|文本)"(?:[,\t]|\n(?:".*\n)*)[^"]'.encode()).match


@dataclass(frozen=True)
class Dialect:
    separator: str
    # True where a space follows every separator.
    spaced: bool = False


@dataclass(frozen=True)
class Records:
    """Whole rows, which Polars splits into cells. `quoted` is false if their quotes break
    RFC 4180, and so are plain characters."""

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
        if not (len(self.quotes) and 0 < len(self) < line_feeds(self.content)):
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


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    width: int
    header: list[str] | None
    # The rows before the data, and how many of them a spreadsheet does not show.
    skipped: int = 0
    hidden: int = 0


def read_delimited(
    name: str, blocks: Iterator[bytes], layout: Layout, stream: Stream | None
) -> Iterator[Table]:
    """Rows are numbered as a spreadsheet shows them, whatever line breaks their cells hold."""
    limits.check_width(name, layout.width)
    heads = pl.Series(layout.header or [""] * layout.width, dtype=pl.String)
    is_ours = are_our_headers(column_names(heads))
    names = column_names(restored(heads.to_frame()).to_series() if is_ours else heads)
    first, row = layout.skipped, layout.skipped - layout.hidden + 1
    for records in _whole_records(blocks, layout):
        is_ours = is_ours or bool(first and _is_signed(records.content))
        rows = numbered(max(len(records) - first, 0), row)
        table = _table(name, records, min(first, len(records)), rows, layout, stream)
        table.frame.columns = names
        if is_ours and b"'" in records.content:
            table.frame = restored(table.frame)
        first, row = max(first - len(records), 0), row + len(rows)
        yield table


def _whole_records(blocks: Iterator[bytes], layout: Layout) -> Iterator[Records]:
    rest, quoted = b"", True
    for block in blocks:
        records = Records.of(rest + block, layout.dialect, quoted, final=False)
        if records.left_over:  # Only what follows can show whether this quote is ever closed.
            more = next(blocks, b"")
            final = not more.endswith((b"\n", b"\r")) or len(rest) > limits.MAX_LINE_BYTES
            records = Records.of(rest + block + more, layout.dialect, quoted, final)
        rest, quoted = records.left_over, records.quoted
        yield records
    if rest:
        yield Records.of(rest, layout.dialect, quoted=False)


def _table(
    name: str, records: Records, first: int, rows: pl.Series, layout: Layout, stream: Stream | None
) -> Table:
    notes: list[str] = []
    bad: list[int] = []
    try:
        frame = records.frame(layout.width, first)
    except pl.exceptions.PolarsError:
        frame, mended, bad = _with_long_rows(records, first, layout)
        facts = {"name": name, "separator": layout.dialect.separator}
        notes += [read_notes.SEPARATOR_IN_TEXT(**facts)] * mended
        for place in bad:
            error = read_errors.TOO_MANY_CELLS(row=rows[place], width=layout.width, **facts)
            skip(stream, rows[place], read_notes.TOO_MANY_CELLS(), error)
    for place in (index - first for index in records.swallowing() if index >= first):
        error = read_errors.ROWS_IN_QUOTES(name=name, row=rows[place])
        skip(stream, rows[place], read_notes.ROWS_IN_QUOTES(), error)
        bad.append(place)
    if layout.dialect.spaced and layout.width > 1:
        frame = frame.with_columns(pl.exclude("0").str.strip_prefix(" ").replace("", None))
    if not records.quoted:
        for place in _broken_cells(records, first, layout.width):
            error = read_errors.UNPAIRED_QUOTES(name=name, row=rows[place])
            skip(stream, rows[place], read_notes.UNPAIRED_QUOTES(), error)
            bad.append(place)
        frame = pl.DataFrame([_without_quoting(column, layout) for column in frame])
    if bad or (layout.width > 1 and frame.to_series(-1).has_nulls()):
        # A line with no separator and nothing else on it is not a row.
        is_bare = pl.Series((records.widths[first:] == 1) & (layout.width > 1))
        gone = (is_blank(frame.to_series(0)) & is_bare).scatter(bad, True)
        frame, rows = frame.filter(~gone), rows.filter(~gone)
    return Table(name, frame, rows, notes=notes)


def _broken_cells(records: Records, first: int, width: int) -> list[int]:
    """With quoting off, a quoted cell of several lines would fall apart into false rows."""
    short = np.flatnonzero(records.widths[first:] < width).tolist()
    return [place for place in short if records.source(first + place).count(b'"') % 2]


def _without_quoting(cells: pl.Series, layout: Layout) -> pl.Series:
    """Quotes are part of the text, unless every cell has them or this one needs them."""
    enclosed = cells.str.contains(r'\A *".*" *\z')
    if not (enclosed.all() and enclosed.sum() > 1):
        inner = r'(?:[^"]|"")*'
        separator = r"," if layout.width == 1 else pl.escape_regex(layout.dialect.separator)
        enclosed = cells.str.contains(rf'\A *"{inner}(?:{separator}|""){inner}" *\z')
    bare = cells.str.strip_chars(" ").str.slice(1).str.head(-1).str.replace_all('""', '"')
    return bare.zip_with(enclosed.fill_null(False), cells)


def _with_long_rows(
    records: Records, first: int, layout: Layout
) -> tuple[pl.DataFrame, bool, list[int]]:
    """Join up a text that holds unquoted separators, where the other cells show that it does.

    Returns the rows, whether any was mended, and the places of those that could not be.
    """
    width, separator = layout.width, layout.dialect.separator
    frame = records.frame(width, first, cut=True)
    places = np.flatnonzero(records.widths[first:] > width)
    long = {}
    for place, cells in zip(places.tolist(), records.cells(places + first), strict=True):
        while len(cells) > width and not cells[-1].strip():
            cells.pop()
        if len(cells) > width:
            long[place] = cells
    if not long:
        return frame, False, []
    fits = records.widths[first:] >= width
    fits[list(long)] = False
    fitting = frame.filter(fits).fill_null("")
    lengths = [column.str.len_chars().sum() for column in fitting]
    wide = lengths.index(max(lengths))
    for cells in long.values():
        last = wide + len(cells) - width + 1
        cells[wide:last] = [separator.join(cells[wide:last])]
    bad = set()
    for index in set(range(width)) - {wide}:
        seen = Counter(cells[index] for cells in long.values())
        known = set(fitting.to_series(index)) | {cell for cell in seen if seen[cell] > 1}
        for place, cells in long.items():
            tail = cells[wide].rpartition(separator)[2]
            # Before the text, a cell is in its place as long as it is not a text itself.
            placed = lengths[index] * 2 <= lengths[wide] if index < wide else cells[index] in known
            is_enclosed = re.fullmatch(r' *"(?:[^"]|"")*" *', cells[wide])
            if not is_enclosed and (fitting.is_empty() or not placed or (tail and tail in known)):
                bad.add(place)
    mended = [
        column.scatter(list(long), [cells[index] or None for cells in long.values()])
        for index, column in enumerate(frame)
    ]
    return pl.DataFrame(mended), len(bad) < len(long), sorted(bad)
