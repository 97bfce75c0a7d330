"""A message keeps its template and its values, so that it can be worded for any reader.

Templates are in the syntax of `str.format`, with three additions:

- `{--sheet}` and `{--sheet:all}` name an option, and `{fenlei:audit}` a command, in the reader's
  own terms.
- A list is joined, by the language's comma or by the format spec: `{rows:; }`.
- A value may be a message, or an exception that gives a cause.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import takewhile
from os import PathLike
from string import Formatter
from typing import Any, Literal, Self

from fenlei.messages.language import LANGUAGES, remembered, translated
from fenlei.messages.shell import command_line

Medium = Literal["python", "command", "http", "page"]


class Message(str):
    """As a string it is in English, for a Python programmer."""

    template: str
    values: dict[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> Self:
        values = {name: _as_value(value) for name, value in values.items()}
        message = super().__new__(cls, Audience().fill(template, values))
        message.template, message.values = template, values
        return message

    def to_json(self) -> dict[str, Any]:
        """For `json.dumps(..., default=str)`. `from_json` is its object hook.

        The translations go along, since a later release may have reworded the template.
        """
        wordings = {each: translated(self.template, each) for each in LANGUAGES[1:]}
        return {name: _as_json(value) for name, value in self.values.items()} | {
            "$template": self.template,
            "$wordings": wordings,
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Any:
        if "$template" not in stored:
            return stored
        template, topic = stored.pop("$template"), stored.pop("$topic", None)
        for language, wording in stored.pop("$wordings", {}).items():
            remembered[language, template] = wording
        return (
            FindingTemplate(template, Topic(topic))(**stored)
            if topic
            else Message(template, **stored)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), self.template, **self.values), (), vars(self)


class Notice(Message):
    """A task's title that is shown even inside another task: it tells of a wait or a download."""


class Topic(StrEnum):
    """What a finding is about, which decides where the report and the app show it."""

    SCORE = "score"
    """The score would mislead without it."""
    REVIEW = "review"
    POLICY = "policy"
    LABELS = "labels"
    COLUMNS = "columns"


class Finding(Message):
    """What a check found. A note that is a plain `Message` only describes the data."""

    topic: Topic

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"$topic": self.topic}


def findings(notes: Iterable[str], *topics: Topic) -> list[Finding]:
    return [note for note in notes if isinstance(note, Finding) and note.topic in topics]


class FenleiError(ValueError):
    """A user's mistake. The message gives the cause and the fix; the command line exits 2."""

    asks: str | None = None
    """The option for reading that would settle it, if a page has a control for that."""

    @property
    def message(self) -> str:
        return self.args[0]


class NoUsableRows(FenleiError):
    """Every row of the data was skipped."""


class NothingToLearn(FenleiError):
    """The rows are too few, or too unlike each other, for any model."""


class TooMuchWork(FenleiError):
    """A request needs more time or memory than a server allows."""


class Template(str):
    def __call__(self, **values: Any) -> Message:
        return Message(self, **values)


class FindingTemplate(str):
    topic: Topic

    def __new__(cls, template: str, topic: Topic) -> Self:
        made = super().__new__(cls, template)
        made.topic = topic
        return made

    def __call__(self, **values: Any) -> Finding:
        found = Finding(str(self), **values)
        found.topic = self.topic
        return found


class ErrorTemplate(str):
    kind: type[FenleiError]
    asks: str | None

    def __new__(
        cls, template: str, kind: type[FenleiError] = FenleiError, asks: str | None = None
    ) -> Self:
        made = super().__new__(cls, template)
        made.kind, made.asks = kind, asks
        return made

    def __call__(self, **values: Any) -> FenleiError:
        error = self.kind(Message(str(self), **values))
        error.asks = self.asks
        return error


@dataclass(frozen=True)
class Audience(Formatter):
    """Who reads: in which language, and through what."""

    language: str = "en"
    medium: Medium = "python"

    def __call__(self, value: Any) -> Any:
        """The value with each message in it worded for this audience."""
        if isinstance(value, Message):
            return self.fill(value.template, value.values)
        if isinstance(value, dict):
            return {key: self(item) for key, item in value.items()}
        return list(map(self, value)) if isinstance(value, list) else value

    def fill(self, template: str, values: dict[str, Any]) -> str:
        worded = translated(template, self.language)
        if self.medium == "page":
            worded = _QUOTED_OPTION.sub(r"\1", _without_options(worded, values) or worded)
        return self.vformat(worded, (), values)

    def get_field(self, field_name: str, args: Any, kwargs: Any) -> tuple[Any, str]:
        if field_name.startswith("--") or field_name == "fenlei":
            return partial(self._option, field_name), field_name
        return self(kwargs[field_name]), field_name

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, partial):
            return value(format_spec)
        if isinstance(value, list):
            return self(_BETWEEN.get(format_spec, format_spec)).join(map(str, value))
        return format(value, format_spec)

    def _option(self, option: str, value: str) -> str:
        typed = command_line([option, value] if value else [option])
        if self.medium == "command":
            return typed
        if self.medium == "page":
            control = _CONTROLS.get(f"{option}:{value}") or _CONTROLS.get(option, _NO_CONTROL)
            return self(control(option=typed))
        if option == "fenlei":
            return f"fenlei.{value}" if self.medium == "python" else typed
        keyword = option[2:].replace("-", "_")
        if self.medium == "http":
            return f"{keyword}={value}"
        if option == "--set":
            key, _, value = value.partition("=")
            return f"settings={{{key!r}: {_literal(value)}}}" if key else "settings="
        return f"{keyword}={'True' if option in _FLAGS else value and _literal(value)}"


def option(name: str, value: str = "") -> Message:
    """`--name value`, in the reader's terms."""
    template = f"{{--{name}:{{value}}}}"
    return Message(template, value=value)


def joined(items: Iterable[Any], between: str = "") -> Message:
    """The items as one message; by default with commas."""
    template = f"{{items:{between}}}"
    return Message(template, items=list(items))


def abridged(items: Sequence[Any], most: int = 10, between: str = "") -> Message:
    """The first few items, and how many more there are."""
    first = joined(items[:most], between)
    return _MORE(first=first, more=len(items) - most) if len(items) > most else first


def respelt(value: Any, old: str, new: str) -> Any:
    """The message with `old` replaced in each of its values."""
    if isinstance(value, Message):
        values = {name: respelt(each, old, new) for name, each in value.values.items()}
        if isinstance(value, Finding):
            return FindingTemplate(value.template, value.topic)(**values)
        return Message(value.template, **values)
    if isinstance(value, list):
        return [respelt(each, old, new) for each in value]
    return str(value).replace(old, new) if isinstance(value, str | PathLike) else value


def recognised(english: str, templates: Sequence[str]) -> str:
    """The message that stored English came from, if it is one of these with at most a {number}."""
    number = re.search(r"\d+", english)
    template = english.replace(number[0], "{number}") if number else english
    return Message(template, number=number and number[0]) if template in templates else english


def _without_options(template: str, values: dict[str, Any]) -> str:
    """Each sentence, as far as its first clause with an option that a page has no control for."""
    kept = []
    for sentence in _SENTENCE.split(template):
        clauses = _CLAUSE.split(sentence)
        usable = list(takewhile(lambda clause: not _needs_a_terminal(clause, values), clauses))
        stop = sentence[-1] if 0 < len(usable) < len(clauses) and sentence[-1] in ".。" else ""
        kept.append("".join(usable) + stop)
    return template if "".join(kept) == template else "".join(kept).strip()


def _needs_a_terminal(clause: str, values: dict[str, Any]) -> bool:
    """A field's value may itself be nothing but such an option."""
    for name, given in _FIELD.findall(clause):
        if name == "fenlei" or name.startswith("--"):
            if name not in _CONTROLS and name + given not in _CONTROLS:
                return True
            continue
        own = values.get(name)
        for each in own if isinstance(own, list) else [own]:
            if isinstance(each, Message) and not _without_options(each.template, each.values):
                return True
    return False


def _literal(value: str) -> str:
    return value if value.isdecimal() else f"r'{value}'" if "\\" in value else repr(value)


def _as_json(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_json, value))
    return value.to_json() if isinstance(value, Message) else value


def _as_value(value: Any) -> Any:
    if isinstance(value, OSError) and value.strerror:
        return (
            Message(value.strerror)
            if value.strerror in _SYSTEM_CAUSES
            else value.strerror.rstrip(".。")
        )
    if isinstance(value, BaseException):
        own = len(value.args) == 1 and isinstance(value.args[0], Message)
        return value.args[0] if own else str(value)
    return list(value) if isinstance(value, tuple) else value


COMMA = Message(", ")
_BETWEEN = {"": COMMA, "; ": Message("; "), ": ": Message(": ")}
_MORE = Template("{first} … (+{more:,})")
_FLAGS = ("--force", "--quote")
_FIELD = re.compile(r"\{([\w-]+)(:[^{}]*)?")
_QUOTED_OPTION = re.compile(r"`(\{(?:--|fenlei:)[^`]*)`")
_SENTENCE = re.compile(r"(?<=\.)(?= )(?![^{]*\})|(?<=。)")
_CLAUSE = re.compile(r"(?=, or |; |，或|；)(?![^{]*\})")
_NO_CONTROL = Template("{option} on the command line")
_CONTROLS = {
    "--sheet": Template("the tick boxes of the sheets"),
    "--encoding": Template("the list “Encoding”"),
    "--target-accuracy": Template("the list “Target accuracy”"),
    "--catch": Template("the class's box “Must catch, %”"),
    "--text": Template("the tick boxes of the columns"),
    "--label": Template("the tick box “Class”"),
    "--group": Template("the tick box “Group”"),
    "--codebook": Template("the step “Naming classes”"),
    "--unlabelled": Template("the step “Data”"),
    "fenlei:pick": Template("“Labelling”"),
    "fenlei:label": Template("“Let a language model label”"),
    "--llm": Template("the box “Address”"),
    "--llm-model": Template("the box “Model name”"),
    "--set:vectors=auto": Template("them under “Train a model”"),
}
_SYSTEM_CAUSES = (
    Template("Permission denied"),
    Template("No such file or directory"),
    Template("No space left on device"),
    Template("Disk quota exceeded"),
    Template("Read-only file system"),
    Template("File too large"),
    Template("File name too long"),
    Template("Is a directory"),
    Template("Not a directory"),
    Template("Address already in use"),
)
