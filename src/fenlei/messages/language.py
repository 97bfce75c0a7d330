"""The languages, and their gettext catalogues."""

import gettext
import locale
import os
import sys
from functools import cache
from pathlib import Path

LANGUAGES = ("en", "zh")
LOCALE_FOLDER = Path(__file__).with_name("locale")


@cache
def catalogue(language: str) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    return gettext.translation("fenlei", LOCALE_FOLDER, [language])


remembered: dict[tuple[str, str], str] = {}
"""By language and template, the wordings that came with stored messages."""


def translated(template: str, language: str) -> str:
    worded = catalogue(language).gettext(template)
    return remembered.get((language, template), worded) if worded == template else worded


def system_language() -> str:
    names = filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG")))
    name = next(names, "")
    if not name and sys.platform == "win32":  # Windows sets none of the variables.
        import ctypes

        name = locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    return "zh" if name.lower().startswith("zh") else "en"
