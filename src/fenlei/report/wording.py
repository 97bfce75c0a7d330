"""The report's words, in English and Chinese."""

import locale
import os
import re
from functools import cache
from typing import Any

from fenlei.messages.usage_errors import unknown

LANGUAGES = ("en", "zh")


class Wording:
    """`say("key", name=value)` is that phrase of `words/<language>.toml`, filled in."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.phrases = read_words(language)

    def __call__(self, key: str, /, **values: Any) -> str:
        return self.phrases[key].format(**values)

    def measure(self, name: str, multilabel: bool) -> str:
        return self("exact_match" if multilabel and name == "accuracy" else name)

    def translated(self, english: str) -> str:
        """A phrase from elsewhere in the package, in this language where it is known."""
        for pattern, replacement in self.phrases["translations"].items():
            english = re.sub(pattern, replacement, english)
        return english


def check_language(language: str | None) -> str:
    """`en` or `zh`, from a name such as zh_CN; with no name, from the locale."""
    if language is None:
        return "zh" if _locale_name().lower().startswith(("zh", "chinese")) else "en"
    short = re.split("[-_.]", language.lower())[0]
    if short not in LANGUAGES:
        raise unknown("language", language, LANGUAGES)
    return short


@cache
def read_words(name: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(read_resource("words", f"{name}.toml"))


def read_resource(folder: str, name: str) -> str:
    from importlib.resources import files

    return files("fenlei.report").joinpath(folder, name).read_text(encoding="utf-8")


def _locale_name() -> str:
    for variable in ("LC_ALL", "LC_MESSAGES", "LANG"):
        if name := os.environ.get(variable):
            return name
    try:
        return locale.getlocale()[0] or ""  # Windows sets none of the variables.
    except ValueError:
        return ""
