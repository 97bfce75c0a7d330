"""Reading a folder, on disk or zipped: a subfolder or a file for each class, or several tables."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median

import polars as pl

from fenlei.data.options import ReadOptions
from fenlei.io import limits
from fenlei.io.decode import Decoded
from fenlei.io.formats.foreign import COMPOUND_FILE, FOREIGN_MEMBERS, foreign_kind
from fenlei.io.formats.word import WORD_EXTENSIONS, word_text
from fenlei.io.hints import ReadHints
from fenlei.io.sources import ZIP, File, refuse_oversized, unpacked_name
from fenlei.io.table import Table, as_text, cell_text, is_blank
from fenlei.messages import FenleiError, abridged, read_errors, read_notes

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

Reader = Callable[[File, ReadHints], Iterator[Table]]
"""Gives one file's tables. It is handed in, since a file may in turn be a zipped folder."""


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


def folder_tables(folder: str, listing: Listing, hints: ReadHints, read: Reader) -> Iterator[Table]:
    files = {path: file for path, file in listing.items() if not _is_foreign(file)}
    others = [file.name for path, file in listing.items() if path not in files]
    notes: list[str] = [read_notes.NOT_TEXT(files=abridged(others))] if others else []
    if not files:
        raise read_errors.EMPTY_FOLDER(folder=folder)
    on_disk = [file for file in files.values() if file.path and not hints.stream]
    refuse_oversized(on_disk, sum(file.size or 0 for file in on_disk))
    for table in _tables(folder, files, hints, read):
        table.notes, notes = table.notes + notes, []
        yield table


def _is_foreign(file: File) -> bool:
    kind = file.extension
    if kind in TABLE_EXTENSIONS or kind in WORD_EXTENSIONS or _is_not_text(kind):
        return bool(_is_not_text(kind))
    start = next(file.blocks(2**14), b"")
    return start.startswith((ZIP, COMPOUND_FILE)) or foreign_kind(start) is not None


def _tables(folder: str, files: Listing, hints: ReadHints, read: Reader) -> Iterator[Table]:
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
        classes = {} if nested else _file_a_class(plain, tables, hints, read)
        tables = (
            list(classes) or tables or [p for p in plain if _has_columns(files[p], hints, read)]
        )
    for path in tables:
        if classes:
            yield from _one_class(files[path], classes[path], folder, hints, read)
        else:
            yield from read(files[path], hints)
    remaining = iter(sorted(files.keys() - tables))
    while batch := {path: files[path] for path in islice(remaining, _DOCUMENTS_IN_A_TABLE)}:
        yield _documents(folder, batch, hints, labelled=bool(nested or tables))


def _first_table(file: File, hints: ReadHints, read: Reader) -> Table | None:
    return next(read(file, hints)) if next(file.blocks(1), b"") else None


def _has_columns(file: File, hints: ReadHints, read: Reader) -> bool:
    table = _first_table(file, hints, read)
    return table is not None and table.frame.width > 1


def _file_a_class(
    files: Listing, tables: list[tuple[str, ...]], hints: ReadHints, read: Reader
) -> dict[tuple[str, ...], str]:
    """Each file's class, if the files are lists of texts and their names are not a series."""
    paths = [path for path in files if not _is_readme(path[0])]
    names = [Path(unpacked_name(path[0])) for path in paths]
    stems = [name.stem for name in names]
    classes = stems if len(set(stems)) > 1 else [name.suffix[1:] for name in names]
    is_series = len({re.sub(r"\d+", "", name) for name in classes}) * 2 <= len(classes)
    if len(paths) < 2 or is_series or _SPLITS & {name.lower() for name in classes}:
        return {}
    if any(_has_columns(files[path], hints, read) for path in tables):
        return {}
    found = [table for path in paths[:50] if (table := _first_table(files[path], hints, read))]
    # The sentences of one file may have their commas in step by chance.
    if sum(table.frame.width > 1 for table in found) * 2 >= len(found):
        return {}
    sizes = [int((~is_blank(as_text(table.frame.to_series()))).sum()) for table in found]
    is_long = median(sizes) >= min(max(len(paths), 3), 20)
    return dict(zip(paths, map(_class_name, classes), strict=True)) if is_long else {}


def _one_class(
    file: File, label: str, folder: str, hints: ReadHints, read: Reader
) -> Iterator[Table]:
    plain = ReadHints(ReadOptions(encoding=hints.options.encoding, pattern="(?P<text>.*)"))
    is_table = file.extension in TABLE_EXTENSIONS
    for table in read(file, hints if is_table else plain):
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
    if kind := next((kind for part, kind in FOREIGN_MEMBERS.items() if part in names), None):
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
