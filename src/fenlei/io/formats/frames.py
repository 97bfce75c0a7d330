"""Reading what is already in columns: Parquet files, and pandas and Polars frames."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from fenlei.io.formats.nested import flattened
from fenlei.io.sources import Stream
from fenlei.io.table import Table, column_names, numbered, typed_column
from fenlei.messages import Message, read_errors

FRAME = Message("the data frame")
_PARQUET_ROWS = 250_000


def is_frame(source: object) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or (
        hasattr(source, "isna") and hasattr(source, "columns")
    )


def read_frame(frame: Any) -> Table:
    """Rows count from 1."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        collected = frame.lazy().collect()
        return flattened(Table(FRAME, collected, numbered(len(collected))))
    # By way of Python values, because Polars would need pyarrow to convert strings.
    names = column_names(None if isinstance(name, int) else name for name in frame.columns)
    values = {name: _values(each) for name, (_, each) in zip(names, frame.items(), strict=True)}
    columns = pl.DataFrame([typed_column(*column) for column in values.items()])
    return flattened(Table(FRAME, columns, numbered(len(columns))), values)


def read_parquet(name: str, source: str | bytes, stream: Stream | None = None) -> Iterator[Table]:
    """Slices are read one at a time: a streaming query reads ahead without bound."""
    try:
        scan = pl.scan_parquet(
            io.BytesIO(source) if isinstance(source, bytes) else Path(source).absolute(),
            glob=False,
            hive_partitioning=False,
        )
        total = scan.select(pl.len()).collect().item()
        for start in range(0, total or 1, _PARQUET_ROWS):
            frame = scan.slice(start, _PARQUET_ROWS).collect()
            if stream:
                stream.share_read = (start + len(frame)) / (total or 1)
            yield flattened(Table(name, frame, numbered(len(frame), start + 1)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise read_errors.DAMAGED_PARQUET(name=name) from error


def _values(column: Any) -> list[Any]:
    return [
        None if missing else value.tolist() if hasattr(value, "tolist") else value
        for value, missing in zip(column.tolist(), column.isna().tolist(), strict=True)
    ]
