"""Results as columns under worded headers, for a sheet, a page or a terminal."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from fenlei.io.table import column_names
from fenlei.labelling.discovery import Matter
from fenlei.messages import Audience, Message
from fenlei.messages import discovery_messages as words


def excerpt(text: str, most: int = 200) -> str:
    text = " ".join(text[: 2 * most].split()).encode(errors="replace").decode()
    return text if len(text) <= most else text[:most] + "…"


def matters_table(matters: Sequence[Matter], quoting: bool = False) -> dict[Any, list[Any]]:
    """Without the columns that would say nothing."""
    columns: dict[Any, list[Any]] = {
        words.MATTER(): [words.NEW(name=m.name) if m.is_new else m.name for m in matters],
        Message("rows"): [each.size for each in matters],
    }
    if any(each.people != each.size for each in matters):
        columns[words.PEOPLE()] = [each.people for each in matters]
    if any(each.weight != each.people for each in matters):
        columns[words.WEIGHT()] = [round(each.weight, 1) for each in matters]
    if any(each.first for each in matters):
        columns[words.FIRST()] = [each.first or "" for each in matters]
        columns[words.LAST()] = [each.last or "" for each in matters]
    if quoting:
        columns[words.TYPICAL(number=1)] = [excerpt(each.typical[0]) for each in matters]
    return columns


def worded_frame(columns: Collection[tuple[Any, list[Any]]], language: str) -> pl.DataFrame:
    say = Audience(language)
    names = column_names(say(name) for name, _ in columns)
    pairs = zip(names, (cells for _, cells in columns), strict=True)
    return pl.DataFrame([pl.Series(name, say(cells), strict=False) for name, cells in pairs])


def spelt(columns: Mapping[Any, list[Any]]) -> list[tuple[str, ...]]:
    """The rows, as people read them."""
    forms: dict[str, str] = {words.SHARE: "{:.1%}", words.CHANGE: "{:+,}", words.GROWTH: "{:+.0%}"}

    def cell(name: Any, value: Any) -> str:
        form = forms.get(name, "{:,}") if isinstance(name, Message) else "{:,}"
        return value if isinstance(value, str) else "" if value is None else form.format(value)

    cells = ([cell(name, value) for value in own] for name, own in columns.items())
    return list(zip(*cells, strict=True))
