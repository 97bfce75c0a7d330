"""Checks on what a model file holds. Kernels trust their input, so none gets it unchecked."""

from typing import Any

import numpy as np

from fenlei.messages import Message

State = dict[str, Any]
"""What an object saves: JSON values and arrays, nested in dicts and lists."""


class Inconsistent(ValueError):
    """A model file whose parts do not fit together."""


def require(condition: Any, what: str) -> None:
    if not condition:
        raise Inconsistent(Message(what))


def array(value: Any, dtype: type, *shape: int | None) -> np.ndarray:
    """`value`, if it is a finite array of this type and shape; None stands for any length."""
    require(isinstance(value, np.ndarray) and value.dtype == dtype, "an array has the wrong type")
    fits = all(want in (None, have) for want, have in zip(shape, value.shape, strict=False))
    require(value.ndim == len(shape) and fits, "an array has the wrong shape")
    require(value.dtype.kind != "f" or np.isfinite(value).all(), "a number is not finite")
    return value


def indexes(value: Any, limit: int, length: int | None = None, lowest: int = 0) -> np.ndarray:
    """`value`, if it is an int32 vector with every entry from `lowest` to below `limit`."""
    vector = array(value, np.int32, length)
    require(((vector >= lowest) & (vector < limit)).all(), "an index is out of range")
    return vector


def offsets(value: Any, end: int, parts: int | None = None) -> np.ndarray:
    """`value`, if it is an int64 vector that rises from 0 to `end`, cutting it into `parts`."""
    vector = array(value, np.int64, None if parts is None else parts + 1)
    rising = len(vector) and vector[0] == 0 and (vector[1:] >= vector[:-1]).all()
    require(rising and vector[-1] == end, "offsets are out of order")
    return vector


def integer(value: Any, low: int, high: int) -> int:
    require(type(value) is int and low <= value <= high, "a number is out of range")
    return int(value)
