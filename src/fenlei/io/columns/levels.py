"""Several label columns that are the levels of one label, such as 大类 and 小类."""

import re
from itertools import pairwise

import polars as pl

from fenlei.data.class_tree import path_of
from fenlei.io.columns.choose import FLAGS
from fenlei.io.table import Table, filled_text
from fenlei.messages import policy_errors, read_errors
from fenlei.text.normalise import normalise

_SIZES = ("大类", "中类", "小类", "细类")
_LEVEL = re.compile(
    r"第?([一二三四五六七八九]|\d+)[级級层層](?:分类|分類|类别|類別|类目|类型|目录|标签|事项|指标)?(?:名称)?"
    r"|(?:level|tier)[ _-]?(\d+)"
)


def level_named(header: str) -> int:
    """Which level a column's header names, or 0."""
    if (key := normalise(header).replace(" ", "")) in _SIZES:
        return _SIZES.index(key) + 1
    number = "".join(found.groups("")) if (found := _LEVEL.fullmatch(key)) else "0"
    return int(number) if number.isdecimal() else "一二三四五六七八九".index(number) + 1


def are_levels(table: Table, columns: list[str]) -> bool:
    """Columns of 0 and 1, even with a slip in one, are the classes of multi-label data."""
    filled = (_names(table, name).drop_nulls().str.to_lowercase() for name in columns)
    return len(columns) > 1 and any(
        (~cells.is_in(list(FLAGS))).sum() > max(1, len(cells) / 5) for cells in filled
    )


def refuse_unnested(table: Table, columns: list[str]) -> None:
    """A child tells its parent, but for a name such as 其他. Aspects tell little of one another."""
    for parent, child in pairwise(columns):
        if 0 < level_named(parent) < level_named(child):
            continue  # Their headers say so.
        rows = pl.DataFrame({"parent": _names(table, parent), "child": _names(table, child)})
        pairs = rows.drop_nulls().group_by("parent", "child").len()
        parents = pairs.group_by("parent").agg(pl.sum("len"))["len"].to_list()
        children = pairs.group_by("child").agg(pl.max("len"))["len"].to_list()
        # The rows whose parent is guessed wrong with their child's help, and without it.
        wrong, blind = sum(parents) - sum(children), sum(parents) - max(parents, default=0)
        if wrong * 2 > blind or (wrong * 10 > blind and len(children) <= len(parents)):
            raise read_errors.NOT_LEVELS(name=table.name, parent=parent, child=child)


def paths(table: Table, columns: list[str], separator: str) -> pl.Series:
    """A parent left blank, as under a merged cell, is the one that its child has elsewhere."""
    levels = pl.DataFrame([_names(table, name) for name in columns])
    for parent, child in reversed(list(pairwise(columns))):
        own = pl.col(parent).drop_nulls()
        only = pl.when(pl.col(child).is_not_null() & (own.n_unique().over(child) == 1)).then(
            own.first().over(child)
        )
        levels = levels.with_columns(pl.col(parent).fill_null(only))
        if (orphans := levels[parent].is_null() & levels[child].is_not_null()).any():
            row = table.rows.filter(orphans)[0]
            raise policy_errors.CHILD_WITHOUT_PARENT(name=table.name, row=row, column=parent)
    distinct = levels.unique()
    joined = [path_of(list(filter(None, row)), separator) or None for row in distinct.iter_rows()]
    distinct = distinct.with_columns(pl.Series("", joined, pl.String))
    return levels.join(distinct, columns, "left", nulls_equal=True, maintain_order="left")[""]


def _names(table: Table, column: str) -> pl.Series:
    return filled_text(table.frame[column]).str.strip_chars().alias(column)
