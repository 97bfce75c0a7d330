"""The report's phrases, for one reader."""

from typing import Any

from fenlei.messages import Audience, report_words


class Wording(Audience):
    def phrase(self, name: str, /, **values: Any) -> str:
        return self(getattr(report_words, name.upper())(**values))

    def title(self, message: str) -> str:
        text = self(message)
        return text[:1].upper() + text[1:]
