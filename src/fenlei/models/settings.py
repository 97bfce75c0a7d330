"""Typed settings: declared once by each model, parsed and checked here."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from fenlei.messages import FenleiError, Message, Template, usage_errors
from fenlei.messages.usage_errors import unknown


@dataclass(frozen=True)
class Kind:
    """What a setting takes. `read` accepts a string or a Python value, or raises ValueError."""

    expects: str
    read: Callable[[Any], Any]


@dataclass(frozen=True)
class Between:
    """A range for tuning, sampled evenly on a log scale."""

    low: float
    high: float


def setting(default: Any, kind: Kind, help: str, search: Between | Sequence[Any] = ()) -> Any:
    """A field of a `Settings` class. A default of None means that the model chooses."""
    return field(default=default, metadata={"kind": kind, "help": Message(help), "search": search})


@dataclass(frozen=True)
class Settings:
    @classmethod
    def parse(cls, given: Mapping[str, Any], model: str) -> Self:
        kinds = {each.name: each.metadata["kind"] for each in fields(cls)}
        defaults = cls()
        values = {}
        for key, value in given.items():
            if key not in kinds:
                raise unknown(Message("`{model}` setting", model=model), key, [*kinds, "calibrate"])
            if value is not None and (value != "auto" or getattr(defaults, key) is not None):
                values[key] = read_value(key, kinds[key], value)
        return cls(**values)

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        values = {each: getattr(self, each.name) for each in fields(self)}
        return {each.name: value for each, value in values.items() if value != each.default}


def read_value(key: str, kind: Kind, value: Any) -> Any:
    try:
        return kind.read(value)
    except FenleiError:
        raise
    except (ValueError, TypeError, KeyError, OverflowError):
        raise usage_errors.BAD_SETTING(key=key, expects=kind.expects, value=value) from None


def show_value(value: Any) -> str:
    """A value as `--set` takes it."""
    if isinstance(value, Mapping):
        return ",".join(f"{key}:{each}" for key, each in value.items())
    if isinstance(value, tuple | list):
        return "-".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _only_if(valid: bool, value: Any) -> Any:
    if not valid:
        raise ValueError(value)
    return value


def choice(*options: str) -> Kind:
    spelt = {option: option for option in options}
    return Kind(" | ".join(options), lambda value: spelt[str(value).strip().lower()])


def integer(low: int, high: int = 10**9) -> Kind:
    def read(value: Any) -> int:
        return _only_if(
            float(value).is_integer() and low <= float(value) <= high, int(float(value))
        )

    unbounded = Message("a whole number from {low}", low=low)
    bounded = Message("a whole number from {low} to {high:,}", low=low, high=high)
    return Kind(bounded if high < 10**9 else unbounded, read)


def number(low: float, high: float) -> Kind:
    return Kind(
        Message("a number from {low:g} to {high:g}", low=low, high=high),
        lambda value: _only_if(low <= float(value) <= high, float(value)),
    )


def integers(low: int, high: int, example: str) -> Kind:
    """Several whole numbers. Hyphens part them, since `--vary` parts values by commas."""

    def read(value: Any) -> tuple[int, ...]:
        parts = re.split("[-,x ]+", show_value(value).strip("()[] "))
        return tuple(map(integer(low, high).read, parts))

    expects = Template("numbers from {low} to {high:,} such as {example}")
    return Kind(expects(low=low, high=high, example=example), read)


def span(longest: int) -> Kind:
    """A range such as 2-3; a lone number N means 1 to N."""

    def read(value: Any) -> tuple[int, ...]:
        ends = integers(1, longest, "").read(value)
        ends = (1, *ends) if len(ends) == 1 else ends
        return _only_if(len(ends) == 2 and ends[0] <= ends[1], ends)

    return Kind(Message("a range within 1-{longest}, such as 1-3", longest=longest), read)


def word_list(built_in: Sequence[str] = (), first_word_only: bool = False) -> Kind:
    """A list of words, or a file with one to a line. The words, not the path, are kept."""

    def read(value: Any) -> tuple[str, ...]:
        name = str(value).lower()
        if name in ("off", "none", "false", "no", ""):
            return ()
        if built_in and name in ("builtin", "built-in", "on", "true", "yes"):
            value = built_in
        elif isinstance(value, str | os.PathLike):
            from fenlei.io.decode import read_text

            value = read_text(os.fspath(value)).splitlines()
        lines = filter(None, map(str.strip, value))
        return tuple(sorted({line.split()[0] if first_word_only else line for line in lines}))

    names = ["off", "builtin"] if built_in else ["off"]
    return Kind(Message("{names}, or a file with one word a line", names=names), read)


_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
FLAG = Kind("true | false", lambda value: _FLAGS[str(value).strip().lower()])
NAME = Kind(Message("a name or a path"), lambda value: _only_if(bool(value), os.fspath(value)))
