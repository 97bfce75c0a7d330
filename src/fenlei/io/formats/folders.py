"""Reading a folder: documents in a subfolder for each class, or tables one after another."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from fenlei.errors import FenleiError
from fenlei.io import limits
from fenlei.io.decode import Decoded
from fenlei.io.formats.detect import Request, file_tables
from fenlei.io.sources import byte_blocks, extension, refuse_oversized_gzip
from fenlei.io.table import Table, cell_text

TABLE_EXTENSIONS = frozenset(
    [
        "csv",
        "tsv",
        "tab",
        "psv",
        "json",
        "jsonl",
        "ndjson",
        "parquet",
        "xlsx",
        "xlsm",
        "xlsb",
        "xls",
        "ods",
    ]
)
_is_not_text = re.compile(
    r"pdf|docx?|pptx?|odt|jpe?g|png|gif|bmp|tiff?|zip|rar|7z|fenlei"
).fullmatch
_is_hidden = re.compile(r"(?i)\.|~\$|__macosx$|thumbs\.db$|desktop\.ini$|_success$|icon\r$").match
_DOCUMENTS_IN_A_TABLE = 1000


def folder_tables(folder: Path, request: Request) -> Iterator[Table]:
    files, notes = [], []
    for file in visible_files(folder):
        if _is_not_text(extension(file)):
            notes.append(f"{file} is neither a table nor plain text, and was not read.")
        else:
            files.append(file)
    nested = [file for file in files if file.parent != folder]
    if request.options.pattern:
        tables, documents = files, []
    elif any(extension(file) not in TABLE_EXTENSIONS for file in nested):
        tables, documents = [], files
        _refuse_unclear_classes(folder, nested, request)
    else:
        # Text files are a table only if they must have labels and nothing else has any.
        tables = [file for file in files if extension(file) in TABLE_EXTENSIONS]
        if not tables and request.needs_labels:
            tables = [file for file in files if _has_columns(file, request)]
        documents = sorted(set(files) - set(tables))
    if not files:
        raise FenleiError(
            f"The folder {folder} has no tables and no plain text files. Give a folder with a "
            "subfolder for each class and a text file for each document."
        )
    for file in tables:
        for table in file_tables(str(file), request):
            table.notes, notes = table.notes + notes, []
            yield table
    remaining = iter(documents)
    while batch := list(islice(remaining, _DOCUMENTS_IN_A_TABLE)):
        table = _documents(folder, batch, request, labelled=bool(nested or tables))
        table.notes, notes = notes, []
        yield table


def visible_files(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """Every file below a folder, in order of name, but for hidden and system files."""
    if folder.resolve() in above:  # A link back to a parent.
        return []
    try:
        entries = sorted(entry for entry in folder.iterdir() if not _is_hidden(entry.name))
    except OSError as error:
        raise FenleiError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    files = []
    for entry in entries:
        if entry.is_dir():
            files += visible_files(entry, (*above, folder.resolve()))
        elif entry.is_file():
            files.append(entry)
    return files


def _has_columns(file: Path, request: Request) -> bool:
    return file.stat().st_size > 0 and next(file_tables(str(file), request)).frame.width > 1


def _refuse_unclear_classes(folder: Path, nested: list[Path], request: Request) -> None:
    for file in nested:
        if extension(file) in TABLE_EXTENSIONS:
            raise FenleiError(
                f"{folder} has a subfolder for each class, but {file} is a table, not a document. "
                "Move it out of the folder, and give it as a file of its own."
            )
    parts = {file.relative_to(folder).parts[0].lower() for file in nested}
    is_split = "train" in parts and parts & {"test", "dev", "val", "valid"}
    if request.needs_labels and is_split and any(file.parent.parent != folder for file in nested):
        raise FenleiError(
            f"The subfolders of {folder} are parts of a split, not classes. "
            f"Give {folder / 'train'}, and the test folder with --test."
        )


def _documents(folder: Path, files: list[Path], request: Request, labelled: bool) -> Table:
    texts, encodings = [], []
    for file in files:
        refuse_oversized_gzip(str(file))
        limits.check_document_size(str(file), file.stat().st_size)
        decoded = Decoded(str(file), byte_blocks(str(file)), request.options.encoding)
        texts.append(io.StringIO(b"".join(decoded).decode(), newline=None).read())
        encodings.append(decoded.encoding)
    paths = pl.Series("file", [cell_text(str(file)) for file in files])
    frame = paths.to_frame().with_columns(text=pl.Series(texts))
    if labelled:
        labels = [_class_of(file.relative_to(folder)) for file in files]
        frame = frame.with_columns(label=pl.Series(labels, dtype=pl.String))
    reason = "not in the subfolder of a class"
    return Table(str(folder), frame, paths, encodings, fixed_columns=True, no_label_reason=reason)


def _class_of(file: Path) -> str | None:
    if len(file.parts) == 1:
        return None
    if cell_text(file.parts[0]) != file.parts[0]:
        raise FenleiError(
            f"The name of the folder {cell_text(file.parts[0])} is garbled, as happens when a zip "
            "file comes from another system. Rename the folder after its class."
        )
    return file.parts[0]
