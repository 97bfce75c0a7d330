"""Reading a folder: documents in a subfolder for each class, or tables one after another."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from fenlei.io import limits
from fenlei.io.decode import Decoded
from fenlei.io.formats.detect import ReadHints, file_tables
from fenlei.io.sources import byte_blocks, extension, refuse_oversized_gzip
from fenlei.io.table import Table, cell_text
from fenlei.messages import read_errors, read_notes

_WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
TABLE_EXTENSIONS = {"csv", "tsv", "tab", "psv", "json", "jsonl", "ndjson", "parquet", *_WORKBOOKS}
_is_not_text = re.compile(
    r"pdf|docx?|pptx?|odt|jpe?g|png|gif|bmp|tiff?|zip|rar|7z|fenlei"
).fullmatch
_is_hidden = re.compile(r"(?i)\.|~\$|__macosx$|thumbs\.db$|desktop\.ini$|_success$|icon\r$").match
_DOCUMENTS_IN_A_TABLE = 1000


def folder_tables(folder: Path, hints: ReadHints) -> Iterator[Table]:
    files, notes = [], list[str]()
    for file in visible_files(folder):
        if _is_not_text(extension(file)):
            notes.append(read_notes.NOT_TEXT(file=file))
        else:
            files.append(file)
    nested = [file for file in files if file.parent != folder]
    if hints.options.pattern:
        tables, documents = files, []
    elif any(extension(file) not in TABLE_EXTENSIONS for file in nested):
        tables, documents = [], files
        _refuse_unclear_classes(folder, nested, hints)
    else:
        # Text files are a table only if they must have labels and nothing else has any.
        tables = [file for file in files if extension(file) in TABLE_EXTENSIONS]
        if not tables and hints.needs_labels:
            tables = [file for file in files if _has_columns(file, hints)]
        documents = sorted(set(files) - set(tables))
    if not files:
        raise read_errors.EMPTY_FOLDER(folder=folder)
    for file in tables:
        for table in file_tables(str(file), hints):
            table.notes, notes = table.notes + notes, []
            yield table
    remaining = iter(documents)
    while batch := list(islice(remaining, _DOCUMENTS_IN_A_TABLE)):
        table = _documents(folder, batch, hints, labelled=bool(nested or tables))
        table.notes, notes = notes, []
        yield table


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """Every file below a folder, in order of name, but for hidden and system files."""
    if folder.resolve() in above:  # A link back to a parent.
        return []
    try:
        entries = sorted(entry for entry in folder.iterdir() if not _is_hidden(entry.name))
    except OSError as error:
        raise read_errors.CANNOT_READ_FOLDER(folder=folder, cause=error) from error
    files = []
    for entry in entries:
        if entry.is_dir():
            files += visible_files(entry, (*above, folder.resolve()))
        elif entry.is_file():
            files.append(entry)
    return files


def _has_columns(file: Path, hints: ReadHints) -> bool:
    return file.stat().st_size > 0 and next(file_tables(str(file), hints)).frame.width > 1


def _refuse_unclear_classes(folder: Path, nested: list[Path], hints: ReadHints) -> None:
    for file in nested:
        if extension(file) in TABLE_EXTENSIONS:
            raise read_errors.TABLE_AMONG_DOCUMENTS(folder=folder, file=file)
    parts = {file.relative_to(folder).parts[0].lower() for file in nested}
    is_split = "train" in parts and parts & {"test", "dev", "val", "valid"}
    if hints.needs_labels and is_split and any(file.parent.parent != folder for file in nested):
        raise read_errors.SPLIT_FOLDERS(folder=folder, train=folder / "train")


def _documents(folder: Path, files: list[Path], hints: ReadHints, labelled: bool) -> Table:
    texts, encodings = [], []
    for file in files:
        refuse_oversized_gzip(str(file))
        limits.check_document_size(str(file), file.stat().st_size)
        decoded = Decoded(str(file), byte_blocks(str(file)), hints.options.encoding)
        texts.append(io.StringIO(b"".join(decoded).decode(), newline=None).read())
        encodings.append(decoded.encoding)
    paths = pl.Series("file", [cell_text(str(file)) for file in files])
    frame = paths.to_frame().with_columns(text=pl.Series(texts))
    if labelled:
        labels = [_class_of(file.relative_to(folder)) for file in files]
        frame = frame.with_columns(label=pl.Series(labels, dtype=pl.String))
    reason = read_notes.NO_CLASS_FOLDER()
    return Table(str(folder), frame, paths, encodings, fixed_columns=True, no_label_reason=reason)


def _class_of(file: Path) -> str | None:
    if len(file.parts) == 1:
        return None
    if cell_text(file.parts[0]) != file.parts[0]:
        raise read_errors.GARBLED_FOLDER_NAME(name=cell_text(file.parts[0]))
    return file.parts[0]
