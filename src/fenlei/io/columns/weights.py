"""The column that says how much each row counts."""

import polars as pl

from fenlei.io.cells import filled_text
from fenlei.io.table import Table
from fenlei.messages import policy_errors


def weights(table: Table, column: str) -> pl.Series:
    """A blank cell counts as 1."""
    cells = filled_text(table.frame[column]).str.normalize("NFKC").str.strip_chars()
    plain = cells.fill_null("1")
    plain = plain.str.replace_all(",", "").zip_with(
        plain.str.contains(r"\A[1-9]\d{0,2}(,\d{3})+(\.\d+)?\z"), plain
    )
    numbers = plain.cast(pl.Float64, strict=False)
    if (wrong := ~(numbers.is_finite() & (numbers >= 0)).fill_null(False)).any():
        row, cell = table.rows.filter(wrong)[0], cells.filter(wrong)[0][:30]
        raise policy_errors.NOT_A_WEIGHT(name=table.name, row=row, cell=cell, column=column)
    return numbers
