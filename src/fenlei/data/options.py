"""How to read a file, where the user has said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike

from fenlei.messages import usage_errors

# A column is a name, or a number counted from 1.
Columns = str | int | Sequence[str | int] | None
LabelNames = str | PathLike[str] | Sequence[str] | Mapping[str, str] | Mapping[int, str] | None


@dataclass(frozen=True)
class ReadOptions:
    """The options of `fenlei.read`; None or an empty list means "find out from the file"."""

    text: Columns = None
    label: Columns = None
    group: str | int | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    pattern: str | None = None
    label_names: LabelNames = None
    label_sep: str | None = None
    classes: str | Sequence[str] | None = None
    time: str | int | None = None
    weight: str | int | None = None
    levels: str | None = None


def listed(columns: Columns) -> list[str]:
    if columns is None:
        return []
    return [str(columns)] if isinstance(columns, str | int) else [str(name) for name in columns]


def by_class(pairs: Sequence[str] | None, option: str) -> dict[str, str]:
    """CLASS=VALUE pairs. A class's name may hold the sign too."""
    split = {pair: pair.replace("＝", "=").rpartition("=") for pair in pairs or ()}
    for pair, (_, equals, _) in split.items():
        if not equals:
            raise usage_errors.NOT_A_PAIR(option=option, pair=pair)
    return {label.strip(): value for label, _, value in split.values()}
