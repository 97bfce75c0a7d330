"""Whatever a user gives as data (files, folders, frames, standard input) as a run of tables.

The content of a file decides its format, since extensions often mislead.
"""

import io
import os
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, filterfalse, islice
from pathlib import Path
from statistics import median
from typing import Any

import polars as pl

from fenlei.data.dataset import Skipped
from fenlei.data.options import ReadOptions, listed
from fenlei.io import limits
from fenlei.io.decode import UNDECODABLE, Decoded
from fenlei.io.formats.delimited import find_layout, read_delimited
from fenlei.io.formats.frames import is_frame, read_frame, read_parquet
from fenlei.io.formats.json_files import is_json_lines, read_json, read_json_lines
from fenlei.io.formats.lines import is_fasttext, read_fasttext, read_pattern, read_plain
from fenlei.io.formats.word import WORD_EXTENSIONS, word_text
from fenlei.io.sources import (
    STANDARD_INPUT,
    ZIP,
    File,
    Stream,
    packed_ending,
    refuse_oversized,
    unpacked_name,
)
from fenlei.io.table import Table, as_text, cell_text, is_blank, is_unnamed
from fenlei.messages import FenleiError, Message, abridged, read_errors, read_notes

_SAMPLE_BYTES = 2**16
_SAMPLE_ROWS = 20
_ON_ONE_LINE = ("json", "xls")  # A whole document often is.
_starts_as_json = re.compile(rb'\s*(?:\[\s*[{"\]]|\[\s*\[\s*"|\{\s*")').match
_is_markup = re.compile(r"(?i)\s*<(?:!doctype html|html|\?xml|table|meta|head|style)\b").match
_is_excel_xml = re.compile(r"<(?:\w+:)?Workbook\b[^>]*office:spreadsheet").search

# A path, "-" for standard input, or a pandas or Polars frame.
Source = Any

_WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods", "et")
TABLE_EXTENSIONS = {"csv", "tsv", "tab", "psv", "json", "jsonl", "ndjson", "parquet", *_WORKBOOKS}
_is_not_text = re.compile(
    r"pdf|ofd|doc|wps|rtf|odt|pptx?|dps|mht(ml)?|webarchive|lnk|url|jpe?g|png|gif|bmp|tiff?"
    r"|webp|heic|zip|rar|7z|fenlei"
).fullmatch
_is_readme = re.compile(r"(?i)(read.?me|licen[cs]e|说明)(\.|$)").match
_SPLITS = {"train", "test", "dev", "val", "valid", "validation", "训练集", "测试集", "验证集"}
_DOCUMENTS_IN_A_TABLE = 1000

# A folder's files, by their path inside it.
Listing = dict[tuple[str, ...], File]

is_hidden = re.compile(r"(?i)\.|~\$|__macosx$|thumbs\.db$|desktop\.ini$|_success$|icon\r$").match
_UTF8_NAME = 0x800
_CODE_PAGES = ("utf-8", "gb18030", "big5hkscs", "cp932", "cp949", "cp1252")
_BETWEEN_NAMES = re.compile(r"([/.])")

_WORD = Message("a Word or WPS document")
_SLIDES = Message("a slide show")
_PDF = Message("a PDF or OFD document")
_SIGNATURES = {
    rb"\s*%PDF-\d": _PDF,
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0\0\0|RIFF....WEBP"
    rb"|\0...ftyp(?:hei|mif|avif)": Message("a picture"),
    rb"RIFF....(?:WAVE|AVI )|ID3[\2-\4]|\0...ftyp|#!AMR\n|OggS\0": Message("a recording"),
    rb"\{\\rtf\d": _WORD,
    rb"bplist00|(?:\xef\xbb\xbf)?(?:MIME-Version:|From: [<\"]?(?:Saved by|=\?))"
    rb".{0,1000}multipart/related": Message("a saved web page"),
    rb"L\0\0\0\x01\x14\x02\0": Message("a Windows shortcut"),
    rb"Rar!\x1a\x07|7z\xbc\xaf\x27\x1c|\xfd7zXZ\0|BZh\d1AY&SY|.{257}ustar *\0": Message(
        "an archive of a kind other than zip"
    ),
    rb"SQLite format 3\0|\0\x01\0\0Standard (?:Jet|ACE) DB": Message("a database"),
    rb"(?:\s*%[^\n]*\n)*+\s*@(?i:relation)\s.*?\n\s*@(?i:attribute)\s": Message("a Weka ARFF file"),
}
_PATTERNS = {re.compile(start, re.DOTALL): kind for start, kind in _SIGNATURES.items()}
# Old Office files and new ones are containers, whose parts tell them from a workbook.
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_STREAMS = {"WordDocument": _WORD, "PowerPoint Document": _SLIDES}
_MEMBERS = {"word/document.xml": _WORD, "ppt/presentation.xml": _SLIDES, "OFD.xml": _PDF}
_OPEN_DOCUMENT = {b"opendocument.text": _WORD, b"opendocument.presentation": _SLIDES}


@dataclass(frozen=True)
class ReadHints:
    """What the caller knows that helps to tell a table from plain text, and to find its header."""

    options: ReadOptions
    needs_labels: bool = False
    trained_columns: Sequence[str] = ()
    trained_labels: Sequence[str] = ()
    named_classes: Collection[str] = ()
    stream: Stream | None = None
    sheets: Mapping[str, Sequence[str]] | None = None
    """The only sheets to read, each with its text columns. A file without sheets has one, ""."""
    expected_classes: Collection[str] | None = None
    """For data that may have no labels: the classes that are known from elsewhere, if any."""

    @property
    def named_columns(self) -> list[str]:
        return listed(self.options.text) + listed(self.options.label) + listed(self.options.group)

    @property
    def wanted(self) -> list[str]:
        return list(filterfalse(is_unnamed, [*self.named_columns, *self.trained_columns]))

    @property
    def text_columns(self) -> list[str]:
        return list(filterfalse(is_unnamed, listed(self.options.text) or self.trained_columns))


def file_tables(file: File, hints: ReadHints) -> Iterator[Table]:
    """At least one table, which may have no rows."""
    name, raw = file.name, file.blocks(None, hints.stream)
    start = next(raw, b"")
    blocks = chain([start], raw)
    if start.startswith((ZIP, COMPOUND_FILE)):
        tables = _container_tables(file, _whole(file, blocks), hints)
    elif kind := foreign_kind(start):
        raise read_errors.FOREIGN_FILE(name=name, kind=kind)
    elif start.startswith(b"PAR1") and b"\0" in start:
        on_disk = file.path is not None and not packed_ending(name)
        source = str(file.path) if on_disk else _whole(file, blocks)
        tables = read_parquet(name, source, hints.stream)
    else:
        tables = _text_tables(file, blocks, hints)
    if (first := next(tables, None)) is None:
        raise read_errors.EMPTY_FILE(name=name)
    yield first
    yield from tables


def _container_tables(file: File, content: bytes, hints: ReadHints) -> Iterator[Table]:
    name, options = file.name, hints.options
    if kind := foreign_kind(content):  # A long document may name its parts only at its end.
        raise read_errors.FOREIGN_FILE(name=name, kind=kind)
    refuse_oversized([File(name, lambda: io.BytesIO(content))], file.size or len(content))
    archive = archive_listing(name, content, options.encoding) if content.startswith(ZIP) else None
    if archive is None:
        yield from _workbook_tables(name, content, hints)
        return
    listing, names = archive
    if len(listing) == 1:
        yield from file_tables(next(iter(listing.values())), hints)
        return
    for table in folder_tables(name, listing, hints):
        yield _as_decoded(table, names) if table.fixed_columns and names.notes else table


def _workbook_tables(name: str, content: bytes, hints: ReadHints) -> Iterator[Table]:
    from fenlei.io.formats.sheets import read_workbook

    sheet, only = hints.options.sheet, hints.sheets or ()
    return iter(read_workbook(name, content, sheet, hints.wanted, hints.text_columns, only))


def _text_tables(file: File, raw: Iterator[bytes], hints: ReadHints) -> Iterator[Table]:
    decoded = Decoded(file.name, raw, hints.options.encoding, hints.stream)
    if file.extension in _ON_ONE_LINE and not hints.options.pattern:
        decoded.longest_line = limits.unpacked_limit(file.size or limits.MAX_UNPACKED_BYTES)
    blocks = iter(decoded)
    first = next(blocks, b"")
    if not first:
        return
    for table in _parse(file, first, blocks, hints):
        table.encodings = [decoded.encoding]
        table = _as_decoded(table, decoded)
        yield _decodable(table, hints.stream) if hints.stream and decoded.has_marks else table


def _as_decoded(table: Table, decoded: Decoded) -> Table:
    doubtful = decoded.encoding if decoded.is_in_doubt else table.doubtful_encoding
    return replace(table, notes=decoded.notes + table.notes, doubtful_encoding=doubtful)


def _decodable(table: Table, stream: Stream) -> Table:
    if table.json_lines is not None:
        marked = pl.Series([UNDECODABLE in line for line in table.json_lines], dtype=pl.Boolean)
    else:
        cells = (as_text(column).str.contains(UNDECODABLE) for column in table.frame)
        marked = pl.select(pl.any_horizontal(cells)).to_series().fill_null(False)
    stream.skipped += [Skipped(row, read_notes.BAD_BYTES()) for row in table.rows.filter(marked)]
    return table.filtered(~marked)


def _parse(file: File, first: bytes, rest: Iterator[bytes], hints: ReadHints) -> Iterator[Table]:
    name, kind = file.name, file.extension
    # The last line of a file arrives by itself if it has no line end.
    while len(first) < _SAMPLE_BYTES and not _must_answer(first, kind, hints):
        if not (more := next(rest, b"")):
            break
        first += more
    blocks, sample = chain([first], rest), _sample(first)
    if hints.options.pattern:
        return read_pattern(name, blocks, hints.options.pattern)
    if is_json_lines(sample, kind):
        return read_json_lines(name, blocks, hints.wanted, hints.stream)
    looks_like_json = _starts_as_json(first) and _ends_as_json(sample, first)
    if looks_like_json or kind in ("json", "jsonl", "ndjson"):
        text = _whole(file, blocks).decode()
        return read_json(name, text, hints.wanted, hints.options.sheet, hints.stream)
    if is_fasttext(sample):
        return read_fasttext(name, blocks)
    is_table = kind in ("xls", "xlsx", "et") and sample.lstrip().startswith("<")
    if is_table or (_is_markup(sample) and kind not in ("txt", "csv", "tsv")):
        from fenlei.io.formats.markup import as_workbook

        content = as_workbook(name, _whole(file, blocks), bool(_is_excel_xml(sample)))
        return _workbook_tables(name, content, hints)
    expect_table = hints.needs_labels or bool(hints.named_columns)
    layout = find_layout(sample, kind, hints.wanted, expect_table)
    if layout is None:
        return read_plain(name, blocks)
    return read_delimited(name, blocks, layout, hints.stream)


def _must_answer(start: bytes, kind: str, hints: ReadHints) -> bool:
    """Whether a pipe has paused after more than a header or the opening of a JSON document."""
    text = start.decode().strip()
    if not (hints.stream and hints.stream.is_paused and text.strip("[{ \r\n")):
        return False
    if hints.options.pattern or is_json_lines(text, kind):
        return True
    if _starts_as_json(start):
        return False
    layout = None if "\n" in text else find_layout(text, kind, hints.wanted, expect_table=True)
    return not (layout and layout.header and (layout.width > 1 or hints.named_columns))


def _sample(block: bytes) -> str:
    """The first rows. It does not end inside a quoted cell, unless one seems never to close."""
    size = quotes = 0
    row_ends = []
    for line in io.BytesIO(block):
        size, quotes = size + len(line), quotes + line.count(b'"')
        if quotes % 2 == 0:
            row_ends.append(size)
        if size > _SAMPLE_BYTES * (1 if len(row_ends) > _SAMPLE_ROWS else 8):
            return block[: row_ends[-1] if len(row_ends) > 2 else size].decode()
    return block.decode()


def _ends_as_json(sample: str, block: bytes) -> bool:
    """Tells a JSON document from texts of which the first merely starts like one."""
    return len(sample.encode()) < len(block) or sample.rstrip().endswith(("]", "}"))


def _whole(file: File, blocks: Iterator[bytes]) -> bytes:
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        size += len(block)
        if size > limits.MAX_UNPACKED_BYTES:
            limit = limits.MAX_UNPACKED_BYTES / 2**30
            raise read_errors.TOO_LARGE_TO_HOLD(name=file.name, limit=limit)
        limits.check_unpacked_size(file.name, size, file.size or size)
    return b"".join(parts)


def source_list(sources: Source) -> list[Source]:
    """Paths become strings, and frames stay as they are."""
    several = list(sources) if isinstance(sources, list | tuple | Iterator) else [sources]
    if not several:
        raise read_errors.NO_DATA()
    for source in several:
        if not is_frame(source) and not _is_path(source):
            raise read_errors.NOT_A_SOURCE(source=repr(source)[:60])
    return [source if is_frame(source) else os.fspath(source) for source in several]


def tables_of(source: Source, hints: ReadHints) -> Iterator[Table]:
    if not isinstance(source, str):
        return iter([read_frame(source)])
    if source != STANDARD_INPUT and os.path.isdir(source):  # noqa: PTH112 (never raises)
        return folder_tables(str(Path(source)), folder_listing(Path(source)), hints)
    return file_tables(File.at(source), hints)


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and bool(source) and "\0" not in str(source)


# Reading a folder: a subfolder or a file for each class, or tables one after another.


def folder_listing(folder: Path) -> Listing:
    return {file.relative_to(folder).parts: File.at(str(file)) for file in visible_files(folder)}


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """Every file below a folder, in order of name, but for hidden and system files."""
    if folder.resolve() in above:  # A link back to a parent.
        return []
    try:
        entries = sorted(entry for entry in folder.iterdir() if not is_hidden(entry.name))
    except OSError as error:
        raise read_errors.CANNOT_READ_FOLDER(folder=folder, cause=error) from error
    files = []
    for entry in entries:
        if entry.is_dir():
            files += visible_files(entry, (*above, folder.resolve()))
        elif entry.is_file():
            files.append(entry)
    return files


def folder_tables(folder: str, listing: Listing, hints: ReadHints) -> Iterator[Table]:
    files = {path: file for path, file in listing.items() if not _is_foreign(file)}
    others = [file.name for path, file in listing.items() if path not in files]
    notes: list[str] = [read_notes.NOT_TEXT(files=abridged(others))] if others else []
    if not files:
        raise read_errors.EMPTY_FOLDER(folder=folder)
    on_disk = [file for file in files.values() if file.path and not hints.stream]
    refuse_oversized(on_disk, sum(file.size or 0 for file in on_disk))
    for table in _tables(folder, files, hints):
        table.notes, notes = table.notes + notes, []
        yield table


def _is_foreign(file: File) -> bool:
    kind = file.extension
    if kind in TABLE_EXTENSIONS or kind in WORD_EXTENSIONS or _is_not_text(kind):
        return bool(_is_not_text(kind))
    start = next(file.blocks(2**14), b"")
    return start.startswith((ZIP, COMPOUND_FILE)) or foreign_kind(start) is not None


def _tables(folder: str, files: Listing, hints: ReadHints) -> Iterator[Table]:
    nested = [path for path in files if len(path) > 1]
    tables = [path for path in files if files[path].extension in TABLE_EXTENSIONS]
    classes: dict[tuple[str, ...], str] = {}
    plain = {path: file for path, file in files.items() if file.extension not in WORD_EXTENSIONS}
    if hints.options.pattern:
        tables = list(plain)
    elif set(nested) - set(tables):
        _refuse_unclear_classes(folder, files, hints)
        tables = []
    elif hints.needs_labels:
        # Text files are a table only if they must have labels and nothing else has any.
        classes = {} if nested else _file_a_class(plain, tables, hints)
        tables = list(classes) or tables or [p for p in plain if _has_columns(files[p], hints)]
    for path in tables:
        if classes:
            yield from _one_class(files[path], classes[path], folder, hints)
        else:
            yield from file_tables(files[path], hints)
    remaining = iter(sorted(files.keys() - tables))
    while batch := {path: files[path] for path in islice(remaining, _DOCUMENTS_IN_A_TABLE)}:
        yield _documents(folder, batch, hints, labelled=bool(nested or tables))


def _first_table(file: File, hints: ReadHints) -> Table | None:
    return next(file_tables(file, hints)) if next(file.blocks(1), b"") else None


def _has_columns(file: File, hints: ReadHints) -> bool:
    table = _first_table(file, hints)
    return table is not None and table.frame.width > 1


def _file_a_class(
    files: Listing, tables: list[tuple[str, ...]], hints: ReadHints
) -> dict[tuple[str, ...], str]:
    """Each file's class, if the files are lists of texts and their names are not a series."""
    paths = [path for path in files if not _is_readme(path[0])]
    names = [Path(unpacked_name(path[0])) for path in paths]
    stems = [name.stem for name in names]
    classes = stems if len(set(stems)) > 1 else [name.suffix[1:] for name in names]
    is_series = len({re.sub(r"\d+", "", name) for name in classes}) * 2 <= len(classes)
    if len(paths) < 2 or is_series or _SPLITS & {name.lower() for name in classes}:
        return {}
    if any(_has_columns(files[path], hints) for path in tables):
        return {}
    found = [table for path in paths[:50] if (table := _first_table(files[path], hints))]
    # The sentences of one file may have their commas in step by chance.
    if sum(table.frame.width > 1 for table in found) * 2 >= len(found):
        return {}
    sizes = [int((~is_blank(as_text(table.frame.to_series()))).sum()) for table in found]
    is_long = median(sizes) >= min(max(len(paths), 3), 20)
    return dict(zip(paths, map(_class_name, classes), strict=True)) if is_long else {}


def _one_class(file: File, label: str, folder: str, hints: ReadHints) -> Iterator[Table]:
    plain = ReadHints(ReadOptions(encoding=hints.options.encoding, pattern="(?P<text>.*)"))
    is_table = file.extension in TABLE_EXTENSIONS
    for table in file_tables(file, hints if is_table else plain):
        texts = as_text(table.frame.to_series())
        frame = pl.DataFrame({"text": texts}).with_columns(label=pl.lit(label))
        notes = [*table.notes, read_notes.FILE_A_CLASS(folder=folder)]
        table = replace(table, frame=frame, notes=notes, fixed_columns=True, doubtful_encoding=None)
        yield table.filtered(~is_blank(texts))


def _refuse_unclear_classes(folder: str, files: Listing, hints: ReadHints) -> None:
    nested = [path for path in files if len(path) > 1]
    for path in nested:
        if files[path].extension in TABLE_EXTENSIONS:
            raise read_errors.TABLE_AMONG_DOCUMENTS(folder=folder, file=files[path].name)
    parts = {path[0].lower() for path in nested}
    is_split = "train" in parts and len(parts & _SPLITS) > 1
    if hints.needs_labels and is_split and max(map(len, nested)) > 2:
        raise read_errors.SPLIT_FOLDERS(folder=folder, train=Path(folder) / "train")


def _documents(folder: str, files: Listing, hints: ReadHints, labelled: bool) -> Table:
    texts, encodings, notes = [], [], list[str]()
    for file in files.values():
        if file.extension in WORD_EXTENSIONS:
            texts.append(word_text(file))
            continue
        decoded = Decoded(file.name, _limited(file), hints.options.encoding)
        texts.append(decoded.text())
        encodings.append(decoded.encoding)
        notes = notes or decoded.notes * decoded.is_in_doubt
    paths = pl.Series("file", [cell_text(file.name) for file in files.values()])
    frame = paths.to_frame().with_columns(text=pl.Series(texts))
    if labelled:
        labels = [_class_name(path[0]) if len(path) > 1 else None for path in files]
        frame = frame.with_columns(label=pl.Series(labels, dtype=pl.String))
    table = Table(folder, frame, paths, encodings, notes=notes, fixed_columns=True)
    return replace(table, no_label_reason=read_notes.NO_CLASS_FOLDER())


def _limited(file: File) -> Iterator[bytes]:
    size = 0
    for block in file.blocks():
        size += len(block)
        if size > 4 * limits.MAX_TEXT_CHARACTERS:  # No encoding spends more bytes on a character.
            raise limits.text_too_long(file.name)
        yield block


def _class_name(name: str) -> str:
    if cell_text(name) != name:
        raise read_errors.GARBLED_FOLDER_NAME(name=cell_text(name))
    return name


# A zip archive, as the folder that it holds.


def archive_listing(
    name: str, content: bytes, encoding: str | None
) -> tuple[Listing, Decoded] | None:
    """Its files, and how their names were read; None for a workbook. Nothing goes to disk."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise read_errors.DAMAGED_WORKBOOK(name=name, cause=error) from error
    members = [member for member in archive.infolist() if not member.is_dir()]
    names = {member.filename.replace("\\", "/") for member in members}
    if kind := next((kind for part, kind in _MEMBERS.items() if part in names), None):
        raise read_errors.FOREIGN_FILE(name=name, kind=kind)
    if names & {"content.xml", "[Content_Types].xml", "xl/workbook.xml"}:
        return None
    listing = {}
    paths, decoded = _paths(name, members, None)
    if decoded.is_in_doubt and encoding:  # Otherwise it describes the texts, which may differ.
        paths, decoded = _paths(name, members, encoding)
    for member, path in zip(members, paths, strict=True):
        parts = tuple(filter(None, re.split(r"[/\\]", path.removeprefix("./"))))
        if parts and not any(map(is_hidden, parts)):
            listing[parts] = File.in_archive("/".join([name, *parts]), archive, member)
    # Zipping a folder puts its own name before every path.
    while len({parts[0] for parts in listing}) == 1 and min(map(len, listing)) > 1:
        listing = {parts[1:]: file for parts, file in listing.items()}
    return dict(sorted(listing.items())), decoded


def _paths(
    name: str, members: list[zipfile.ZipInfo], encoding: str | None
) -> tuple[list[str], Decoded]:
    """Windows stores names in its own code page, and does not say which."""
    paths = [member.filename for member in members]
    unmarked = [at for at, member in enumerate(members) if not member.flag_bits & _UTF8_NAME]
    split = {at: _BETWEEN_NAMES.split(members[at].orig_filename) for at in unmarked}
    stored = sorted({part for parts in split.values() for part in parts if not part.isascii()})
    try:
        decoded = Decoded(name, ["\n".join(stored).encode("cp437")], encoding, among=_CODE_PAGES)
        names = dict(zip(stored, decoded.text().split("\n") if stored else [], strict=True))
    except (FenleiError, ValueError) as error:
        raise read_errors.CANNOT_UNPACK(name=name) from error
    for at, parts in split.items():
        paths[at] = "".join(names.get(part, part) for part in parts)
    return paths, decoded


# Files that hold no table and no plain text, told by their first bytes.


def foreign_kind(start: bytes) -> str | None:
    """What the file is, if these first bytes show that it cannot be read."""
    if start.startswith(ZIP):
        return next((kind for name, kind in _OPEN_DOCUMENT.items() if name in start[:100]), None)
    if start.startswith(COMPOUND_FILE) and "Workbook\0".encode("utf-16-le") not in start:
        streams = {name.encode("utf-16-le"): kind for name, kind in _STREAMS.items()}
        return next((kind for name, kind in streams.items() if name in start), None)
    return next((kind for form, kind in _PATTERNS.items() if form.match(start, 0, 2**14)), None)
