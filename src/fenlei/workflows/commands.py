"""Command lines that repeat a run, and the same without this machine's folders."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions, listed
from fenlei.io.sources import STANDARD_INPUT, display_name
from fenlei.messages.shell import command_line
from fenlei.models.settings import show_value

_DEFAULTS = {"seed": 0, "metric": "accuracy", "repeats": 1}
_PATHS = ("test", "label-names", "unlabelled", "machine-labelled", "codebook", "rules", "against")
_FOLDERS = re.compile(r"""(?<![^\s'"(=,])(?:[A-Za-z]:)?[/\\](?:[^\s/\\'"]+[/\\])+""")


@dataclass(frozen=True)
class Command:
    """`options` are by name; a list repeats its option, and a mapping gives KEY=VALUE pairs."""

    verb: str
    inputs: Sequence[str]
    options: Mapping[str, Any] = field(default_factory=dict)
    reading: ReadOptions | None = None

    def words(self, shareable: bool = False) -> list[str]:
        """With `shareable`, an absolute path keeps only enough to tell it from the others."""
        named = (self.options.get(name) or [] for name in _PATHS)
        others = [
            *self.inputs,
            *(str(each) for own in named for each in (own if isinstance(own, list) else [own])),
        ]
        path = partial(last_name, among=others) if shareable else str
        inputs = [f"./{each}" if re.match("-.", each) else path(each) for each in self.inputs]
        words = ["fenlei", self.verb, *inputs]
        for name, value in (dict(self.options) | _reading_options(self.reading)).items():
            if value is None or value == _DEFAULTS.get(name):
                continue
            if isinstance(value, Mapping):
                values = list(_pairs(value, name == "vary", shareable))
            else:
                values = value if isinstance(value, list) else [value]
            for each in map(path if name in _PATHS else str, values):
                words += [f"--{name}", each]
        return words

    def line(self, shareable: bool = False) -> str:
        return command_line(self.words(shareable))


def sources_of(data: Dataset) -> list[str]:
    """The paths that the data was read from, or a word that stands for them."""
    piped = display_name(STANDARD_INPUT)
    paths = [STANDARD_INPUT if each == piped else each for each in data.sources]
    known = paths and all(each == STANDARD_INPUT or Path(each).exists() for each in paths)
    return paths if known else ["DATA"]


def setting_text(value: Any, shareable: bool = False) -> str:
    """A setting as `--set` takes it. A list of words has no such form, so it stands as a file."""
    if isinstance(value, list | tuple | set) and all(isinstance(each, str) for each in value):
        return "WORDS.txt" if value else "off"
    text = "auto" if value is None else show_value(value)
    return last_name(text) if shareable else text


def last_name(path: str, among: Sequence[str] = ()) -> str:
    """An absolute path's file name, after as many folders as tell it from the others."""
    if not Path(path).is_absolute():
        return path
    parts, others = Path(path).parts, [Path(each).parts for each in among if each != path]
    kept = next(
        (n for n in range(1, len(parts)) if all(parts[-n:] != other[-n:] for other in others)), 1
    )
    return str(Path(*parts[-kept:]))


def without_folders(text: object, sources: Sequence[str]) -> str:
    """A row's name or a message, with each absolute path starting at its source or file name."""
    shown = str(text)
    for source in sorted(sources, key=len, reverse=True):
        shown = shown.replace(source, last_name(source, sources))
    # A label such as /arts/music only looks like a path.
    return _FOLDERS.sub(lambda found: "" if os.path.isdir(found[0]) else found[0], shown)  # noqa: PTH112


def _pairs(settings: Mapping[str, Any], several: bool, shareable: bool) -> Iterator[str]:
    for key, value in settings.items():
        if value is not None:
            texts = (setting_text(each, shareable) for each in (value if several else [value]))
            yield f"{key}={','.join(texts)}"


def _reading_options(reading: ReadOptions | None) -> dict[str, Any]:
    if reading is None:
        return {}
    given = {each.name.replace("_", "-"): getattr(reading, each.name) for each in fields(reading)}
    if not isinstance(reading.label_names, str | os.PathLike | None):
        given["label-names"] = "NAMES.txt"
    classes = ",".join(listed(reading.classes)) or None
    return {name: value for name, value in given.items() if value is not None} | {
        "text": listed(reading.text),
        "label": listed(reading.label),
        "classes": classes,
    }
