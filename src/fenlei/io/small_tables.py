"""Codebooks and rules: small tables whose columns have fixed names, in English or Chinese."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any, NamedTuple

from fenlei.data.options import ReadOptions
from fenlei.io.columns.names import name_key
from fenlei.io.decode import words_past_ascii
from fenlei.io.formats.frames import is_frame
from fenlei.io.hints import ReadHints
from fenlei.io.inputs import source_list, tables_of
from fenlei.io.table import Table, as_text, trimmed
from fenlei.messages import read_errors

# What is left of a code block, when the table was copied from a chat or a manual.
_is_fence = re.compile(r"```\w*").fullmatch


class SmallTable(NamedTuple):
    """`columns` has each column's cells under its English header, if it has one."""

    table: Table
    rows: list[Any]
    columns: dict[str, list[str]]


def is_table(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or is_frame(source)


def small_tables(source: Any, headers: Mapping[str, str]) -> Iterator[SmallTable]:
    """`headers` has the English for each header, English ones too."""
    hints = ReadHints(ReadOptions(), trained_columns=list(headers))
    return (_by_header(table, headers) for table in tables_of(source_list(source)[0], hints))


def _by_header(table: Table, headers: Mapping[str, str]) -> SmallTable:
    cells = [[trimmed(cell or "") for cell in as_text(column)] for column in table.frame]
    # A Chinese header that was understood shows that the encoding is right.
    is_proven = any(name in headers and not name.isascii() for name in table.frame.columns)
    if table.doubtful_encoding and not is_proven:
        words = words_past_ascii(" ".join(map(" ".join, [table.frame.columns, *cells])))
        raise read_errors.WORDS_IN_DOUBT(name=table.name, words=words)
    kept = [not _is_fence("".join(row)) for row in zip(*cells, strict=True)]
    columns = {
        headers.get(name_key(name), name): list(compress(own, kept))
        for name, own in zip(table.frame.columns, cells, strict=True)
    }
    rows, (first, *others) = list(compress(table.rows, kept)), list(columns.values()) or [[]]
    # A file of one column is read as plain lines, and so its header as a row.
    is_named = others or columns.keys() & headers.values()
    if first and not is_named and (header := headers.get(name_key(first[0]))):
        return SmallTable(table, rows[1:], {header: first[1:]})
    return SmallTable(table, rows, columns)
