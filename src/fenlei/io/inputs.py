"""Whatever a user gives as data (files, folders, frames, standard input) as a run of tables."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fenlei.io.formats.detect import ReadHints, file_tables
from fenlei.io.formats.folders import folder_listing, folder_tables
from fenlei.io.formats.frames import is_frame, read_frame
from fenlei.io.sources import STANDARD_INPUT, File
from fenlei.io.table import Table
from fenlei.messages import read_errors

# A path, "-" for standard input, or a pandas or Polars frame.
Source = Any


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
