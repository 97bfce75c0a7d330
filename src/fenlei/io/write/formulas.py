"""Keeping text in a CSV file from running as a formula when a spreadsheet opens it."""

import polars as pl

# Text that already has the apostrophe gets another, so that reading undoes exactly one.
_RUNS = r"\A'*[\t\r\n ]*[=+\-@]"
_HARMLESS = r"\A'*(?:[+\-]|[+\-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+\-]?[0-9]+)?)\z"
_AMOUNT = r"\A[+\-][¥￥$€£]?[0-9][0-9,.]* ?[%‰]?\z"


def _looks_runnable(cell: pl.Expr) -> pl.Expr:
    return cell.str.contains(_RUNS) & ~cell.str.contains(_HARMLESS)


def _needs_guard(cell: pl.Expr) -> pl.Expr:
    return _looks_runnable(cell) & ~cell.str.contains(_AMOUNT)


def needs_guard(frame: pl.DataFrame) -> bool:
    return any(each.any() for each in frame.select(_needs_guard(pl.col(pl.String))))


def made_inert(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell that would run. Numbers stay as they are."""
    runs = frame.select(pl.col(pl.String).str.contains(_RUNS).any())
    if not any(column.item() for column in runs):
        return frame
    cell = pl.col(pl.String)
    guarded = cell.str.replace(r"\A", "'")
    return frame.with_columns(pl.when(_needs_guard(cell)).then(guarded).otherwise(cell).name.keep())


def restored(frame: pl.DataFrame) -> pl.DataFrame:
    """The reverse of `made_inert`."""
    cell = pl.col(pl.String)
    marked = cell.str.starts_with("'")
    if not any(frame.select(marked.any()).row(0)):
        return frame
    inert = marked & _looks_runnable(cell)
    return frame.with_columns(pl.when(inert).then(cell.str.slice(1)).otherwise(cell).name.keep())
