"""Files that are read together must label the same thing."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from fenlei.data.levels import SEPARATOR
from fenlei.io.columns.names import LABEL_NAMES, called
from fenlei.io.table import is_unnamed
from fenlei.text.normalise import normalise

_MOST_CELLS = 50_000
_BETWEEN_LABELS = re.compile(r"""[\[\]{}"',;|#，；、]|: ?[\d.]+(?=[,}])""")


@dataclass(frozen=True)
class Lead:
    """The table that sets the columns and the classes which the others are held to."""

    name: str
    text_columns: list[str]
    label_columns: list[str]
    labels: pl.Series

    def takes(self, columns: list[str], cells: pl.Series) -> bool:
        """Whether a column of another name holds the same kind of label."""
        own, other = (
            all(is_unnamed(name) or called([name], LABEL_NAMES[0]) for name in names)
            for names in (self.label_columns, columns)
        )
        if own and other and (columns == self.label_columns or not is_unnamed(columns[0])):
            return True
        return bool(are_same_classes(self.labels, cells))


def are_same_classes(one: pl.Series, other: pl.Series) -> bool | None:
    """Whether half of the fewer classes are shared. None if either column is empty."""
    first, second = _classes(one), _classes(other)
    if not first or not second:
        return None
    return len(first & second) * 2 >= min(len(first), len(second))


def _classes(cells: pl.Series) -> set[str]:
    return classes_in(cells.drop_nulls().unique(maintain_order=True).head(_MOST_CELLS))


def classes_in(cells: Iterable[str]) -> set[str]:
    """Roughly: the parts of joined labels, and the leaves of paths."""
    parts = {part for cell in cells for part in _BETWEEN_LABELS.split(cell)}
    return {normalise(part).rpartition(SEPARATOR)[2].strip() for part in parts} - {""}
