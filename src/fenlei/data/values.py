"""Python callers' lists, arrays and series as plain lists."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fenlei.errors import FenleiError


def as_list(values: Any, name: str) -> list[Any]:
    if type(values) is list:
        return values
    if isinstance(values, str | bytes | dict) or not isinstance(values, Iterable):
        raise FenleiError(f"Give the {name} as a list, even for one: [{str(values)[:20]!r}].")
    shape = getattr(values, "shape", ())
    if len(shape) > 1:
        if shape[1:] != (1,):
            raise FenleiError(f"Give the {name} as one column, not a table of shape {shape}.")
        return np.asarray(values)[:, 0].tolist()
    for method in ("to_list", "tolist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return list(values)


def as_texts(values: Any) -> list[str]:
    """A missing value becomes an empty text, never the word "nan"."""
    texts = as_list(values, "texts")
    return texts if set(map(type, texts)) <= {str} else list(map(_as_text, texts))


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Iterable):
        raise FenleiError(f"A text must be a string, not {type(value).__name__}.")
    return "" if str(value) in ("None", "nan", "<NA>", "NaT") else str(value)
