"""One schema for stretches of a file whose column types differ."""

from collections.abc import Sequence

import polars as pl

from fenlei.io.cells import (
    LARGEST_EXACT,
    as_text,
)


class SharedSchema:
    """A column of mixed types, as JSON allows, becomes text."""

    def __init__(self) -> None:
        self._kinds: dict[str, set[pl.DataType]] = {}
        self._too_long_for_floats: set[str] = set()

    def add(self, frame: pl.DataFrame) -> None:
        for column in frame:
            self._kinds.setdefault(column.name, set()).add(column.dtype)
            is_whole = column.dtype == pl.Int64
            if is_whole and not column.is_between(-LARGEST_EXACT, LARGEST_EXACT).all():
                self._too_long_for_floats.add(column.name)

    def types(self) -> dict[str, pl.DataType]:
        shared: dict[str, pl.DataType] = {}
        for name, found in self._kinds.items():
            found = (found - {pl.Null()}) or found
            if found == {pl.Int64(), pl.Float64()} and name not in self._too_long_for_floats:
                found = {pl.Float64()}
            shared[name] = next(iter(found)) if len(found) == 1 else pl.String()
        return shared


def conformed(frame: pl.DataFrame, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    present = set(frame.columns)

    def column(name: str, dtype: pl.DataType) -> pl.Series:
        if name not in present:
            return pl.Series(name, [], dtype).extend_constant(None, len(frame))
        return as_text(frame[name]) if dtype == pl.String else frame[name].cast(dtype)

    return pl.DataFrame([column(name, dtype) for name, dtype in schema.items()])


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    schema = SharedSchema()
    for frame in frames:
        schema.add(frame)
    types = schema.types()
    return pl.concat([conformed(frame, types) for frame in frames])
