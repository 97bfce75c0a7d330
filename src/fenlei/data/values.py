"""Python callers' lists, arrays and series as plain lists."""

from collections.abc import Iterable, Sequence
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from fenlei.messages import usage_errors

MISSING = ("", "None", "nan", "<NA>", "NaT")
"""How Python, NumPy and pandas spell a missing value."""


def as_list(values: Any, name: str) -> list[Any]:
    if type(values) is list:
        return values
    if isinstance(values, str):
        raise usage_errors.NOT_A_LIST(name=name, value=values[:20])
    if isinstance(values, bytes | dict) or not isinstance(values, Iterable):
        raise usage_errors.NOT_A_COLUMN(name=name, kind=type(values).__name__)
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


def as_labels(labels: list[Any]) -> list[Any]:
    """Plain strings and numbers; or, if any row has a collection of them, a list for every row."""
    kinds = set(map(type, labels))
    if kinds <= {str, int} and "" not in labels:
        return labels
    if not any(issubclass(kind, Iterable) and not issubclass(kind, str) for kind in kinds):
        return list(map(_as_label, labels))
    return list(map(_as_label_list, labels))


def as_indicated(labels: Any) -> tuple[list[Any] | None, Any]:
    """For a 0/1 matrix, its columns and each row's list of them. Other labels stay as given."""
    rows = labels.toarray() if hasattr(labels, "toarray") else labels
    # A list of two may as well be the classes 0 and 1.
    is_nested = isinstance(rows, list) and rows and isinstance(rows[0], list) and len(rows[0]) > 2
    if not (
        len(getattr(rows, "shape", ())) == 2 or (is_nested and len(set(map(_size, rows))) == 1)
    ):
        return None, labels
    matrix = np.asarray(rows)
    if matrix.shape[1] < 2 or not np.isin(matrix, (0, 1)).all():
        return None, labels
    columns = list(getattr(labels, "columns", range(matrix.shape[1])))
    return columns, [list(compress(columns, row)) for row in matrix.tolist()]


def _size(value: Any) -> int:
    return len(value) if isinstance(value, list) else -1


def as_weights(weights: list[Any]) -> list[float]:
    for weight in weights:
        if not (isinstance(weight, Real) and 0 <= float(weight) < float("inf")):
            raise usage_errors.BAD_WEIGHT(weight=weight)
    return list(map(float, weights))


def distinct_values(values: np.ndarray) -> np.ndarray:
    """`np.unique`, whose hash table is far slower than sorting once it outgrows the cache."""
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]


def number_values(values: Sequence[Any], distinct: Sequence[Any]) -> np.ndarray:
    """The position of each value in `distinct`."""
    numbers = {value: number for number, value in enumerate(distinct)}
    return np.fromiter(map(numbers.__getitem__, values), np.int64, len(values))


def _as_label(value: Any) -> Any:
    label = value.item() if isinstance(value, np.generic) else value
    if not isinstance(label, str | int | float) or label != label or label == "":
        raise usage_errors.BAD_LABEL(label=label)
    return label


def _as_label_list(value: Any) -> list[Any]:
    if isinstance(value, str | bytes | dict) or not isinstance(value, Iterable):
        return [_as_label(value)]
    labels = list(dict.fromkeys(map(_as_label, value)))
    return sorted(labels, key=str) if isinstance(value, set | frozenset) else labels


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Iterable):
        raise usage_errors.NOT_A_TEXT(kind=type(value).__name__)
    return "" if str(value) in MISSING else str(value)
