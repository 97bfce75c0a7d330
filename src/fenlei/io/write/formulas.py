"""Keeping text in a CSV file from running as a formula when a spreadsheet opens it."""

import polars as pl

# Text that already has the apostrophe gets another, so that reading undoes exactly one.
_RUNS = r"\A'*[\t\r\n ]*[=+\-@]"
_HARMLESS = r"\A'*(?:[+\-]|[+\-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+\-]?[0-9]+)?)\z"


def _needs_apostrophe(cell: pl.Expr) -> pl.Expr:
    return cell.str.contains(_RUNS) & ~cell.str.contains(_HARMLESS)


def made_inert(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell that would run. Plain numbers stay as they are."""
    cell = pl.col(pl.String)
    return frame.with_columns(
        pl.when(_needs_apostrophe(cell))
        .then(cell.str.replace(r"\A", "'"))
        .otherwise(cell)
        .name.keep()
    )


def restored(frame: pl.DataFrame) -> pl.DataFrame:
    """The reverse of `made_inert`."""
    cell = pl.col(pl.String)
    marked = cell.str.starts_with("'")
    if not any(frame.select(marked.any()).row(0)):
        return frame
    inert = marked & _needs_apostrophe(cell)
    return frame.with_columns(pl.when(inert).then(cell.str.slice(1)).otherwise(cell).name.keep())
