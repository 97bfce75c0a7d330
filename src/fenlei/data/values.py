"""Python callers' lists, arrays and series as plain lists."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fenlei.messages import usage_errors


def as_list(values: Any, name: str) -> list[Any]:
    if type(values) is list:
        return values
    if isinstance(values, str | bytes | dict) or not isinstance(values, Iterable):
        raise usage_errors.NOT_A_LIST(name=name, value=str(values)[:20])
    shape = getattr(values, "shape", ())
    if len(shape) > 1:
        if shape[1:] != (1,):
            raise usage_errors.NOT_ONE_COLUMN(name=name, shape=shape)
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
        raise usage_errors.NOT_A_TEXT(kind=type(value).__name__)
    return "" if str(value) in ("None", "nan", "<NA>", "NaT") else str(value)
