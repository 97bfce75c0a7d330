"""Codebooks and rules: small tables whose columns have fixed names, in English or Chinese."""

from collections.abc import Mapping
from typing import Any

from fenlei.io.table import Table, as_text, trimmed


def cells_by_header(
    table: Table, headers: Mapping[str, str]
) -> tuple[list[Any], dict[str, list[str]]]:
    """The rows' numbers, and each column's cells under its English header, if it has one."""
    columns = {
        headers.get(name.casefold(), name): [
            trimmed(cell or "") for cell in as_text(table.frame[name])
        ]
        for name in table.frame.columns
    }
    rows, (first, *others) = table.rows.to_list(), list(columns.values()) or [[]]
    # A file of one column is read as plain lines, and so its header as a row.
    is_named = others or columns.keys() & headers.values()
    if first and not is_named and (header := headers.get(first[0].casefold())):
        return rows[1:], {header: first[1:]}
    return rows, columns
