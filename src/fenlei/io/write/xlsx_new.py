"""Writing frames as a new workbook."""

from collections.abc import Sequence
from typing import IO, Any

import polars as pl
from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell

from fenlei.io.review.headers import is_header
from fenlei.io.table import stacked
from fenlei.io.write import xlsx_cells as cells


def write_workbook(
    frames: Sequence[pl.DataFrame], file: IO[bytes], choices: Sequence[str] | None
) -> None:
    frame = stacked(frames)
    cells.check_fits(frame, 1)
    book = Workbook(write_only=True)
    sheet = book.create_sheet("data")
    sheet.freeze_panes = "A2"
    cells.set_widths(sheet, frame, 1)
    corrected = max(
        (at for at, name in enumerate(frame.columns) if is_header(name, "corrected")), default=None
    )
    if choices and corrected is not None:
        cells.add_drop_down(
            sheet, cells.list_choices(book, choices), corrected + 1, 2, len(frame) + 1
        )
    header = _row(sheet, frame.columns)
    for cell in header:
        cell.font = cells.BOLD
    sheet.append(header)
    for values, flagged in zip(frame.iter_rows(), cells.flagged_rows(frame), strict=True):
        row = _row(sheet, values)
        if corrected is not None:  # So that a typed 007 or 1-2 stays as typed.
            row[corrected].number_format = cells.TEXT_FORMAT
        for cell in row if flagged else ():
            cell.fill = cells.TINT
        sheet.append(row)
    book.save(file)


def _row(sheet: Any, values: Sequence[Any]) -> list[Cell]:
    return [cells.fill(WriteOnlyCell(sheet), value) for value in values]
